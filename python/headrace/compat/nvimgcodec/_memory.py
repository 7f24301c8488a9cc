"""Tensors of any type: moving them, and viewing their memory in another way."""

from __future__ import annotations

from types import SimpleNamespace
from typing import Any

import numpy as np

from ... import _core
from ..cvcuda._buffers import ExternalBuffer
from ..cvcuda._stream import queue_for
from ..cvcuda._tensor import Tensor, as_tensor


def moved(tensor: Tensor, device: _core.Device, stream: object) -> Tensor:
    memory = tensor._memory().to(device, stream=queue_for(stream, device))
    return as_tensor(ExternalBuffer(memory, tensor.dtype), tensor._layout)


def strides_of(tensor: Tensor) -> tuple[int, ...]:
    """In bytes."""
    memory = tensor._memory()
    return tuple(step * np.dtype(memory.dtype).itemsize for step in _core.strides_of(memory)[: tensor.ndim])


def view_of(
    buffer: Any, shape: tuple[int, ...], strides: tuple[int, ...] | None, dtype: np.dtype[Any]
) -> Any:
    """An array that starts where `buffer` does. The caller makes sure that it fits. Strides are in bytes."""
    on_gpu = hasattr(buffer, "__cuda_array_interface__")
    owner, name = (
        (buffer, "__cuda_array_interface__") if on_gpu else (np.asarray(buffer), "__array_interface__")
    )
    changes = {"shape": shape, "strides": strides, "typestr": dtype.str, "descr": [("", dtype.str)]}
    view = SimpleNamespace(owner=owner, **{name: getattr(owner, name) | changes})
    return view if on_gpu else np.asarray(view)
