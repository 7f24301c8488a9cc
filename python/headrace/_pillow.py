"""Files and pixels on their way to and from Pillow."""

import io
import threading
from collections.abc import Iterator
from contextlib import contextmanager

import numpy as np
import PIL.Image
import PIL.ImageFile
from numpy.typing import NDArray

from . import _core

_APPLE_DOUBLE = b"\0\5\x16\7"


class _ThisThread(threading.local):
    redirected = False  # whether Pillow's own functions record; see compat/_redirect.py


this_thread = _ThisThread()


@contextmanager
def redirected(value: bool) -> Iterator[None]:
    earlier, this_thread.redirected = this_thread.redirected, value
    try:
        yield
    finally:
        this_thread.redirected = earlier


def read_header(data: bytes) -> PIL.ImageFile.ImageFile:
    with redirected(False):
        return PIL.Image.open(io.BytesIO(data))


def decode(data: bytes, name: str) -> PIL.ImageFile.ImageFile:
    """Decodes a file with Pillow, or raises DecodeError."""
    name = name or f"<{len(data)} bytes>"
    try:
        file = read_header(data)
        with redirected(False):  # Some formats open a file inside the file.
            file.load()
    except PIL.UnidentifiedImageError:
        reason = f"not a readable image; it starts with {data[:12]!r}" if data else "the file is empty"
        if data.startswith(_APPLE_DOUBLE):
            reason = "it holds what macOS notes about another file; leave out the names that start with ._"
        raise _core.DecodeError(name, reason) from None
    except MemoryError:
        raise
    except Exception as error:  # Pillow's plugins report damage with many types.
        raise _core.DecodeError(name, str(error) or type(error).__name__) from error
    return file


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
    return _core.from_pixels(to_array(image._new(image.im)), image.mode, name)
