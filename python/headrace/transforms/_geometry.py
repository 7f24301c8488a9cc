"""Transforms that resize, crop and flip. Sizes are (height, width)."""

import warnings
from collections.abc import Sequence
from typing import Any

from headrace import _core, _random
from headrace.transforms import _arguments as read
from headrace.transforms._arguments import Fill, InterpolationMode
from headrace.transforms._recorded import Recorded, Step
from headrace.transforms._sample import images_of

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


class CenterCrop(Recorded):
    """Cuts `size` out of the middle, and pads a smaller image with zeros."""

    def __init__(self, size: int | Sequence[int]) -> None:
        self.size = read.height_width("CenterCrop", size)
        super().__init__()

    def _build(self) -> Step:
        return _steps.center_crop(read.height_width("CenterCrop", self.size))


class RandomCrop(Recorded):
    """Pads by one number, (x, y) or (left, top, right, bottom), then cuts `size` out at a random place."""

    def __init__(
        self,
        size: int | Sequence[int],
        padding: int | Sequence[int] | None = None,
        pad_if_needed: bool = False,
        fill: Fill = 0,
        padding_mode: str = "constant",
    ) -> None:
        self.size = read.height_width("RandomCrop", size)
        # torchvision's attribute is in the order left, right, top, bottom.
        self.padding = None if padding is None else _swap_middle(padding)
        self.pad_if_needed = pad_if_needed
        self.fill = fill
        self.padding_mode = padding_mode
        super().__init__()

    @staticmethod
    def get_params(img: Any, output_size: Sequence[int]) -> tuple[int, int, int, int]:
        """Draws the top, left, height and width of a crop."""
        crop = RandomCrop(output_size)
        drawn = _drawn(crop, img)
        return drawn["top"], drawn["left"], *crop.size

    def _build(self) -> Step:
        mode = read.padding_mode("RandomCrop", self.padding_mode)
        fills = read.fills("RandomCrop", self.fill)
        size = read.height_width("RandomCrop", self.size)
        padding = self._sides()
        return _steps.random_crop(size, padding, bool(self.pad_if_needed), fills, mode)

    def _sides(self) -> list[int]:
        return _swap_middle(self.padding or 0)

    def _arguments(self) -> dict[str, Any]:
        return {**super()._arguments(), "padding": self._sides()}


def _swap_middle(padding: int | Sequence[int]) -> list[int]:
    first, second, third, last = read.sides("RandomCrop", padding)
    return [first, third, second, last]


class RandomResizedCrop(Recorded):
    """Cuts out a random share (`scale`) of the area in a random shape (`ratio`), and scales it to `size`."""

    def __init__(
        self,
        size: int | Sequence[int],
        scale: Sequence[float] = (0.08, 1.0),
        ratio: Sequence[float] = (3.0 / 4.0, 4.0 / 3.0),
        interpolation: InterpolationMode | int = InterpolationMode.BILINEAR,
        antialias: bool | None = True,
    ) -> None:
        self.size = read.height_width("RandomResizedCrop", size)
        self.scale = scale
        self.ratio = ratio
        self.interpolation = read.interpolation_mode("RandomResizedCrop", interpolation)
        self.antialias = antialias
        super().__init__()
        if scale[0] > scale[1] or ratio[0] > ratio[1]:
            warnings.warn(
                f"RandomResizedCrop: scale {scale} and ratio {ratio} should be (min, max)", stacklevel=2
            )

    @staticmethod
    def get_params(img: Any, scale: Sequence[float], ratio: Sequence[float]) -> tuple[int, int, int, int]:
        """Draws the top, left, height and width of a crop."""
        drawn = _drawn(RandomResizedCrop(1, scale, ratio), img)
        return drawn["top"], drawn["left"], drawn["height"], drawn["width"]

    def _build(self) -> Step:
        name = "RandomResizedCrop"
        return _steps.random_resized_crop(
            read.height_width(name, self.size),
            read.interval(name, "scale", self.scale),
            read.interval(name, "ratio", self.ratio),
            read.interpolation(name, self.interpolation, self.antialias),
        )


def _drawn(transform: Recorded, image: Any) -> dict[str, int]:
    nodes = images_of(type(transform).__name__, image).nodes()
    trace = _steps.Trace()
    transform._run().step.run_sample(nodes[:1], *_random.take(1)[:2], trace)
    return {name: int(value) for name, value in trace.draws()[0][2]}


class _RandomFlip(Recorded):
    def __init__(self, p: float = 0.5) -> None:
        self.p = p
        super().__init__()


class RandomHorizontalFlip(_RandomFlip):
    """Swaps left and right, with probability `p`."""

    def _build(self) -> Step:
        return _steps.random_horizontal_flip(read.number("RandomHorizontalFlip", "p", self.p))


class RandomVerticalFlip(_RandomFlip):
    """Swaps top and bottom, with probability `p`."""

    def _build(self) -> Step:
        return _steps.random_vertical_flip(read.number("RandomVerticalFlip", "p", self.p))
