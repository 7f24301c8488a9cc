"""The functions that make tensors and pictures, and change a tensor's type and range."""

from collections.abc import Sequence
from typing import Any

from headrace.transforms import _conversion

__all__ = ["normalize", "pil_to_tensor", "to_dtype", "to_image", "to_tensor"]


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
