"""Records calls that work element by element, in either library.

Where the operands are constants, or come from the levels of one uint8 image, the function itself fills a
table. That is exact for any function and type. Otherwise only the operators of `_arithmetic` are recorded.
"""

from __future__ import annotations

from collections.abc import Callable, Sequence
from functools import lru_cache
from typing import Any

import numpy as np

from headrace._lazy import _arithmetic, _regions, _snapshots, _tables, _tiles
from headrace._lazy._grid import Grid, fullest_roles
from headrace._lazy._layout import Layout, Shape, Unrecorded, enlarged, miniature
from headrace._lazy._library import Library, Outcome
from headrace._lazy._storage import Site, Storage, with_tiles
from headrace._lazy._tables import Table
from headrace._lazy._tensor import Lazy, stored
from headrace._lazy._tiles import Lookup, Tile
from headrace._runtime import _forcing

# IEEE 754 fixes their results, so every loop of a library gives the same.
_EXACT = frozenset({"add", "subtract", "multiply", "divide", "exact cast", "exact"})
_PLAIN = frozenset({int, bool, str, type(None), type})


class Call:
    """A function with its scalar arguments, which still needs its arrays."""

    def __init__(
        self,
        library: Library,
        function: Any,
        operator: str | None,
        args: Sequence[Any],
        kwargs: dict[str, Any],
    ) -> None:
        self.library, self.function, self.operator, self.names = library, function, operator, tuple(kwargs)
        self.operands = [*args, *kwargs.values()]
        self.places: list[int] = []
        scalars: list[object] = []
        for place, operand in enumerate(self.operands):
            if isinstance(operand, Lazy):
                if operand._library is not library:
                    raise Unrecorded
                if operand._memory is None:
                    self.places.append(place)
                    scalars.append(...)
                    continue
                self.operands[place] = operand = operand._memory
            if (key := _key_of(operand, library)) is ...:
                self.places.append(place)
            scalars.append(key)
        self.arrays = [self.operands[place] for place in self.places]
        self.key = function, self.names, library.mode(), *scalars

    def with_arrays(self, arrays: Sequence[Any]) -> list[Any]:
        operands = self.operands.copy()
        for place, array in zip(self.places, arrays, strict=True):
            operands[place] = array
        return operands

    def __call__(self, arrays: Sequence[Any]) -> Any:
        """A level that makes NumPy warn may not be in the image, so only the real call can tell."""
        operands = self.with_arrays(arrays)
        first = len(operands) - len(self.names)
        with np.errstate(divide="raise", over="raise", invalid="raise"):
            return self.function(*operands[:first], **dict(zip(self.names, operands[first:], strict=True)))

    def outcome(self, operands: list[tuple[Layout, str]]) -> Outcome:
        smalls = [(miniature(layout.shape, layout.strides), dtype) for layout, dtype in operands]
        key = *self.key[:3], *map(_kind_of, self.operands), *smalls
        return _tables.cached(key, lambda: self.library.outcome(self, operands))

    def of_tiles(self, tiles: Sequence[Tile], dtype: str) -> Tile:
        """The result for one tile of each array. `dtype` is its type."""
        if len(tiles) == 1 and (only := _tiles.as_lookup(tiles[0])) is not None:
            return _tiles.looked_up(only.node, self._table([only.table]))
        lookups = [lookup for tile in tiles if (lookup := _tiles.as_lookup(tile)) is not None]
        nodes = list({id(node): node for node, table in lookups if not table.is_constant}.values())
        if len(lookups) == len(tiles) and len(nodes) <= 1:
            return _tiles.looked_up((nodes or lookups[0])[0], self._table([table for _, table in lookups]))
        try:
            if self.names:
                raise Unrecorded
            return _arithmetic.of_nodes(self.library, self.operator, self.with_arrays(tiles), dtype)
        except Unrecorded:
            if len(lookups) < len(tiles) or len(nodes) > 2 or any(node.dtype != "uint8" for node in nodes):
                raise
        tables = [_tables.of_pair(table, is_first=node is nodes[0]) for node, table in lookups]
        return Lookup(_tiles.paired(*nodes), self._table(tables))

    def _table(self, tables: list[Table]) -> Table:
        table: Table | None = _tables.cached((self.key, *tables), lambda: self._fill(tables))
        if table is None or (table.is_rounded and not _forcing.may_round()):
            raise Unrecorded
        return table

    def _fill(self, tables: list[Table]) -> Table | None:
        library = self.library
        result = self([library.from_values(table.values.copy(), table.dtype) for table in tables])
        values = library.values(result)
        if values.shape != _broadcast(*[table.values.shape for table in tables]):
            return None
        table = _tables.table_of(values, library.describe(result)[1])
        if self.operator in _EXACT and not self.names:
            return table
        # A library's loop for arrays with gaps may round otherwise than its vectorised one.
        spread = [np.broadcast_to(each.values, values.shape).repeat(2, 1) for each in tables]
        gapped = [
            library.from_values(row, each.dtype)[:, ::2] for row, each in zip(spread, tables, strict=True)
        ]
        others = library.values(self(gapped))
        if others.tobytes() == values.tobytes():
            return table
        if values.dtype.kind != "f" or not np.allclose(values, others, 2**-6, 0, equal_nan=True):
            return None
        table.is_rounded = True
        return table


