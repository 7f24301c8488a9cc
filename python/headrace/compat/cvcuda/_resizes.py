"""The operators that resize. Each `_into` form takes its sizes from `dst`."""

from __future__ import annotations

import operator
import secrets
from collections.abc import Callable, Sequence
from itertools import count
from typing import Any

import numpy as np

from ... import _core
from ._enums import Interp
from ._operator import Images, Source, apply, sizes_of, write_now
from ._sampling import AREA, SAMPLERS, SCALERS, Size, kernel_of, one_each, result_sizes
from ._tensor import Tensor
from ._types import Format

_Resizer = Callable[[_core.Node, Size], _core.Node]

_PLAIN = {**SCALERS, Interp.NEAREST_FLOOR: 0}
_PLAIN_OR_AREA = {**_PLAIN, Interp.AREA: AREA}
_PILLOW_FILTERS: dict[int, int] = {
    Interp.LANCZOS: 1,
    Interp.LINEAR: 2,
    Interp.CUBIC: 3,
    Interp.BOX: 4,
    Interp.HAMMING: 5,
}


def _new_sizes(name: str, src: Images, shape: Any, sizes: Any) -> list[Size]:
    """Reads a tensor's whole new shape, or a batch's widths and heights."""
    if (shape is None) == (sizes is None):
        raise TypeError(f"{name}: give shape for a tensor, or sizes for a batch")
    shape, images = sizes if shape is None else shape, len(sizes_of(name, src))
    if not isinstance(src, Tensor):
        return one_each(name, "sizes", shape, images)
    layout = src._layout
    if len(shape) != src.ndim or any(
        new != old and axis not in "HW" for axis, new, old in zip(layout, shape, src.shape, strict=True)
    ):
        raise ValueError(
            f"{name}: shape is {shape}, but may differ from {layout} {src.shape} only in H and W"
        )
    return [(shape[layout.index("W")], shape[layout.index("H")])] * images


def _into(name: str, dst: Source, src: Source, stream: object, resizer: _Resizer) -> Source:
    return write_now(
        name, dst, lambda: apply(name, src, stream, resizer, result_sizes(name, src, dst)), stream
    )


def _plain(name: str, interp: int) -> _Resizer:
    kernel = kernel_of(name, interp, _PLAIN_OR_AREA)
    if interp == Interp.NEAREST_FLOOR:
        return lambda node, size: node.resize_nearest(size, False)
    if interp == Interp.AREA:
        return lambda node, size: _core.cv.scale_in_passes(
            node, (0, 0, *node.size), size, AREA, AREA, False, False, node.dtype
        )
    return lambda node, size: _core.cv.scale(node, size, kernel)


def resize(
    src: Source,
    shape: Any = None,
    interp: Interp = Interp.LINEAR,
    *,
    sizes: Any = None,
    stream: object = None,
) -> Source:
    """Resizes to a tensor's whole `shape`, or each image of a batch to its (width, height).

    It takes NEAREST, NEAREST_FLOOR, LINEAR, CUBIC and AREA. AREA enlarges as OpenCV does, where CV-CUDA makes
    some rows and columns too bright, or takes the last from one pixel further in.
    """
    return apply("resize", src, stream, _plain("resize", interp), _new_sizes("resize", src, shape, sizes))


def resize_into(dst: Source, src: Source, interp: Interp = Interp.LINEAR, *, stream: object = None) -> Source:
    """`resize`, written to `dst`."""
    return _into("resize_into", dst, src, stream, _plain("resize_into", interp))


def _like_pillow(name: str, src: Images, format: Format | Interp | None, interp: Interp) -> _Resizer:
    if not isinstance(src, Tensor) and isinstance(format, Interp):
        interp = format  # The form for batches has no format, so its arguments come sooner.
    elif isinstance(format, Format) != isinstance(src, Tensor):
        raise TypeError(f"{name}: format is {format!r}, but a tensor needs a Format and a batch takes none")
    filter = kernel_of(name, interp, _PILLOW_FILTERS)

    def resizer(node: _core.Node, size: Size) -> _core.Node:
        # CV-CUDA only sizes its workspace by the format, so scripts may name other channels.
        if isinstance(format, Format) and format._dtype != node.dtype:
            raise ValueError(f"{name}: format is {format.name}, but must be one of {node.dtype}, as src is")
        return _core.cv.resize_across_first(node, size, filter)

    return resizer


