"""The options of geometry operators, as the numbers that `_core.cv` takes."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any

import numpy as np

from .._lacking import lacking
from ._enums import Border, Interp
from ._operator import Images, sizes_of

Size = tuple[int, int]

LINEAR_OR_NEAREST: dict[int, int] = {Interp.NEAREST: 0, Interp.LINEAR: 1}
# Warps and antialiased resizes have the cubic with a = -0.5, and plain resizes that with -0.75.
SAMPLERS = {**LINEAR_OR_NEAREST, Interp.CUBIC: 2}
SCALERS = {**LINEAR_OR_NEAREST, Interp.CUBIC: 3}
AREA = 4
WIDE_KERNELS = {**SAMPLERS, Interp.LANCZOS: 5, Interp.GAUSSIAN: 6}

_BORDERS: dict[int, int] = {
    Border.CONSTANT: 0,
    Border.REPLICATE: 1,
    Border.REFLECT101: 2,
    Border.REFLECT: 3,
    Border.WRAP: 4,
}


def kernel_of(name: str, interp: int, kernels: Mapping[int, int]) -> int:
    kernel = kernels.get(interp)
    if kernel is None:
        raise lacking(f"{name}: {interp!r}", f"use one of {', '.join(Interp(one).name for one in kernels)}")
    return kernel


def border_of(name: str, border: int) -> int:
    if border not in _BORDERS:
        raise lacking(f"{name}: {border!r}", f"use one of {', '.join(Border(one).name for one in _BORDERS)}")
    return _BORDERS[border]


def fill_of(name: str, value: Any) -> list[float]:
    """Four values, of which those not given are zero."""
    values: list[float] = np.ravel(np.asarray(() if value is None else value, np.float32)).tolist()
    if len(values) > 4:
        raise ValueError(f"{name}: border_value has {len(values)} values, but must have at most 4")
    return values + [0] * (4 - len(values))


def one_each(name: str, argument: str, values: Any, count: int) -> list[Any]:
    """`values`, which must have an item for each image."""
    if values is None or len(values) != count:
        raise ValueError(f"{name}: {argument} is {values}, but must have an item for each of {count} images")
    return list(values)


def result_sizes(name: str, src: Images, dst: Images) -> list[Size]:
    """The size in `dst` for each image of `src`."""
    return one_each(name, "dst", sizes_of(name, dst), len(sizes_of(name, src)))
