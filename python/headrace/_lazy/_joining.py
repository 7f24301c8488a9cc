"""Records joining and padding along any dimension, in either library."""

from __future__ import annotations

import itertools
import math
from collections.abc import Callable, Sequence
from typing import Any

from headrace import _core
from headrace._lazy import _elementwise, _snapshots, _tables, _tiles
from headrace._lazy._content import Role
from headrace._lazy._grid import Grid, filled, fullest_roles, tile_format, tiles_in, with_role
from headrace._lazy._layout import Layout, Shape, Unrecorded, dense, enlarged, miniature, replaced
from headrace._lazy._library import Library, Outcome
from headrace._lazy._storage import Move, Moved, Storage
from headrace._lazy._tables import Table
from headrace._lazy._tensor import Lazy, make, stored
from headrace._lazy._tiles import MOST_CHANNELS, Tile

BORDERS = {"edge": 1, "reflect": 2, "symmetric": 3, "wrap": 4}


def joined(
    function: Callable[..., Any], library: Library, arrays: Sequence[Any], dim: int, stacks: bool
) -> Any:
    """`function(arrays, dim)`, which concatenates, or stacks along a new dimension."""
    if type(arrays) not in (list, tuple) or type(dim) is not int:
        raise Unrecorded
    if stacks and dim == 0 and (stack := _of_equals(function, library, arrays)) is not None:
        return stack
    arrays = [
        each._memory if isinstance(each, Lazy) and each._memory is not None else each for each in arrays
    ]
    lazies = [each for each in arrays if isinstance(each, Lazy)]
    if not lazies or any(lazy._library is not library for lazy in lazies):
        raise Unrecorded
    operands = [_described(each, library) for each in arrays]
    if stacks and dim == 0 and (stack := _with_stand_ins(arrays, operands)) is not None:
        return stack
    small, dtype, _ = _outcome(function, library, operands, dim)
    dim %= len(small.shape)
    layouts = [layout.with_axis(dim) if stacks else layout for layout, _ in operands]
    if len({replaced(layout.shape, dim, 0) for layout in layouts}) > 1 or any(
        0 in each.shape for each in layouts
    ):
        raise Unrecorded
    target = enlarged(small, replaced(layouts[0].shape, dim, sum([layout.shape[dim] for layout in layouts])))
    try:
        grids = _grids(library, arrays, layouts, dim, stacks, dtype)
        storage = stored(concatenated(grids, dim), target, dtype)
    except Unrecorded:
        if len(lazies) < len(arrays) or any(own != dtype for _, own in operands):
            raise
        storage = Storage(_moved(lazies, layouts, target, dim), target, dtype, None)
    storage.blank = _elementwise.blank_of(lazies)
    return lazies[0]._plain(storage, target)


def _of_equals(function: Callable[..., Any], library: Library, arrays: Sequence[Any]) -> Any:
    """A short way for what a collate stacks: lazy images of one layout and type."""
    first, kind = arrays[0], type(arrays[0])
    if not isinstance(first, Lazy) or first._library is not library or not first._is_pending():
        return None
    layout, dtype, role = first._layout, first._dtype, first._role
    for each in arrays:
        if type(each) is not kind or not each._is_pending() or each._layout != layout or each._dtype != dtype:
            return None
    small = _outcome(function, library, [(layout, dtype)] * min(len(arrays), 2), 0).layout
    target = enlarged(small, (len(arrays), *layout.shape))
    nodes = [each._untouched for each in arrays]
    if set(map(type, nodes)) == {_core.Node} and target == dense(target.shape):
        return make(_core.Batch(nodes), Role.label if role is Role.tv_mask else role)
    try:
        grids = [each._grid() for each in arrays]
    except Unrecorded:
        return None
    if len({grid.roles for grid in grids}) > 1 or any(each._storage.blank for each in arrays):
        return None
    grid = Grid([tile for grid in grids for tile in grid.tiles], "N" + grids[0].roles, target.shape)
    return first._plain(stored(grid, target, dtype), target)


