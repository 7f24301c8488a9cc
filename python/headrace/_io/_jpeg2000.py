"""Limits on the parts of a JPEG 2000 file.

A header of 200 bytes can divide an image into billions of parts. OpenJPEG allocates kilobytes for each tile
and hundreds of bytes for each code block before it reads any, and it visits every packet, present or not.
"""

import re
import struct
from collections.abc import Iterator
from typing import NamedTuple

from headrace import _core

_SIGNATURES = b"\xff\x4f\xff\x51", b"\0\0\0\x0cjP  ", b"icns"
_MOST_TILES = 16_384
_MOST_BLOCKS = 1 << 21
_MOST_PACKETS = 1 << 24

# Markers are searched for, since any tile may have its own. Their lengths tell them from coded data.
_GRID = re.compile(rb"\xff\x4f\xff\x51(?=(.{38}))", re.DOTALL)
_STYLE = re.compile(rb"\xff([\x52\x53])\0(?=(.{10,44}))", re.DOTALL)


class _Grid(NamedTuple):
    width: int
    height: int
    channels: int
    tiles: int


class _Style(NamedTuple):
    """Sizes are powers of two. Each resolution, from the full one down, has its own size of precincts."""

    layers: int
    block: tuple[int, int]
    precincts: tuple[tuple[int, int], ...]


def check_tiles(data: bytes, name: str) -> None:
    """Raises DecodeError if this is JPEG 2000 with too many tiles."""
    if grid := _largest_grid(data):
        _check(grid.tiles, "tiles", _MOST_TILES * 4 // max(grid.channels, 4), name)


def check_blocks(data: bytes, name: str) -> None:
    """Raises DecodeError if this is JPEG 2000 with too many code blocks or packets."""
    if not (grid := _largest_grid(data)):
        return
    styles = set(_styles(data, grid.channels))
    layers = max((style.layers for style in styles), default=0)
    for style in styles:
        blocks = precincts = 0
        for level, (across, down) in enumerate(style.precincts):
            precincts += _count(grid, level + across, level + down)
            # Above the smallest resolution, a precinct is three bands of half its size.
            is_split = level + 1 < len(style.precincts)
            block = min(style.block[0] + is_split, across), min(style.block[1] + is_split, down)
            blocks += (3 if is_split else 1) * _count(grid, level + block[0], level + block[1])
        _check(blocks * grid.channels, "code blocks", _MOST_BLOCKS, name)
        _check(precincts * grid.channels * layers, "packets", _MOST_PACKETS, name)


def _check(count: int, parts: str, most: int, name: str) -> None:
    if count > most:
        raise _core.DecodeError(name, f"it has {count} {parts}, but the limit is {most}")


def _count(grid: _Grid, across: int, down: int) -> int:
    """How many cells of this size cover the image. No cell spans two tiles."""
    return max((-grid.width >> across) * (-grid.height >> down), grid.tiles)


def _largest_grid(data: bytes) -> _Grid | None:
    """An icon holds several images."""
    grids = list(_grids(data)) if data.startswith(_SIGNATURES) else []
    return _Grid(*map(max, zip(*grids, strict=True))) if grids else None


def _grids(data: bytes) -> Iterator[_Grid]:
    for found in _GRID.finditer(data):
        length, right, bottom, x, y, width, height, left, top, channels = struct.unpack(">H2x8IH", found[1])
        if length == 38 + 3 * channels and width and height:
            yield _Grid(right - x, bottom - y, channels, (left - right) // width * ((top - bottom) // height))


def _styles(data: bytes, channels: int) -> Iterator[_Style]:
    for found in _STYLE.finditer(data):
        length, body = found[2][0], found[2][1:]
        if found[1] == b"\x52":
            flags, layers, body, length = body[0], int.from_bytes(body[2:4], "big"), body[5:], length - 7
        else:  # The style of one channel, which follows its number.
            at = 1 if channels <= 256 else 2
            flags, layers, body, length = body[at], 0, body[at + 1 :], length - at - 3
        levels, across, down = body[:3]
        sizes = body[5 : 6 + levels] if flags & 1 else b""
        if flags < 8 and levels <= 32 and across + down <= 8 and length == 5 + len(sizes):
            precincts = tuple((size & 15, size >> 4) for size in sizes[::-1] or b"\xff" * (levels + 1))
            yield _Style(layers, (across + 2, down + 2), precincts)
