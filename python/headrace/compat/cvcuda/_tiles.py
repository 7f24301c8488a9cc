"""The operators that work on an image tile by tile."""

from typing import Any

import numpy as np

from ..._core import Node, cv
from . import _steps as steps
from ._arrays import NEW, at_once
from ._operator import Images, Source, apply, rows, sizes_of, write_now
from ._tensor import Tensor

_MIRROR = 2
_JPEG = "jpeg_compression_distortion"


def clahe(
    src: Source, clip_limit: float = 40.0, tile_grid_size: tuple[int, int] = (8, 8), *, stream: object = None
) -> Source:
    """Flattens the histogram of each tile of a grey uint8 image, and blends between the tiles.

    There may be at most 4096 tiles.
    """
    across, down = _grid(clip_limit, tile_grid_size)
    made: Source | None = _equalised_at_once(NEW, src, clip_limit, across, down, stream)
    if made is not None:
        return made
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
    if _equalised_at_once(dst, src, clip_limit, *_grid(clip_limit, tile_grid_size), stream) is not None:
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
    dst: object, src: Images, clip_limit: float, across: int, down: int, stream: object
) -> Any:
    _, _, limit = _tile(sizes_of("clahe", src)[0], clip_limit, across, down)
    return at_once("clahe", cv.equalise, dst, src, stream, across, down, limit)


def jpeg_compression_distortion(src: Source, quality: Any, *, stream: object = None) -> Source:
    """Adds the losses of a 4:2:0 JPEG to RGB or grey uint8 images.

    Qualities that come in a tensor are clamped to 1 to 100.
    """
    qualities = _qualities(quality, src, stream)
    made: Source | None = at_once(_JPEG, cv.distort, NEW, src, stream, qualities)
    return _distorted(src, qualities, stream) if made is None else made


def jpeg_compression_distortion_into(
    dst: Source, src: Images, quality: Any, *, stream: object = None
) -> Source:
    """`jpeg_compression_distortion`, written to `dst`."""
    qualities = _qualities(quality, src, stream)
    if at_once(_JPEG, cv.distort, dst, src, stream, qualities) is not None:
        return dst
    return write_now(f"{_JPEG}_into", dst, lambda: _distorted(src, qualities, stream), stream)


def _qualities(quality: Any, src: Images, stream: object) -> list[int]:
    qualities = list(map(int, rows(_JPEG, "quality", quality, src, stream)))
    if all(1 <= one <= 100 for one in set(qualities)):
        return qualities
    if not isinstance(quality, Tensor):
        raise ValueError(f"{_JPEG}: the quality is {quality}, but must be 1 to 100")
    return [min(max(one, 1), 100) for one in qualities]


def _distorted(src: Source, qualities: list[int], stream: object) -> Source:
    return apply(_JPEG, src, stream, lambda node, one: node.record("jpeg_distortion", quality=one), qualities)
