"""The operators that crop, convert and lay out images in one call."""

from __future__ import annotations

from typing import Any

import numpy as np

from ... import _core
from ._crops import flipped
from ._enums import Border, ChannelManip, Interp, NormalizeFlags
from ._operator import (
    Images,
    as_one_tensor,
    like,
    nodes_of,
    result_layout,
    result_type,
    rows,
    sizes_of,
    values_of,
    write,
)
from ._sampling import LINEAR_OR_NEAREST, Size, border_of, kernel_of
from ._tensor import Tensor
from ._types import RectI


def resize_crop_convert_reformat(
    src: Images,
    resize_dim: Size,
    interp: Interp,
    crop_rect: RectI,
    *,
    layout: str = "",
    data_type: Any = 0,
    manip: ChannelManip = ChannelManip.NO_OP,
    scale: float = 1.0,
    offset: float = 0.0,
    srcCast: bool = True,
    stream: object = None,
) -> Tensor:
    """Resizes to (width, height) without antialiasing, crops, and gives `scale * value + offset`."""
    name = "resize_crop_convert_reformat"
    kernel, nodes = kernel_of(name, interp, LINEAR_OR_NEAREST), nodes_of(name, src, stream)
    keeps_type = isinstance(data_type, int) and data_type == 0
    dtype = nodes[0].dtype if keeps_type else result_type(name, data_type)
    crop = crop_rect.x, crop_rect.y, crop_rect.width, crop_rect.height
    reverse = bool(manip) and ChannelManip(manip) is ChannelManip.REVERSE
    convert, rounds = _core.cv.resize_crop_convert, bool(srcCast)
    nodes = [convert(node, resize_dim, kernel, crop, reverse, scale, offset, dtype, rounds) for node in nodes]
    layout = result_layout(name, layout, len(nodes)) if layout else ""
    if isinstance(src, Tensor):
        return like(name, src, nodes, layout=layout)
    return as_one_tensor(name, src, nodes, layout)


def resize_crop_convert_reformat_into(
    dst: Tensor,
    src: Images,
    resize_dim: Size,
    interp: Interp,
    cropPos: Size,
    *,
    manip: ChannelManip = ChannelManip.NO_OP,
    scale: float = 1.0,
    offset: float = 0.0,
    srcCast: bool = True,
    stream: object = None,
) -> Tensor:
    """`resize_crop_convert_reformat`, with the crop's size, the type and the layout of `dst`."""
    name = "resize_crop_convert_reformat_into"
    crop = RectI(*cropPos, *sizes_of(name, dst)[0])
    result = resize_crop_convert_reformat(
        src,
        resize_dim,
        interp,
        crop,
        data_type=dst.dtype,
        manip=manip,
        scale=scale,
        offset=offset,
        srcCast=srcCast,
        stream=stream,
    )
    return write(name, dst, result, stream)


def _per_channel(name: str, argument: str, value: Tensor, channels: int, stream: object) -> Any:
    values = values_of(value, stream).ravel()
    if values.size not in (1, channels):
        raise ValueError(f"{name}: {argument} has {values.size} values, but must have 1 or {channels}")
    return np.resize(values.astype(np.float64), 4)


def crop_flip_normalize_reformat(
    src: Images,
    out_shape: tuple[int, ...],
    out_dtype: Any,
    out_layout: str,
    rect: Tensor,
    flip_code: Tensor,
    base: Tensor,
    scale: Tensor,
    globalscale: float = 1.0,
    globalshift: float = 0.0,
    epsilon: float = 0.0,
    flags: int | None = None,
    border: Border = Border.CONSTANT,
    bvalue: float = 0,
    *,
    stream: object = None,
) -> Tensor:
    """Crops each image by its (x, y, width, height), flips and normalizes it, and pads with zeros."""
    name = "crop_flip_normalize_reformat"
    nodes, dtype, rule = nodes_of(name, src, stream), result_type(name, out_dtype), border_of(name, border)
    layout, channels = result_layout(name, out_layout, len(nodes)), nodes[0].channels
    lengths = dict(zip(layout, out_shape, strict=False))
    if len(out_shape) != len(layout) or (lengths.get("N", 1), lengths["C"]) != (len(nodes), channels):
        raise ValueError(
            f"{name}: out_shape is {out_shape}, but must be {layout} with N={len(nodes)} and C={channels}"
        )
    gain = _per_channel(name, "scale", scale, channels, stream)
    if flags and NormalizeFlags(flags) is NormalizeFlags.SCALE_IS_STDDEV:
        gain = 1 / np.sqrt(gain**2 + epsilon)
    gain *= globalscale
    shift = globalshift - _per_channel(name, "base", base, channels, stream) * gain

    def made(node: _core.Node, part: list[int], code: int) -> _core.Node:
        node = flipped(_core.cv.crop_padded(node, part, rule, [bvalue] * 4), code)
        node = _core.cv.scale_and_shift(node, gain.tolist(), shift.tolist(), dtype, 0)
        return node.crop((0, 0, lengths["W"], lengths["H"]))

    each = rows(name, "rect", rect, src, stream, 4), rows(name, "flip_code", flip_code, src, stream)
    return as_one_tensor(name, src, list(map(made, nodes, *each)), layout)


def crop_flip_normalize_reformat_into(
    dst: Tensor, src: Images, *args: Any, stream: object = None, **kwargs: Any
) -> Tensor:
    """`crop_flip_normalize_reformat`, with the shape, type and layout of `dst`."""
    kwargs["stream"] = stream
    result = crop_flip_normalize_reformat(src, dst.shape, dst.dtype, dst._layout, *args, **kwargs)
    return write("crop_flip_normalize_reformat_into", dst, result, stream)
