"""The operators that compare each pixel with a level."""

import math
from itertools import repeat
from typing import Any

from ..._core import Node
from . import _filter_steps as filters
from . import _steps as steps
from ._enums import AdaptiveThresholdType, ThresholdType
from ._filters import with_limit
from ._operator import Source, apply, into_form, rows
from ._steps import EDGE, added, like, multiplied, split
from ._tensor import Tensor

_LEVELS = {"OTSU": 2, "TRIANGLE": 3}


def _lines(kind: str, level: float, most: float) -> tuple[tuple[float, float], tuple[float, float]]:
    """The slope and offset above a threshold, and elsewhere."""
    same, zero = (1, 0), (0, 0)
    return {
        "BINARY": ((0, most), zero),
        "BINARY_INV": (zero, (0, most)),
        "TRUNC": ((0, level), same),
        "TOZERO": (same, zero),
        "TOZERO_INV": (zero, same),
    }[kind]


def _threshold(node: Node, level: float, most: float, kind: str, method: str | None) -> Node:
    if method is None:
        steps.require_exact_floats("threshold", node)
        level = math.floor(level) if steps.is_integer(node) else level
        return like(split(node, level, *_lines(kind, level, most)), node)
    steps.require_bytes(f"threshold with {method}", node)
    steps.require_channels(f"threshold with {method}", node, 1)
    excess = added(node, node.record("look_up", node.record("cv_levels", method=_LEVELS[method])), (1, -1))
    if kind == "TRUNC":
        return like(added(node, split(excess, 0, (-1, 0), (0, 0))), node)
    if kind.startswith("BINARY"):
        return like(split(excess, 0, *_lines(kind, 0, most)), node)
    return like(multiplied(node, split(excess, 0, *_lines(kind.replace("TOZERO", "BINARY"), 0, 1))), node)


def _adaptive(node: Node, most: float, method: str, kind: str, block: int, less: float) -> Node:
    steps.require_bytes("adaptivethreshold", node)
    steps.require_channels("adaptivethreshold", node, 1)
    if kind not in ("BINARY", "BINARY_INV"):
        raise ValueError(f"adaptivethreshold: the type is {kind}, but must be BINARY or BINARY_INV")
    if block < 1 or block % 2 == 0:
        raise ValueError(f"adaptivethreshold: block_size is {block}, but must be odd and positive")
    window = (block, block)
    mean = (
        filters.average(node, window, filters.CENTRE, EDGE)
        if method == "MEAN_C"
        else filters.gaussian(node, window, (0, 0), EDGE)
    )
    margin = math.ceil(less) if kind == "BINARY" else math.floor(less)
    return like(split(added(node, mean, (1, -1)), -margin, *_lines(kind, 0, most)), node)


def threshold(src: Source, thresh: Tensor, maxval: Tensor, type: int, *, stream: object = None) -> Source:
    """Compares with each image's `thresh`, or with the level that OTSU or TRIANGLE finds.

    OTSU and TRIANGLE need one channel of uint8.
    """
    name, automatic = "threshold", ThresholdType.OTSU | ThresholdType.TRIANGLE
    names = {int(member): member.name for member in ThresholdType}
    kind, method = int(type) & ~automatic or ThresholdType.BINARY, int(type) & automatic
    if kind not in names or method == automatic:
        raise ValueError(
            f"{name}: type is {type}, but must be one ThresholdType, alone or with OTSU or TRIANGLE"
        )
    levels, values = rows(name, "thresh", thresh, src, stream), rows(name, "maxval", maxval, src, stream)
    return apply(
        name, src, stream, _threshold, levels, values, repeat(names[kind]), repeat(names.get(method))
    )


def adaptivethreshold(
    src: Source,
    max_value: Any,
    adaptive_method: AdaptiveThresholdType = AdaptiveThresholdType.MEAN_C,
    threshold_type: ThresholdType = ThresholdType.BINARY,
    *args: Any,
    stream: object = None,
    **kwargs: Any,
) -> Source:
    """Compares with the mean of `block_size` pixels less `c`. A batch takes `max_block_size` before those.

    It takes one channel of uint8.
    """
    name = "adaptivethreshold"

    def compare(max_block_size: int | None, block_size: Any, c: Any) -> Source:
        blocks = rows(name, "block_size", block_size, src, stream)
        if max_block_size is not None and max(blocks) > max_block_size:
            raise ValueError(
                f"{name}: a block is {max(blocks)}, but max_block_size is {max_block_size}; raise it"
            )
        values, margins = rows(name, "max_value", max_value, src, stream), rows(name, "c", c, src, stream)
        method, kind = AdaptiveThresholdType(adaptive_method).name, ThresholdType(threshold_type).name
        return apply(
            name,
            src,
            stream,
            _adaptive,
            values,
            repeat(method),
            repeat(kind),
            blocks,
            margins,
        )

    return compare(*with_limit(src, args), **kwargs)


threshold_into = into_form(threshold)
adaptivethreshold_into = into_form(adaptivethreshold)