def pillowresize(
    src: Source,
    shape: Any = None,
    format: Format | Interp | None = None,
    interp: Interp = Interp.LINEAR,
    *,
    sizes: Any = None,
    stream: object = None,
) -> Source:
    """Resizes with Pillow's antialiased filters. Alpha is a channel like any other.

    `format` must have the tensor's type. BOX follows Pillow for a pixel exactly between two boxes.
    """
    name = "pillowresize"
    return apply(
        name, src, stream, _like_pillow(name, src, format, interp), _new_sizes(name, src, shape, sizes)
    )


def pillowresize_into(
    dst: Source,
    src: Source,
    format: Format | Interp | None = None,
    interp: Interp = Interp.LINEAR,
    *,
    stream: object = None,
) -> Source:
    """`pillowresize`, written to `dst`."""
    name = "pillowresize_into"
    return _into(name, dst, src, stream, _like_pillow(name, src, format, interp))


def _like_torchvision(name: str, interp: Interp, antialias: bool | None) -> _Resizer:
    if kernel_of(name, interp, _PLAIN) == 0 or not antialias:
        return _plain(name, interp)
    kernel = SAMPLERS[interp]
    return lambda node, size: _core.cv.scale_in_passes(
        node, (0, 0, *node.size), size, kernel, kernel, True, False, node.dtype
    )


def _torchvision_size(old: Size, size: Sequence[int], limit: int | None) -> Size:
    if len(size) == 2 and limit is None:
        return size[1], size[0]
    if len(size) > 1 or (limit is None and not size) or (limit is not None and size and limit <= size[0]):
        raise ValueError(
            f"tvresize: size is {size} and max_size {limit}; give (height, width), "
            "or the shorter edge, a larger max_size or both"
        )
    short, long = sorted(old)
    new = (size[0], size[0] * long // short) if size else (short, long)
    if limit is not None and (not size or new[1] > limit):
        new = (limit * new[0] // new[1], limit)
    return new if old[0] <= old[1] else (new[1], new[0])


def tvresize(
    src: Source,
    size: Any = None,
    interp: Interp = Interp.LINEAR,
    max_size: int | None = None,
    antialias: bool | None = True,
    *,
    stream: object = None,
) -> Source:
    """Resizes as torchvision does, to (height, width) or to a length for the shorter edge."""
    lengths = [] if size is None else [operator.index(length) for length in np.ravel(size)]
    sizes = [_torchvision_size(old, lengths, max_size) for old in sizes_of("tvresize", src)]
    return apply("tvresize", src, stream, _like_torchvision("tvresize", interp, antialias), sizes)


def tvresize_into(
    dst: Source,
    src: Source,
    interp: Interp = Interp.LINEAR,
    antialias: bool | None = True,
    *,
    stream: object = None,
) -> Source:
    """`tvresize`, written to `dst`."""
    return _into("tvresize_into", dst, src, stream, _like_torchvision("tvresize_into", interp, antialias))


def _random_parts(
    name: str, scale: tuple[float, float], ratio: tuple[float, float], interp: Interp, seed: int
) -> _Resizer:
    kernel, key, indices = kernel_of(name, interp, SCALERS), seed or secrets.randbits(64), count()
    return lambda node, size: _core.cv.scale_random_part(node, size, kernel, scale, ratio, key, next(indices))


def random_resized_crop(
    src: Source,
    shape: Any = None,
    min_scale: float = 0.08,
    max_scale: float = 1.0,
    min_ratio: float = 0.75,
    max_ratio: float = 4 / 3,
    interp: Interp = Interp.LINEAR,
    seed: int = 0,
    *,
    sizes: Any = None,
    stream: object = None,
) -> Source:
    """Resizes a random rectangle of each image, without antialiasing. Seed 0 draws anew on each call.

    Its rectangles are not CV-CUDA's, and a seed other than 0 repeats them on every call.
    """
    name = "random_resized_crop"
    resizer = _random_parts(name, (min_scale, max_scale), (min_ratio, max_ratio), interp, seed)
    return apply(name, src, stream, resizer, _new_sizes(name, src, shape, sizes))


def random_resized_crop_into(
    dst: Source,
    src: Source,
    min_scale: float = 0.08,
    max_scale: float = 1.0,
    min_ratio: float = 0.75,
    max_ratio: float = 4 / 3,
    interp: Interp = Interp.LINEAR,
    seed: int = 0,
    *,
    stream: object = None,
) -> Source:
    """`random_resized_crop`, written to `dst`."""
    name = "random_resized_crop_into"
    resizer = _random_parts(name, (min_scale, max_scale), (min_ratio, max_ratio), interp, seed)
    return _into(name, dst, src, stream, resizer)
