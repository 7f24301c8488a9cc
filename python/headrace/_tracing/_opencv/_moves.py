"""OpenCV's functions that only move pixels or channels."""

from typing import Any

import cv2
import numpy as np

from headrace import _core
from headrace._lazy import _tiles
from headrace._lazy._arrays import array_of_tile, is_lazy
from headrace._tracing._opencv._arguments import (
    BORDERS,
    PLAIN,
    channels_of,
    delivered,
    fill_of,
    integer,
    node_of,
    require,
    tile_to_move,
)
from headrace._tracing._opencv._calls import Function, records


@records("flip")
def flip(_: Function, src: Any, flipCode: Any, dst: Any = None) -> Any:
    require(channels_of(src) <= 4)
    code = integer(flipCode)
    down, across = -1 if code <= 0 else 1, -1 if code else 1
    if (tile := tile_to_move(src)) is None:
        return delivered(src[::down, ::across].copy(), dst, src)
    columns, rows = range(src.shape[1])[::across], range(src.shape[0])[::down]
    flipped = _tiles.moved(tile, lambda node: _tiles.flipped(node, columns, rows))
    return delivered(array_of_tile(flipped), dst, src)


@records("rotate")
def rotate(_: Function, src: Any, rotateCode: Any, dst: Any = None) -> Any:
    require(channels_of(src) <= 4 and dst is not src)
    turns = {cv2.ROTATE_90_CLOCKWISE: 3, cv2.ROTATE_180: 2, cv2.ROTATE_90_COUNTERCLOCKWISE: 1}
    return delivered(np.rot90(src, turns[integer(rotateCode)]).copy(), dst, src)


@records("transpose")
def transpose(_: Function, src: Any, dst: Any = None) -> Any:
    require(channels_of(src) <= 4)
    return delivered(src.swapaxes(0, 1).copy(), dst, src)


@records("copyMakeBorder", says="For uint8 and float32.")
def copy_make_border(
    _: Function,
    src: Any,
    top: Any,
    bottom: Any,
    left: Any,
    right: Any,
    borderType: Any,
    dst: Any = None,
    value: Any = None,
) -> Any:
    node, border = node_of(src, PLAIN), BORDERS[integer(borderType) & ~cv2.BORDER_ISOLATED]
    top, bottom, left, right = margins = [integer(margin) for margin in (top, bottom, left, right)]
    require(min(margins) >= 0)
    width, height, fill = node.size[0] + left + right, node.size[1] + top + bottom, fill_of(value, node)
    if any(margins):
        node = node.record("pad", x=-left, y=-top, width=width, height=height, border=border, fill=fill)
    return delivered(node, dst, src)


@records("split")
def split(_: Function, m: Any) -> Any:
    channels = channels_of(m)
    if (tile := tile_to_move(m)) is not None:
        return tuple([array_of_tile(_tiles.channels_of(tile, (channel,))) for channel in range(channels)])
    return tuple([(m[..., channel] if m.ndim == 3 else m).copy() for channel in range(channels)])


@records("merge")
def merge(_: Function, mv: Any, dst: Any = None) -> Any:
    require(type(mv) in (list, tuple) and any(map(is_lazy, mv)))
    channels_of(next(filter(is_lazy, mv)))
    require(
        all(isinstance(one, np.ndarray) and one.ndim in (2, 3) and one.dtype == mv[0].dtype for one in mv)
    )
    require(len({one.shape[:2] for one in mv}) == 1)
    tiles = [tile for one in mv if (tile := tile_to_move(one)) is not None]
    if len(tiles) == len(mv) and sum(map(channels_of, mv)) <= _tiles.MOST_CHANNELS:
        return delivered(array_of_tile(_tiles.joined(tiles)), dst, *mv)
    return delivered(np.dstack(mv).copy(), dst, *mv)


@records("mixChannels", says="From one image to another.")
def mix_channels(_: Function, src: Any, dst: Any, fromTo: Any) -> Any:
    require(type(src) in (list, tuple) and type(dst) in (list, tuple))
    (source,), (target,), places = src, dst, [integer(place) for place in fromTo]
    require(source is not target and source.ndim == target.ndim == 3 and min(places) >= 0)
    taken = dict(zip(places[1::2], places[::2], strict=True))
    require(max(taken) < channels_of(target) and max(taken.values()) < channels_of(source))
    require(source.dtype == target.dtype and source.shape[:2] == target.shape[:2])
    planes = [source[..., taken[c]] if c in taken else target[..., c] for c in range(target.shape[2])]
    return (delivered(np.dstack(planes), target, source),)


@records("copyTo", says="Into an image of the same size, with a mask of one channel.")
def copy_to(_: Function, src: Any, mask: Any, dst: Any) -> Any:
    require(type(mask) is np.ndarray or not is_lazy(mask))
    canvas, patch = node_of(dst, PLAIN), node_of(src, PLAIN, copy=True)
    require(
        isinstance(mask, np.ndarray)
        and mask.dtype == np.uint8
        and mask.shape == dst.shape[:2] == src.shape[:2]
    )
    weights: _core.Node = node_of(cv2.compare(np.asarray(mask), np.zeros(1), cv2.CMP_NE), copy=True)
    return delivered(canvas.paste_at(patch, 0, 0, weights), dst, src)
