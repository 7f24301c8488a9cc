"""What all operators share, so that each is a function from one image's node and parameters to a node.

def flip(src, flipCode, *, stream=None):
    return apply("flip", src, stream, _flip, rows("flip", "flipCode", flipCode, src, stream))

flip_into = into_form(flip)
"""

from __future__ import annotations

from collections.abc import Callable, Iterable, Sequence
from itertools import islice
from typing import Any, TypeVar

import numpy as np
from numpy.typing import NDArray

from ... import _core
from . import _pixels
from ._containers import ImageBatchVarShape, TensorBatch
from ._image import Planes, image_of
from ._stream import queue_for
from ._tensor import Tensor, lazy, pixel_type
from ._types import Format, format_for, to_dtype

Images = Tensor | ImageBatchVarShape | TensorBatch
Source = TypeVar("Source", bound=Images)

_LAYOUTS = ("HWC", "NHWC", "CHW", "NCHW")


def apply(
    name: str,
    src: Source,
    stream: object,
    function: Callable[..., _core.Node],
    *each: Iterable[Any],
    layout: str | None = None,
    format: Format | None = None,
) -> Source:
    """Records `function(node, *parameters)` for every image. Each of `each` has an item for every image."""
    nodes = list(map(function, nodes_of(name, src, stream), *each))
    return like(name, src, nodes, layout=layout, format=format)


def tensors_of(name: str, src: object) -> Sequence[Tensor]:
    if isinstance(src, Tensor):
        return (src,)
    if not isinstance(src, ImageBatchVarShape | TensorBatch):
        raise TypeError(f"{name}: got {type(src).__name__}, but needs a Tensor or a batch; use as_tensor")
    if not src:
        raise ValueError(f"{name}: the batch is empty")
    return src._items if isinstance(src, TensorBatch) else [image._tensor for image in src]


def nodes_of(name: str, src: Images, stream: object) -> list[_core.Node]:
    """A node for each image as it is now: memory that others may change is copied. Do not change the list."""
    if isinstance(src, Tensor):
        return src._nodes(name, stream)
    tensors = tensors_of(name, src)
    apart = Planes in map(type, tensors)
    planes = [plane for tensor in tensors for plane in _planes_of(name, tensor)] if apart else tensors
    parts = [plane._pixels._recorded() or plane._operand(name, stream) for plane in planes]
    memories = [part for part in parts if not isinstance(part, list)]
    copies = iter(_pixels.snapshot(memories, stream) if memories else ())
    nodes = [
        node for part in parts for node in (part if isinstance(part, list) else islice(copies, len(part)))
    ]
    if not apart:
        return nodes
    rest = iter(nodes)
    return [_core.join_channels([next(rest) for _ in tensor._parts()]) for tensor in tensors]


def _planes_of(name: str, tensor: Tensor) -> Sequence[Tensor]:
    planes = tensor._parts()
    if planes[0].shape != planes[-1].shape:
        raise ValueError(
            f"{name}: it takes no image with a plane of chroma pairs; "
            "put the planes in one tensor, one under the other, and use cvtcolor"
        )
    return planes


def device_of(name: str, tensors: Sequence[Tensor]) -> _core.Device:
    device = tensors[0]._pixels.device
    for tensor in tensors:
        if (other := tensor._pixels.device) is not device and other != device:
            raise _core.DeviceError(
                f"{name}: one input is on {device} and another on {other}; use one device"
            )
    return device


def like(
    name: str,
    src: Source,
    nodes: list[_core.Node],
    *,
    layout: str | None = None,
    format: Format | None = None,
) -> Source:
    """A lazy container of `src`'s kind. A tensor keeps its layout, and an image its kind of format."""
    result: Any
    if isinstance(src, Tensor):
        result = lazy(
            nodes,
            src._pixels.device,
            str(layout) if layout else src._layout,
            not layout and bool(src._dtype.shape),
        )
    elif isinstance(src, TensorBatch):
        device_of(name, src._items)
        result, rest = TensorBatch(src.capacity), iter(nodes)
        for tensor in src:
            result.pushback(like(name, tensor, [next(rest) for _ in sizes_of(name, tensor)], layout=layout))
    else:
        device = device_of(name, tensors_of(name, src))
        result = ImageBatchVarShape(src.capacity)
        for image, node in zip(src, nodes, strict=True):
            old = format or image.format
            new = format_for(node.channels, node.dtype, old._planar, old)
            result._items.append(image_of(lazy([node], device, "CHW" if new._planar else "HWC"), new))
        _pixels.Family([image._tensor._pixels for image in result])
    return result  # type: ignore[no-any-return]


def as_one_tensor(name: str, src: Images, nodes: list[_core.Node], layout: str | None = None) -> Tensor:
    """A lazy tensor of equal images that were made from `src`. By default it is NHWC, or NCHW for planes."""
    tensors = tensors_of(name, src)
    kinds = [(node.size, node.channels, node.dtype) for node in nodes]
    if kinds.count(kinds[0]) != len(kinds):
        index = next(i for i, kind in enumerate(kinds) if kind != kinds[0])
        odd, first = ("{0[0]}x{0[1]} with {1} channels of {2}".format(*kinds[i]) for i in (index, 0))
        raise ValueError(f"{name}: image {index} is {odd} but image 0 is {first}; make them alike first")
    vector = not layout and bool(tensors[0].dtype.shape)
    layout = str(layout or ("NCHW" if "CH" in tensors[0]._layout else "NHWC"))
    return lazy(nodes, device_of(name, tensors), layout, vector)


