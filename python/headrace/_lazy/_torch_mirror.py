"""Gives a lazy torch tensor real storage, for C++ code that bypasses `__torch_function__`.

Such code, as in `to_dlpack`, asks a tensor for its device before its memory, so that question computes the
pixels. Code that does not ask gets an exception from the empty storage.
"""

import functools
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any, TypeVar, cast

import torch

from headrace._lazy._layout import Layout, dense
from headrace._lazy._tensor import Lazy
from headrace._lazy._torch_library import CPU

_Function = TypeVar("_Function", bound=Callable[..., Any])

ASKS_DEVICE = torch.ops.prim.device.default
OWN_MEMORY = object()
_TRACER = torch._C.DispatchKeySet(torch._C._dispatch_key_parse("Tracer"))
_make_wrapper, _guard_storage = torch.Tensor._make_wrapper_subclass, torch._C._set_throw_on_mutable_data_ptr


def without_memory(cls: Any, layout: Layout, dtype: torch.dtype) -> Any:
    # torch takes a third longer when it is given strides.
    shape, strides, offset = (layout.shape, None, None) if layout == dense(layout.shape) else layout
    tensor = _make_wrapper(cls, shape, strides, offset, dtype=dtype, device=CPU, dispatch_device=True)
    _guard_storage(tensor)
    return tensor


def uncompiled(function: _Function) -> _Function:
    """Hides a function from `torch.compile`, without the slow import that torch's own decorator makes."""
    hidden = torch._disable_dynamo(function)  # type: ignore[attr-defined]

    @functools.wraps(function)
    def call(*args: Any) -> Any:
        return (hidden if "torch._dynamo" in sys.modules else function)(*args)

    return cast(_Function, call)


@contextmanager
def unobserved(tensor: torch.Tensor) -> Iterator[None]:
    """Turns off torch's tracing and dispatch modes. An eager tensor would have been made before them."""
    with (
        torch._C.DisableTorchFunction(),
        torch._C._DisableFuncTorch(),
        torch.inference_mode(tensor.is_inference()),
        torch._C._DisableTorchDispatch(),
        torch._C._ExcludeDispatchKeyGuard(_TRACER),
    ):
        yield


@uncompiled
def mirror(lazy: Any) -> None:
    """Gives a computed lazy tensor the storage and shape of its `_memory`, and passes gradients to that."""
    value = lazy._memory
    if lazy._mirrored is OWN_MEMORY:
        return
    with torch._C.DisableTorchFunction():
        place = value.untyped_storage()._cdata, value.storage_offset(), value.shape, value.stride()
        state = place, value.dtype, value.requires_grad, value.grad_fn
    if state == lazy._mirrored:
        return
    lazy._mirrored = state
    with unobserved(lazy):
        if lazy.requires_grad:
            lazy.detach_()
        lazy.data = value
        if value.requires_grad:
            lazy.copy_(value)


def computed(lazy: Lazy) -> Any:
    """Computes a lazy tensor, mirrors its memory, and returns that memory."""
    value = Lazy._force(lazy)
    mirror(lazy)
    return value


def _before_sharing_storage(target: torch.Tensor, source: torch.Tensor) -> Any:
    """`target.data = source` calls this operator first, and nothing else of `source`."""
    if isinstance(source, Lazy):
        computed(source)
    return _COMPATIBLE.decompose(target, source)


_COMPATIBLE = torch.ops.aten._has_compatible_shallow_copy_type.default
# Only subclasses with `__torch_dispatch__` have this key, so plain tensors never come here.
_kernels = torch.library.Library("aten", "IMPL")  # type: ignore[no-untyped-call]
_kernels.impl(_COMPATIBLE, _before_sharing_storage, "PythonTLSSnapshot")  # type: ignore[no-untyped-call]
