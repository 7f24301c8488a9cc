"""Between lazy NumPy arrays and nodes, for the recorders of libraries that work on [H, W, C] arrays."""

from collections.abc import Callable, Hashable
from typing import Any

import numpy as np

from headrace import _core
from headrace._lazy import _snapshots, _tables, _tiles
from headrace._lazy._grid import Grid, usual_roles
from headrace._lazy._layout import dense
from headrace._lazy._library import NUMPY, name_of
from headrace._lazy._numpy_array import LazyArray
from headrace._lazy._storage import Site, Storage
from headrace._lazy._tables import LEVELS, Table
from headrace._lazy._tensor import Lazy, of_role, stored
from headrace._lazy._tiles import Lookup, Tile
from headrace._runtime._context import redirected, this_thread

_ROLES = {2: "HW", 3: "HWC"}


def is_lazy(value: object) -> bool:
    """Whether it is an array or a tensor whose pixels have not been made."""
    return isinstance(value, Lazy) and value._is_pending()


def tile_of(value: Any) -> Tile | None:
    """That of a lazy [H, W] or [H, W, C] value, if one holds it."""
    if not isinstance(value, Lazy):
        return None
    try:
        grid = value._grid()
        roles = _ROLES[len(grid.shape)]
        (tile,) = (grid if grid.roles == roles else grid.in_roles(roles)).tiles
    except (KeyError, ValueError):
        return None
    return tile


def image_node(value: Any, copy: bool = False) -> _core.Node | None:
    """The node of a lazy [H, W] or [H, W, C] value. With `copy`, a real array is copied into a source."""
    try:
        if (tile := tile_of(value)) is not None:
            return _tiles.node_of(tile).as_form("tensor")
        array = value._memory if isinstance(value, Lazy) else value
        if not copy or type(array) is not np.ndarray:
            return None
        grid = _snapshots.grid_of(array, name_of(array.dtype), _ROLES[array.ndim], array.shape)
        return _tiles.node_of(grid.tiles[0])
    except (KeyError, ValueError):
        return None


def array_of(node: _core.Node, channel_axis: bool = False) -> Any:
    """A new contiguous [H, W, C] array. One channel gives [H, W], unless `channel_axis`."""
    array = array_of_tile(node.as_form("tensor"), channel_axis)
    return array if this_thread.lazy_arrays else array._force()


def array_of_tile(tile: Tile, channel_axis: bool = False) -> Any:
    """As `array_of`, but a table goes on waiting, and the array is always lazy."""
    node, dtype = (tile.node, tile.table.dtype) if isinstance(tile, Lookup) else (tile, tile.dtype)
    (width, height), channels = node.size, node.channels
    if channels == 1:
        Site.has_masks = True
    shape = (height, width, channels) if channels > 1 or channel_axis else (height, width)
    grid, layout = Grid([tile], _ROLES[len(shape)], shape), dense(shape)
    array = LazyArray._bare(layout, dtype)
    array._storage, array._read = Storage(grid, layout, dtype, None), (grid, grid)
    return array


def per_channel(array: Any, function: Callable[[Any], Any], key: Hashable) -> Any:
    """Records a function of each channel's value, for an array that is uint8 or a table of it. Or None.

    `function` gets a real [1, 256, C] or [1, 256] array, and gives one of that shape. Its table is kept
    under `key`, unless that is None.
    """
    lookup = None if (tile := tile_of(array)) is None else _tiles.as_lookup(tile)
    if lookup is None or lookup.table.levels > LEVELS:
        return None
    (node, table), shape = lookup, (1, LEVELS, *array.shape[2:])

    def fill() -> Table | None:
        levels = np.ndarray(shape, table.values.dtype)
        levels.reshape(LEVELS, -1)[...] = table.values.T
        with redirected(False):
            result = function(levels)
        if (
            type(result) is not np.ndarray
            or result.shape[:2] != shape[:2]
            or result.size != LEVELS * node.channels
        ):
            return None
        rows = result.reshape(LEVELS, -1).T
        return _tables.table_of(rows[:, :1] if table.is_constant else rows, name_of(result.dtype))

    filled = fill() if key is None else _tables.cached(("per channel", key, table, shape), fill)
    return None if filled is None else array_of_tile(_tiles.looked_up(node, filled), len(shape) == 3)


def twin(real: Any) -> Any:
    """A lazy copy of a real array or tensor of images, with its order in memory."""
    if type(real) is np.ndarray:
        library, new = NUMPY, LazyArray._new
    else:
        from headrace._lazy._torch_library import TORCH

        library, new = TORCH, lambda storage, layout: of_role(storage, layout, None)
    own, dtype = library.describe(real)
    roles = (
        "CHW".rjust(real.ndim, "N")
        if library is not NUMPY and real.ndim > 2 and real.shape[-3] <= 4
        else usual_roles(own.shape)
    )
    layout = own.without_gaps()
    return new(
        stored(_snapshots.grid_of(library.values(real), dtype, roles, own.shape), layout, dtype), layout
    )
