"""The geometric functions. Sizes are (height, width)."""

import functools
import math
import numbers
from collections.abc import Callable, Sequence
from typing import Any

import PIL.Image

from headrace import _core
from headrace.transforms import _arguments as read
from headrace.transforms._arguments import Fill, InterpolationMode
from headrace.transforms._crops import CenterCrop
from headrace.transforms._function import Function, checked
from headrace.transforms._recorded import Step
from headrace.transforms._resizes import Resize

__all__ = [
    "InterpolationMode",
    "affine",
    "center_crop",
    "crop",
    "five_crop",
    "hflip",
    "horizontal_flip",
    "pad",
    "perspective",
    "resize",
    "resized_crop",
    "rotate",
    "ten_crop",
    "vertical_flip",
    "vflip",
]

_steps = _core.transforms
_Size = int | Sequence[int]
_Filter = InterpolationMode | int
_Points = Sequence[Sequence[float]]


def resize(
    inpt: Any,
    size: _Size | None,
    interpolation: _Filter = InterpolationMode.BILINEAR,
    max_size: int | None = None,
    antialias: bool | None = True,
) -> Any:
    """Scales to `size`, or the shorter edge to one number, while the longer stays within `max_size`."""
    return Resize(size, interpolation, max_size, antialias)(checked("resize", inpt))


def crop(inpt: Any, top: int, left: int, height: int, width: int) -> Any:
    """Cuts out a rectangle. Whatever lies outside the image is zero."""
    if isinstance(inpt, PIL.Image.Image):
        (top, height), (left, width) = _whole_pixels(top, height), _whole_pixels(left, width)
    given = {"top": top, "left": left, "height": height, "width": width}
    top, left, *size = (read.integer("crop", name, value) for name, value in given.items())
    return Function(_steps.crop(top, left, size), "crop", **given)(inpt)


def _whole_pixels(start: Any, length: Any) -> tuple[Any, Any]:
    """Pillow takes fractions, and rounds each edge."""
    if all(isinstance(each, numbers.Real) for each in (start, length)) and math.isfinite(start + length):
        return round(start), round(start + length) - round(start)
    return start, length


def center_crop(inpt: Any, output_size: _Size) -> Any:
    """Cuts `output_size` out of the middle, and pads a smaller image with zeros."""
    return CenterCrop(output_size)(checked("center_crop", inpt))


def resized_crop(
    inpt: Any,
    top: int,
    left: int,
    height: int,
    width: int,
    size: _Size,
    interpolation: _Filter = InterpolationMode.BILINEAR,
    antialias: bool | None = True,
) -> Any:
    """Crops, and then resizes."""
    return resize(crop(inpt, top, left, height, width), size, interpolation, antialias=antialias)


def horizontal_flip(inpt: Any) -> Any:
    """Swaps left and right."""
    return Function(_steps.flip(True), "horizontal_flip")(inpt)


def vertical_flip(inpt: Any) -> Any:
    """Swaps top and bottom."""
    return Function(_steps.flip(False), "vertical_flip")(inpt)


hflip, vflip = horizontal_flip, vertical_flip


def pad(inpt: Any, padding: _Size, fill: Fill = None, padding_mode: str = "constant") -> Any:
    """Pads by one number, (x, y) or (left, top, right, bottom). Negative numbers cut."""
    sides = read.sides("pad", padding)
    step = _steps.pad(sides, read.padding_mode("pad", padding_mode), read.fills("pad", fill))
    return Function(step, "pad", padding=sides, fill=fill, padding_mode=padding_mode)(inpt)


def _warp(name: str, make: Callable[..., Step], interpolation: _Filter, fill: Fill, **given: Any) -> Function:
    mode = read.interpolation_mode(name, interpolation)
    step = make(read.interpolation(name, mode, True), read.fills(name, fill))
    return Function(step, name, interpolation=mode, fill=fill, **given)


def rotate(
    inpt: Any,
    angle: float,
    interpolation: _Filter = InterpolationMode.NEAREST,
    expand: bool = False,
    center: Sequence[float] | None = None,
    fill: Fill = None,
) -> Any:
    """Turns anticlockwise about `center`, which is (x, y). With `expand`, nothing is cut off."""
    angle, center = read.number("rotate", "angle", angle), read.center("rotate", center)
    make = functools.partial(_steps.rotate, center, angle, bool(expand))
    return _warp("rotate", make, interpolation, fill, angle=angle, expand=expand, center=center)(inpt)


def affine(
    inpt: Any,
    angle: float,
    translate: Sequence[float],
    scale: float,
    shear: float | Sequence[float],
    interpolation: _Filter = InterpolationMode.NEAREST,
    fill: Fill = None,
    center: Sequence[float] | None = None,
) -> Any:
    """Shears, turns clockwise and scales about `center`, and then shifts by (x, y) pixels."""
    shears = read.floats("affine", "shear", shear)
    if len(shears) == 1:
        shears.append(0.0 if isinstance(shear, numbers.Real) else shears[0])
    given: dict[str, Any] = {
        "center": read.center("affine", center),
        "angle": read.number("affine", "angle", angle),
        "translate": read.pair("affine", "translate", translate),
        "scale": read.number("affine", "scale", scale),
        "shear": read.pair("affine", "shear", shears),
    }
    return _warp("affine", functools.partial(_steps.affine, *given.values()), interpolation, fill, **given)(
        inpt
    )


def perspective(
    inpt: Any,
    startpoints: _Points | None,
    endpoints: _Points | None,
    interpolation: _Filter = InterpolationMode.BILINEAR,
    fill: Fill = None,
    coefficients: Sequence[float] | None = None,
) -> Any:
    """Moves four (x, y) points to four others, or maps the result to the image by Pillow's 8 coefficients."""
    name = "perspective"
    if coefficients is None and startpoints is not None and endpoints is not None:
        start, end = (
            [read.pair(name, "a point", point) for point in each] for each in (startpoints, endpoints)
        )
        if len(start) != 4 or len(end) != 4:
            raise ValueError(f"{name}: got {len(start)} startpoints and {len(end)} endpoints; give 4 of each")
        coefficients = _steps.perspective_coefficients(start, end)
    elif (
        coefficients is None or len(coefficients) != 8 or (startpoints is not None and endpoints is not None)
    ):
        raise ValueError(f"{name}: give either startpoints and endpoints, or 8 coefficients")
    inverse = read.floats(name, "coefficients", coefficients)
    make = functools.partial(_steps.perspective, inverse)
    return _warp(name, make, interpolation, fill, startpoints=None, endpoints=None, coefficients=inverse)(
        inpt
    )


class _OneOfFive(Function):
    def _counterpart(self, v2: Any, arguments: dict[str, Any]) -> Callable[[Any], Any]:
        return lambda inpt: v2.functional.five_crop(inpt, arguments["size"])[arguments["which"]]


def five_crop(inpt: Any, size: _Size) -> tuple[Any, ...]:
    """The crops at the top left, top right, bottom left, bottom right and middle."""
    size = read.height_width("five_crop", size)
    steps = enumerate(_steps.five_crops(size))
    return tuple(_OneOfFive(step, "five_crop", size=size, which=which)(inpt) for which, step in steps)


def ten_crop(inpt: Any, size: _Size, vertical_flip: bool = False) -> tuple[Any, ...]:
    """The five crops, and then those of the flipped image."""
    return five_crop(inpt, size) + five_crop(vflip(inpt) if vertical_flip else hflip(inpt), size)
