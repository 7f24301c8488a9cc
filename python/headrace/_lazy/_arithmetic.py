"""Element-wise operators as nodes, for floats and between two images, where no table serves."""

from __future__ import annotations

import math
from functools import cache
from typing import Any

import numpy as np

from headrace import _core
from headrace._lazy import _tiles
from headrace._lazy._layout import Unrecorded
from headrace._lazy._library import Library
from headrace._lazy._tables import FLOATS
from headrace._lazy._tiles import MOST_CHANNELS, Lookup

_BINARY = {"add": 0, "subtract": 1, "multiply": 2, "divide": 3}
_UNARY = {"round": 0, "floor": 1, "ceil": 2, "trunc": 3, "abs": 4}
_TRUNCATE_AND_WRAP = 3
_LARGEST = float(np.finfo(np.float32).max)


def of_nodes(library: Library, operator: str | None, operands: list[Any], dtype: str) -> _core.Node:
    """`operands` are tiles and scalars, and `dtype` is the type of the result."""
    if operator in ("cast", "exact cast"):
        node = _tiles.node_of(operands[0])
        if dtype == "uint8" and node.dtype in FLOATS and _wraps(library):
            return node.record("arithmetic", dtype=dtype, rounding=_TRUNCATE_AND_WRAP)
        return _cast(node, dtype)
    if operator in _BINARY and len(operands) == 2 and (dtype in FLOATS or dtype == "uint8"):
        return _binary(_BINARY[operator], operands, dtype)
    if dtype not in FLOATS or not _is_image(operands[0]) or _tiles.dtype_of(operands[0]) != dtype:
        raise Unrecorded
    if operator == "negative":
        return _binary(_BINARY["multiply"], [operands[0], -1], dtype)
    node = _tiles.node_of(operands[0])
    if operator in _UNARY and len(operands) == 1:
        return node.record("unary", function=_UNARY[operator])
    if operator == "clip":
        return _clipped(library, node, *operands[1:])
    raise Unrecorded


def _clipped(library: Library, node: _core.Node, low: Any, high: Any) -> _core.Node:
    lows = [-math.inf] * MOST_CHANNELS if low is None else _per_channel(low, node.dtype)
    highs = [math.inf] * MOST_CHANNELS if high is None else _per_channel(high, node.dtype)
    clamped = node.record("clamp", low=lows, high=highs)
    if 0 not in lows and 0 not in highs:
        return clamped
    if 0 in highs or isinstance(low, Lookup) or isinstance(high, Lookup) or math.copysign(1, lows[0]) < 0:
        raise Unrecorded
    keeps_sign = _keeps_negative_zero(library, node.dtype, high is not None)
    return clamped if keeps_sign else clamped.record("arithmetic", dtype=node.dtype)  # -0 + 0 is 0.


@cache
def _keeps_negative_zero(library: Library, dtype: str, has_upper_limit: bool) -> bool:
    """Whether clipping at 0 does. That differs between versions."""
    zeros = library.from_values(np.frombuffer(b"\0\0\0\x80" * 134, "<f4").copy(), dtype)
    results = [library.values(each.clip(0, 1 if has_upper_limit else None)) for each in (zeros, zeros[::2])]
    signs = set(np.signbit(np.concatenate(results)).tolist())
    if len(signs) > 1:
        raise Unrecorded
    return True in signs


@cache
def _wraps(library: Library) -> bool:
    """Whether a float outside 0 to 255 keeps its low byte as uint8. That differs between processors."""
    floats = library.from_values(np.array([-1.5, 300.5] * 67, np.float32), "float32")
    with np.errstate(invalid="ignore"):
        return bool(library.cast(floats, "uint8").tolist() == [255, 44] * 67)


def _is_image(operand: Any) -> bool:
    return isinstance(operand, _core.Node) or (isinstance(operand, Lookup) and not operand.table.is_constant)


def _cast(node: _core.Node, dtype: str) -> _core.Node:
    if dtype not in FLOATS and (node.dtype in FLOATS or dtype not in ("uint8", "uint16", "int32", "int64")):
        raise Unrecorded
    return node.cast(dtype)


def _binary(operator: int, operands: list[Any], dtype: str) -> _core.Node:
    first, second = operands
    fields: dict[str, Any] = {"operator": operator, "dtype": dtype, "rounding": _TRUNCATE_AND_WRAP}
    if not _is_image(second):
        numbers = _per_channel(second, dtype)
        if operator == _BINARY["divide"] and 0 in numbers:  # NumPy would warn.
            raise Unrecorded
        return _operand(first, dtype).record("arithmetic", operand=numbers, **fields)
    node = _operand(second, dtype)
    if _is_image(first):
        return _operand(first, dtype).record("combine", node, **fields)
    if operator == _BINARY["subtract"]:
        return _binary(_BINARY["add"], [_binary(_BINARY["multiply"], [node, -1], dtype), first], dtype)
    if operator == _BINARY["divide"]:
        raise Unrecorded
    return _binary(operator, [node, first], dtype)


def _operand(tile: Any, dtype: str) -> _core.Node:
    """The libraries convert each operand to the result's type first, which rounds only a 16-bit integer."""
    node = _tiles.node_of(tile)
    return node if node.dtype == "uint8" or dtype == "float32" else _cast(node, dtype)


def _per_channel(operand: Any, dtype: str) -> list[float]:
    """A constant as finite float32 numbers.

    With 16-bit floats, some functions round a scalar to that type and others do not, so it must need none.
    """
    numbers = operand.table.values[:, 0].tolist() if isinstance(operand, Lookup) else [float(operand)]
    if _is_image(operand) or not all(abs(number) <= _LARGEST for number in numbers):
        raise Unrecorded
    if dtype != "float32" and not all(_fits(number, dtype) for number in numbers):
        raise Unrecorded
    return (numbers * MOST_CHANNELS)[:MOST_CHANNELS]


def _fits(number: float, dtype: str) -> bool:
    digits, largest = (11, 65504) if dtype == "float16" else (8, _LARGEST)
    is_normal = number == 0 or 2**-14 <= abs(number) <= largest
    return is_normal and (math.frexp(number)[0] * 2**digits).is_integer()
