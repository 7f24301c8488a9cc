"""torch's functions that take no tensor, and so never reach `__torch_function__`."""

import contextlib
from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np
import torch
from torch.utils.data._utils import collate

from headrace import _core
from headrace._lazy import _canvas
from headrace._lazy._arrays import is_lazy, twin
from headrace._lazy._layout import Unrecorded, dense
from headrace._lazy._library import REFUSALS
from headrace._lazy._numpy_array import LazyArray
from headrace._lazy._torch_calls import join, split_size
from headrace._lazy._torch_library import CPU, TORCH
from headrace._lazy._torch_tensor import LazyTensor
from headrace._runtime import _proofs
from headrace._runtime._context import this_thread
from headrace._tracing._hooks import hook, listed

_proofs.twins[torch.Tensor] = twin
_from_numpy, _zeros = torch.from_numpy, torch.zeros


def _shared(array: Any) -> Any:
    """A tensor on a lazy array's storage. The array may have outlived its fetch."""
    if not this_thread.redirected or not is_lazy(array) or min(array._layout.strides) < 0:
        return _from_numpy(array._force())
    if not array._is_writeable:
        _from_numpy(np.frombuffer(b" ", np.uint8))  # torch warns of it, once.
    return array._view(array._layout, LazyTensor._new)


@hook(torch, "from_numpy", always=True)
def _from_array(array: Any, /) -> Any:
    return _shared(array) if isinstance(array, LazyArray) else NotImplemented


def _converting(function: Callable[..., Any], data: Any = None, *args: Any, **kwargs: Any) -> Any:
    first = data[0] if type(data) in (list, tuple) and data else data
    if not issubclass(type(first), (LazyArray, LazyTensor)):
        return NotImplemented
    options = dict(zip(("dtype", "device"), args, strict=False)) | kwargs
    is_plain = len(args) <= (function.__name__ == "as_tensor") and options.keys() <= {"dtype", "device"}
    if this_thread.redirected and first is not data and {type(each) for each in data} == {LazyArray}:
        with contextlib.suppress(ValueError):
            first = data = np.stack(data).copy()
    if not this_thread.redirected or not is_plain or not is_lazy(first) or first is not data:
        return function(_with_real_arrays(data), *args, **kwargs)
    if function.__name__ == "as_tensor" and not options and not torch._C._len_torch_function_stack():
        return _shared(data) if isinstance(data, LazyArray) else data
    device = options.get("device") or torch.get_default_device()
    if isinstance(data, LazyTensor):
        if function.__name__ == "tensor":
            function(_zeros(1))  # torch warns of it.
            data = data.detach()._untyped()
        tensor = data
    elif min(data._layout.strides) < 0:
        return function(data._force(), *args, **kwargs)
    else:
        tensor = data._view(data._layout, LazyTensor._new) if function.__name__ == "tensor" else _shared(data)
    return tensor.to(device, options.get("dtype"), copy=function.__name__ == "tensor")


@hook(torch, "asarray", always=True)
def _as_array(obj: Any, /, **options: Any) -> Any:
    """torch would take a lazy array for a buffer of bytes."""
    return torch.asarray(obj._force(), **options) if isinstance(obj, LazyArray) else NotImplemented


def _with_real_arrays(data: Any) -> Any:
    if type(data) in (list, tuple):
        return [_with_real_arrays(each) for each in data]
    return data._force() if isinstance(data, LazyArray) else data


def _making(function: Callable[..., Any], *args: Any, size: Any = None, **kwargs: Any) -> Any:
    args = args if size is None else (size, *args)
    try:
        if not args or not _canvas.has_large_sides(args[0] if isinstance(args[0], (tuple, list)) else args):
            return NotImplemented
        if kwargs.keys() & {"out", "memory_format", "names"} or kwargs.get("pin_memory"):
            raise Unrecorded
        shape, rest = split_size(args)
        layout = dense(shape)
        return LazyTensor._new(_canvas.blank(TORCH, layout, function((1,), *rest, **kwargs)), layout)
    except REFUSALS:
        return NotImplemented


def _constructed(kind: Any, array: Any) -> Any:
    """`torch.FloatTensor(array)`. torch would take a lazy array for a list, and read it number by number."""
    if not this_thread.redirected or not is_lazy(array) or kind(0).device != CPU:
        return kind(array._force())
    return _converting(torch.as_tensor, array, dtype=kind(0).dtype, device=CPU)


for _name in "", "Byte", "Int", "Long", "Half", "Float", "Double":
    _core.hook_constructor(getattr(torch, f"{_name}Tensor"), (LazyArray,), _constructed)
for _name in "as_tensor", "tensor":
    hook(torch, _name, always=True)(partial(_converting, getattr(torch, _name)))
for _name in "zeros", "empty", "ones", "full":
    hook(torch, _name)(partial(_making, _zeros if _name == "empty" else getattr(torch, _name)))


@hook(collate, "collate_tensor_fn")
def _collate(batch: Any, *, collate_fn_map: Any = None) -> Any:
    """For a batch whose first sample alone has been computed."""
    try:
        return join(torch.stack, batch) if LazyTensor in map(type, batch) else NotImplemented
    except REFUSALS:
        return NotImplemented


listed(
    "torch",
    "`from_numpy`, `as_tensor`, `tensor`, `FloatTensor` and the like, `numpy`, `default_collate`",
    "Of lazy arrays and tensors.",
)
listed(
    "torch",
    "`zeros`, `ones`, `full`, `empty`, and their `_like` and `new_` forms",
    "As a canvas for lazy images.",
)
listed(
    "torch",
    "Indexing and assignment, `copy_`, `fill_`",
    "With slices. Reading also takes one list, and assigning a number also takes a mask.",
)
listed(
    "torch",
    "`permute`, `transpose`, `view`, `reshape`, `squeeze`, `unsqueeze`, `expand`, `unbind` and other views",
    "Also `squeeze_`, `unsqueeze_` and `transpose_`.",
)
listed(
    "torch",
    "`clone`, `contiguous`, `to`, `float`, `stack`, `cat`, `flip`, `repeat`, "
    "`nn.functional.pad`, `pad_sequence`",
)
listed("torch", "`roll`, `index_select`, `repeat_interleave`", "Along channels or images.")
listed(
    "torch",
    "Operators and element-wise functions",
    "As in [Arithmetic](#arithmetic).",
    "functions such as `pow`, whose last bit depends on the place in memory.",
)
