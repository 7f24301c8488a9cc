"""The colour functions. Each takes what a transform takes."""

from collections.abc import Sequence
from typing import Any

from headrace import _core
from headrace.transforms import _arguments as read
from headrace.transforms._colour import RGB, Grayscale
from headrace.transforms._degrading import GaussianNoise, kernel_sides, sigmas
from headrace.transforms._function import Function, checked
from headrace.transforms._gamma import Gamma

__all__ = [
    "adjust_brightness",
    "adjust_contrast",
    "adjust_gamma",
    "adjust_hue",
    "adjust_saturation",
    "adjust_sharpness",
    "autocontrast",
    "equalize",
    "erase",
    "gaussian_blur",
    "gaussian_noise",
    "grayscale_to_rgb",
    "invert",
    "permute_channels",
    "posterize",
    "rgb_to_grayscale",
    "solarize",
    "to_grayscale",
]

_steps = _core.transforms


def _adjust(name: str, inpt: Any, **argument: float) -> Any:
    amount = sum(read.number(name, *item) for item in argument.items())
    return Function(_steps.adjust_images(name, _steps.Adjustment[name], amount), name, **argument)(inpt)


def adjust_brightness(inpt: Any, brightness_factor: float) -> Any:
    """Gives black at 0, and the image at 1."""
    return _adjust("adjust_brightness", inpt, brightness_factor=brightness_factor)


def adjust_contrast(inpt: Any, contrast_factor: float) -> Any:
    """Gives the mean grey at 0, and the image at 1."""
    return _adjust("adjust_contrast", inpt, contrast_factor=contrast_factor)


def adjust_saturation(inpt: Any, saturation_factor: float) -> Any:
    """Gives a grey image at 0, and the image at 1."""
    return _adjust("adjust_saturation", inpt, saturation_factor=saturation_factor)


def adjust_sharpness(inpt: Any, sharpness_factor: float) -> Any:
    """Gives a smoothed image at 0, and the image at 1."""
    return _adjust("adjust_sharpness", inpt, sharpness_factor=sharpness_factor)


def adjust_hue(inpt: Any, hue_factor: float) -> Any:
    """Turns the hue by -0.5 to 0.5 of the colour wheel."""
    return _adjust("adjust_hue", inpt, hue_factor=hue_factor)


def adjust_gamma(inpt: Any, gamma: float, gain: float = 1) -> Any:
    """Raises each value, on the scale where white is 1, to the power `gamma`, and multiplies it by `gain`."""
    return Gamma(gamma, gain)(checked("adjust_gamma", inpt))


def invert(inpt: Any) -> Any:
    """Inverts the colours."""
    return _adjust("invert", inpt)


def posterize(inpt: Any, bits: int) -> Any:
    """Keeps the highest `bits` of each byte."""
    return _adjust("posterize", inpt, bits=read.integer("posterize", "bits", bits))


def solarize(inpt: Any, threshold: float) -> Any:
    """Inverts the values from `threshold` on."""
    return _adjust("solarize", inpt, threshold=threshold)


def autocontrast(inpt: Any) -> Any:
    """Stretches each channel to the whole range."""
    return _adjust("autocontrast", inpt)


def equalize(inpt: Any) -> Any:
    """Flattens each channel's histogram."""
    return _adjust("equalize", inpt)


def rgb_to_grayscale(inpt: Any, num_output_channels: int = 1) -> Any:
    """Makes 1 or 3 channels of grey."""
    return Grayscale(num_output_channels)(checked("rgb_to_grayscale", inpt))


to_grayscale = rgb_to_grayscale


def grayscale_to_rgb(inpt: Any) -> Any:
    """Converts a picture to RGB, and repeats a tensor's single channel."""
    return RGB()(checked("grayscale_to_rgb", inpt))


def permute_channels(inpt: Any, permutation: Sequence[int]) -> Any:
    """Channel c of the result is channel `permutation[c]` of the image."""
    order = [read.integer("permute_channels", "permutation", channel) for channel in permutation]
    return Function(_steps.permute_images(order), "permute_channels", permutation=order)(inpt)


def gaussian_blur(
    inpt: Any, kernel_size: int | Sequence[int], sigma: float | Sequence[float] | None = None
) -> Any:
    """Blurs with a kernel of odd (width, height). By default each sigma follows from its side."""
    sides = kernel_sides("gaussian_blur", kernel_size)
    spreads = sigmas("gaussian_blur", [0.15 * side + 0.35 for side in sides] if sigma is None else sigma)
    step = _steps.blur_images(sides, *spreads)
    return Function(step, "gaussian_blur", kernel_size=sides, sigma=spreads)(inpt)


def gaussian_noise(inpt: Any, mean: float = 0.0, sigma: float = 0.1, clip: bool = True) -> Any:
    """Adds normal noise to a tensor, on the scale where white is 1."""
    return GaussianNoise(mean, sigma, clip)(checked("gaussian_noise", inpt))


def erase(inpt: Any, i: int, j: int, h: int, w: int, v: Any, inplace: bool = False) -> Any:
    """Fills `h` rows from `i` and `w` columns from `j` with `v`.

    One number, or one per channel in the shape [C, 1, 1], is recorded. Other tensors go to torchvision.
    """
    rect = read.integers("erase", "(j, i, w, h)", (j, i, w, h), (4,))
    shape = tuple(getattr(v, "shape", ()))
    if min(rect) >= 0 and max(rect) < 2**30 and len(shape) <= 3 and set(shape[-2:]) <= {1}:
        step = _steps.erase_images(rect, read.floats("erase", "v", v.ravel() if hasattr(v, "shape") else [v]))
    else:
        step = _steps.unrecordable(
            "erase: only one colour, in a rectangle given from the top left, is recorded"
        )
    step = _steps.in_place(step) if inplace else step
    return Function(step, "erase", i=i, j=j, h=h, w=w, v=v, inplace=inplace)(inpt)
