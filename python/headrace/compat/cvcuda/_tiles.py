"""The operators that work on an image tile by tile."""

from typing import Any, cast

import numpy as np

from ..._core import Node, cv
from . import _steps as steps
from ._arrays import frames
from ._boxes import blank_like
from ._operator import Images, Source, apply, into_form, rows, write_now
from ._stream import queue_for
from ._tensor import Tensor

_MIRROR = 2


def clahe(
    src: Source, clip_limit: float = 40.0, tile_grid_size: tuple[int, int] = (8, 8), *, stream: object = None
) -> Source:
    """Flattens the histogram of each tile of a grey uint8 image, and blends between the tiles.

    There may be at most 4096 tiles.
    """
    across, down = _grid(clip_limit, tile_grid_size)
    if frames("clahe", src, stream) is not None:
        dst = cast(Source, blank_like("clahe", cast(Tensor, src)))
        if _equalised_at_once(dst, src, clip_limit, across, down, stream):
            return dst
    return apply("clahe", src, stream, lambda node: _equalised(node, clip_limit, across, down))


def clahe_into(
    dst: Source,
    src: Images,
    clip_limit: float = 40.0,
    tile_grid_size: tuple[int, int] = (8, 8),
    *,
    stream: object = None,
) -> Source:
    """`clahe`, written to `dst`."""
    if _equalised_at_once(dst, src, clip_limit, *_grid(clip_limit, tile_grid_size), stream):
        return dst
    return write_now("clahe_into", dst, lambda: clahe(src, clip_limit, tile_grid_size, stream=stream), stream)


def _grid(clip_limit: float, size: tuple[int, int]) -> tuple[int, int]:
    across, down = map(int, size)
    if not clip_limit > 0 or min(across, down) < 1:
        raise ValueError(
            f"clahe: clip_limit is {clip_limit} and the grid {across}x{down}, but both must be positive"
        )
    return across, down


def _tile(size: tuple[int, int], clip_limit: float, across: int, down: int) -> tuple[int, int, int]:
    """A tile's width and height, and the most that one of its levels may count."""
    width, height = -(-size[0] // across), -(-size[1] // down)
    return width, height, max(int(np.float32(min(clip_limit, 256)) * np.float32(width * height) / 256), 1)


def _equalised(node: Node, clip_limit: float, across: int, down: int) -> Node:
    steps.require_bytes("clahe", node)
    steps.require_channels("clahe", node, 1)
    width, height, limit = _tile(node.size, clip_limit, across, down)
    tiles = cv.crop_padded(node, (0, 0, width * across, height * down), _MIRROR, steps.four(0))
    levels = tiles.record("opencv_clahe_levels", across=across, down=down, limit=limit)
    return node.record("opencv_clahe", levels, across=across, down=down, tile=(width, height))


def _equalised_at_once(
    dst: Images, src: Images, clip_limit: float, across: int, down: int, stream: object
) -> bool:
    """Whether the memory suited that."""
    to, source = frames("clahe", dst, stream), frames("clahe", src, stream)
    if to is None or source is None:
        return False
    _, _, limit = _tile((source.shape[2], source.shape[1]), clip_limit, across, down)
    return cv.equalise(to, source, across, down, limit, queue_for(stream, to.device))


def jpeg_compression_distortion(src: Source, quality: Any, *, stream: object = None) -> Source:
    """Adds the losses of a 4:2:0 JPEG to RGB or grey uint8 images.

    Qualities that come in a tensor are clamped to 1 to 100.
    """
    name = "jpeg_compression_distortion"
    qualities = [int(one) for one in rows(name, "quality", quality, src, stream)]
    if isinstance(quality, Tensor):
        qualities = [min(max(one, 1), 100) for one in qualities]
    return apply(name, src, stream, lambda node, one: node.record("jpeg_distortion", quality=one), qualities)


jpeg_compression_distortion_into = into_form(jpeg_compression_distortion)
