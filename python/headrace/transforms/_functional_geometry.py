"""The geometric and conversion functions. Sizes are (height, width)."""

import functools
import numbers
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
import PIL.Image

from headrace import _core
from headrace.transforms import _arguments as read
from headrace.transforms import _conversion, _geometry
from headrace.transforms._arguments import Fill, InterpolationMode
from headrace.transforms._recorded import Recorded, Step

__all__ = [
    "InterpolationMode",
    "affine",
    "center_crop",
    "crop",
    "five_crop",
    "get_dimensions",
    "get_image_num_channels",
    "get_image_size",
    "get_num_channels",
    "get_size",
    "hflip",
    "horizontal_flip",
    "normalize",
    "pad",
    "perspective",
    "pil_to_tensor",
    "resize",
    "resized_crop",
    "rotate",
    "ten_crop",
    "to_dtype",
    "to_image",
    "to_tensor",
    "vertical_flip",
    "vflip",
]

_steps = _core.transforms
_Size = int | Sequence[int]
_Filter = InterpolationMode | int
_Points = Sequence[Sequence[float]]


class _Function(Recorded):
    """A step, with the call of torchvision's function that does the same to what cannot be recorded."""

    def __init__(self, step: Step, name: str, **arguments: Any) -> None:
        self._step, self._name, self._given = step, name, arguments

    def _build(self) -> Step:
        return self._step

    def _title(self) -> str:
        return self._name

    def _arguments(self) -> dict[str, Any]:
        return self._given

    def _counterpart(self, v2: Any, arguments: dict[str, Any]) -> Callable[[Any], Any]:
        return functools.partial(getattr(v2.functional, self._name), **arguments)


def resize(
    inpt: Any,
    size: _Size | None,
    interpolation: _Filter = InterpolationMode.BILINEAR,
    max_size: int | None = None,
    antialias: bool | None = True,
) -> Any:
    """Scales to `size`, or the shorter edge to one number, while the longer stays within `max_size`."""
    return _geometry.Resize(size, interpolation, max_size, antialias)(inpt)


def crop(inpt: Any, top: int, left: int, height: int, width: int) -> Any:
    """Cuts out a rectangle. Whatever lies outside the image is zero."""
    given = {"top": top, "left": left, "height": height, "width": width}
    top, left, *size = (read.integer("crop", name, value) for name, value in given.items())
    return _Function(_steps.crop(top, left, size), "crop", **given)(inpt)


def center_crop(inpt: Any, output_size: _Size) -> Any:
    """Cuts `output_size` out of the middle, and pads a smaller image with zeros."""
    return _geometry.CenterCrop(output_size)(inpt)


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
    return _Function(_steps.flip(True), "horizontal_flip")(inpt)


def vertical_flip(inpt: Any) -> Any:
    """Swaps top and bottom."""
    return _Function(_steps.flip(False), "vertical_flip")(inpt)


hflip, vflip = horizontal_flip, vertical_flip


def pad(inpt: Any, padding: _Size, fill: Fill = None, padding_mode: str = "constant") -> Any:
    """Pads by one number, (x, y) or (left, top, right, bottom). Negative numbers cut."""
    sides = read.sides("pad", padding)
    step = _steps.pad(sides, read.padding_mode("pad", padding_mode), read.fills("pad", fill))
    return _Function(step, "pad", padding=sides, fill=fill, padding_mode=padding_mode)(inpt)


def _warp(
    name: str, make: Callable[..., Step], interpolation: _Filter, fill: Fill, **given: Any
) -> _Function:
    mode = read.interpolation_mode(name, interpolation)
    step = make(read.interpolation(name, mode, True), read.fills(name, fill))
    return _Function(step, name, interpolation=mode, fill=fill, **given)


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


class _OneOfFive(_Function):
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


def to_tensor(inpt: Any) -> Any:
    """Makes a float32 CHW tensor of a picture or an HWC array, dividing bytes by 255."""
    return _conversion.ToTensor()(inpt)


def pil_to_tensor(pic: Any) -> Any:
    """Makes a CHW tensor of a picture, and keeps its values."""
    return _conversion.PILToTensor()(pic)


def to_image(inpt: Any) -> Any:
    """Makes a CHW `tv_tensors.Image` of a picture, a tensor or an HWC array, and keeps its values."""
    return _conversion.ToImage()(inpt)


def to_dtype(inpt: Any, dtype: Any = "float32", scale: bool = False) -> Any:
    """Changes the type of a tensor or a target. With `scale`, an image's 255 becomes 1.0."""
    return _conversion.ToDtype({"others": dtype}, scale)(inpt)


def normalize(inpt: Any, mean: Sequence[float], std: Sequence[float], inplace: bool = False) -> Any:
    """Subtracts `mean` from each channel of a float tensor and divides by `std`. The input is kept."""
    return _conversion.Normalize(mean, std, inplace)(inpt)


def get_size(inpt: Any) -> list[int]:
    """The height and width of an image, a mask, or the canvas of boxes or keypoints."""
    return list(inpt.canvas_size) if hasattr(inpt, "canvas_size") else get_dimensions(inpt)[1:]


def get_dimensions(inpt: Any) -> list[int]:
    """The channels, height and width of an image."""
    if isinstance(inpt, PIL.Image.Image):
        return [len(inpt.getbands()), inpt.height, inpt.width]
    if isinstance(inpt, np.ndarray) or getattr(inpt, "ndim", 0) < 2:
        raise TypeError(f"get_dimensions: got {type(inpt).__name__}; pass a picture or a [..., H, W] tensor")
    return [1, *inpt.shape][-3:]


def get_num_channels(inpt: Any) -> int:
    """The channels of an image."""
    return get_dimensions(inpt)[0]


get_image_num_channels = get_num_channels


def get_image_size(inpt: Any) -> list[int]:
    """The width and height of an image."""
    return get_size(inpt)[::-1]
