"""`hq_resize`, the one operator that also takes volumes, and any number of channels."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

import numpy as np

from ... import _core
from ._containers import TensorBatch
from ._enums import Interp
from ._operator import Images, Source, device_of, like, nodes_of, result_type, sizes_of, tensors_of, write
from ._sampling import WIDE_KERNELS, kernel_of, one_each
from ._tensor import Tensor, allocate, channel_groups, lazy, wrapping


class _Filters(NamedTuple):
    shrinking: int
    enlarging: int
    antialias: bool


def _filters(name: str, antialias: bool | None, both: Interp | None, *each: Interp | None) -> _Filters:
    if each != (None, None) and (both is not None or None in each):
        raise ValueError(f"{name}: give either interpolation, or min_interpolation and mag_interpolation")
    default = Interp.LINEAR if both is None else both
    down, up = (kernel_of(name, default if one is None else one, WIDE_KERNELS) for one in each)
    return _Filters(down, up, bool(antialias))


def _lengths(name: str, tensor: Tensor) -> dict[str, int]:
    """By the layout's letters."""
    shape, layout = tensor._scalars()
    if layout.removeprefix("N").replace("C", "", 1) not in ("HW", "DHW"):
        raise ValueError(
            f"{name}: the layout is {tensor.layout}, but must hold images or volumes, as NDHWC does"
        )
    return dict(zip(layout, shape, strict=True))


def _extent(name: str, tensor: Tensor) -> list[int]:
    """(height, width), or (depth, height, width)."""
    return [length for letter, length in _lengths(name, tensor).items() if letter in "DHW"]


def _per_tensor(name: str, argument: str, src: Images, value: Any, per_axis: int) -> list[Any]:
    """From a tensor's one tuple, or a batch's list of one tuple or of one for each of its items."""
    tensors = tensors_of(name, src)
    width = per_axis * len(_extent(name, tensors[0]))
    items = [value] if isinstance(src, Tensor) else list(value)
    items = one_each(name, argument, items * len(tensors) if len(items) == 1 else items, len(tensors))
    if any(np.shape(item) != (width,) for item in items):
        raise ValueError(f"{name}: {argument} is {value}, but must have {width} numbers for each tensor")
    return items


def _regions(name: str, src: Images, roi: Any) -> list[Any]:
    if roi is not None:
        return _per_tensor(name, "roi", src, roi, 2)
    return [[0] * len(extent := _extent(name, tensor)) + extent for tensor in tensors_of(name, src)]


def _is_recordable(name: str, src: Images) -> bool:
    return all((images := tensor._images()) and images[3] <= 4 for tensor in tensors_of(name, src))


def _resized(node: _core.Node, region: Any, size: Sequence[int], filters: _Filters, dtype: str) -> _core.Node:
    top, left, bottom, right = region
    return _core.cv.scale_in_passes(node, (left, top, right, bottom), size[::-1], *filters, True, dtype)


def _recorded(
    name: str, src: Source, sizes: list[Any], roi: Any, filters: _Filters, dtype: str | None, stream: object
) -> Source:
    nodes = iter(nodes_of(name, src, stream))
    made = [
        _resized(node := next(nodes), region, tuple(size), filters, dtype or node.dtype)
        for tensor, region, size in zip(tensors_of(name, src), _regions(name, src, roi), sizes, strict=True)
        for _ in sizes_of(name, tensor)
    ]
    return like(name, src, made)


def _stacks(tensor: Tensor, stream: object) -> Iterator[Tensor]:
    """For each sample and each four of its channels, a view of its slices as NHWC images."""
    memory = tensor._as_axes("NDHWC", stream)
    strides = _core.strides_of(memory)
    for n in range(len(memory)):
        yield from channel_groups(_core.strided_view(memory, memory.shape[1:], strides[1:], n * strides[0]))