def extent_of(name: str, tensor: Tensor) -> tuple[int, int, int, int]:
    """N, H, W and C."""
    if (found := tensor._images()) is None:
        raise ValueError(f"{name}: the layout is {tensor.layout}, but must be HWC, NHWC, CHW or NCHW")
    return found[:4]


def sizes_of(name: str, images: Images) -> list[tuple[int, int]]:
    """The width and height of each image."""
    sizes = []
    for tensor in tensors_of(name, images):
        count, height, width, _ = extent_of(name, tensor)
        sizes += [(width, height)] * count
    return sizes


def channels_of(name: str, images: Images) -> int:
    """Of the first image."""
    found = tensors_of(name, images)[0]._images()
    return 1 if found is None else found[3]


def result_type(name: str, dtype: Any) -> str:
    """The name of a type that operators can give."""
    return pixel_type(name, to_dtype(dtype))


def result_layout(name: str, layout: object, images: int) -> str:
    """`layout`, if it can hold so many images."""
    if layout not in _LAYOUTS:
        raise ValueError(f"{name}: the layout is {layout}, but must be one of {', '.join(_LAYOUTS)}")
    if images > 1 and layout in ("HWC", "CHW"):
        raise ValueError(f"{name}: {layout} holds one image, but there are {images}; use N{layout}")
    return str(layout)


def values_of(value: Any, stream: object = None) -> NDArray[Any]:
    """A parameter on the host, as it is now. A tensor on a GPU is waited for."""
    if not isinstance(value, Tensor):
        return np.array(value)
    memory = value._memory(stream)
    return np.array(memory.to("cpu", stream=queue_for(stream, memory.device)))


def rows(name: str, argument: str, value: Any, src: Images, stream: object, width: int = 1) -> list[Any]:
    """For each image a number, or a list of `width`, from a tensor or value with one row or one each."""
    count = len(sizes_of(name, src))
    if width == 1 and type(value) in (int, float):
        return [value] * count
    values = values_of(value, stream)
    if values.size % width or (values.size != width and values.size < count * width):
        raise ValueError(
            f"{name}: {argument} has shape {values.shape}, but must hold {width} for all images "
            f"or for each of the {count}"
        )
    table = np.broadcast_to(values.reshape(-1, width)[:count], (count, width))
    return list((table[:, 0] if width == 1 else table).tolist())


def write(name: str, dst: Source, result: Images, stream: object, *, corner: bool = False) -> Source:
    """Makes the pixels of `result` in `dst`, in `dst`'s layout, and returns `dst`.

    With `corner`, `dst` may be larger, and only its top left is written.
    """
    nodes, tensors = nodes_of(name, result, stream), tensors_of(name, dst)
    if (count := len(sizes_of(name, dst))) != len(nodes):
        raise ValueError(f"{name}: dst holds {count} images, but the result has {len(nodes)}")
    batches, outs, rest = [], [], iter(nodes)
    for tensor in tensors:
        count, height, width, channels = extent_of(name, tensor)
        own, planes = list(islice(rest, count)), _planes_of(name, tensor)
        if corner:
            width, height = map(min, (width, height), own[0].size)
        place = width, height, channels, pixel_type(name, tensor.dtype)
        for node in own:
            if place != (made := (*node.size, node.channels, node.dtype)):
                has, needs = ("{}x{} with {} channels of {}".format(*kind) for kind in (place, made))
                raise ValueError(f"{name}: dst is {has}, but the result is {needs}")
        for c, plane in enumerate(planes):
            out = _core.with_axes(plane._nhwc(name, stream), (0, 3, 1, 2))
            if corner:
                out = _core.strided_view(out, (*out.shape[:2], height, width), _core.strides_of(out), 0)
            outs.append(out)
            batches.append(_core.Batch(own if len(planes) == 1 else [node.permute([c]) for node in own]))
    _core.stack_into(batches, outs, [None] * len(outs), queue_for(stream, device_of(name, tensors)), "raise")
    return dst


def write_now(
    name: str, dst: Source, record: Callable[[], Images], stream: object, *, corner: bool = False
) -> Source:
    """`write` of what `record` gives. That reads its inputs where they are, unless they overlap `dst`."""
    targets = [part._memory(stream) for tensor in tensors_of(name, dst) for part in tensor._parts()]
    outer, _pixels.writing.targets = _pixels.writing.targets, targets
    try:
        write(name, dst, record(), stream, corner=corner)
    finally:
        _pixels.writing.targets = outer
    _core.release_inputs(targets[0], queue_for(stream, targets[0].device))
    return dst


def into_form(operator: Callable[..., Any], *, corner: bool = False) -> Callable[..., Any]:
    """The `_into` twin of an operator whose other arguments stay the same."""
    name = f"{operator.__name__}_into"

    def into(dst: Source, *args: Any, stream: object = None, **kwargs: Any) -> Source:
        return write_now(name, dst, lambda: operator(*args, stream=stream, **kwargs), stream, corner=corner)

    into.__name__ = into.__qualname__ = name
    into.__doc__ = f"`{operator.__name__}`, written to `dst`."
    return into
