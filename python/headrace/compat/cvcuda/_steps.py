"""The general steps from which the colour and filter operators are made. Most give float32."""

import math
from collections.abc import Sequence

import numpy as np

from ..._core import Node, cv
from ._types import PIXEL_TYPES

Values = float | Sequence[float]
Pair = tuple[int, int]
LEAST, GREATEST, MEDIAN = range(3)
CONSTANT, EDGE = range(2)
_MOST_TAPS = 24
_MOST_KERNEL_SIDE = 2047
_WHITES = {name: float(np.iinfo(name).max if "int" in name else 1) for name in PIXEL_TYPES}


def white(node: Node) -> float:
    return _WHITES[node.dtype]


def is_integer(node: Node) -> bool:
    return "int" in node.dtype


def plain(node: Node) -> Node:
    """As uint8 or float32, which all arithmetic takes. The other types become float32."""
    return node if node.dtype in ("uint8", "float32") else scaled(node)


def require_channels(operator: str, node: Node, *allowed: int) -> None:
    if node.channels not in allowed:
        counts = " or ".join(map(str, allowed))
        raise ValueError(f"{operator}: the image has {node.channels} channel(s), but must have {counts}")


def require_bytes(operator: str, node: Node) -> None:
    if node.dtype != "uint8":
        raise ValueError(f"{operator}: the image is {node.dtype}, but must be uint8; use convertto first")


def require_exact_floats(operator: str, node: Node) -> None:
    """For operators that choose among values, and must not change the one that they choose."""
    if node.dtype.endswith("int32"):
        raise ValueError(f"{operator}: the image is {node.dtype}, but must have a smaller type, or float32")


def four(values: Values) -> list[float]:
    return [*values, 0, 0, 0][:4] if isinstance(values, Sequence) else [values] * 4


def scaled(
    node: Node, scale: Values = 1, offset: Values = 0, dtype: str = "float32", rounding: int = 0
) -> Node:
    return cv.scale_and_shift(node, four(scale), four(offset), dtype, rounding)


def like(node: Node, model: Node, rounding: int = 0) -> Node:
    return scaled(node, dtype=model.dtype, rounding=rounding)


def curve(node: Node, knee: float, above: Sequence[float], below: Sequence[float], power: Values = 1) -> Node:
    """`c (a x + b)^power + d` over `knee`, for `above` (a, b, c, d), and `a x + b` for `below` elsewhere."""
    fields = dict(zip(("stretch", "shift", "gain", "lift", "slope", "base"), (*above, *below), strict=True))
    return plain(node).record("curve", None, knee=knee, power=four(power), **fields)


def split(node: Node, knee: float, above: Sequence[float], below: Sequence[float]) -> Node:
    """One straight line, as (slope, offset), over `knee`, and another elsewhere."""
    return curve(node, knee, (*above, 1, 0), below)


def clamped(node: Node, high: float = 1) -> Node:
    return split(split(node, high, (0, high), (1, 0)), 0, (1, 0), (0, 0))


def in_range(node: Node, model: Node, rounding: int = 0) -> Node:
    """In the model's type, from black to white."""
    if not is_integer(model):
        return like(clamped(node), model)
    return like(scaled(node, dtype="u" + model.dtype.removeprefix("u"), rounding=rounding), model)


def added(first: Node, second: Node, weights: tuple[float, float] = (1, 1)) -> Node:
    return scaled(first).record("mix", scaled(second), weight=weights[0], other_weight=weights[1])


def multiplied(first: Node, second: Node, *, divides: bool = False) -> Node:
    return scaled(first).record("product", scaled(second), divides=divides)


def spread(node: Node, size: Pair, channels: int) -> Node:
    """Broadcasts a single row, column or channel."""
    if node.channels != channels:
        node = node.permute([0] * channels)
    return cv.crop_padded(node, (0, 0, *size), EDGE, four(0))


def require_window(window: Pair) -> None:
    if min(window) < 1 or max(window) > _MOST_KERNEL_SIDE:
        raise ValueError(f"the kernel is {window}, but each side must be 1 to {_MOST_KERNEL_SIDE}")


def extended(node: Node, window: Pair, anchor: Pair, border: int, fill: float = 0) -> Node:
    """A plain type, with the border that a filter takes away again. A negative anchor is the centre."""
    require_window(window)
    x, y = (side // 2 if at < 0 else at for at, side in zip(anchor, window, strict=True))
    width, height = node.size
    return cv.crop_padded(
        plain(node), (-x, -y, width + window[0] - 1, height + window[1] - 1), border, four(fill)
    )


def mean(node: Node, window: Pair, sigma: tuple[float, float] = (math.inf, math.inf)) -> Node:
    rows = plain(node).record("window_mean", width=window[0], height=1, space_falloff=0.5 / sigma[0] ** 2)
    return rows.record("window_mean", width=1, height=window[1], space_falloff=0.5 / sigma[1] ** 2)


def extreme(node: Node, window: Pair, rank: int) -> Node:
    rows = plain(node).record("window_rank", width=window[0], height=1, rank=rank)
    return rows.record("window_rank", width=1, height=window[1], rank=rank)


def correlated(node: Node, kernel: Sequence[Sequence[float]]) -> Node:
    width, height = len(kernel[0]), len(kernel)
    across = min(width, _MOST_TAPS)
    down = _MOST_TAPS // across
    total, node = None, plain(node)
    for y in range(0, height, down):
        for x in range(0, width, across):
            tile = [row[x : x + across] for row in kernel[y : y + down]]
            w, h = len(tile[0]), len(tile)
            box = (x, y, x + node.size[0] - width + w, y + node.size[1] - height + h)
            weights = [weight for row in tile for weight in row]
            part = node.crop(box).record("window_sum", width=w, height=h, weights=weights)
            total = part if total is None else added(total, part)
    assert total is not None
    return total
