"""Reads arguments in the forms that torchvision takes. C++ checks their ranges."""

import enum
import math
import numbers
import operator
from collections.abc import Sequence
from typing import Any

import PIL.Image

from headrace import _core
from headrace._lazy._image import Image
from headrace._lazy._mask import Mask
from headrace._runtime._optional import loaded, tv_class

_OneFill = float | Sequence[float] | None
Fill = _OneFill | dict[Any, _OneFill]


class InterpolationMode(enum.Enum):
    """The filter of a resize. Both kinds of nearest are Pillow's."""

    NEAREST = "nearest"
    NEAREST_EXACT = "nearest-exact"
    BILINEAR = "bilinear"
    BICUBIC = "bicubic"
    BOX = "box"
    HAMMING = "hamming"
    LANCZOS = "lanczos"


_FILTERS = {mode: PIL.Image.Resampling[mode.name.removesuffix("_EXACT")] for mode in InterpolationMode}


def interpolation_mode(name: str, value: object) -> InterpolationMode:
    """Takes our enum, torchvision's, their values, or Pillow's numbers."""
    for mode, number in _FILTERS.items():
        if getattr(value, "value", value) in (mode.value, number):
            return mode
    raise ValueError(
        f"{name}: interpolation is {value!r}; it must be an InterpolationMode or a Pillow filter, 0 to 5"
    )


def pillow_filter(name: str, value: object) -> int:
    return int(_FILTERS[interpolation_mode(name, value)])


def interpolation(name: str, value: object, antialias: bool | None) -> _core.transforms.Interpolation:
    return _core.transforms.Interpolation(pillow_filter(name, value), bool(antialias))


def integers(name: str, argument: str, value: Any, lengths: tuple[int, ...]) -> list[int]:
    """An integer, or a sequence of them with one of these lengths."""
    try:
        values = [operator.index(item) for item in (value if hasattr(value, "__len__") else [value])]
    except TypeError:
        values = []
    if len(values) not in lengths or any(abs(item) >= 2**31 for item in values):
        counts = " or ".join(map(str, lengths))
        raise ValueError(
            f"{name}: {argument} is {value!r}; it must be a 32-bit integer, or a sequence of {counts}"
        )
    return values


def integer(name: str, argument: str, value: Any) -> int:
    if not hasattr(value, "__index__") or abs(operator.index(value)) >= 2**31:
        raise ValueError(f"{name}: {argument} is {value!r}; it must be a 32-bit integer")
    return operator.index(value)


def sides(name: str, padding: Any) -> list[int]:
    """The left, top, right and bottom, from one number, (x, y) or all four."""
    return (integers(name, "padding", padding, (1, 2, 4)) * 4)[:4]


def padding_mode(name: str, value: Any) -> _core.transforms.PaddingMode:
    modes = _core.transforms.PaddingMode.__members__
    if value not in modes:
        raise ValueError(f"{name}: padding_mode is {value!r}; it must be one of {list(modes)}")
    return modes[value]


def height_width(name: str, size: Any) -> tuple[int, int]:
    values = integers(name, "size", int(size) if isinstance(size, float) else size, (1, 2))
    return values[0], values[-1]


def floats(name: str, argument: str, value: Any) -> list[float]:
    """A number, or a sequence or array of them."""
    try:
        if not isinstance(value, (str, bytes)):
            return [float(item) for item in ([value] if isinstance(value, numbers.Real) else value)]
    except (TypeError, ValueError):
        pass
    raise TypeError(f"{name}: {argument} is {value!r}; it must be a number, or a sequence of numbers")


def number(name: str, argument: str, value: Any) -> float:
    """Also takes a tensor or array of one value, as `torch.rand(1)` gives."""
    if not isinstance(value, numbers.Real) and math.prod(getattr(value, "shape", [0])) != 1:
        raise TypeError(f"{name}: {argument} is {value!r}; it must be a number")
    return float(value.item() if hasattr(value, "item") else value)


def interval(name: str, argument: str, value: Any) -> list[float]:
    if not isinstance(value, Sequence) or len(value) != 2:
        raise TypeError(f"{name}: {argument} is {value!r}; it must be a sequence of two numbers, (min, max)")
    return floats(name, argument, value)


def pair(name: str, argument: str, value: Any) -> list[float]:
    values = floats(name, argument, value)
    if len(values) != 2:
        raise ValueError(f"{name}: {argument} is {value!r}; it must be two numbers, (x, y)")
    return values


def center(name: str, value: Any) -> list[float] | None:
    return None if value is None else pair(name, "center", value)


def per_role(value: Any, missing: Any) -> list[Any]:
    """A value for each role that C++ knows, in its order, from one value or a dict keyed by type."""
    image, mask, boxes, points = (tv_class(name) for name in ("Image", "Mask", "BoundingBoxes", "KeyPoints"))
    roles: list[list[Any]] = [[Image, PIL.Image.Image], [loaded("torch", "Tensor")], [image]]
    roles += [[Mask, mask], [mask], [boxes], [points]]
    if not isinstance(value, dict):
        return [value] * len(roles)
    return [next((value[key] for key in (*keys, "others") if key in value), missing) for keys in roles]


def fills(name: str, fill: Any) -> list[list[float]]:
    """torchvision's `fill`, which may be a dict keyed by type, for each role. None becomes an empty list."""
    return [[] if value is None else floats(name, "fill", value) for value in per_role(fill, None)]
