"""Transforms that pad, draw a size, or cut several crops. Sizes are (height, width)."""

from collections.abc import Sequence
from typing import Any

from headrace import _core
from headrace.transforms import _arguments as read
from headrace.transforms import _functional_geometry as functional
from headrace.transforms._arguments import Fill, InterpolationMode
from headrace.transforms._foreign import batches_in
from headrace.transforms._recorded import Recorded, Step
from headrace.transforms._sample import leaves_of, rebuilt
from headrace.transforms._targets import role_of
from headrace.transforms._transform import Transform, sample_in

_steps = _core.transforms


class Pad(Recorded):
    """Pads by one number, (x, y) or (left, top, right, bottom). Negative numbers cut."""

    def __init__(self, padding: int | Sequence[int], fill: Fill = 0, padding_mode: str = "constant") -> None:
        self.padding = padding
        self.fill = fill
        self.padding_mode = padding_mode
        super().__init__()

    def _build(self) -> Step:
        mode = read.padding_mode("Pad", self.padding_mode)
        return _steps.pad(read.sides("Pad", self.padding), mode, read.fills("Pad", self.fill))


class RandomZoomOut(Recorded):
    """With probability `p`, puts the image at a random place on a canvas `side_range` times as large."""

    def __init__(self, fill: Fill = 0, side_range: Sequence[float] = (1.0, 4.0), p: float = 0.5) -> None:
        self.fill = fill
        self.side_range = side_range
        self.p = p
        super().__init__()

    def _build(self) -> Step:
        name = "RandomZoomOut"
        sides = read.interval(name, "side_range", self.side_range)
        return _steps.random_zoom_out(sides, read.number(name, "p", self.p), read.fills(name, self.fill))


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
        least = read.integer("RandomResize", "min_size", self.min_size)
        return _steps.random_resize(
            least, read.integer("RandomResize", "max_size", self.max_size), self._how()
        )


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
        limit = None if self.max_size is None else read.integer(name, "max_size", self.max_size)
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


class FiveCrop(Transform):
    """Makes a tuple of each image or Batch: crops of `size` at the four corners, then in the middle."""

    def __init__(self, size: int | Sequence[int]) -> None:
        self.size = read.height_width(type(self).__name__, size)

    def forward(self, *inputs: Any) -> Any:
        value = sample_in(self, inputs)
        leaves = leaves_of(value)
        self.check_inputs(leaves)
        for place in batches_in(type(self).__name__, leaves) or self._places(leaves):
            leaves[place] = self.transform(leaves[place], {})
        return rebuilt(value, iter(leaves))

    def check_inputs(self, flat_inputs: list[Any]) -> None:
        if any(role_of(leaf) is not None for leaf in flat_inputs):
            raise TypeError(
                f"{type(self).__name__}: masks, boxes and keypoints cannot follow several crops; "
                "pass only images"
            )

    def transform(self, inpt: Any, params: dict[str, Any]) -> Any:
        return functional.five_crop(inpt, self.size)


class TenCrop(FiveCrop):
    """FiveCrop's crops, and then those of the flipped image."""

    def __init__(self, size: int | Sequence[int], vertical_flip: bool = False) -> None:
        super().__init__(size)
        self.vertical_flip = vertical_flip

    def transform(self, inpt: Any, params: dict[str, Any]) -> Any:
        return functional.ten_crop(inpt, self.size, self.vertical_flip)
