"""Operators that move pixels between containers, layouts and channels."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from itertools import chain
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
    channels_of,
    device_of,
    into_form,
    like,
    nodes_of,
    result_layout,
    sizes_of,
    tensors_of,
    values_of,
    write,
    write_now,
)
from ._steps import CONSTANT
from ._tensor import Tensor, allocate, channel_groups
from ._types import Format, format_for


def _batch_of(tensors: Iterable[Tensor]) -> TensorBatch:
    """Without a batch's checks, since HWC and NHWC may be stacked together."""
    batch = TensorBatch(0)
    batch._items = list(tensors)
    return batch


def _stackable(src: Sequence[Tensor] | Images) -> Images:
    if isinstance(src, Tensor | ImageBatchVarShape | TensorBatch):
        return src
    batch = _batch_of(src)
    if not all(isinstance(tensor, Tensor) for tensor in batch):
        raise TypeError("stack: every item must be a Tensor; use as_tensor")
    if len({"CH" in tensor._layout for tensor in batch}) > 1:
        raise ValueError("stack: some tensors are planar and some interleaved; reformat them first")
    return batch


def _copy(name: str, dst: Tensor, src: Images, stream: object) -> Tensor:
    """Writes images of any number of channels, such as a score for each class, four at a time."""
    if (channels := channels_of(name, src)) <= 4:
        return write_now(name, dst, lambda: src, stream)
    outs, *ins = (tensor._nhwc(name, stream) for tensor in (dst, *tensors_of(name, src)))
    if any(memory.shape[3] != channels for memory in (outs, *ins)):
        raise ValueError(f"{name}: the first tensor has {channels} channels, but another has not")
    groups = chain.from_iterable(zip(*map(channel_groups, ins), strict=True))
    write(name, _batch_of(channel_groups(outs)), _batch_of(groups), stream)
    return dst


def _copied(name: str, src: Images, layout: str, stream: object) -> Tensor:
    sizes, tensors = sizes_of(name, src), tensors_of(name, src)
    lengths = {"N": len(sizes), "W": sizes[0][0], "H": sizes[0][1], "C": channels_of(name, src)}
    shape = [lengths[letter] for letter in result_layout(name, layout, len(sizes))]
    return _copy(name, allocate(shape, tensors[0].dtype, layout, device_of(name, tensors)), src, stream)


def stack(src: Sequence[Tensor] | ImageBatchVarShape | TensorBatch, *, stream: object = None) -> Tensor:
    """Joins equal images into one NHWC tensor, or NCHW if they are planar."""
    images = _stackable(src)
    if channels_of("stack", images) > 4:
        return _copied(
            "stack", images, "NCHW" if "CH" in tensors_of("stack", images)[0]._layout else "NHWC", stream
        )
    return as_one_tensor("stack", images, nodes_of("stack", images, stream))


def stack_into(
    dst: Tensor, src: Sequence[Tensor] | ImageBatchVarShape | TensorBatch, *, stream: object = None
) -> Tensor:
    """`stack`, written to `dst`."""
    return _copy("stack_into", dst, _stackable(src), stream)


def reformat(src: Tensor, layout: str, *, stream: object = None) -> Tensor:
    """The same images in another layout."""
    if not isinstance(src, Tensor):
        raise TypeError(f"reformat: got {type(src).__name__}, but needs a Tensor; use as_tensor or stack")
    if channels_of("reformat", src) > 4:
        return _copied("reformat", src, layout, stream)
    nodes = nodes_of("reformat", src, stream)
    return like("reformat", src, nodes, layout=result_layout("reformat", layout, len(nodes)))


def reformat_into(dst: Tensor, src: Tensor, *, stream: object = None) -> Tensor:
    """Copies `src` to `dst`, in `dst`'s layout."""
    return _copy("reformat_into", dst, src, stream)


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
    return write_now(
        "padandstack_into", dst, lambda: _padded(size, src, top, left, border, bvalue, stream), stream
    )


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


merge_into = into_form(merge)
