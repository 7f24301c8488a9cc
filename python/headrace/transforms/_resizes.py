"""Transforms that resize. Sizes are (height, width)."""

from collections.abc import Sequence

from headrace import _core
from headrace.transforms import _arguments as read
from headrace.transforms._arguments import InterpolationMode
from headrace.transforms._recorded import Recorded, Step

_steps = _core.transforms


class Resize(Recorded):
    """Scales to `size`, or the shorter edge to one number, while the longer stays within `max_size`."""

    def __init__(
        self,
        size: int | Sequence[int] | None,
        interpolation: InterpolationMode | int = InterpolationMode.BILINEAR,
        max_size: int | None = None,
        antialias: bool | None = True,
    ) -> None:
        self.size = None if size is None else read.integers("Resize", "size", size, (1, 2))
        self.interpolation = read.interpolation_mode("Resize", interpolation)
        self.max_size = max_size
        self.antialias = antialias
        super().__init__()

    def _build(self) -> Step:
        how = read.interpolation("Resize", self.interpolation, self.antialias)
        limit = None if self.max_size is None else read.integers("Resize", "max_size", self.max_size, (1,))[0]
        if self.size is None:
            if limit is None:
                raise ValueError("Resize: size and max_size are both None; give at least one")
            return _steps.resize_longer_edge(limit, how)
        size = read.integers("Resize", "size", self.size, (1, 2))
        if len(size) == 1:
            return _steps.resize_shorter_edge(size[0], limit, how)
        if limit is not None:
            raise ValueError(
                f"Resize: max_size is {limit}, but size {size} fixes both edges; give size one number"
            )
        return _steps.resize(size, how)


class _DrawnSize(Recorded):
    def __init__(self, interpolation: InterpolationMode | int, antialias: bool | None) -> None:
        self.interpolation = read.interpolation_mode(type(self).__name__, interpolation)
        self.antialias = antialias
        super().__init__()

    def _how(self) -> _core.transforms.Interpolation:
        return read.interpolation(type(self).__name__, self.interpolation, self.antialias)


class RandomResize(_DrawnSize):
    """Scales the shorter edge to a length from `min_size` up to, but not including, `max_size`."""

    def __init__(
        self,
        min_size: int,
        max_size: int,
        interpolation: InterpolationMode | int = InterpolationMode.BILINEAR,
        antialias: bool | None = True,
    ) -> None:
        self.min_size = min_size
        self.max_size = max_size
        super().__init__(interpolation, antialias)

    def _build(self) -> Step:
        return _steps.random_resize(self._integer("min_size"), self._integer("max_size"), self._how())


class RandomShortestSize(_DrawnSize):
    """Scales the shorter edge to one of `min_size`, while the longer stays within `max_size`."""

    def __init__(
        self,
        min_size: int | Sequence[int],
        max_size: int | None = None,
        interpolation: InterpolationMode | int = InterpolationMode.BILINEAR,
        antialias: bool | None = True,
    ) -> None:
        self.min_size = list(min_size) if hasattr(min_size, "__iter__") else [min_size]
        self.max_size = max_size
        super().__init__(interpolation, antialias)

    def _build(self) -> Step:
        name = "RandomShortestSize"
        lengths = [read.integer(name, "min_size", length) for length in self.min_size]
        limit = None if self.max_size is None else self._integer("max_size")
        return _steps.random_shortest_size(lengths, limit, self._how())


class ScaleJitter(_DrawnSize):
    """Scales to fit `target_size`, which torchvision reads as (width, height), times a random factor."""

    def __init__(
        self,
        target_size: Sequence[int],
        scale_range: Sequence[float] = (0.1, 2.0),
        interpolation: InterpolationMode | int = InterpolationMode.BILINEAR,
        antialias: bool | None = True,
    ) -> None:
        self.target_size = target_size
        self.scale_range = scale_range
        super().__init__(interpolation, antialias)

    def _build(self) -> Step:
        width, height = read.integers("ScaleJitter", "target_size", self.target_size, (2,))
        factors = read.interval("ScaleJitter", "scale_range", self.scale_range)
        return _steps.scale_jitter(width, height, factors, self._how())
