"""The functions that make tensors and pictures, and change a tensor's type and range."""

from collections.abc import Sequence
from typing import Any

from headrace._lazy._batch import Batch
from headrace.transforms import _conversion
from headrace.transforms._function import checked
from headrace.transforms._pictures import ToPILImage

__all__ = [
    "convert_image_dtype",
    "normalize",
    "pil_to_tensor",
    "to_dtype",
    "to_image",
    "to_pil_image",
    "to_tensor",
]


def to_tensor(inpt: Any) -> Any:
    """Makes a float32 CHW tensor of a picture or an HWC array, dividing bytes by 255."""
    return _conversion.ToTensor()(checked("to_tensor", inpt, takes_arrays=True))


def pil_to_tensor(pic: Any) -> Any:
    """Makes a CHW tensor of a picture, and keeps its values."""
    return _conversion.PILToTensor()(checked("pil_to_tensor", pic))


def to_image(inpt: Any) -> Any:
    """Makes a CHW `tv_tensors.Image` of a picture, a tensor or an HWC array, and keeps its values."""
    return _conversion.ToImage()(checked("to_image", inpt, takes_arrays=True))


def to_pil_image(pic: Any, mode: str | None = None) -> Any:
    """Makes a picture of a CHW or HW tensor or an HWC array. Floats are multiplied by 255 and truncated."""
    convert = ToPILImage(mode)
    return convert(pic) if isinstance(pic, Batch) else convert.transform(pic, {})


def to_dtype(inpt: Any, dtype: Any = "float32", scale: bool = False) -> Any:
    """Changes the type of a tensor or a target. With `scale`, an image's 255 becomes 1.0."""
    return _conversion.ToDtype({"others": dtype}, scale)(checked("to_dtype", inpt))


def convert_image_dtype(image: Any, dtype: Any = "float32") -> Any:
    """`to_dtype` with `scale`."""
    return to_dtype(image, dtype, scale=True)


def normalize(inpt: Any, mean: Sequence[float], std: Sequence[float], inplace: bool = False) -> Any:
    """Subtracts `mean` from each channel of a float tensor and divides by `std`."""
    return _conversion.Normalize(mean, std, inplace)(checked("normalize", inpt))
