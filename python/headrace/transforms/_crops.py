"""Transforms that crop and pad. Sizes are (height, width)."""

import warnings
from collections.abc import Sequence
from typing import Any

from headrace import _core
from headrace.transforms import _arguments as read
from headrace.transforms._arguments import Fill, InterpolationMode
from headrace.transforms._functional_sizes import get_size
from headrace.transforms._recorded import Recorded, Step

_steps = _core.transforms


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
        drawn = crop._draw(get_size(img))
        return int(drawn["top"]), int(drawn["left"]), *crop.size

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
        drawn = RandomResizedCrop(1, scale, ratio)._draw(get_size(img))
        return int(drawn["top"]), int(drawn["left"]), int(drawn["height"]), int(drawn["width"])

    def _build(self) -> Step:
        name = "RandomResizedCrop"
        return _steps.random_resized_crop(
            read.height_width(name, self.size),
            read.interval(name, "scale", self.scale),
            read.interval(name, "ratio", self.ratio),
            read.interpolation(name, self.interpolation, self.antialias),
        )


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
        return _steps.random_zoom_out(sides, self._number("p"), read.fills(name, self.fill))
