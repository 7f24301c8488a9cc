"""Reads and writes a strided view of a storage that holds a grid, whose dimensions are in memory order."""

from __future__ import annotations

from dataclasses import dataclass
from functools import lru_cache
from typing import NamedTuple

from headrace._lazy import _tiles
from headrace._lazy._grid import Grid
from headrace._lazy._layout import Layout, Shape, Unrecorded, dense
from headrace._lazy._tiles import Tile


class Region(NamedTuple):
    """The same part of each of some tiles."""

    roles: str
    """Those of the view's dimensions."""
    places: list[int]
    columns: range
    rows: range
    channels: range
    has_all_pixels: bool
    has_all_channels: bool

    def of(self, tile: Tile) -> Tile:
        if not self.has_all_pixels:
            tile = _tiles.moved(tile, lambda node: _tiles.sliced(node, self.columns, self.rows))
        return tile if self.has_all_channels else _tiles.channels_of(tile, self.channels)

    def put(self, tile: Tile, patch: Tile) -> Tile:
        if not self.has_all_channels:
            old = self._replace(has_all_channels=True).of(tile)
            patch = _tiles.joined(
                [
                    _tiles.channels_of(patch, (self.channels.index(channel),))
                    if channel in self.channels
                    else _tiles.channels_of(old, (channel,))
                    for channel in range(_tiles.base_of(tile).channels)
                ]
            )
        if self.has_all_pixels:
            return patch
        columns, rows = self.columns, self.rows
        if abs(columns.step) > 1 or abs(rows.step) > 1:
            raise Unrecorded
        patch = _tiles.moved(patch, lambda node: _tiles.flipped(node, columns, rows))
        return _tiles.pasted(tile, patch, min(columns[0], columns[-1]), min(rows[0], rows[-1]))


def read(grid: Grid, layout: Layout) -> Grid:
    grid, region = _found(grid, layout)
    tiles = grid.tiles
    if region.has_all_pixels and region.has_all_channels:
        return Grid([tiles[place] for place in region.places], region.roles, layout.shape)
    parts = {place: region.of(tiles[place]) for place in set(region.places)}
    return Grid([parts[place] for place in region.places], region.roles, layout.shape)


def roles_of(grid: Grid, layout: Layout) -> str:
    return _found(grid, layout)[1].roles


def written(grid: Grid, layout: Layout, values: Grid) -> Grid:
    """The grid after values of the view's shape were assigned to the view."""
    grid, region = _found(grid, layout)
    if len(set(region.places)) < len(region.places):
        raise Unrecorded
    tiles = list(grid.tiles)
    for place, patch in zip(region.places, values.in_roles(region.roles).tiles, strict=True):
        tiles[place] = region.put(tiles[place], patch)
    return Grid(tiles, grid.roles, grid.shape)


def overlap(grid: Grid, first: Layout, second: Layout) -> bool:
    """Whether two views may share elements."""
    (a_grid, a), (b_grid, b) = _found(grid, first), _found(grid, second)
    pairs = (a.places, b.places), (a.columns, b.columns), (a.rows, b.rows), (a.channels, b.channels)
    return a_grid.roles != b_grid.roles or not any(set(one).isdisjoint(other) for one, other in pairs)


def _found(grid: Grid, layout: Layout) -> tuple[Grid, Region]:
    """A view that runs across channels and tiles at once needs the grid split into planes."""
    if grid.pad is None:
        if (region := _locate(grid.roles, grid.shape, layout)) is not None:
            return grid, region
        if (region := _locate(grid.roles.replace("C", "N"), grid.shape, layout)) is not None:
            return grid.in_planes(), region
    raise Unrecorded


@dataclass(slots=True)
class _Axis:
    """A dimension of the storage, or neighbouring N dimensions, and the indices that the view reaches."""

    role: str
    length: int
    stride: int
    tile_stride: int
    low: int = 0
    high: int = 0


def _axes(roles: str, shape: Shape) -> list[_Axis]:
    """From the slowest to the fastest."""
    axes: list[_Axis] = []
    stride = tile_stride = 1
    for role, length in zip(roles[::-1], shape[::-1], strict=True):
        if length > 1 and role == "N" and axes and axes[-1].role == "N":
            axes[-1].length *= length
        elif length > 1:
            axes.append(_Axis(role, length, stride, tile_stride))
        stride *= length
        tile_stride *= length if role == "N" else 1
    return axes[::-1]


def _crop(roles: str, shape: Shape, layout: Layout) -> Region | None:
    """A short way for a box in one tile. Most boxes are random, so no cache has them."""
    spans, rest, cut = dict.fromkeys("WHC", range(1)), layout.offset, ""
    for role, whole, length, stride in zip(roles, shape, layout.shape, layout.strides, strict=True):
        first, rest = divmod(rest, stride)
        if first + length > whole:
            return None
        spans[role] = range(first, first + length)
        if length < whole:
            cut += role
    return Region(roles, [0], spans["W"], spans["H"], spans["C"], cut in ("", "C"), "C" not in cut)


@lru_cache(4096)
def _locate(roles: str, shape: Shape, layout: Layout) -> Region | None:
    """None unless each dimension of the view runs along one axis of the storage."""
    if 0 in layout.shape:
        return None
    if "N" not in roles and layout.strides == dense(shape).strides and 1 not in layout.shape:
        return _crop(roles, shape, layout)
    axes = _axes(roles, shape)
    whole = dict.fromkeys("WHC", range(1))
    spans, places, view_roles = whole.copy(), [0], ""
    for axis in axes:
        axis.low = axis.high = first = layout.offset // axis.stride % axis.length
        if axis.role == "N":
            places[0] += first * axis.tile_stride
        else:
            whole[axis.role], spans[axis.role] = range(axis.length), range(first, first + 1)
    for length, stride in zip(layout.shape, layout.strides, strict=True):
        if length == 1 or stride == 0:
            places = [place for place in places for _ in range(length)]
            view_roles += "N"
            continue
        axis = next(axis for axis in axes if axis.stride <= abs(stride))
        step, rest = divmod(stride, axis.stride)
        reach = step * (length - 1)
        axis.low, axis.high = axis.low + min(reach, 0), axis.high + max(reach, 0)
        if rest or axis.low < 0 or axis.high >= axis.length or (axis.role != "N" and axis.role in view_roles):
            return None
        if axis.role == "N":
            places = [place + index * step * axis.tile_stride for place in places for index in range(length)]
        else:
            first = spans[axis.role].start
            spans[axis.role] = range(first, first + length * step, step)
        view_roles += axis.role
    has_all_pixels = spans["W"] == whole["W"] and spans["H"] == whole["H"]
    return Region(
        view_roles, places, spans["W"], spans["H"], spans["C"], has_all_pixels, spans["C"] == whole["C"]
    )
