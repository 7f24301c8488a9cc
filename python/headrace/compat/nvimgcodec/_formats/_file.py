"""What all formats share: a file's bytes, a header, a request for pixels, and errors."""

from __future__ import annotations

import importlib
import io
import os
from dataclasses import dataclass
from typing import IO, Any, NamedTuple

import numpy as np

from .... import _core
from ...._io import _pillow, _reading
from ...._lazy import _open
from ...._runtime._errors import DecodeError
from .._enums import ChromaSubsampling, ColorSpec
from .._nvjpeg2k import GpuJpeg2k
from .._raster import Box, Raster

TIFF_SIGNATURES = b"II*\0", b"MM\0*", b"II+\0", b"MM\0+"
JP2_SIGNATURE = b"\0\0\0\x0cjP  \r\n\x87\n"
JPEG2K_SIGNATURES = JP2_SIGNATURE, b"\xff\x4f\xff\x51"
LARGE_FILE = 64 << 20
"""A TIFF from this size on stays on the disk, since a region of a slide needs little of it."""
_MOST_SIDE = 2**31 - 1


class File:
    def __init__(self, source: object) -> None:
        self.name = ""
        # By the offset of a TIFF's directory, or 0: its header, and the links from it on.
        self.pages: dict[int, Page] = {}
        self.chains: dict[int, dict[int, int]] = {}
        self._data = source if type(source) is bytes else self._contents(source)
        if self._data is not None:
            self.start, self.size = self._data[:16], len(self._data)

    def _contents(self, source: object) -> bytes | None:
        self.name = _open.name_of(source)
        if not isinstance(source, str | os.PathLike):
            return _open._bytes_of(source)
        with open(source, "rb") as file:
            self.start, self.size = file.peek(16)[:16], os.fstat(file.fileno()).st_size
            # A device has no size, and may have no end. Pillow would refuse a JPEG 2000 with many pixels or
            # channels, of which a region can be read.
            is_small = self.size < LARGE_FILE and file.seekable() and (self.size or not self.start)
            if is_small or self.start.startswith(JPEG2K_SIGNATURES):
                return _reading.read_rest(file, self.name)
            self._path = os.path.abspath(source)
            if self.start.startswith(TIFF_SIGNATURES) and file.seekable():
                return None
            return _open._bytes_of(file)

    @property
    def data(self) -> bytes:
        if self._data is not None:
            return self._data
        _core.check_file_bytes(self.size, self.name)
        return self.read(0, self.size)

    def open(self) -> IO[bytes]:
        return open(self._path, "rb") if self._data is None else io.BytesIO(self._data)

    def read(self, offset: int, size: int) -> bytes:
        if offset + size > self.size:
            raise ValueError(f"it is truncated, or names bytes past its end at {self.size}")
        if self._data is not None:
            return self._data[offset : offset + size]
        return _core.read_ranges(self._path, [(offset, size)])[0]

    def __getstate__(self) -> dict[str, Any]:
        return vars(self) | {"pages": {}}


class Tiles(NamedTuple):
    width: int
    height: int
    left: int = 0
    """How far the first tile starts before the image."""
    top: int = 0


@dataclass(slots=True)
class Request:
    """A format may give more pixels than `box`, and other colours than `mode`."""

    box: Box
    mode: str | None
    any_depth: bool
    threads: int
    gpu: GpuJpeg2k


class Page:
    """One image's header."""

    codec: str
    width: int
    height: int
    channels: int
    mode: str
    dtype: np.dtype[Any] = np.dtype(np.uint8)
    precision = 8
    color_spec: ColorSpec | None = None
    """Where it is not the mode's."""
    subsampling: ChromaSubsampling | None = ChromaSubsampling.CSS_444
    tiles: Tiles | None = None
    profile = b""

    def read(self, file: File, request: Request) -> Raster:
        raise NotImplementedError


def integer_type(bits: int, is_signed: bool = False) -> np.dtype[Any]:
    if not 1 <= bits <= 64:
        raise ValueError(f"its values have {bits} bits")
    return np.dtype(f"{'i' if is_signed else 'u'}{next(size for size in (1, 2, 4, 8) if bits <= 8 * size)}")


def check_size(file: File, width: int, height: int, pixel_bytes: int) -> None:
    """Raises DecodeError past the limits of the settings."""
    _core.check_file_size(min(width, _MOST_SIDE), min(height, _MOST_SIDE), file.name)
    if (size := width * height * pixel_bytes) > _core.settings.max_output_bytes:
        raise DecodeError(
            file.name, f"its pixels take {size} bytes; raise settings.max_output_bytes to allow it"
        )


def extra(name: str, purpose: str) -> Any:
    """A package of the extra `codecs`."""
    try:
        return importlib.import_module(name)
    except ImportError as error:
        raise ImportError(f'{purpose} needs {name}: pip install "headrace[codecs]"', name=name) from error


def has_extra() -> bool:
    try:
        return all(map(importlib.import_module, ("imagecodecs", "tifffile")))
    except ImportError:
        return False


class BadStreamError(DecodeError, RuntimeError):
    """nvImageCodec's users catch RuntimeError."""


class naming_failures(_pillow.naming_failures):
    """Turns a library's complaints about a file into DecodeError. A missing package is no fault of a file."""

    def __init__(self, file: File) -> None:
        super().__init__(file.start, file.name or f"<{file.size} bytes>")

    def __exit__(self, kind: object, error: BaseException | None, traceback: object) -> None:
        if isinstance(error, ImportError | _core.DeviceError | BadStreamError):
            return
        if isinstance(error, DecodeError):
            raise BadStreamError(self._name, error.reason) from error
        try:
            super().__exit__(kind, error, traceback)
        except DecodeError as failure:
            raise BadStreamError(self._name, failure.reason) from error