def _key_of(operand: Any, library: Library) -> object:
    """What tells a scalar from all others, or an ellipsis for an array."""
    kind = type(operand)
    if kind is float:
        return operand.hex()
    if kind in _PLAIN:
        return kind, operand
    if library.is_real(operand):
        return ... if operand.ndim else (operand.dtype, library.values(operand).tobytes())
    if isinstance(operand, np.generic):
        return kind, operand.tobytes()
    if isinstance(operand, np.dtype):
        return kind, operand
    raise Unrecorded


def _kind_of(operand: Any) -> object:
    """What decides the type of the result, of a scalar."""
    kind = type(operand)
    if kind is int or kind is float or isinstance(operand, Lazy):
        return kind
    return (kind, operand) if kind in _PLAIN or isinstance(operand, np.dtype) else operand.dtype


@lru_cache(1024)
def _broadcast(*shapes: Shape) -> Shape:
    return np.broadcast_shapes(*shapes)


def _described(call: Call) -> tuple[list[Lazy], list[tuple[Layout, str]]]:
    lazies = [array for array in call.arrays if isinstance(array, Lazy)]
    if not lazies:
        raise Unrecorded
    return lazies, [
        (array._layout, array._storage.dtype) if isinstance(array, Lazy) else call.library.describe(array)
        for array in call.arrays
    ]


def _grid_of(call: Call, shape: Shape, dtype: str) -> Grid:
    grids = {
        place: array._grid(array._layout.broadcast(shape))
        for place, array in enumerate(call.arrays)
        if isinstance(array, Lazy)
    }
    roles = fullest_roles(*[grid.roles for grid in grids.values()])
    library = call.library
    columns = [
        grids[place].in_roles(roles).tiles
        if place in grids
        else _snapshots.grid_of(library.values(array), library.describe(array)[1], roles, shape).tiles
        for place, array in enumerate(call.arrays)
    ]
    return Grid([call.of_tiles(tiles, dtype) for tiles in zip(*columns, strict=True)], roles, shape)


def computed(call: Call) -> Any:
    """The call's result, as a new value."""
    lazies, operands = _described(call)
    first, shape = lazies[0], _broadcast(*[layout.shape for layout, _ in operands])
    small, dtype, is_input = call.outcome(operands)
    if is_input:
        if len(call.operands) > 1:  # Another value of a scalar might give a copy.
            raise Unrecorded
        return first
    layout = enlarged(small, shape)
    if len(operands) == 1:
        storage = _mapped(call, first._copy(layout), dtype)
    else:
        family, grid = first._storage.family_of_copy(), _grid_of(call, shape, dtype)
        storage = stored(grid, layout, _tiles.dtype_of(grid.tiles[0]), blank_of(lazies))
        storage.family = family
    return first._plain(storage, layout, is_mask=False)


def _mapped(call: Call, storage: Storage, dtype: str) -> Storage:
    """Changes a new storage by a call that has no other array."""

    def of_tile(tile: Tile) -> Tile:
        result = call.of_tiles([tile], dtype)
        storage.dtype = _tiles.dtype_of(result)  # Before version 2, NumPy lets a scalar's value decide it.
        return result

    storage.content = with_tiles(storage.content, of_tile, {})
    return storage


def computed_into(call: Call, out: Lazy, can_cast: Callable[[str, str], bool]) -> Any:
    """Writes the call's result to a lazy value, and gives that."""
    if not isinstance(out, Lazy) or out._library is not call.library:
        raise Unrecorded
    (lazies, operands), layout = _described(call), out._layout
    if _broadcast(layout.shape, *[each.shape for each, _ in operands]) != layout.shape:
        raise Unrecorded
    for lazy in lazies:
        refuse_overlap(out, layout, lazy)
    grid = _grid_of(call, layout.shape, call.outcome(operands).dtype)
    dtype = _tiles.dtype_of(grid.tiles[0])
    if dtype != out._storage.dtype and not can_cast(dtype, out._storage.dtype):
        raise Unrecorded
    out._record_write(layout, cast(grid, dtype, out._storage.dtype, call.library))
    out._storage.blank = blank_of([out, *lazies])
    return out


def refuse_overlap(target: Lazy, layout: Layout, source: Lazy) -> None:
    if (
        source._storage is not target._storage
        or not target._library.minds_overlap
        or source._layout == layout
    ):
        return
    content = target._storage.content
    if type(content) is not Grid or _regions.overlap(content, layout, source._layout):
        raise Unrecorded


def blank_of(lazies: Sequence[Lazy]) -> Site | None:
    """The site of a result that holds no image. Otherwise those of the operands have met one."""
    sites = [site for lazy in lazies if (site := lazy._storage.blank) is not None]
    if len(sites) == len(lazies):
        return sites[0]
    for site in sites:
        site.met += 1
    return None


@lru_cache(256)
def _casting(library: Library, old: str, new: str) -> Call:
    """From floats, a value that an integer cannot hold is left to the compiler of each loop."""
    operator = "cast" if "float" in old and "int" in new else "exact cast"
    return Call(
        library,
        lambda real: library.cast(real, new),
        operator,
        [library.miniature(Layout((2,), (1,)), old)],
        {},
    )


def cast(grid: Grid, old: str, new: str, library: Library) -> Grid:
    if old == new:
        return grid
    call = _casting(library, old, new)
    return Grid([call.of_tiles([tile], new) for tile in grid.tiles], grid.roles, grid.shape)


def converted(storage: Storage, dtype: str, library: Library) -> Storage:
    """Changes the type of a new storage."""
    if dtype == storage.dtype:
        return storage
    return _mapped(_casting(library, storage.dtype, dtype), storage, dtype)
