"""Operators that move pixels between containers, layouts and channels."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

from ... import _core
from ._containers import ImageBatchVarShape, TensorBatch
from ._crops import bordered
from ._enums import Border
from ._operator import (
    Images,
    Source,
    apply,
    as_one_tensor,
    device_of,
    into_form,
    like,
    nodes_of,
    result_layout,
    sizes_of,
    tensors_of,
    values_of,
    write,
)
from ._steps import CONSTANT
from ._tensor import Tensor
from ._types import Format, format_for


def stack(src: Sequence[Tensor] | ImageBatchVarShape | TensorBatch, *, stream: object = None) -> Tensor:
    """Joins equal images into one NHWC tensor, or NCHW if they are planar."""
    if not isinstance(src, ImageBatchVarShape | TensorBatch):
        tensors, src = list(src), TensorBatch(0)
        if not all(isinstance(tensor, Tensor) for tensor in tensors):
            raise TypeError("stack: every item must be a Tensor; use as_tensor")
        if len({"CH" in tensor._layout for tensor in tensors}) > 1:
            raise ValueError("stack: some tensors are planar and some interleaved; reformat them first")
        src._items = tensors
    return as_one_tensor("stack", src, nodes_of("stack", src, stream))


def reformat(src: Tensor, layout: str, *, stream: object = None) -> Tensor:
    """The same images in another layout."""
    if not isinstance(src, Tensor):
        raise TypeError(f"reformat: got {type(src).__name__}, but needs a Tensor; use as_tensor or stack")
    nodes = nodes_of("reformat", src, stream)
    return like("reformat", src, nodes, layout=result_layout("reformat", layout, len(nodes)))


def reformat_into(dst: Tensor, src: Tensor, *, stream: object = None) -> Tensor:
    """Copies `src` to `dst`, in `dst`'s layout."""
    return write("reformat_into", dst, src, stream)


def padandstack(
    src: ImageBatchVarShape,
    top: Tensor,
    left: Tensor,
    border: Border = Border.CONSTANT,
    bvalue: float = 0,
    *,
    stream: object = None,
) -> Tensor:
    """Places each image at its offset in a canvas of the batch's largest width and height."""
    return _padded(src.maxsize, src, top, left, border, bvalue, stream)


def padandstack_into(
    dst: Tensor,
    src: ImageBatchVarShape,
    top: Tensor,
    left: Tensor,
    border: Border = Border.CONSTANT,
    bvalue: float = 0,
    *,
    stream: object = None,
) -> Tensor:
    """`padandstack` on a canvas of `dst`'s size."""
    size = sizes_of("padandstack_into", dst)[0]
    return write("padandstack_into", dst, _padded(size, src, top, left, border, bvalue, stream), stream)


def _padded(
    size: tuple[int, int],
    src: Images,
    top: Tensor,
    left: Tensor,
    border: Border,
    value: float,
    stream: object,
) -> Tensor:
    name = "padandstack"
    sizes = [size] * len(sizes_of(name, src))
    return as_one_tensor(name, src, bordered(name, src, border, [value] * 4, top, left, sizes, stream))


def channelreorder(src: Source, order: Any, *, format: Format | None = None, stream: object = None) -> Source:
    """Channel c of the result is channel `order[c]`, or zero where that is negative."""
    name = "channelreorder"
    count, table = len(sizes_of(name, src)), values_of(order, stream)
    orders = [table.tolist()] * count if table.ndim == 1 else table.reshape(len(table), -1).tolist()
    if len(orders) < count:
        raise ValueError(f"{name}: order has {len(orders)} rows, but there are {count} images")

    def reorder(node: _core.Node, order: list[int]) -> _core.Node:
        channels = format.channels if format else node.channels
        if len(order) < channels or (table.ndim == 1 and len(order) > channels):
            raise ValueError(f"{name}: order is {order}, but must name {channels} channels")
        order = order[:channels]
        node = node.permute([max(channel, 0) for channel in order])
        if zeros := sum(1 << c for c, channel in enumerate(order) if channel < 0):
            outside = _core.cv.crop_padded(node, (node.size[0], 0, *node.size), CONSTANT, [0] * 4)
            return node.record("take_channels", outside, mask=zeros)
        return node

    return apply(name, src, stream, reorder, orders, format=format)


def channelreorder_into(
    dst: Source, src: Source, order: Any = None, *, orders: Any = None, stream: object = None
) -> Source:
    """`channelreorder`, written to `dst`."""
    format = dst.uniqueformat if isinstance(dst, ImageBatchVarShape) else None
    result = channelreorder(src, orders if order is None else order, format=format, stream=stream)
    return write("channelreorder_into", dst, result, stream)


def split(src: Source, *, stream: object = None) -> tuple[Source, ...]:
    """A container of one channel for each channel."""
    nodes = nodes_of("split", src, stream)
    if len({node.channels for node in nodes}) > 1:
        raise ValueError("split: the images differ in their number of channels; give them one format")
    format = format_for(1, nodes[0].dtype, False)
    bands = ([node.permute([c]) for node in nodes] for c in range(nodes[0].channels))
    return tuple(like("split", src, band, format=format) for band in bands)


def split_into(dst: Sequence[Source], src: Source, *, stream: object = None) -> Sequence[Source]:
    """`split`, written to `dst`."""
    bands = split(src, stream=stream)
    if len(dst) != len(bands):
        raise ValueError(f"split_into: dst has {len(dst)} items, but src has {len(bands)} channels")
    for out, band in zip(dst, bands, strict=True):
        write("split_into", out, band, stream)
    return dst


def merge(
    src: Sequence[Source], *, layout: str | None = None, format: Format | None = None, stream: object = None
) -> Source:
    """Joins one to four containers of one channel."""
    bands = [nodes_of("merge", band, stream) for band in src]
    if not 1 <= len(bands) <= 4 or len(set(map(len, bands))) > 1:
        raise ValueError("merge: needs 1 to 4 bands with the same number of images")
    if format is not None and (format.channels, format._dtype) != (len(bands), bands[0][0].dtype):
        raise ValueError(f"merge: {format.name} does not hold {len(bands)} bands of {bands[0][0].dtype}")
    device_of("merge", [tensor for band in src for tensor in tensors_of("merge", band)])
    merged = like("merge", src[0], list(map(_merged, *bands)), format=format)
    return reformat(merged, layout) if layout else merged  # type: ignore[arg-type,return-value]


def _merged(*bands: _core.Node) -> _core.Node:
    if any(band.channels != 1 for band in bands):
        raise ValueError("merge: every band must have one channel; use split first")
    return _core.join_channels(bands)


stack_into = into_form(stack)
merge_into = into_form(merge)
