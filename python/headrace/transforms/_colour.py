"""Transforms that change colours, blur, add noise and erase."""

import numbers
from collections.abc import Sequence
from typing import Any

from headrace import _core
from headrace.transforms import _arguments as read
from headrace.transforms._recorded import Recorded, Step

_steps = _core.transforms
_Spread = float | Sequence[float] | None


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
        return _steps.random_photometric_distort(brightness, contrast, saturation, hue, _number(self, "p"))


def _number(transform: Recorded, argument: str) -> float:
    return read.number(type(transform).__name__, argument, getattr(transform, argument))


class Grayscale(Recorded):
    """Makes 1 or 3 channels of grey."""

    def __init__(self, num_output_channels: int = 1) -> None:
        self.num_output_channels = num_output_channels
        super().__init__()

    def _build(self) -> Step:
        return _steps.grayscale(read.integer("Grayscale", "num_output_channels", self.num_output_channels))


class RGB(Recorded):
    """Converts a picture to RGB, and repeats a tensor's single channel."""

    def _build(self) -> Step:
        return _steps.to_rgb()


class RandomChannelPermutation(Recorded):
    """Shuffles the channels."""

    def _build(self) -> Step:
        return _steps.random_channel_permutation()


class _ByChance(Recorded):
    def __init__(self, p: float = 0.5) -> None:
        self.p = p
        super().__init__()


class RandomGrayscale(_ByChance):
    """Makes the image grey with the chance `p`, and keeps its number of channels."""

    def __init__(self, p: float = 0.1) -> None:
        super().__init__(p)

    def _build(self) -> Step:
        return _steps.random_grayscale(_number(self, "p"))


class RandomInvert(_ByChance):
    """Inverts the colours with the chance `p`."""

    def _build(self) -> Step:
        return _steps.random_invert(_number(self, "p"))


class RandomAutocontrast(_ByChance):
    """Stretches each channel to the whole range with the chance `p`."""

    def _build(self) -> Step:
        return _steps.random_autocontrast(_number(self, "p"))


class RandomEqualize(_ByChance):
    """Flattens each channel's histogram with the chance `p`."""

    def _build(self) -> Step:
        return _steps.random_equalize(_number(self, "p"))


class RandomPosterize(_ByChance):
    """Keeps the highest `bits` of each byte with the chance `p`."""

    def __init__(self, bits: int, p: float = 0.5) -> None:
        self.bits = bits
        super().__init__(p)

    def _build(self) -> Step:
        return _steps.random_posterize(read.integer("RandomPosterize", "bits", self.bits), _number(self, "p"))


class RandomSolarize(_ByChance):
    """Inverts the values from `threshold` on with the chance `p`."""

    def __init__(self, threshold: float, p: float = 0.5) -> None:
        self.threshold = threshold
        super().__init__(p)

    def _build(self) -> Step:
        return _steps.random_solarize(_number(self, "threshold"), _number(self, "p"))


class RandomAdjustSharpness(_ByChance):
    """Blurs, with a factor below 1, or sharpens, with the chance `p`."""

    def __init__(self, sharpness_factor: float, p: float = 0.5) -> None:
        self.sharpness_factor = sharpness_factor
        super().__init__(p)

    def _build(self) -> Step:
        return _steps.random_adjust_sharpness(_number(self, "sharpness_factor"), _number(self, "p"))


def kernel_sides(name: str, kernel_size: Any) -> tuple[int, int]:
    sides = read.integers(name, "kernel_size", kernel_size, (1, 2))
    return sides[0], sides[-1]


def sigmas(name: str, sigma: Any) -> tuple[float, float]:
    values = read.floats(name, "sigma", sigma)
    if len(values) not in (1, 2):
        raise ValueError(f"{name}: sigma is {sigma!r}; it must be a number, or a sequence of 1 or 2")
    return values[0], values[-1]


class GaussianBlur(Recorded):
    """Blurs with a kernel of odd (width, height), and a sigma drawn from (min, max)."""

    def __init__(self, kernel_size: int | Sequence[int], sigma: float | Sequence[float] = (0.1, 2.0)) -> None:
        self.kernel_size = kernel_sides("GaussianBlur", kernel_size)
        self.sigma = list(sigmas("GaussianBlur", sigma))
        super().__init__()

    def _build(self) -> Step:
        return _steps.random_gaussian_blur(
            kernel_sides("GaussianBlur", self.kernel_size), sigmas("GaussianBlur", self.sigma)
        )


class GaussianNoise(Recorded):
    """Adds normal noise to a tensor, on the scale where white is 1."""

    def __init__(self, mean: float = 0.0, sigma: float = 0.1, clip: bool = True) -> None:
        self.mean = mean
        self.sigma = sigma
        self.clip = clip
        super().__init__()

    def _build(self) -> Step:
        return _steps.gaussian_noise(_number(self, "mean"), _number(self, "sigma"), bool(self.clip))


class RandomErasing(_ByChance):
    """Fills a random rectangle with `value`, or with normal noise for "random". The input is kept."""

    def __init__(
        self,
        p: float = 0.5,
        scale: Sequence[float] = (0.02, 0.33),
        ratio: Sequence[float] = (0.3, 3.3),
        value: float | Sequence[float] | str = 0.0,
        inplace: bool = False,
    ) -> None:
        self.scale = scale
        self.ratio = ratio
        self.value = value
        self.inplace = inplace
        super().__init__(p)

    def _build(self) -> Step:
        is_noise = isinstance(self.value, str) and self.value == "random"
        values = [] if isinstance(self.value, str) else read.floats("RandomErasing", "value", self.value)
        if not values and not is_noise:
            raise ValueError(
                f'RandomErasing: value is {self.value!r}; it must be a number, one per channel, or "random"'
            )
        scale = sorted(read.interval("RandomErasing", "scale", self.scale))
        ratio = read.interval("RandomErasing", "ratio", self.ratio)
        return _steps.random_erasing(_number(self, "p"), scale, ratio, values)
