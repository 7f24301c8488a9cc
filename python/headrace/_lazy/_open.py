"""Making images from files and from pixels."""

import builtins
import io
import os
import time
from contextlib import AbstractContextManager
from contextvars import ContextVar
from typing import Any

import numpy as np
import PIL.Image

from headrace import _core
from headrace._io import _checking, _pillow, _reading
from headrace._lazy._image import Image
from headrace._lazy._image_file import ImageFile
from headrace._runtime import _forcing
from headrace._runtime._context import holding

_stood_in: ContextVar[list[_core.DecodeError] | None] = ContextVar("stood_in", default=None)


def open(source: object) -> Image:
    """Reads a path, bytes-like object, uint8 array or file object now, to be decoded when needed.

    The image has the attributes of Pillow's plugin, such as `n_frames` and `tag_v2`. Pillow decodes later
    frames, and JPEGs that `draft` or `thumbnail` reduces. A large file that is no image is refused without
    being read whole, unless it is a pipe or an object with only `read`.
    """
    try:
        content, name = _read(source)
        image = _decoded(content, name) if isinstance(content, bytes) else ImageFile._lazy(content)
    except OSError as error:
        if _stood_in.get() is None:
            raise
        return Image._lazy(stand_in_node(source, error))
    image.filename = name
    return image


def open_rgb(source: object) -> Image:
    """The same as `open(source).convert("RGB")`."""
    try:
        content, name = _read(source)
        if isinstance(content, bytes):
            return Image._computed(_pillow.decode(content, name).convert("RGB"))
    except OSError as error:
        if _stood_in.get() is None:
            raise
        return Image._lazy(stand_in_node(source, error))
    return Image._lazy(content.convert("RGB"))


def from_array(pixels: object) -> Image:
    """Copies a Pillow image, or an HW or HWC array on any device."""
    if isinstance(pixels, Image):
        return pixels.copy()
    if (
        isinstance(pixels, np.ndarray)
        and pixels.ndim == 2
        and pixels.dtype.name in ("bool", "uint16", "int32")
    ):
        pixels = PIL.Image.fromarray(pixels)
    if isinstance(pixels, PIL.Image.Image):
        node = _pillow.snapshot(pixels)
        return Image._computed(pixels.copy()) if node is None else Image._lazy(node, pixels)
    return Image._lazy(_core.from_pixels(pixels))


def sound_node(source: object) -> _core.Node | None:
    """For a recorder: a file's node, or None where the library must give its own pixels or error."""
    try:
        content, _ = _read(source)
    except (OSError, TypeError, ValueError):
        return None
    _forcing.watcher().opened(is_lazy=not isinstance(content, bytes))
    return None if isinstance(content, bytes) else content


def name_of(source: object) -> str:
    """The path of a source, or nothing where it has none."""
    path = source if isinstance(source, str | os.PathLike) else getattr(source, "name", "")
    return os.fsdecode(path) if isinstance(path, str | bytes | os.PathLike) else ""


def failure_of(source: object, error: OSError) -> _core.DecodeError:
    """The error for a source that could not be opened, without a traceback."""
    if isinstance(error, _core.DecodeError):
        return _core.DecodeError(error.source, error.reason)
    name = name_of(source) or getattr(source, "filename", "") or f"<{type(source).__name__}>"
    return _core.DecodeError(name, error.strerror or str(error))


def standing_in(errors: list[_core.DecodeError]) -> AbstractContextManager[None]:
    """In this context a bad file opens as a stand-in, and its error is added to `errors`."""
    return holding(_stood_in, errors)


def is_standing_in() -> bool:
    return _stood_in.get() is not None


def stand_in_node(source: object, error: OSError) -> _core.Node:
    failure = failure_of(source, error)
    if (errors := _stood_in.get()) is not None:
        errors.append(failure)
    return _core.stand_in(failure.source, failure.reason)


def _decoded(data: bytes, name: str) -> ImageFile:
    """In a Dataset, a file whose pixels are damaged opens, and fails where they are needed, as in Pillow."""
    try:
        return ImageFile._decoded(data, name)
    except _core.DecodeError as error:
        reading = _checking.current.get()
        in_dataset = reading is not None or _pillow.this_thread.redirected
        if error.__cause__ is None or not in_dataset or _stood_in.get() is not None:
            raise
        if reading is not None:
            reading.left_to_pillow[error.reason] = error.source
    return ImageFile._undecoded(data, name)


def _read(source: object) -> tuple[_core.Node | bytes, str]:
    """The source's node, or its bytes where only Pillow can say what they hold, and its name."""
    reading, is_traced = _checking.current.get(), _pillow.this_thread.redirected
    if reading is not None:
        reading.files += 1
    content, name = _content_of(source)
    if isinstance(content, bytes) or (reading is None and not is_traced):
        return content, name
    # A traced sample cannot be fetched again with the same draws, so it always gets the thorough check.
    is_quick = reading is not None and not reading.is_thorough and not is_traced
    is_sound = (is_quick and content.looks_whole) or _decodes(content)
    return content if is_sound else content.encoded() or b"", name


def _decodes(node: _core.Node) -> bool:
    start = time.perf_counter()
    is_sound = node.decodes()
    _forcing.watcher().checking_seconds += time.perf_counter() - start
    return is_sound


def _content_of(source: object) -> tuple[_core.Node | bytes, str]:
    if isinstance(source, str):
        if _reading.opened is not None:
            _reading.opened.append(source)
        if (content := _core.open_path(source)) is not None:
            return content, source
        with builtins.open(source, "rb") as file:
            return _content_of(file)
    if isinstance(source, os.PathLike):
        return _content_of(os.fsdecode(source))
    if type(source) is io.BufferedReader and type(source.raw) is io.FileIO and type(source.name) is str:
        if _reading.opened is not None:
            _reading.opened.append(source.name)
        if (content := _core.open_read_ahead(source.name, source.fileno())) is not None:
            return content, source.name
    data, name = (source, "") if type(source) is bytes else (_bytes_of(source), name_of(source))
    return _core.open_bytes(data, name) or data, name


def _bytes_of(source: Any) -> bytes:
    if hasattr(source, "read"):
        return _reading.read_image_file(source, name_of(source) or f"<{type(source).__name__}>")
    if hasattr(source, "__dlpack__"):
        array = source if isinstance(source, np.ndarray) else _core.Tensor(source).numpy()
        if array.dtype != np.uint8 or array.squeeze().ndim > 1:
            raise ValueError(
                f"open: got an array of {array.dtype} with shape {array.shape}, but an encoded file is "
                "a flat array of uint8; for decoded pixels use hr.from_array()"
            )
        return array.tobytes()
    try:
        return memoryview(source).tobytes()
    except TypeError:
        raise TypeError(
            f"open: got {type(source).__name__}, but a source is a path, bytes, a uint8 array or a "
            "binary file; for decoded pixels use hr.from_array()"
        ) from None
