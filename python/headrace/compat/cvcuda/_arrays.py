"""For the operators that work at once on their tensors' memory, on its device or on the host."""

import functools
import math
from collections.abc import Callable, Sequence
from types import ModuleType
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ... import _core
from ._operator import Images, extent_of, sizes_of, tensors_of
from ._stream import queue_for
from ._tensor import Tensor, allocate
from ._types import NAMES


def require_room(shape: Sequence[int], dtype: Any) -> None:
    if math.prod(map(int, shape)) * np.dtype(dtype).itemsize > _core.settings.max_output_bytes:
        raise ValueError(
            f"a result would have the shape {tuple(shape)}; raise settings.max_output_bytes to allow it"
        )


def new(like: Tensor, shape: Sequence[int], dtype: Any, layout: str | None) -> Tensor:
    """A tensor on the device of `like`, whose values are not set."""
    require_room(shape, dtype)
    return allocate(shape, np.dtype(dtype), layout, like._pixels.device)


def frames(name: str, images: object, stream: object) -> _core.Tensor | None:
    """The NHWC memory of a tensor of interleaved bytes, unless it is only recorded."""
    if not isinstance(images, Tensor) or images._layout not in ("NHWC", "HWC") or images.dtype != np.uint8:
        return None
    return images._nhwc(name, stream) if images._pixels._recorded() is None else None


NEW = object()
"""Stands for the `dst` that `at_once` makes."""


def at_once(
    name: str, attempt: Callable[..., bool], dst: object, src: object, stream: object, *arguments: object
) -> Any:
    """Fills `dst`, or a new tensor like `src` for NEW, and returns it; or None if the memory does not suit.

    `attempt` is one of `_core.cv`'s operations that say so.
    """
    if not isinstance(src, Tensor) or (source := frames(name, src, stream)) is None:
        return None
    dst = new(src, src.shape, np.uint8, src._layout) if dst is NEW else dst
    to = frames(name, dst, stream)
    return dst if to is not None and attempt(to, source, *arguments, queue_for(stream, to.device)) else None


def checked(name: str, argument: str, tensor: object, types: str = "") -> Tensor:
    """`tensor`, if it is one, and of one of the `types` where any are named."""
    if not isinstance(tensor, Tensor):
        raise TypeError(
            f"{name}: {argument} is a {type(tensor).__name__}, but must be a Tensor; use as_tensor"
        )
    if types and NAMES.get(tensor._dtype.base) not in types.split():
        raise ValueError(
            f"{name}: {argument} is {tensor.dtype.base}, but must be {types.replace(' ', ' or ')}"
        )
    return tensor


@functools.lru_cache(maxsize=256)
def _axes_for(own: tuple[int, ...], shape: tuple[int, ...]) -> tuple[int, ...] | None:
    axes = [axis for axis, length in enumerate(own) if length != 1]
    if [own[axis] for axis in axes] != [length for length in shape if length != 1]:
        return None
    return tuple(-1 if length == 1 else axes.pop(0) for length in shape)


def shaped(
    name: str, argument: str, tensor: object, shape: Sequence[int], types: str, stream: object
) -> _core.Tensor:
    """A tensor's memory in `shape`. Dimensions of length 1 do not count, and a vector type does."""
    tensor = checked(name, argument, tensor, types)
    own = tensor._shape + tensor._dtype.shape
    if (axes := _axes_for(own, tuple(shape))) is None:
        raise ValueError(f"{name}: {argument} has the shape {own}, but must have {tuple(shape)}")
    return _core.with_axes(tensor._memory(stream), axes)


def capacity_of(name: str, argument: str, tensor: object) -> int:
    """The length of the second dimension, which holds a list for each sample."""
    shape = checked(name, argument, tensor).shape
    if len(shape) < 2:
        raise ValueError(f"{name}: {argument} has the shape {shape}, but must have a list for each sample")
    return shape[1]


def grey_images(name: str, argument: str, images: object, types: str, stream: object) -> _core.Tensor:
    """The memory of a tensor of images with one channel, as NHW."""
    tensor = checked(name, argument, images, types)
    found = tensor._images()
    if found is None or found[3] != 1:
        raise ValueError(
            f"{name}: {argument} is {tensor.shape} with layout {tensor.layout}, "
            "but must be images of one channel"
        )
    return tensor._as_axes("NHW", stream)


def run(operation: Callable[..., None], written: _core.Tensor, stream: object, *arguments: object) -> None:
    """Queues one of `_core.cv`'s operations on tensors. `written` is any of its outputs."""
    operation(*arguments, queue_for(stream, written.device))


def to_host(memory: _core.Tensor, stream: object) -> NDArray[Any]:
    return np.array(memory.to("cpu", stream=queue_for(stream, memory.device)), order="C")


def fill(memory: _core.Tensor, values: Any, stream: object) -> None:
    """Writes values from the host, whatever the memory's strides."""
    held = _core.hold_array(np.ascontiguousarray(values, memory.dtype).reshape(memory.shape))
    run(
        _core.cv.copy, memory, stream, memory, held.to(memory.device, stream=queue_for(stream, memory.device))
    )


def images_on_host(name: str, src: Images, stream: object) -> list[NDArray[Any]]:
    """A copy of each image, as HWC."""
    return [
        image
        for tensor in tensors_of(name, src)
        for image in np.concatenate(
            [to_host(part._nhwc(name, stream), stream) for part in tensor._parts()], -1
        )
    ]


def fill_images(name: str, dst: Images, images: Sequence[NDArray[Any]], stream: object) -> None:
    """Writes HWC images from the host, in `dst`'s layout."""
    if (count := len(sizes_of(name, dst))) != len(images):
        raise ValueError(f"{name}: dst holds {count} images, but the result has {len(images)}")
    rest = iter(images)
    writes: list[tuple[Tensor, NDArray[Any]]] = []
    for tensor in tensors_of(name, dst):
        count, height, width, channels = extent_of(name, tensor)
        own = np.stack([next(rest) for _ in range(count)])
        if (own.shape[1:], own.dtype) != ((height, width, channels), tensor.dtype.base):
            raise ValueError(
                f"{name}: dst is {(height, width, channels)} of {tensor.dtype.base}, "
                f"but the result is {own.shape[1:]} of {own.dtype}"
            )
        writes += zip(tensor._parts(), np.split(own, len(tensor._parts()), -1), strict=True)
    for part, values in writes:
        fill(part._nhwc(name, stream), values, stream)


def opencv(name: str) -> ModuleType:
    try:
        import cv2
    except ImportError as error:
        raise ImportError(f"{name} runs through OpenCV; install opencv-python-headless") from error
    return cv2
