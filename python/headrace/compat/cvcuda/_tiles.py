"""The operators that work on an image tile by tile."""

from typing import Any

import numpy as np

from ..._core import Node, cv
from . import _steps as steps
from ._operator import Source, apply, into_form, rows
from ._tensor import Tensor

_MIRROR = 2


def clahe(
    src: Source, clip_limit: float = 40.0, tile_grid_size: tuple[int, int] = (8, 8), *, stream: object = None
) -> Source:
    """Flattens the histogram of each tile of a grey uint8 image, and blends between the tiles.

    There may be at most 4096 tiles.
    """
    across, down = map(int, tile_grid_size)
    if not clip_limit > 0 or min(across, down) < 1:
        raise ValueError(
            f"clahe: clip_limit is {clip_limit} and the grid {across}x{down}, but both must be positive"
        )

    def one(node: Node) -> Node:
        steps.require_bytes("clahe", node)
        steps.require_channels("clahe", node, 1)
        width, height = -(-node.size[0] // across), -(-node.size[1] // down)
        limit = int(np.float32(min(clip_limit, 256)) * np.float32(width * height) / 256)
        tiles = cv.crop_padded(node, (0, 0, width * across, height * down), _MIRROR, steps.four(0))
        levels = tiles.record("opencv_clahe_levels", across=across, down=down, limit=max(limit, 1))
        return node.record("opencv_clahe", levels, across=across, down=down, tile=(width, height))

    return apply("clahe", src, stream, one)


def jpeg_compression_distortion(src: Source, quality: Any, *, stream: object = None) -> Source:
    """Adds the losses of a 4:2:0 JPEG to RGB or grey uint8 images.

    Qualities that come in a tensor are clamped to 1 to 100.
    """
    name = "jpeg_compression_distortion"
    qualities = [int(one) for one in rows(name, "quality", quality, src, stream)]
    if isinstance(quality, Tensor):
        qualities = [min(max(one, 1), 100) for one in qualities]
    return apply(name, src, stream, lambda node, one: node.record("jpeg_distortion", quality=one), qualities)


clahe_into = into_form(clahe)
jpeg_compression_distortion_into = into_form(jpeg_compression_distortion)
