"""An image's recorded operations, done by Pillow and NumPy: a reference that shares no code with C++."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import PIL.Image
from numpy.typing import NDArray

from . import _core, _pillow

_Array = NDArray[Any]
_PAD_MODES: tuple[Any, ...] = ("constant", "edge", "reflect", "symmetric")
_MODES_BY_CHANNELS = {1: "L", 2: "LA", 3: "RGB", 4: "RGBA"}
_WEIGHT_BITS = 22


@dataclass(frozen=True)
class _Picture:
    pixels: _Array  # HWC, of uint8 for every integer type and float32 for every float type
    mode: str
    dtype: str

    def with_pixels(self, pixels: _Array) -> "_Picture":
        return replace(self, pixels=_rounded(pixels, self.dtype))

    def per_channel(self, step: Callable[[PIL.Image.Image], PIL.Image.Image]) -> "_Picture":
        planes = [PIL.Image.fromarray(plane) for plane in self.pixels.transpose(2, 0, 1)]
        return self.with_pixels(np.dstack([np.asarray(step(plane)) for plane in planes]))

    def converted(self, old: str, new: str) -> "_Picture":
        return self.with_pixels(_pillow.to_array(_pillow.to_image(self.pixels, old).convert(new)))


def replay(node: _core.Node) -> _Array:
    """The node's HWC pixels. bfloat16 comes as float32. Resized floats are right only to rounding."""
    source = node.source()
    data = source.encoded()
    if data is None:
        pixels = _core.stack(
            _core.Batch([source]), source.device or "cpu", None, None, "NHWC", None, None, "raise"
        )
        picture = _Picture(pixels.numpy()[0], source.mode, source.dtype)
    else:
        image = _pillow.decode(data, source.name)
        picture = _Picture(_pillow.to_array(image), image.mode, "uint8")
    for name, fields in node.operations():
        picture = _OPERATIONS[name](picture, **fields)
    return picture.pixels.astype("float32" if picture.dtype == "bfloat16" else picture.dtype)


def _rounded(values: _Array, dtype: str) -> _Array:
    if "float" not in dtype:
        return values.astype(np.uint8)
    if dtype != "bfloat16":
        return values.astype(dtype).astype(np.float32)
    bits = values.astype(np.float32).view(np.uint32)
    nearest_even: _Array = (bits + 0x7FFF + (bits >> 16 & 1)) >> 16 << 16
    return nearest_even.view(np.float32)


def _crop(picture: _Picture, x: int, y: int, width: int, height: int) -> _Picture:
    return picture.with_pixels(picture.pixels[y : y + height, x : x + width])


def _pad(picture: _Picture, x: int, y: int, width: int, height: int, border: int, fill: Any) -> _Picture:
    rows, columns, _ = picture.pixels.shape
    left, top = max(-x, 0), max(-y, 0)
    margins = ((top, max(y + height - rows, 0)), (left, max(x + width - columns, 0)))
    planes = []
    for plane, value in zip(picture.pixels.transpose(2, 0, 1), fill, strict=False):
        options = (
            {} if border else {"constant_values": np.clip(value, 0, 255) if plane.itemsize == 1 else value}
        )
        planes.append(np.pad(plane, margins, _PAD_MODES[border], **options))
    return _crop(picture.with_pixels(np.dstack(planes)), x + left, y + top, width, height)


def _transpose(picture: _Picture, method: int) -> _Picture:
    return picture.per_channel(lambda plane: plane.transpose(PIL.Image.Transpose(method)))


def _resize(
    picture: _Picture, width: int, height: int, filter: int, box: Any, antialias: int, vertical_first: int
) -> _Picture:
    del vertical_first  # Pillow makes that choice for itself, which checks ours.
    if antialias:
        return picture.per_channel(lambda plane: plane.resize((width, height), filter, tuple(box)))
    across = _two_taps(picture.pixels.swapaxes(0, 1), width).swapaxes(0, 1)
    return picture.with_pixels(_two_taps(across, height))


def _two_taps(pixels: _Array, length: int) -> _Array:
    """Bilinear resizing of the first axis without antialiasing, which Pillow lacks, rounded its way."""
    position = np.clip((np.arange(length) + 0.5) * (len(pixels) / length) - 0.5, 0, len(pixels) - 1)
    first = position.astype(int)
    far = (position - first)[:, None, None]
    taps, weights = np.stack([pixels[first], pixels[np.ceil(position).astype(int)]]), np.stack([1 - far, far])
    if pixels.dtype != np.uint8:
        return np.asarray((taps * weights).sum(0))
    sums = (taps * (weights * 2**_WEIGHT_BITS + 0.5).astype(np.int64)).sum(0)
    return np.asarray((sums + 2 ** (_WEIGHT_BITS - 1)) >> _WEIGHT_BITS, np.uint8)


def _convert(picture: _Picture, mode: str) -> _Picture:
    return replace(picture.converted(picture.mode, mode), mode=mode)


def _premultiply(picture: _Picture, undo: int) -> _Picture:
    modes = (picture.mode, picture.mode.replace("A", "a"))
    return picture.converted(*(modes[::-1] if undo else modes))


def _as_form(picture: _Picture, form: str) -> _Picture:
    return (
        picture if form == "picture" else replace(picture, mode=_MODES_BY_CHANNELS[picture.pixels.shape[2]])
    )


def _cast(picture: _Picture, dtype: str) -> _Picture:
    return replace(picture, dtype=dtype).with_pixels(picture.pixels)


def _multiply(picture: _Picture, factor: float) -> _Picture:
    return picture.with_pixels(picture.pixels * np.float32(factor))


def _normalize(picture: _Picture, mean: Any, deviation: Any) -> _Picture:
    channels = picture.pixels.shape[2]
    centred = _rounded(picture.pixels - np.array(mean[:channels], np.float32), picture.dtype)
    return picture.with_pixels(centred / np.array(deviation[:channels], np.float32))


_OPERATIONS: dict[str, Callable[..., _Picture]] = {
    step.__name__.removeprefix("_"): step
    for step in (
        _crop,
        _pad,
        _transpose,
        _resize,
        _convert,
        _premultiply,
        _as_form,
        _cast,
        _multiply,
        _normalize,
    )
}
