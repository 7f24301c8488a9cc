"""Copies a torch tensor or a NumPy array on the host into nodes."""

from typing import Any

import numpy as np

from headrace import _core
from headrace._runtime._optional import dtype_name, loaded


def images(array: Any, form: Any = "tensor") -> _core.Batch | None:
    """A copy of each [C, H, W] image, unless no node can hold it."""
    dtype, array = dtype_name(array.dtype), _plain(array)
    if array is None or dtype not in ("uint8", "float32", "float16", "bfloat16"):
        return None
    if array.ndim < 3 or array.shape[-3] > 4 or 0 in array.shape:
        return None
    is_numpy = isinstance(array, np.ndarray)
    frames = np.moveaxis(array, -3, -1) if is_numpy else array.movedim(-3, -1)
    frames = frames.reshape(-1, *frames.shape[-3:])
    # Sources are uint8 or float32, which holds a half exactly.
    if dtype.endswith("float16"):
        frames = frames.astype(np.float32) if is_numpy else frames.float()
    nodes = [_core.from_pixels(frame).as_form(form).cast(dtype) for frame in frames]
    return _core.Batch(nodes, tuple(array.shape[:-3]))


def planes(array: Any) -> _core.Batch | None:
    """A copy of each [H, W] plane of a mask, unless no node can hold it. [0, H, W] gives one blank plane."""
    dtype, array = dtype_name(array.dtype), _plain(array)
    if array is None or dtype not in ("uint8", "int32", "int64", "float32"):
        return None
    if array.ndim < 2 or 0 in array.shape[1:]:
        return None
    # Tensor.numpy() would keep the caller's tensor from ever being resized.
    values = array if isinstance(array, np.ndarray) else np.from_dlpack(array)
    height, width = values.shape[-2:]
    if not values.size:
        blank = _core.from_pixels(np.zeros((1, 1), np.uint8)).crop((0, 0, width, height))
        return _core.Batch([blank.as_form("tensor").cast(dtype)]) if values.ndim == 3 else None
    if dtype.startswith("int"):
        if values.min() < 0 or values.max() > 255:
            return None
        values = values.astype(np.uint8)
    flat = values.reshape(-1, height, width)
    return _core.Batch(
        [_core.from_pixels(plane).as_form("tensor").cast(dtype) for plane in flat], values.shape[:-2]
    )


def _plain(array: Any) -> Any:
    """None for a tensor that is on another device, or has a gradient."""
    if isinstance(array, np.ndarray):
        return array
    return array.as_subclass(loaded("torch", "Tensor")) if array.is_cpu and not array.requires_grad else None
