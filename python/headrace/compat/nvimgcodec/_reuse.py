"""Decoding into an image that exists."""

from __future__ import annotations

import math
from collections.abc import Sequence

import numpy as np

from ... import _core
from ..cvcuda._stream import as_stream, queue_for
from ..cvcuda._tensor import Tensor, as_tensor
from ._image import Image
from ._memory import strides_of, view_of


def fill(pairs: Sequence[tuple[Image, Image]], stream: object) -> None:
    """Gives each first image the pixels of the second, in its own memory where they fit."""
    places = [_place(target, image._tensor) for target, image in pairs]
    jobs: dict[_core.Device, list[tuple[_core.Batch, object]]] = {}
    for (target, image), place in zip(pairs, places, strict=True):
        device = target._tensor._pixels.device
        if place is None:
            continue
        nodes = image._tensor._pixels._recorded()
        if nodes and nodes[0].device in (None, device):
            planes = _core.with_axes(place._nhwc("decode", stream), (0, 3, 1, 2))
            jobs.setdefault(device, []).append((_core.Batch(nodes), planes))
        elif device.type == "cpu":
            np.asarray(place)[...] = image
        else:
            jobs.setdefault(device, []).append(_as_rows_of_bytes(image, place))
    for device, job in jobs.items():
        batches, outs = zip(*job, strict=True)
        _core.stack_into(batches, outs, [None] * len(job), queue_for(stream, device), "raise")
    if jobs and _core.stream_handle(stream):
        as_stream(stream).sync()  # Other views of the memory know nothing of this stream.
    for (target, image), place in zip(pairs, places, strict=True):
        if place is None:
            place = target._room = image._on(target._tensor._pixels.device, stream)._tensor
        target._tensor = place
        target._sample_format, target._color_spec = image._sample_format, image._color_spec
        target._precision = image._precision


def _place(target: Image, pixels: Tensor) -> Tensor | None:
    """Where the pixels go in the target's memory, or None where it must get new memory."""
    room, shape, dtype, layout = target._room, pixels.shape, pixels.dtype, pixels._layout
    buffer, steps = room.cuda(), strides_of(room)
    if (room.shape, room.dtype, room._layout) == (shape, dtype, layout) and (
        dtype == np.uint8 or _is_packed(room, 1)
    ):
        return room
    row = math.prod(shape[1:]) * dtype.itemsize
    strides = tuple(math.prod(shape[d + 1 :]) * dtype.itemsize for d in range(3))
    has_rows = _is_packed(room, 1) and shape[0] <= room.shape[0] and row <= target.capacity // room.shape[0]
    if target._is_borrowed and layout == "HWC" and has_rows:
        # The user finds the image in the top left corner of their array.
        strides = (steps[0], *strides[1:])
    elif not _is_packed(room, 0) or row * shape[0] > target.capacity:
        if not target._is_borrowed:
            return None
        raise ValueError(
            f"decode: an image of shape {shape} and type {dtype} does not fit into the array of shape "
            f"{room.shape} and type {room.dtype}, with strides {steps}"
        )
    return as_tensor(view_of(buffer, shape, strides, dtype), layout)


def _is_packed(tensor: Tensor, first: int) -> bool:
    """Whether the dimensions from `first` on follow each other in memory."""
    shape, strides = tensor.shape, strides_of(tensor)
    return all(
        shape[d] == 1 or strides[d] == math.prod(shape[d + 1 :]) * tensor.dtype.itemsize
        for d in range(first, 3)
    )


def _as_rows_of_bytes(image: Image, place: Tensor) -> tuple[_core.Batch, object]:
    """Pixels that no node can hold travel as a grey image of their bytes."""
    rows = np.ascontiguousarray(image).view(np.uint8).reshape(image.shape[0], -1)
    out = view_of(place.cuda(), (1, 1, *rows.shape), (0, 0, strides_of(place)[0], 1), rows.dtype)
    return _core.Batch([_core.from_pixels(rows)]), out
