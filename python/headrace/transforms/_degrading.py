"""Transforms that blur, add noise and erase."""

from collections.abc import Sequence
from typing import Any

from headrace import _core
from headrace.transforms import _arguments as read
from headrace.transforms._foreign import torchvisions_params
from headrace.transforms._recorded import ByChance, Recorded, Step

_steps = _core.transforms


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

    @staticmethod
    def get_params(sigma_min: float, sigma_max: float) -> float:
        """Draws a sigma."""
        return GaussianBlur(1, (sigma_min, sigma_max))._draw()["sigma"]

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
        return _steps.gaussian_noise(self._number("mean"), self._number("sigma"), bool(self.clip))


class RandomErasing(ByChance):
    """Fills a random rectangle with `value`, or with normal noise for "random"."""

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

    @staticmethod
    def get_params(
        img: Any, scale: Sequence[float], ratio: Sequence[float], value: Sequence[float] | None = None
    ) -> Any:
        """Draws the arguments of `functional.erase`: top, left, height, width, and `value` or else noise."""
        return torchvisions_params("RandomErasing", img, scale, ratio, value)

    def _build(self) -> Step:
        is_noise = isinstance(self.value, str) and self.value == "random"
        values = [] if isinstance(self.value, str) else read.floats("RandomErasing", "value", self.value)
        if not values and not is_noise:
            raise ValueError(
                f'RandomErasing: value is {self.value!r}; it must be a number, one per channel, or "random"'
            )
        scale = sorted(read.interval("RandomErasing", "scale", self.scale))
        ratio = read.interval("RandomErasing", "ratio", self.ratio)
        step = _steps.random_erasing(self._number("p"), scale, ratio, values)
        return _steps.in_place(step) if self.inplace else step
