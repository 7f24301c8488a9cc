"""Pillow's colours, filters, tables and channel names, as the numbers that nodes take."""

import operator
from functools import lru_cache
from typing import Any

import numpy as np
import PIL.Image
import PIL.ImageFilter
import PIL.ImageMode

from headrace import _core

Colour = float | tuple[float, ...] | str | None

BLACK = (0, 0, 0, 0)
CONTINUOUS_MODES = ("L", "LA", "RGB", "RGBA", "CMYK")
COEFFICIENTS: dict[int, int] = {
    PIL.Image.Transform.AFFINE: 6,
    PIL.Image.Transform.EXTENT: 4,
    PIL.Image.Transform.PERSPECTIVE: 8,
}
MOST_RADIUS = 60_000


def fits_pillow(node: _core.Node) -> bool:
    """Whether Pillow has a mode for a picture's type."""
    return node.dtype == "uint8" or node.mode == "I;16"


def size(sides: Any) -> tuple[int, int]:
    """A width and height. Pillow takes no floats for them."""
    width, height = sides
    return operator.index(width), operator.index(height)


def are_exact(numbers: Any) -> bool:
    """Whether Pillow's arithmetic on these is in doubles, as ours is. On NumPy's float32 it is not."""
    return numbers is None or all(isinstance(number, int | float | np.integer) for number in numbers)


def angle(degrees: Any) -> Any:
    """An angle. One of another type than Python's is wrapped in that type, as Pillow does."""
    if isinstance(degrees, int | float):
        return degrees
    wrapped = float(degrees % 360.0)
    # A tiny negative angle wraps to exactly 360. The node wraps again, so it gets such an angle too.
    return -1e-20 if wrapped == 360 else wrapped


def extent(box: Any, sides: tuple[int, int]) -> tuple[int, tuple[float, ...]]:
    """The affine transform that shows a box, worked out in the type of the box's edges."""
    left, top, right, bottom = box
    across, down = (right - left) / sides[0], (bottom - top) / sides[1]
    return PIL.Image.Transform.AFFINE, (across, 0, left, 0, down, top)


def fill(
    node: _core.Node, colour: Colour, resample: float = PIL.Image.Resampling.NEAREST
) -> tuple[float, ...]:
    """The four values of a colour in the node's mode, or in the one in which Pillow interpolates it."""
    if colour is None:
        return BLACK
    if not fits_pillow(node) or not node.mode:
        return (*np.broadcast_to(np.asarray(colour, float), node.channels).tolist(), *BLACK)[:4]
    mode = node.mode if resample == PIL.Image.Resampling.NEAREST else node.mode.replace("A", "a")
    return _ink(mode, tuple(colour) if isinstance(colour, list) else colour)


@lru_cache(typed=True)
def _ink(mode: str, colour: Colour) -> tuple[float, ...]:
    value: Any = PIL.Image.new(mode, (1, 1), colour).getpixel((0, 0))
    if mode == "1" and value:
        value = 255
    return (*(value if isinstance(value, tuple) else (value,)), *BLACK)[:4]


def blur(filter: Any) -> tuple[bool, float, float] | None:
    """The arguments of `Node.blur`, or None for a filter that it cannot record."""
    if filter is PIL.ImageFilter.GaussianBlur:
        filter = filter()
    if type(filter) not in (PIL.ImageFilter.GaussianBlur, PIL.ImageFilter.BoxBlur):
        return None
    x, y = filter.radius if isinstance(filter.radius, tuple | list) else (filter.radius,) * 2
    if not (0 <= x <= MOST_RADIUS and 0 <= y <= MOST_RADIUS):
        return None
    return type(filter) is PIL.ImageFilter.GaussianBlur, x, y


def table(lut: Any, mode: str) -> _core.Node:
    """The function or table of `Image.point`, as an image of 256x1."""
    bands = PIL.Image.getmodebands(mode)
    levels = np.array([lut(level) for level in range(256)] * bands if callable(lut) else list(lut), float)
    if levels.shape != (256 * bands,) or not np.isfinite(levels).all():
        raise ValueError(
            f"point: the table has {levels.size} entries, but mode {mode} needs {256 * bands} finite numbers"
        )
    pixels = np.rint(levels).clip(0, 255).astype(np.uint8).reshape(bands, 1, 256)
    return _core.from_pixels(pixels.transpose(1, 2, 0), mode)


def channel(name: int | str, mode: str) -> int:
    """The index of a channel that is given by name or number."""
    names = PIL.ImageMode.getmode(mode).bands
    if name in names:
        return names.index(name)
    if isinstance(name, str) or not 0 <= name < len(names):
        raise ValueError(f"getchannel: the channel is {name!r}, but mode {mode} has {', '.join(names)}")
    return name