def _with_stand_ins(arrays: list[Any], operands: list[tuple[Layout, str]]) -> Any:
    """The stand-in for a bad file may differ from the other images of a stack, whose shape it then takes."""
    if len({(layout.shape, dtype) for layout, dtype in operands}) == 1:
        return None
    nodes: list[Any] = [each._recorded_slices() if isinstance(each, Lazy) else None for each in arrays]
    if not all(type(node) is _core.Node for node in nodes) or not any(node.error for node in nodes):
        return None
    return make(_core.Batch(nodes), arrays[0]._role and Role.label)


def _described(array: Any, library: Library) -> tuple[Layout, str]:
    if isinstance(array, Lazy):
        return array._layout, array._storage.dtype
    if not library.is_real(array):
        raise Unrecorded
    return library.describe(array)


def _outcome(
    function: Callable[..., Any], library: Library, operands: list[tuple[Layout, str]], dim: int
) -> Outcome:
    """Arrays that are alike count twice at most."""
    kinds = list(
        dict.fromkeys([(miniature(layout.shape, layout.strides), dtype) for layout, dtype in operands])
    )
    kinds *= 2 if len(operands) > len(kinds) == 1 else 1
    outcome: Outcome = _tables.cached(
        (function, dim, library.mode(), *kinds),
        lambda: library.outcome(lambda small: function(small, dim), kinds),
    )
    return outcome


def _grids(
    library: Library, arrays: list[Any], layouts: list[Layout], dim: int, stacks: bool, dtype: str
) -> list[Grid]:
    """The operands in the same roles and type."""
    grids = {}
    for place, array in enumerate(arrays):
        if isinstance(array, Lazy):
            tiles, roles, *_ = array._grid()
            grid = Grid(tiles, roles[:dim] + "N" + roles[dim:] if stacks else roles, layouts[place].shape)
            grids[place] = _elementwise.cast(grid, array._storage.dtype, dtype, library)
    roles = fullest_roles(*{grid.roles for grid in grids.values()})
    if roles[dim] == "C" and sum([layout.shape[dim] for layout in layouts]) > MOST_CHANNELS:
        roles = with_role(roles, dim, "N")
    return [
        grids[place].in_roles(roles)
        if place in grids
        else _snapshots.grid_of(
            library.values(library.cast(array, dtype)).reshape(shape), dtype, roles, shape
        )
        for place, (array, (shape, *_)) in enumerate(zip(arrays, layouts, strict=True))
    ]


def _moved(lazies: list[Lazy], layouts: list[Layout], target: Layout, dim: int) -> Moved:
    if any(lazy._storage.content is None for lazy in lazies):
        raise Unrecorded
    starts = itertools.accumulate([layout.shape[dim] for layout in layouts], initial=0)
    moves = [
        Move(lazy._storage.content, layout, target.narrowed(dim, start, layout.shape[dim]))
        for lazy, layout, start in zip(lazies, layouts, starts, strict=False)
    ]
    return Moved(tuple(moves), math.prod(target.shape))


def concatenated(grids: Sequence[Grid], dim: int) -> Grid:
    """Joins grids that have the same roles."""
    roles, lengths = grids[0].roles, [grid.shape[dim] for grid in grids]
    shape = replaced(grids[0].shape, dim, sum(lengths))
    if roles[dim] != "N":
        rows = zip(*[grid.tiles for grid in grids], strict=True)
        if roles[dim] == "C":
            return Grid([_tiles.joined(row) for row in rows], roles, shape)
        return Grid(
            [_side_by_side(row, roles[dim] == "W", tile_format(roles, shape)) for row in rows], roles, shape
        )
    inner = tiles_in(roles[dim + 1 :], shape[dim + 1 :])
    tiles = [
        tile
        for outer in range(tiles_in(roles[:dim], shape[:dim]))
        for grid, length in zip(grids, lengths, strict=True)
        for tile in grid.tiles[outer * length * inner : (outer + 1) * length * inner]
    ]
    grid = Grid(tiles, roles, shape)
    has_channels_last = dim == len(shape) - 1 and shape[dim] <= MOST_CHANNELS and "C" not in roles
    return grid.in_roles(with_role(roles, dim, "C")) if has_channels_last else grid


