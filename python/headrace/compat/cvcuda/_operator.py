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
from .._lacking import lacking
from . import _pixels
from ._buffers import ExternalBuffer
from ._containers import ImageBatchVarShape, TensorBatch, image_of
from ._stream import queue_for
from ._tensor import Tensor, lazy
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
    parts = [tensor._pixels._recorded() or tensor._nhwc(name, stream) for tensor in tensors]
    memories = [part for part in parts if not isinstance(part, list)]
    copies = iter(_pixels.snapshot(memories, stream) if memories else ())
    return [
        node for part in parts for node in (part if isinstance(part, list) else islice(copies, len(part)))
    ]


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
        result = lazy(nodes, src._pixels.device, str(layout) if layout else src._layout)
    elif isinstance(src, TensorBatch):
        device, rest = device_of(name, src._items), iter(nodes)
        result = TensorBatch(src.capacity)
        for tensor in src:
            result.pushback(
                lazy([next(rest) for _ in sizes_of(name, tensor)], device, layout or tensor._layout)
            )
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
    layout = str(layout or ("NCHW" if "CH" in tensors[0]._layout else "NHWC"))
    return lazy(nodes, device_of(name, tensors), layout)


def sizes_of(name: str, images: Images) -> list[tuple[int, int]]:
    """The width and height of each image."""
    sizes = []
    for tensor in tensors_of(name, images):
        if (found := tensor._images()) is None:
            raise ValueError(f"{name}: the layout is {tensor.layout}, but must be HWC, NHWC, CHW or NCHW")
        sizes += [(found[2], found[1])] * found[0]
    return sizes


def channels_of(name: str, images: Images) -> int:
    """Of the first image."""
    found = tensors_of(name, images)[0]._images()
    return 1 if found is None else found[3]


def result_type(name: str, dtype: Any) -> str:
    """The name of a type that operators can give."""
    scalar = to_dtype(dtype).base
    if scalar.char not in "Bf":  # NumPy is slow to give a type's name.
        raise lacking(f"{name}: a result of {scalar}", "use uint8 or float32")
    return "uint8" if scalar.char == "B" else "float32"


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
    host = memory.to("cpu", stream=queue_for(stream, memory.device))
    return np.array(ExternalBuffer(host, value.dtype.base))


def rows(name: str, argument: str, value: Any, src: Images, stream: object, width: int = 1) -> list[Any]:
    """For each image a number, or a list of `width`, from a tensor or value with one row or one each."""
    count, values = len(sizes_of(name, src)), values_of(value, stream)
    if values.size % width or (values.size != width and values.size < count * width):
        raise ValueError(
            f"{name}: {argument} has shape {values.shape}, but must hold {width} for all images "
            f"or for each of the {count}"
        )
    table = np.broadcast_to(values.reshape(-1, width)[:count], (count, width))
    return list((table[:, 0] if width == 1 else table).tolist())


def write(name: str, dst: Source, result: Images, stream: object) -> Source:
    """Makes the pixels of `result` in `dst`, in `dst`'s layout, and returns `dst`."""
    nodes = nodes_of(name, result, stream)
    tensors = tensors_of(name, dst)
    device = device_of(name, tensors)
    outs = [_core.with_axes(tensor._nhwc(name, stream), (0, 3, 1, 2)) for tensor in tensors]
    places = [(*out.shape[:0:-1], out.dtype) for out in outs for _ in range(len(out))]
    if len(places) != len(nodes):
        raise ValueError(f"{name}: dst holds {len(places)} images, but the result has {len(nodes)}")
    for place, node in zip(places, nodes, strict=True):
        if place != (made := (*node.size, node.channels, node.dtype)):
            has, needs = ("{}x{} with {} channels of {}".format(*kind) for kind in (place, made))
            raise ValueError(f"{name}: dst is {has}, but the result is {needs}")
    rest = iter(nodes)
    batches = [_core.Batch([next(rest) for _ in range(len(out))]) for out in outs]
    _core.stack_into(batches, outs, [None] * len(outs), queue_for(stream, device), "raise")
    return dst


def into_form(operator: Callable[..., Any]) -> Callable[..., Any]:
    """The `_into` twin of an operator whose other arguments stay the same."""
    name = f"{operator.__name__}_into"

    def into(dst: Source, *args: Any, stream: object = None, **kwargs: Any) -> Source:
        return write(name, dst, operator(*args, stream=stream, **kwargs), stream)

    into.__name__ = into.__qualname__ = name
    into.__doc__ = f"`{operator.__name__}`, written to `dst`."
    return into
