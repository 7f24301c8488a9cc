"""Files and pixels on their way to and from Pillow."""

import io
import zlib
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextvars import copy_context
from typing import IO, TypeVar

import numpy as np
import PIL.Image
import PIL.ImageFile
from numpy.typing import NDArray

from headrace import _core
from headrace._io import _jpeg2000
from headrace._runtime._context import redirected as redirected
from headrace._runtime._context import this_thread as this_thread

_Item = TypeVar("_Item")
_Result = TypeVar("_Result")
_MOST_SIDE = 2**31 - 1

_APPLE_DOUBLE = b"\0\5\x16\7"


def read_header(data: bytes) -> PIL.ImageFile.ImageFile:
    with redirected(False):
        return PIL.Image.open(io.BytesIO(data))


def read_metadata(data: bytes) -> PIL.ImageFile.ImageFile:
    """Pillow's image of a file, with the `info` that loading would give it. It must not be loaded."""
    if data.startswith(b"\x89PNG"):
        chunks, start = [data[:8]], 8
        while (kind := data[start + 4 : start + 8]) not in (b"IEND", b""):
            end = start + 12 + int.from_bytes(data[start : start + 4], "big")
            if kind != b"IDAT":
                checked = data[start + 4 : end - 4]  # Pillow ignores the checksums after the pixels.
                chunks += [data[start : end - 4], zlib.crc32(checked).to_bytes(4, "big")]
            start = end
        data = b"".join([*chunks, b"\0\0\0\0IDAT"])
    file = read_header(data)
    if file.format == "WEBP":
        file.info.update(timestamp=0, duration=0)
    return file


def decode(data: bytes, name: str) -> PIL.ImageFile.ImageFile:
    """Decodes a file with Pillow, within the limits of the settings, or raises DecodeError."""
    name = name or f"<{len(data)} bytes>"
    check_work(data, name)
    with naming_failures(data, name):
        file = read_header(data)
        _check_size(file, name)
        with redirected(False):  # Some formats open a file inside the file.
            file.load()
    if file.mode == "P" and file.palette is None and isinstance(file.info.get("transparency"), int):
        # Pillow would open this file, and fail only in `convert`.
        raise _core.DecodeError(name, "its palette is missing")
    return file


def check_work(data: bytes, name: str) -> None:
    """Raises DecodeError for a file that would cost Pillow far more than its pixels do."""
    _core.check_scans(data, name)
    _jpeg2000.check_tiles(data, name)
    _jpeg2000.check_blocks(data, name)


def identify(stream: IO[bytes], start: bytes, name: str) -> None:
    """Raises DecodeError unless Pillow knows the format. It reads no more than Pillow needs for that."""
    with naming_failures(start, name), redirected(False):
        file = PIL.Image.open(stream)
        _check_size(file, name)
        if isinstance(file, PIL.ImageFile.StubImageFile) or file.format == "MPEG":
            file.load()  # Pillow knows these, such as HDF5, but has no decoder of its own.


def _check_size(file: PIL.Image.Image, name: str) -> None:
    _core.check_file_size(min(file.width, _MOST_SIDE), min(file.height, _MOST_SIDE), name)


def decode_sources(sources: list[_core.Node]) -> list[_core.Node | str]:
    """The pixels of files that our decoders refused, or why there are none. The compiled module calls it."""

    def pixels_of(source: _core.Node) -> _core.Node | str:
        try:
            file = decode(source.encoded() or b"", source.name)
        except _core.DecodeError as error:
            return error.reason
        return snapshot(file, source.name) or f"its mode is {file.mode}"

    return in_parallel(pixels_of, sources)


def in_parallel(function: Callable[[_Item], _Result], items: Sequence[_Item]) -> list[_Result]:
    """Maps on `settings.threads` threads, which pays because Pillow decodes without the GIL."""
    threads = min(_core.settings.threads, len(items))
    if threads <= 1:
        return [function(item) for item in items]
    context = copy_context()
    with ThreadPoolExecutor(threads, "headrace-pillow") as pool:
        return list(pool.map(lambda item: context.copy().run(function, item), items))