def _side_by_side(tiles: Sequence[Tile], across: bool, format: tuple[tuple[int, int], int]) -> Tile:
    nodes, table = _tiles.with_one_table(tiles)
    canvas, start = nodes[0].crop((0, 0, *format[0])), 0
    for before, node in itertools.pairwise(nodes):
        start += before.size[0 if across else 1]
        canvas = canvas.paste_at(node, *((start, 0) if across else (0, start)))
    return _tiles.looked_up(canvas, table)


def padded(
    lazy: Lazy, widths: Sequence[tuple[int, int]], border: str | Table, layout_of: Callable[[Shape], Layout]
) -> Any:
    """Adds elements before and after each dimension: a constant, or by one of `BORDERS`."""
    if any(type(width) is not int or width < 0 for pair in widths for width in pair):
        raise Unrecorded
    storage, source = lazy._storage, lazy._layout
    shape = tuple([length + sum(pair) for length, pair in zip(source.shape, widths, strict=True)])
    layout = inner = layout_of(shape)
    try:
        grid = _padded_grid(lazy._grid(), widths, border)
    except Unrecorded:
        if not isinstance(border, Table) or storage.content is None or 0 in source.shape:
            raise
    else:
        return lazy._plain(stored(grid, layout, storage.dtype, storage.blank), layout)
    for dim, (before, _) in enumerate(widths):
        inner = inner.narrowed(dim, before, source.shape[dim])
    fill = Move(filled("HW", (1, 1), border), dense(()).broadcast(shape), layout)
    moved = Moved((fill, Move(storage.content, source, inner)), math.prod(shape))
    return lazy._plain(Storage(moved, layout, storage.dtype, storage.blank), layout)


def _padded_grid(grid: Grid, widths: Sequence[tuple[int, int]], border: str | Table) -> Grid:
    margins = {"H": (0, 0), "W": (0, 0)}
    for dim, (role, length, (before, after)) in enumerate(zip(grid.roles, grid.shape, widths, strict=True)):
        if role in margins and length > 1:
            margins[role] = before, after
            if border in ("reflect", "symmetric", "wrap") and max(before, after) >= length:
                raise Unrecorded
        elif before or after:
            grid = _with_tiles_around(grid, dim, before, after, border)
    (top, bottom), (left, right) = margins["H"], margins["W"]
    if not (top or bottom or left or right):
        return grid
    shape: Shape = tuple(
        [length + sum(margins.get(role, ())) for role, length in zip(grid.roles, grid.shape, strict=True)]
    )
    size, channels = tile_format(grid.roles, shape)
    if isinstance(border, Table):
        canvas = _tiles.constant(size, channels, border)
        return Grid([_tiles.pasted(canvas, tile, left, top) for tile in grid.tiles], grid.roles, shape)
    fields: dict[str, Any] = {
        "x": -left,
        "y": -top,
        "width": size[0],
        "height": size[1],
        "border": BORDERS[border],
    }
    tiles = [_tiles.moved(tile, lambda node: node.record("pad", **fields)) for tile in grid.tiles]
    return Grid(tiles, grid.roles, shape)


def _with_tiles_around(grid: Grid, dim: int, before: int, after: int, border: str | Table) -> Grid:
    if not isinstance(border, Table):
        raise Unrecorded
    grid = grid.in_roles(with_role(grid.roles, dim, "N"))
    first, last = (
        filled(grid.roles, replaced(grid.shape, dim, length), border) for length in (before, after)
    )
    return concatenated([first, grid, last], dim)
