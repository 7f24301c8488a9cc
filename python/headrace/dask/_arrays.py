"""Finds the GPU arrays in a task's result, and takes them apart into bytes on that GPU."""

import copy
import dataclasses
import importlib
import sys
from collections.abc import Callable, Iterator
from functools import partial
from typing import Any

from headrace import _core
from headrace._lazy._tensor import Lazy

_SCALARS = frozenset({int, float, complex, bool, str, bytes, type(None)})

Rebuild = Callable[[_core.Tensor], Any]


def on_gpu(value: object) -> Iterator[Any]:
    """Each GPU array, once, in nested lists, tuples, sets, dicts and dataclasses."""
    waiting, seen = [value], set()
    while waiting:
        if id(item := waiting.pop()) in seen:
            continue
        seen.add(id(item))
        if _is_on_gpu(item):
            yield item
        elif not _SCALARS.issuperset(map(type, members := _members(item))):
            waiting.extend(members)


def _members(item: Any) -> Any:
    if issubclass(kind := type(item), dict):
        return dict.values(item)
    if issubclass(kind, list | tuple | set | frozenset):
        return item
    return getattr(item, "__dict__", {}).values() if dataclasses.is_dataclass(kind) else ()


def _is_on_gpu(item: Any) -> bool:
    """Asks the class where it can, since asking a lazy value would compute it."""
    if issubclass(kind := type(item), Lazy):
        return False
    if issubclass(kind, _core.Tensor):
        return bool(item.device.type == "cuda")
    if issubclass(kind, _class("torch", "Tensor")):
        return bool(item.is_cuda)
    if kind.__module__.startswith("headrace."):
        return False
    return is_cudf(item) or hasattr(kind, "__cuda_array_interface__")


def is_cudf(item: object) -> bool:
    return any(issubclass(type(item), _class("cudf", name)) for name in ("DataFrame", "Series", "Index"))


def _class(module: str, name: str) -> Any:
    return getattr(sys.modules.get(module), name, ())


def take_apart(array: Any) -> tuple[_core.Tensor, Rebuild] | None:
    """A GPU array as a Tensor, and a function that pickles and makes a copy of the array from that Tensor.

    It is None for a kind of array that only its own library can send.
    """
    kind = type(array)
    if kind is _core.Tensor:
        return array, copy.copy
    if kind is _class("torch", "Tensor"):
        torch = sys.modules["torch"]
        if array.layout != torch.strided or array.is_quantized or array.is_nested:
            return None
        plain = array.detach().resolve_conj().resolve_neg()
        if torch.empty_like(plain, device="meta").stride() != plain.stride():  # It has gaps or repeats.
            plain = plain.contiguous()
        layout = plain.dtype, tuple(plain.shape), plain.stride(), array.requires_grad
        flat = plain.as_strided((plain.numel(),), (1,))
        return _core.Tensor(flat.view(torch.uint8)), partial(_as_torch, *layout)
    if kind is _class("cupy", "ndarray"):
        order = "F" if array.flags.f_contiguous else "C"
        flat = sys.modules["cupy"].ascontiguousarray(array.ravel(order))
        return _core.Tensor(flat.view("uint8")), partial(_as_cupy, array.dtype, array.shape, order)
    return None


def _as_torch(dtype: Any, shape: Any, strides: Any, requires_grad: bool, raw: _core.Tensor) -> Any:
    import torch

    flat = torch.utils.dlpack.from_dlpack(raw).view(dtype)
    array = flat.as_strided(shape, strides).clone()
    torch.cuda.current_stream().synchronize()  # Tasks may read it on any stream.
    return array.requires_grad_(requires_grad)


def _as_cupy(dtype: Any, shape: Any, order: str, raw: _core.Tensor) -> Any:
    cupy: Any = importlib.import_module("cupy")
    array = cupy.from_dlpack(raw).view(dtype).reshape(shape, order=order).copy(order)
    cupy.cuda.get_current_stream().synchronize()
    return array
