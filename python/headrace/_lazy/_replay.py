"""How recorded content becomes memory: the nodes are stacked, and then the last tables and moves are applied.

The nodes travel in one batch. The steps, which say what to do with them, are plain data.
"""

from __future__ import annotations

import math
from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from headrace import _core
from headrace._lazy import _tiles
from headrace._lazy._grid import Grid, tile_format, tiles_in
from headrace._lazy._layout import Layout, Shape, Unrecorded, dense
from headrace._lazy._library import Library
from headrace._lazy._storage import Moved
from headrace._lazy._tables import LEVELS, Table
from headrace._lazy._tiles import Lookup


class Stacked(NamedTuple):
    """A grid whose tiles are the batch's nodes from `start` on."""

    start: int
    roles: str
    shape: Shape
    pad: float | None = None
    tables: tuple[tuple[Table, ...], str] | None = None
    """For values that no node holds: each node's table, and the type of the levels that the nodes give."""


Steps = Stacked | Moved


def split(content: Any, dtype: str, nodes: list[_core.Node], done: dict[int, Steps]) -> Steps:
    """Adds the content's nodes to `nodes`, and gives its steps."""
    if id(content) not in done:
        if isinstance(content, Grid):
            done[id(content)] = _split_grid(content, dtype, nodes)
        else:
            moves = [move._replace(content=split(move.content, dtype, nodes, done)) for move in content.moves]
            done[id(content)] = Moved(tuple(moves), content.size)
    return done[id(content)]


def _split_grid(grid: Grid, dtype: str, nodes: list[_core.Node]) -> Stacked:
    stacked = Stacked(len(nodes), grid.roles, grid.shape, grid.pad)
    try:
        nodes += [_tiles.node_of(tile) for tile in grid.tiles]
    except Unrecorded:
        lookups = [
            _tiles.as_lookup(tile) or Lookup(_tiles.base_of(tile), _wide(dtype)) for tile in grid.tiles
        ]
        levels = "uint8" if all(node.dtype == "uint8" for node, _ in lookups) else "float32"
        nodes += [node.cast(levels) for node, _ in lookups]
        return stacked._replace(tables=(tuple(table for _, table in lookups), levels))
    return stacked


def _wide(dtype: str) -> Table:
    return Table(np.arange(1 << 16)[None].astype(dtype), dtype)


def joined(steps: Any, batch: _core.Batch, done: dict[int, Any]) -> Grid | Moved:
    """The content that `split` took apart."""
    if id(steps) not in done:
        if isinstance(steps, Stacked):
            tiles: Any = batch.take(steps.start, (tiles_in(steps.roles, steps.shape),)).nodes()
            if steps.tables is not None:
                tiles = list(map(_tiles.looked_up, tiles, steps.tables[0]))
                tiles = [_with_byte_levels(tile) for tile in tiles]
            done[id(steps)] = Grid(tiles, steps.roles, steps.shape, steps.pad)
        else:
            moves = [move._replace(content=joined(move.content, batch, done)) for move in steps.moves]
            done[id(steps)] = Moved(tuple(moves), steps.size)
    return done[id(steps)]  # type: ignore[no-any-return]


def _with_byte_levels(lookup: Lookup) -> Lookup:
    node, table = lookup
    if node.dtype == "uint8" or table.levels > LEVELS:
        return lookup
    return Lookup(node.record("arithmetic", dtype="uint8"), table)


class Replay:
    """Gathers what is to be stacked for any number of values, so that one job makes it all."""

    def __init__(self, device: Any = None) -> None:
        self.batches: list[_core.Batch] = []
        self.outs: list[Any] = []
        self.pads: list[float | None] = []
        self._device = device
        self._afterwards: list[Callable[[], None]] = []

    def add(self, library: Library, batch: _core.Batch, steps: Steps, dtype: str, result: Any) -> None:
        """`result` has no gaps. It has the shape of stacked steps, and moves take it as flat."""
        self._add(library, batch, steps, dtype, result, {})

    def finish(self) -> None:
        """Call it once the stacking is queued."""
        for step in self._afterwards:
            step()

    def _add(
        self,
        library: Library,
        batch: _core.Batch,
        steps: Steps,
        dtype: str,
        result: Any,
        made: dict[int, Any],
    ) -> None:
        if isinstance(steps, Stacked):
            self._add_stacked(library, batch, steps, dtype, result)
            return
        for content, *_ in steps.moves:
            if id(content) not in made:
                shape = content.shape if isinstance(content, Stacked) else (content.size,)
                made[id(content)] = library.empty(dense(shape), dtype, self._device)
                self._add(library, batch, content, dtype, made[id(content)], made)

        def move() -> None:
            for content, source, target in steps.moves:
                library.strided(result, target)[...] = library.elements(made[id(content)], source)

        self._afterwards.append(move)

    def _add_stacked(
        self, library: Library, batch: _core.Batch, steps: Stacked, dtype: str, result: Any
    ) -> None:
        out = result
        if steps.roles != "NCHW" or isinstance(result, np.ndarray):
            out = library.strided(result, _as_images(library.describe(result)[0], steps.roles))
        shape = tuple(out.shape)
        if steps.tables is not None:
            values, starts = _flattened(steps.tables[0], tile_format(steps.roles, steps.shape)[1])
            target, out = out, library.empty(dense(shape), steps.tables[1], self._device)

            def look_up() -> None:
                first = library.from_values(starts.reshape(*shape[:-2], 1, 1), "int32", self._device)
                target[...] = library.from_values(values, dtype, self._device)[
                    library.cast(out, "int32") + first
                ]

            self._afterwards.append(look_up)
        is_whole = steps.start == 0 and batch.shape == shape[:-3]
        self.batches.append(batch if is_whole else batch.take(steps.start, shape[:-3]))
        self.outs.append(out)
        self.pads.append(steps.pad)


def _as_images(layout: Layout, roles: str) -> Layout:
    """The same elements as [N, ..., C, H, W]."""
    for role in "NCHW":
        if role not in roles:
            layout, roles = Layout((1, *layout.shape), (1, *layout.strides)), role + roles
    return layout.permuted(sorted(range(len(roles)), key=lambda dim: "NCHW".index(roles[dim])))


def _flattened(tables: tuple[Table, ...], channels: int) -> tuple[NDArray[Any], NDArray[np.int32]]:
    """The values of all tables in a row, and where those of each tile's channels start."""
    starts: dict[Table, list[int]] = {}
    size = 0
    for table in dict.fromkeys(tables):
        rows, levels = table.values.shape
        starts[table] = [size + channel % rows * levels for channel in range(channels)]
        size += math.prod(table.values.shape)
    values = np.concatenate([table.values.ravel() for table in starts])
    return values, np.array([starts[table] for table in tables], np.int32)
