"""Tables of what arithmetic has made of each level of a uint8 image. The library itself fills them."""

from __future__ import annotations

from collections.abc import Callable, Hashable, Sequence
from functools import cached_property
from typing import Any, TypeVar

import numpy as np
from numpy.typing import NDArray

from headrace import _core
from headrace._lazy._layout import Unrecorded
from headrace._runtime._forcing import ALREADY_COMPUTED

_Value = TypeVar("_Value")

LEVELS = 256
FLOATS = ("float32", "float16", "bfloat16")
# Nodes hold these types only where the values are bytes.
_INTEGERS = ("uint8", "uint16", "int32", "int64")
_RAMP = np.arange(LEVELS, dtype=np.uint8)
_MOST_CACHED_BYTES = 16 << 20


class Table:
    """Values of any type, with a row for each channel or one for all. float32 stands in for bfloat16.

    A row has 256 values, or one if it is a constant. A longer one, for pairs of levels or for several
    tables in a row, has up to 65536, and its image holds the places as float32.
    """

    is_rounded = False
    """Whether the library's loops differ in the last bits, so that it is only right within rounding."""

    def __init__(self, values: NDArray[Any], dtype: str) -> None:
        self.values, self.dtype = values, dtype
        self.levels: int = values.shape[1]
        self.starts: dict[Table, int] = {}
        """Where each of the tables starts that this one holds in a row."""
        self.is_constant = self.levels == 1

    def __reduce__(self) -> tuple[Any, ...]:
        return Table, (self.values, self.dtype)

    @cached_property
    def is_ramp(self) -> bool:
        values = self.values
        if self.dtype == "uint8":
            return values.tobytes() == _RAMP.tobytes() * len(values) and self.levels == LEVELS
        return self.levels == LEVELS and bool((values == _RAMP).all()) and not np.signbit(values[:, 0]).any()

    @cached_property
    def in_node(self) -> NDArray[Any]:
        """The values as uint8 or float32, from which a node's cast gives them back."""
        if self.dtype == "uint8":
            return self.values
        if self.dtype in FLOATS:
            return self.values.astype(np.float32)
        if self.dtype not in _INTEGERS or self.values.min() < 0 or self.values.max() >= LEVELS:
            raise Unrecorded
        return self.values.astype(np.uint8)

    @cached_property
    def node(self) -> _core.Node:
        """Images that share this node send it to the device once."""
        rows = self.in_node
        if self.levels > LEVELS:
            rows = np.pad(rows, ((0, 0), (0, LEVELS**2 - self.levels)))
        return node_of_rows(rows)

    def of_channels(self, channels: Sequence[int]) -> Table:
        if len(self.values) == 1:
            return self
        return cached((self, *channels), lambda: Table(self.values[list(channels)], self.dtype))

    def levels_of(self, constant: Table) -> tuple[int, ...] | None:
        """For each channel, a level that gives the constant."""

        def search() -> tuple[int, ...] | None:
            bits = f"u{self.values.itemsize}"
            found = self.values.view(bits) == constant.values.view(bits)
            return tuple(found.argmax(1).tolist()) if found.any(1).all() else None

        return cached(("levels", self, constant), search)


IDENTITY = Table(_RAMP[None], "uint8")
_cache: dict[Hashable, Any] = {}
_cached_bytes = 0


def cached(key: Hashable, make: Callable[[], _Value]) -> _Value:
    """Tables compare by identity, so a recipe finds each step's table by the one before it."""
    global _cached_bytes
    try:
        return _cache[key]  # type: ignore[no-any-return]
    except KeyError:
        value = make()
    _cached_bytes += 2048 + (value.values.nbytes if isinstance(value, Table) else 0)
    if _cached_bytes > _MOST_CACHED_BYTES:
        _cache.clear()
        _cached_bytes = 0
    _cache[key] = value
    return value


def node_of_rows(rows: NDArray[Any]) -> _core.Node:
    """The second input of a look-up, from its values for each channel."""
    return _core.from_pixels(rows.T.reshape(-1, LEVELS, len(rows)), None, ALREADY_COMPUTED)


def table_of(values: NDArray[Any], dtype: str) -> Table:
    if values.dtype.kind not in "buif" or values.itemsize > 8 or not values.dtype.isnative:
        raise Unrecorded
    table = Table(values if values.flags.c_contiguous else values.copy(), dtype)
    return IDENTITY if dtype == "uint8" and table.is_ramp else table


def constant_of(values: NDArray[Any], dtype: str) -> Table:
    """The table of a value for each channel."""
    return cached((dtype, values.tobytes()), lambda: table_of(values.reshape(-1, 1).copy(), dtype))


def ramp_of(dtype: str) -> Table:
    """The table of a cast to an integer type."""
    return cached(dtype, lambda: table_of(_RAMP[None].astype(dtype), dtype))


def stacked(tables: Sequence[Table], channels: Sequence[int]) -> Table:
    """The table of images whose channels are joined."""

    def make() -> Table:
        shape = sum(channels), max([table.levels for table in tables])
        rows, start = np.ndarray(shape, np.result_type(*[table.values.dtype for table in tables])), 0
        for table, count in zip(tables, channels, strict=True):
            rows[start : start + count] = table.values
            start += count
        return table_of(rows, tables[0].dtype)

    return cached(("stacked", *tables, *channels), make)


def in_a_row(first: Table, second: Table) -> Table:
    """A table that starts with the first and also holds the second."""
    if second is first or second in first.starts:
        return first

    def make() -> Table:
        rows = max(len(first.values), len(second.values))
        parts = [np.broadcast_to(each.values, (rows, max(each.levels, LEVELS))) for each in (first, second)]
        both = Table(np.concatenate(parts, 1), first.dtype)
        both.starts = {first: 0, **first.starts, second: parts[0].shape[1]}
        return both

    if first.levels + second.levels > LEVELS**2 // 4:
        raise Unrecorded
    return cached(("row", first, second), make)


def of_pair(table: Table, is_first: bool) -> Table:
    """The table of the first or the second image, for each pair of levels."""
    if table.is_constant:
        return table

    def make() -> Table:
        values = table.values
        return Table(values.repeat(LEVELS, 1) if is_first else np.tile(values, LEVELS), table.dtype)

    return cached(("pair", table, is_first), make)
