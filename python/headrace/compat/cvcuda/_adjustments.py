"""The operators that CV-CUDA has after torchvision's adjustments."""

import itertools
import math
from collections.abc import Iterable
from typing import Any

from ... import _core
from . import _steps as steps
from . import _tone_steps as tones
from ._containers import ImageBatchVarShape
from ._enums import Round
from ._operator import Source, apply, into_form


def _within(name: str, argument: str, value: float, low: float, high: float = math.inf) -> float:
    if not low <= value <= high:
        raise ValueError(f"{name}: {argument} is {value}, but must be from {low} to {high}")
    return float(value)


def _as_rgb(name: str, src: Source, stream: object, function: Any) -> Source:
    """Applies a function of RGB images, also where a batch's format says BGR."""
    swaps: Iterable[bool] = itertools.repeat(False)
    if isinstance(src, ImageBatchVarShape):
        swaps = [image.format._model == "BGR" for image in src]

    def one(node: _core.Node, swap: bool) -> Any:
        return function(node.permute((2, 1, 0))).permute((2, 1, 0)) if swap else function(node)

    return apply(name, src, stream, one, swaps)


def adjust_contrast(
    src: Source, contrast_factor: float, *, round: Round = Round.NEAREST, stream: object = None
) -> Source:
    """Blends each image with its mean grey."""
    factor = _within("adjust_contrast", "contrast_factor", contrast_factor, 0)
    return _as_rgb("adjust_contrast", src, stream, lambda node: tones.contrast(node, factor, Round(round)))


def adjust_hue(src: Source, hue: float, *, stream: object = None) -> Source:
    """Turns the hue by a part of the circle."""
    turns = _within("adjust_hue", "hue", hue, -0.5, 0.5)
    return _as_rgb("adjust_hue", src, stream, lambda node: tones.hue(node, turns))


def adjust_saturation(src: Source, saturation: float, *, stream: object = None) -> Source:
    """Blends each pixel with its grey."""
    factor = _within("adjust_saturation", "saturation", saturation, 0)
    return _as_rgb("adjust_saturation", src, stream, lambda node: tones.saturation(node, factor))


def adjust_sharpness(src: Source, sharpness_factor: float, *, stream: object = None) -> Source:
    """Blends each image with a smoothed copy, except at the edge."""
    factor = _within("adjust_sharpness", "sharpness_factor", sharpness_factor, 0)
    return apply("adjust_sharpness", src, stream, lambda node: tones.sharpness(node, factor))


def autocontrast(src: Source, *, stream: object = None) -> Source:
    """Stretches each channel to the full range."""
    return apply("autocontrast", src, stream, tones.autocontrast)


def invert(src: Source, *, stream: object = None) -> Source:
    """White less each value."""
    return apply("invert", src, stream, lambda node: steps.scaled(node, -1, steps.white(node), node.dtype))


def posterize(src: Source, bits: int, *, stream: object = None) -> Source:
    """Keeps the highest `bits` bits."""
    kept = int(bits)
    return apply("posterize", src, stream, lambda node: tones.posterize(node, kept))


def solarize(src: Source, threshold: float, *, stream: object = None) -> Source:
    """Inverts the values from `threshold` up."""
    return apply("solarize", src, stream, lambda node: tones.solarize(node, threshold))


adjust_contrast_into = into_form(adjust_contrast)
adjust_hue_into = into_form(adjust_hue)
adjust_saturation_into = into_form(adjust_saturation)
adjust_sharpness_into = into_form(adjust_sharpness)
autocontrast_into = into_form(autocontrast)
invert_into = into_form(invert)
posterize_into = into_form(posterize)
solarize_into = into_form(solarize)
