"""What an image can do only while it still stands for its file, as with Pillow's `ImageFile`."""

from __future__ import annotations

import os
from collections.abc import Callable
from functools import cache
from typing import Any

import PIL.Image
import PIL.ImageFile

from . import _core, _forcing, _pillow
from ._image import Image

# Attributes that Pillow's plugins add and users read.
_FROM_PLUGIN = frozenset(
    {"n_frames", "is_animated", "get_format_mimetype", "text", "_getexif"}
    | {"app", "applist", "bits", "layer", "layers", "quantization"}
)


class _PixelAccess:
    """Pillow's access to single pixels, which computes them at its first use."""

    def __init__(self, load: Callable[[], Any]) -> None:
        self._load = cache(load)

    def __getitem__(self, position: tuple[int, int]) -> Any:
        return self._load()[position]

    def __setitem__(self, position: tuple[int, int], colour: Any) -> None:
        self._load()[position] = colour


class ImageFile(Image):
    """The result of `hr.open`."""

    filename: str | bytes = ""
    _file: PIL.ImageFile.ImageFile | None = None
    _defers_load = False  # for code that calls `load` only so that the file can be closed
    _may_draft = True

    @classmethod
    def _decoded(cls, data: bytes, name: str) -> ImageFile:
        file = _pillow.decode(data, name)
        image = cls._computed(file)
        image._file = file
        return image

    def _pillow_file(self) -> PIL.ImageFile.ImageFile:
        if self._file is None:
            self._file = self._reopen()
        return self._file

    def _reopen(self) -> PIL.ImageFile.ImageFile:
        data = self._node.encoded() if self._node is not None else None
        assert data is not None
        return _pillow.read_header(data)

    def __getattr__(self, name: str) -> Any:
        if name in _FROM_PLUGIN:
            return getattr(self._pillow_file(), name)
        return object.__getattribute__(self, name)

    @property
    def format(self) -> str | None:
        """The file's format, by Pillow's name for it."""
        return self.__dict__.get("format") or self._pillow_file().format

    @format.setter
    def format(self, format: str | None) -> None:
        self.__dict__["format"] = format

    def _become(self, node: _core.Node) -> None:
        super()._become(node)
        self._may_draft = False

    def load(self) -> Any:
        """Computes the pixels on the CPU, once."""
        if self._im is not None or not self._defers_load:
            return super().load()
        self._may_draft = False
        return _PixelAccess(super().load)

    def getexif(self) -> PIL.Image.Exif:
        """As in Pillow."""
        return self._file.getexif() if self._node is None and self._file else super().getexif()

    def draft(self, mode: str | None, size: tuple[int, int] | None) -> Any:
        """As in Pillow, which then decodes the file at the reduced size. `thumbnail` relies on it."""
        if self._im is not None or self._node is None or not self._may_draft:
            return None
        file = self._reopen()
        result = file.draft(mode, size)
        if result is not None and (file.mode, file.size) != (self.mode, self.size):
            _forcing.announce()
            _core.check_scans(self._node.encoded() or b"", self._node.name)
            file.info, (width, height) = self.info, self.size
            try:
                self._adopt(file)
            except OSError as error:
                raise _core.DecodeError(self._node.name, str(error)) from error
            self._scale = (result[1][2] / width, result[1][3] / height)
        return result

    def seek(self, frame: int) -> None:
        """As in Pillow, which decodes every frame but the first."""
        if frame != self.tell():
            file = self._pillow_file()
            file.seek(frame)
            _core.check_file_size(*file.size, os.fsdecode(self.filename) or "<bytes>")
            self._adopt(file)

    def tell(self) -> int:
        """The number of the current frame."""
        return 0 if self._file is None else self._file.tell()

    def save(self, fp: Any, format: str | None = None, **params: Any) -> None:
        """As in Pillow."""
        keeps = any(isinstance(value, str) and value == "keep" for value in params.values())
        if keeps and self._node is not None:
            # Pillow reads the sampling to keep only from its own class of JPEG file.
            file = self._reopen()
            file.load()
            file.im, file._mode, file._size, file.info = self.im, self.mode, self.size, self.info
            file.save(fp, format, **params)
        else:
            super().save(fp, format, **params)


class DeepGreyFile(ImageFile):
    """A 16-bit grey file. No node holds such pixels, so only the way to L and RGB is recorded."""

    _clipped: _core.Node

    @classmethod
    def _of(cls, clipped: _core.Node) -> DeepGreyFile:
        image = cls.__new__(cls)
        image._clipped, image._size, image._mode = clipped, clipped.size, "I;16"
        data = clipped.encoded() or b""
        with _pillow.naming_failures(data, clipped.name):
            image._info = _pillow.read_metadata(data).info
        return image

    def _reopen(self) -> PIL.ImageFile.ImageFile:
        return _pillow.read_header(self._clipped.encoded() or b"")

    def _decode(self) -> None:
        self._im = _pillow.decode(self._clipped.encoded() or b"", self._clipped.name).im

    def _record_convert(self, mode: str) -> Image | None:
        if self._im is None and mode in ("L", "RGB"):
            return Image._lazy(self._clipped.convert(mode), self)
        return None