def _resize_now(name: str, dst: Tensor, src: Tensor, region: Any, filters: _Filters, stream: object) -> None:
    """Resizes the slices, and then the depth, as the height of an image with a slice in each row."""
    old, new, device = _lengths(name, src), _lengths(name, dst), device_of(name, (src, dst))
    if ("D" in old) != ("D" in new) or any(old.get(letter, 1) != new.get(letter, 1) for letter in "NC"):
        raise ValueError(f"{name}: dst is {dst.shape} and src {src.shape}, but only D, H and W may differ")
    deep, size, dtype = "D" in old, (new["H"], new["W"]), result_type(name, dst.dtype)
    flat, between = (np.delete(region, (0, 3)).tolist(), "float32") if deep else (region, dtype)
    for out, stack in zip(_stacks(dst, stream), _stacks(src, stream), strict=True):
        made = lazy(
            [_resized(node, flat, size, filters, between) for node in stack._nodes(name, stream)],
            device,
            "NHWC",
        )
        if deep:
            rows = wrapping(made._memory(stream)).reshape((old["D"], size[0] * size[1], out.shape[3]), "HWC")
            node = _core.cv.scale_vertically(
                rows._nodes(name, stream)[0], region[0], region[3], new["D"], *filters, dtype
            )
            made = wrapping(_core.with_shape(lazy([node], device, "HWC")._memory(stream), out.shape), "NHWC")
        write(name, out, made, stream)


def hq_resize(
    src: Source,
    out_size: Any,
    *,
    antialias: bool | None = False,
    roi: Any = None,
    interpolation: Interp | None = None,
    min_interpolation: Interp | None = None,
    mag_interpolation: Interp | None = None,
    stream: object = None,
) -> Source:
    """Resizes `roi`, (top, left, bottom, right), to (height, width). A volume has its depth before each.

    Volumes, and images of over four channels, are resized at once, and not recorded.
    """
    name = "hq_resize"
    filters = _filters(name, antialias, interpolation, min_interpolation, mag_interpolation)
    sizes = _per_tensor(name, "out_size", src, out_size, 1)
    if _is_recordable(name, src):
        return _recorded(name, src, sizes, roi, filters, None, stream)
    outs: Any = TensorBatch(src.capacity if isinstance(src, TensorBatch) else 1)
    for tensor, size, region in zip(tensors_of(name, src), sizes, _regions(name, src, roi), strict=True):
        new = dict(zip("WHD", size[::-1], strict=False))
        shape = [new.get(letter, old) for letter, old in zip(tensor._layout, tensor.shape, strict=True)]
        outs.pushback(allocate(shape, tensor.dtype, tensor._layout, tensor._pixels.device))
        _resize_now(name, outs[-1], tensor, region, filters, stream)
    return outs[0] if isinstance(src, Tensor) else outs  # type: ignore[no-any-return]


def hq_resize_into(
    dst: Source,
    src: Source,
    *,
    antialias: bool | None = False,
    roi: Any = None,
    interpolation: Interp | None = None,
    min_interpolation: Interp | None = None,
    mag_interpolation: Interp | None = None,
    stream: object = None,
) -> Source:
    """`hq_resize`, written to `dst` in its size and type."""
    name = "hq_resize_into"
    filters = _filters(name, antialias, interpolation, min_interpolation, mag_interpolation)
    outs, tensors = tensors_of(name, dst), tensors_of(name, src)
    if _is_recordable(name, src) and _is_recordable(name, dst):
        sizes = [_extent(name, out) for out in outs] * (len(tensors) if isinstance(dst, Tensor) else 1)
        sizes = one_each(name, "dst", sizes, len(tensors))
        return write(
            name,
            dst,
            _recorded(name, src, sizes, roi, filters, result_type(name, outs[0].dtype), stream),
            stream,
        )
    for out, tensor, region in zip(
        one_each(name, "dst", outs, len(tensors)), tensors, _regions(name, src, roi), strict=True
    ):
        _resize_now(name, out, tensor, region, filters, stream)
    return dst
