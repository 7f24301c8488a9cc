"""Transforms that change colours, channels and sharpness."""

import numbers
from collections.abc import Sequence
from typing import Any

from headrace import _core
from headrace.transforms import _arguments as read
from headrace.transforms._foreign import torchvisions_params
from headrace.transforms._recorded import ByChance, Recorded, Step

_steps = _core.transforms
_Interval = Sequence[float] | None
_Spread = float | _Interval


class ColorJitter(Recorded):
    """Changes brightness, contrast, saturation and hue in a random order. Each is a spread, or (min, max)."""

    def __init__(
        self,
        brightness: _Spread = None,
        contrast: _Spread = None,
        saturation: _Spread = None,
        hue: _Spread = None,
    ) -> None:
        self.brightness = _around("brightness", brightness)
        self.contrast = _around("contrast", contrast)
        self.saturation = _around("saturation", saturation)
        self.hue = _around("hue", hue)
        super().__init__()

    @staticmethod
    def get_params(brightness: _Interval, contrast: _Interval, saturation: _Interval, hue: _Interval) -> Any:
        """Draws the order of the four changes, and then a factor from each (min, max) that is not None."""
        return torchvisions_params("ColorJitter", brightness, contrast, saturation, hue)

    def _build(self) -> Step:
        return _steps.color_jitter(*(_around(name, value) for name, value in self._arguments().items()))


def _around(argument: str, value: Any) -> tuple[float, float] | None:
    """The interval to draw from, or None where it holds only the factor that changes nothing."""
    if value is None:
        return None
    neutral = 0.0 if argument == "hue" else 1.0
    if isinstance(value, numbers.Real):
        spread = float(value)
        if spread < 0:
            raise ValueError(f"ColorJitter: {argument} is {value}; a single number must be 0 or more")
        low, high = max(neutral - spread, 0.0) if neutral else -spread, neutral + spread
    else:
        low, high = read.interval("ColorJitter", argument, value)
    return None if low == high == neutral else (low, high)


class RandomPhotometricDistort(Recorded):
    """SSD's colour changes: each of the four, and a shuffle of the channels, has the chance `p`."""

    def __init__(
        self,
        brightness: Sequence[float] = (0.875, 1.125),
        contrast: Sequence[float] = (0.5, 1.5),
        saturation: Sequence[float] = (0.5, 1.5),
        hue: Sequence[float] = (-0.05, 0.05),
        p: float = 0.5,
    ) -> None:
        self.brightness = brightness
        self.contrast = contrast
        self.saturation = saturation
        self.hue = hue
        self.p = p
        super().__init__()

    def _build(self) -> Step:
        brightness, contrast, saturation, hue = (
            read.interval("RandomPhotometricDistort", name, getattr(self, name))
            for name in ("brightness", "contrast", "saturation", "hue")
        )
        return _steps.random_photometric_distort(brightness, contrast, saturation, hue, self._number("p"))


class Grayscale(Recorded):
    """Makes 1 or 3 channels of grey."""

    def __init__(self, num_output_channels: int = 1) -> None:
        self.num_output_channels = num_output_channels
        super().__init__()

    def _build(self) -> Step:
        return _steps.grayscale(self._integer("num_output_channels"))


class RGB(Recorded):
    """Converts a picture to RGB, and repeats a tensor's single channel."""

    def _build(self) -> Step:
        return _steps.to_rgb()


class RandomChannelPermutation(Recorded):
    """Shuffles the channels."""

    def _build(self) -> Step:
        return _steps.random_channel_permutation()


class RandomGrayscale(ByChance):
    """Makes the image grey with the chance `p`, and keeps its number of channels."""

    def __init__(self, p: float = 0.1) -> None:
        super().__init__(p)

    def _build(self) -> Step:
        return _steps.random_grayscale(self._number("p"))


class RandomInvert(ByChance):
    """Inverts the colours with the chance `p`."""

    def _build(self) -> Step:
        return _steps.random_invert(self._number("p"))


class RandomAutocontrast(ByChance):
    """Stretches each channel to the whole range with the chance `p`."""

    def _build(self) -> Step:
        return _steps.random_autocontrast(self._number("p"))


class RandomEqualize(ByChance):
    """Flattens each channel's histogram with the chance `p`."""

    def _build(self) -> Step:
        return _steps.random_equalize(self._number("p"))


class RandomPosterize(ByChance):
    """Keeps the highest `bits` of each byte with the chance `p`."""

    def __init__(self, bits: int, p: float = 0.5) -> None:
        self.bits = bits
        super().__init__(p)

    def _build(self) -> Step:
        return _steps.random_posterize(self._integer("bits"), self._number("p"))


class RandomSolarize(ByChance):
    """Inverts the values from `threshold` on with the chance `p`."""

    def __init__(self, threshold: float, p: float = 0.5) -> None:
        self.threshold = threshold
        super().__init__(p)

    def _build(self) -> Step:
        return _steps.random_solarize(self._number("threshold"), self._number("p"))


class RandomAdjustSharpness(ByChance):
    """Blurs, with a factor below 1, or sharpens, with the chance `p`."""

    def __init__(self, sharpness_factor: float, p: float = 0.5) -> None:
        self.sharpness_factor = sharpness_factor
        super().__init__(p)

    def _build(self) -> Step:
        return _steps.random_adjust_sharpness(self._number("sharpness_factor"), self._number("p"))
