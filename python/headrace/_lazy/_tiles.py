"""A tile is one image of an array: a node, or a node of levels with a table that is still to be applied.

Moving pixels commutes with a table. So a table waits, later arithmetic changes only the table, and it may
have a type that no node has, such as float64 or bool.
"""

from __future__ import annotations

from collections.abc import Callable, Sequence
from functools import lru_cache, reduce
from typing import NamedTuple

import PIL.Image

from headrace import _core
from headrace._lazy import _tables
from headrace._lazy._layout import Unrecorded
from headrace._lazy._library import name_of
from headrace._lazy._tables import IDENTITY, LEVELS, Table

MOST_CHANNELS = 4
_MODES = ("L", "LA", "RGB", "RGBA")
_BLACK = (0, 0, 0, 0)
# Past this many operations in a row, making the pixels is cheaper than recording one more.
_LONG_CHAIN = 1024


class Lookup(NamedTuple):
    """`table` of each level of `node`. For a constant table the node only gives the size and the channels."""

    node: _core.Node
    table: Table


Tile = _core.Node | Lookup


def base_of(tile: Tile) -> _core.Node:
    return tile.node if isinstance(tile, Lookup) else tile


def dtype_of(tile: Tile) -> str:
    return tile.table.dtype if isinstance(tile, Lookup) else tile.dtype


def paired(first: _core.Node, second: _core.Node) -> _core.Node:
    """The levels of two uint8 images as one number, for a table of 65536 values."""
    return first.record("arithmetic", operator=2, operand=[LEVELS] * MOST_CHANNELS).record("combine", second)


def looked_up(node: _core.Node, table: Table) -> Tile:
    return node if table is IDENTITY else Lookup(node, table)


def as_lookup(tile: Tile) -> Lookup | None:
    """None for a node that holds more than bytes."""
    if isinstance(tile, Lookup):
        return tile
    dtype = tile.dtype
    if dtype == "uint8":
        return Lookup(tile, IDENTITY)
    if dtype.startswith("int") and not tile.wide:
        return Lookup(tile.cast("uint8"), _tables.ramp_of(dtype))
    return None


def _of_one_colour(size: tuple[int, int], channels: int, values: Sequence[float], dtype: str) -> _core.Node:
    colour = values[0] if len(values) == 1 else values
    return _core.constant(size, colour, _MODES[channels - 1], dtype).as_form("tensor")


@lru_cache(256)
def plain_node(size: tuple[int, int], channels: int, levels: tuple[int, ...] = (0,)) -> _core.Node:
    return _of_one_colour(size, channels, levels, "uint8")


def constant(size: tuple[int, int], channels: int, table: Table) -> Lookup:
    return Lookup(plain_node(size, channels), table)


def node_of(tile: Tile) -> _core.Node:
    """Applies the table. Raises `Unrecorded` if no node holds its values."""
    if not isinstance(tile, Lookup):
        return tile
    node, table = tile
    values = table.in_node
    if table.is_constant:
        node = _of_one_colour(node.size, node.channels, values[:, 0].tolist(), name_of(values.dtype))
    elif not table.is_ramp:
        node = node.record("look_up" if table.levels == LEVELS else "look_up_pair", table.node)
    return node.cast(table.dtype)


def moved(tile: Tile, move: Callable[[_core.Node], _core.Node]) -> Tile:
    """The tile after an operation that only moves pixels."""
    return Lookup(move(tile.node), tile.table) if isinstance(tile, Lookup) else move(tile)


def transposed(tile: Tile) -> Tile:
    return moved(tile, lambda node: node.transpose(PIL.Image.Transpose.TRANSPOSE))


