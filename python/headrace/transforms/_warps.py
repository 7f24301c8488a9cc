"""Transforms that flip, turn, shear and tilt. Angles are in degrees, and a `center` is (x, y)."""

import numbers
from collections.abc import Sequence
from typing import Any

from headrace import _core
from headrace.transforms import _arguments as read
from headrace.transforms._arguments import Fill, InterpolationMode
from headrace.transforms._recorded import ByChance, Recorded, Step

_steps = _core.transforms


def _angles(name: str, argument: str, value: Any, lengths: tuple[int, ...] = (2,)) -> list[float]:
    """One number stands for the range from its negative to itself."""
    angles = read.floats(name, argument, value)
    if isinstance(value, numbers.Real) and angles[0] >= 0:
        return [-angles[0], angles[0]]
    if len(angles) not in lengths:
        counts = " or ".join(map(str, lengths))
        raise ValueError(f"{name}: {argument} is {value!r}; it must be 0 or more, or a sequence of {counts}")
    return angles


class RandomHorizontalFlip(ByChance):
    """Swaps left and right, with probability `p`."""

    def _build(self) -> Step:
        return _steps.random_horizontal_flip(self._number("p"))


class RandomVerticalFlip(ByChance):
    """Swaps top and bottom, with probability `p`."""

    def _build(self) -> Step:
        return _steps.random_vertical_flip(self._number("p"))


class RandomRotation(Recorded):
    """Turns anticlockwise by a random angle. With `expand`, the result holds the whole image.

    As in torchvision, `expand` can leave boxes and masks a pixel off their image's size, which a random crop
    then refuses. Resize to a fixed size in between.
    """

    def __init__(
        self,
        degrees: float | Sequence[float],
        interpolation: InterpolationMode | int = InterpolationMode.NEAREST,
        expand: bool = False,
        center: Sequence[float] | None = None,
        fill: Fill = 0,
    ) -> None:
        self.degrees = _angles("RandomRotation", "degrees", degrees)
        self.interpolation = read.interpolation_mode("RandomRotation", interpolation)
        self.expand = expand
        self.fill = fill
        self.center = center
        super().__init__()

    @staticmethod
    def get_params(degrees: Sequence[float]) -> float:
        """Draws an angle."""
        return RandomRotation(degrees)._draw()["angle"]

    def _build(self) -> Step:
        name = "RandomRotation"
        return _steps.random_rotation(
            read.center(name, self.center),
            _angles(name, "degrees", self.degrees),
            bool(self.expand),
            read.interpolation(name, self.interpolation, True),
            read.fills(name, self.fill),
        )


class RandomAffine(Recorded):
    """Turns, shifts by up to a share of each edge, scales, and shears along x or, given four angles, both."""

    def __init__(
        self,
        degrees: float | Sequence[float],
        translate: Sequence[float] | None = None,
        scale: Sequence[float] | None = None,
        shear: float | Sequence[float] | None = None,
        interpolation: InterpolationMode | int = InterpolationMode.NEAREST,
        fill: Fill = 0,
        center: Sequence[float] | None = None,
    ) -> None:
        self.degrees = _angles("RandomAffine", "degrees", degrees)
        self.translate = translate
        self.scale = scale
        self.shear = None if shear is None else _angles("RandomAffine", "shear", shear, (2, 4))
        self.interpolation = read.interpolation_mode("RandomAffine", interpolation)
        self.fill = fill
        self.center = center
        super().__init__()

    @staticmethod
    def get_params(
        degrees: Sequence[float],
        translate: Sequence[float] | None,
        scale_ranges: Sequence[float] | None,
        shears: Sequence[float] | None,
        img_size: Sequence[int],
    ) -> tuple[float, tuple[int, int], float, tuple[float, float]]:
        """Draws the angle, shift, scale and shear for an image of (width, height)."""
        drawn = RandomAffine(degrees, translate, scale_ranges, shears)._draw(img_size[::-1])
        shift = int(drawn["translate_x"]), int(drawn["translate_y"])
        return drawn["angle"], shift, drawn["scale"], (drawn["shear_x"], drawn["shear_y"])

    def _build(self) -> Step:
        name = "RandomAffine"
        shear = [*([] if self.shear is None else _angles(name, "shear", self.shear, (2, 4))), 0, 0, 0, 0]
        bounds = [
            _angles(name, "degrees", self.degrees),
            [0, 0] if self.translate is None else read.pair(name, "translate", self.translate),
            [1, 1] if self.scale is None else read.interval(name, "scale", self.scale),
            shear[:2],
            shear[2:4],
        ]
        how = read.interpolation(name, self.interpolation, True)
        return _steps.random_affine(read.center(name, self.center), bounds, how, read.fills(name, self.fill))


class RandomPerspective(Recorded):
    """With probability `p`, moves each corner inwards by up to `distortion_scale` of half the image.

    It is skipped where the corners fall in a line.
    """

    def __init__(
        self,
        distortion_scale: float = 0.5,
        p: float = 0.5,
        interpolation: InterpolationMode | int = InterpolationMode.BILINEAR,
        fill: Fill = 0,
    ) -> None:
        self.distortion_scale = distortion_scale
        self.p = p
        self.interpolation = read.interpolation_mode("RandomPerspective", interpolation)
        self.fill = fill
        super().__init__()

    @staticmethod
    def get_params(
        width: int, height: int, distortion_scale: float
    ) -> tuple[list[list[int]], list[list[int]]]:
        """Draws the corners before and after, clockwise from the top left."""
        start = [[0, 0], [width - 1, 0], [width - 1, height - 1], [0, height - 1]]
        drawn = RandomPerspective(distortion_scale, p=1)._draw((height, width))
        return start, [
            [int(drawn.get(f"x{i}", x)), int(drawn.get(f"y{i}", y))] for i, (x, y) in enumerate(start)
        ]

    def _build(self) -> Step:
        name = "RandomPerspective"
        return _steps.random_perspective(
            self._number("distortion_scale"),
            self._number("p"),
            read.interpolation(name, self.interpolation, True),
            read.fills(name, self.fill),
        )