class naming_failures:
    """Turns Pillow's complaints about a file into DecodeError, or into MemoryError if that was the cause.

    A generator's frame would hold the complaint in a cycle, and with it the frames of all callers.
    """

    def __init__(self, data: bytes, name: str) -> None:
        self._data, self._name = data, name

    def __enter__(self) -> None:
        _core.lacked_memory()

    def __exit__(self, kind: object, error: BaseException | None, traceback: object) -> None:
        data, name = self._data, self._name
        # Pillow calls a failed allocation broken data, or with this switch leaves the pixels black.
        may_have_failed = isinstance(error, Exception) or (
            error is None and PIL.ImageFile.LOAD_TRUNCATED_IMAGES
        )
        if may_have_failed and (_core.lacked_memory() or _says_out_of_memory(error)):
            raise MemoryError(f"not enough memory to decode {name}") from error
        if isinstance(error, PIL.Image.DecompressionBombError):
            advice = "To allow it, raise both PIL.Image.MAX_IMAGE_PIXELS and settings.max_pixels."
            raise _core.DecodeError(name, f"{error} {advice}") from None
        if isinstance(error, PIL.UnidentifiedImageError):
            reason = f"not a readable image; it starts with {data[:12]!r}" if data else "the file is empty"
            if data.startswith(_APPLE_DOUBLE):
                reason = "it holds what macOS notes about another file; leave out names that start with ._"
            raise _core.DecodeError(name, reason) from None
        # Pillow's plugins report damage with many types.
        if isinstance(error, Exception) and not isinstance(error, MemoryError | _core.DecodeError):
            raise _core.DecodeError(name, str(error) or type(error).__name__) from error


def _says_out_of_memory(error: BaseException | None) -> bool:
    # A DecodeError's text has the file's name in it.
    return (
        not isinstance(error, _core.DecodeError | PIL.UnidentifiedImageError)
        and "out of memory" in str(error).lower()
    )


def to_array(image: PIL.Image.Image) -> NDArray[np.generic]:
    """The HWC pixels of an image. Mode 1 gives 0 and 255."""
    pixels = np.asarray(image.convert("L") if image.mode == "1" else image)
    return pixels.reshape(image.height, image.width, -1)


def to_image(pixels: NDArray[np.generic], mode: str) -> PIL.Image.Image:
    """A writable Pillow image of HWC pixels."""
    raw_mode = "1;8" if mode == "1" else mode
    return PIL.Image.frombytes(mode, pixels.shape[1::-1], np.ascontiguousarray(pixels).data, "raw", raw_mode)


def snapshot(image: PIL.Image.Image, name: str = "") -> _core.Node | None:
    """A copy of an image's pixels, or None where no node can hold them."""
    image.load()
    if image.mode not in _core.modes or 0 in image.size:
        return None
    # An hr.Image would record the conversion of mode 1, so this works on a plain image with the same pixels.
    plain = image._new(image.im)
    node = _core.from_pixels(to_array(plain), image.mode, name)
    if image.mode != "P":
        return node
    if not isinstance(plain.info.get("transparency", b""), bytes | int):  # Pillow ignores other types of it.
        del plain.info["transparency"]
    alphas = to_array(ramp(plain).convert("RGBA"))[..., 3].tobytes()
    return _core.with_palette(node, bytes(plain.getpalette() or ()), alphas)


def ramp(like: PIL.Image.Image) -> PIL.Image.Image:
    """A 256x1 image of every level, with another's mode, palette and info, to see what `convert` does."""
    with redirected(False):
        image = PIL.Image.new(like.mode, (256, 1))
    if like.mode in ("1", "L", "P"):
        image.frombytes(bytes(range(256)), "raw", "1;8" if like.mode == "1" else like.mode)
    if like.mode == "P" and like.palette:
        if like._im is None:
            image.putpalette(like.palette.getdata()[1], like.palette.getdata()[0])
        else:
            image.putpalette(like.getpalette(like.im.getpalettemode()) or b"", like.im.getpalettemode())
    image.info = dict(like.info)
    return image