def sliced(node: _core.Node, columns: range, rows: range) -> _core.Node:
    (left, right), (top, bottom) = sorted((columns[0], columns[-1])), sorted((rows[0], rows[-1]))
    node = flipped(node.crop((left, top, right + 1, bottom + 1)), columns, rows)
    across, down = abs(columns.step), abs(rows.step)
    if across == down == 1:
        return node
    matrix = across, 0, (1 - across) / 2, 0, down, (1 - down) / 2
    size = len(columns), len(rows)
    return node.transform(size, PIL.Image.Transform.AFFINE, matrix, PIL.Image.Resampling.NEAREST, _BLACK)


def flipped(node: _core.Node, columns: range, rows: range) -> _core.Node:
    """Mirrored along the ranges that run backwards."""
    if columns.step < 0:
        node = node.transpose(PIL.Image.Transpose.FLIP_LEFT_RIGHT)
    return node.transpose(PIL.Image.Transpose.FLIP_TOP_BOTTOM) if rows.step < 0 else node


def channels_of(tile: Tile, channels: Sequence[int]) -> Tile:
    if isinstance(tile, Lookup):
        return Lookup(tile.node.permute(channels), tile.table.of_channels(channels))
    return tile.permute(channels)


def joined(tiles: Sequence[Tile]) -> Tile:
    """One tile with the channels of all."""
    first = tiles[0]
    if all(tile is first for tile in tiles):
        return (
            first if len(tiles) == 1 else channels_of(first, [*range(base_of(first).channels)] * len(tiles))
        )
    lookups = [lookup for tile in tiles if (lookup := as_lookup(tile)) and _is_of_bytes(lookup)]
    if len(lookups) < len(tiles):
        return _core.join_channels([node_of(tile) for tile in tiles])
    table = _tables.stacked([table for _, table in lookups], [node.channels for node, _ in lookups])
    return looked_up(_core.join_channels([node for node, _ in lookups]), table)


def _is_of_bytes(lookup: Lookup) -> bool:
    return lookup.table.levels <= LEVELS


def pasted(tile: Tile, patch: Tile, x: int, y: int) -> Tile:
    node = base_of(tile)
    if base_of(patch).size == node.size:
        return patch
    if node.depth > _LONG_CHAIN:
        raise Unrecorded
    if tile is node and not isinstance(patch, Lookup):
        return node.paste_at(patch, x, y)
    (canvas, inner), table = with_one_table([tile, patch])
    return looked_up(canvas.paste_at(inner, x, y), table)


def with_one_table(tiles: Sequence[Tile]) -> tuple[list[_core.Node], Table]:
    """Nodes whose pixels can be mixed: the levels where one table serves all, and else the values."""
    lookups = [tile for tile in tiles if isinstance(tile, Lookup) and _is_of_bytes(tile)]
    tables = {table for _, table in lookups if not table.is_constant}
    if len(lookups) == len(tiles) and len(tables) == 1:
        (shared,) = tables
        nodes = []
        for node, table in lookups:
            if table is shared:
                nodes.append(node)
            elif (levels := shared.levels_of(table)) is not None:
                nodes.append(plain_node(node.size, node.channels, levels))
        if len(nodes) == len(tiles):
            return nodes, shared
    try:
        return [node_of(tile) for tile in tiles], IDENTITY
    except Unrecorded:
        return _with_tables_in_a_row(tiles)


def _with_tables_in_a_row(tiles: Sequence[Tile]) -> tuple[list[_core.Node], Table]:
    """For values that no node holds, such as labels that are padded with -100."""
    lookups = [lookup for tile in tiles if (lookup := as_lookup(tile)) is not None]
    if len(lookups) < len(tiles):
        raise Unrecorded
    row = reduce(_tables.in_a_row, [table for _, table in lookups])
    if not row.starts:
        return [node for node, _ in lookups], row
    starts = [0 if table is row else row.starts[table] for _, table in lookups]
    return [
        node.record("arithmetic", operand=[start] * MOST_CHANNELS) if start else node.cast("float32")
        for (node, _), start in zip(lookups, starts, strict=True)
    ], row
