"""An array as tiles. Each dimension has a role: the tiles' H, W or C, or N, which goes from tile to tile."""

from __future__ import annotations

import math
from collections.abc import Sequence
from functools import lru_cache
from typing import NamedTuple

import numpy as np

from headrace._lazy import _tiles
from headrace._lazy._layout import Shape, Unrecorded, replaced
from headrace._lazy._tables import Table
from headrace._lazy._tiles import MOST_CHANNELS, Tile


class Grid(NamedTuple):
    """It never changes. The role of a dimension of length 1 means nothing, and H, W or C may be missing."""

    tiles: Sequence[Tile]
    """In row-major order of the N dimensions."""
    roles: str
    shape: Shape
    pad: float | None = None
    """Fills the right and bottom of tiles that are smaller than the shape. Such a grid has no regions."""

    def transposed(self, order: Shape) -> Grid:
        roles, shape, places = _transposition(self.roles, self.shape, order)
        tiles = self.tiles if places is None else [self.tiles[place] for place in places]
        return Grid(tiles, roles, shape, self.pad)

    def in_roles(self, roles: str) -> Grid:
        """The same array, with H and W swapped, or with channels split into tiles or joined from them."""
        if roles == self.roles:
            return self
        swaps, splits, joins = _change_of_roles(self.roles, roles, self.shape)
        tiles = [_tiles.transposed(tile) for tile in self.tiles] if swaps else self.tiles
        if splits:
            count, inner = splits
            starts = range(0, len(tiles), inner)
            tiles = [
                _tiles.channels_of(tile, (channel,))
                for start in starts
                for channel in range(count)
                for tile in tiles[start : start + inner]
            ]
        if joins:
            count, inner = joins
            blocks = [tiles[start : start + count * inner] for start in range(0, len(tiles), count * inner)]
            tiles = [_tiles.joined(block[place::inner]) for block in blocks for place in range(inner)]
        return Grid(tiles, roles, self.shape)

    def in_planes(self) -> Grid:
        return self.in_roles(self.roles.replace("C", "N"))

    def taken(self, dim: int, indices: Sequence[int]) -> Grid:
        """What a list of indices selects along one dimension."""
        role = self.roles[dim] if self.shape[dim] > 1 else "N"
        shape = replaced(self.shape, dim, len(indices))
        if role == "C" and len(indices) <= MOST_CHANNELS:
            return Grid([_tiles.channels_of(tile, indices) for tile in self.tiles], self.roles, shape)
        if role in "HW":
            return Grid(self._spaced_evenly(role, indices), self.roles, shape)
        tiles, roles, *_ = self.in_roles(with_role(self.roles, dim, "N"))
        inner = tiles_in(roles[dim + 1 :], shape[dim + 1 :])
        starts = range(0, len(tiles), self.shape[dim] * inner)
        places = [start + index * inner for start in starts for index in indices]
        return Grid([tile for place in places for tile in tiles[place : place + inner]], roles, shape)

    def _spaced_evenly(self, role: str, indices: Sequence[int]) -> list[Tile]:
        step = indices[1] - indices[0] if len(indices) > 1 else 1
        if step == 0 or list(chosen := range(indices[0], indices[-1] + step, step)) != indices:
            raise Unrecorded
        width, height = tile_format(self.roles, self.shape)[0]
        spans = (chosen, range(height)) if role == "W" else (range(width), chosen)
        return [_tiles.moved(tile, lambda node: _tiles.sliced(node, *spans)) for tile in self.tiles]


def with_role(roles: str, dim: int, role: str) -> str:
    return roles[:dim] + role + roles[dim + 1 :]


@lru_cache(256)
def fullest_roles(*roles: str) -> str:
    """Those with the fewest N dimensions, to which the others can most likely be changed."""
    return min(roles, key=lambda each: (each.count("N"), each))


@lru_cache(1024)
def tiles_in(roles: str, shape: Shape) -> int:
    return math.prod([length for role, length in zip(roles, shape, strict=True) if role == "N"])


@lru_cache(1024)
def tile_format(roles: str, shape: Shape) -> tuple[tuple[int, int], int]:
    """The size and the channels of each tile."""
    lengths = dict(zip(roles, shape, strict=True))
    return (lengths.get("W", 1), lengths.get("H", 1)), lengths.get("C", 1)


def filled(roles: str, shape: Shape, constant: Table) -> Grid:
    return Grid(
        [_tiles.constant(*tile_format(roles, shape), constant)] * tiles_in(roles, shape), roles, shape
    )


def usual_roles(shape: Shape) -> str:
    """What the dimensions of an array of images most likely are."""
    if len(shape) > 2 and shape[-1] <= MOST_CHANNELS and (shape[-3] > MOST_CHANNELS or len(shape) > 3):
        return "HWC".rjust(len(shape), "N")
    if len(shape) < 2:
        raise Unrecorded
    return ("CHW" if len(shape) > 2 and shape[-3] == 3 else "HW").rjust(len(shape), "N")


@lru_cache(1024)
def _transposition(roles: str, shape: Shape, order: Shape) -> tuple[str, Shape, list[int] | None]:
    leading = [dim for dim in order if roles[dim] == "N" and shape[dim] > 1]
    places = None
    if leading != sorted(leading):
        lengths = [length if role == "N" else 1 for role, length in zip(roles, shape, strict=True)]
        places = np.arange(math.prod(lengths)).reshape(lengths).transpose(order).ravel().tolist()
    return "".join([roles[dim] for dim in order]), tuple([shape[dim] for dim in order]), places


@lru_cache(1024)
def _change_of_roles(old: str, new: str, shape: Shape) -> tuple[bool, Shape | None, Shape | None]:
    """Whether H and W swap, and the channels to split and to join, with the tiles from one to the next."""
    changes = {old[dim] + new[dim]: dim for dim, length in enumerate(shape) if length > 1}
    if any((change[0] in "HW") != (change[1] in "HW") for change in changes):
        raise Unrecorded

    def channels(change: str, roles: str) -> Shape | None:
        dim = changes.get(change)
        return None if dim is None else (shape[dim], tiles_in(roles[dim + 1 :], shape[dim + 1 :]))

    if (joins := channels("NC", new)) and joins[0] > MOST_CHANNELS:
        raise Unrecorded
    return "HW" in changes or "WH" in changes, channels("CN", old), joins
