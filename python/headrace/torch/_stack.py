"""`hr.stack` with a torch result."""

import contextlib
from collections.abc import Iterable
from typing import Any

import torch
from torch.utils.dlpack import from_dlpack

from headrace import _core
from headrace._lazy._stack import contents_of, lazily, may_wait
from headrace._runtime._optional import dtype_name
from headrace.torch._tensors import current_stream, made_current, torch_device, with_failures


def stack(
    images: Iterable[Any],
    *,
    device: object = None,
    stream: object = None,
    dtype: object = None,
    layout: str = "NCHW",
    pad: float | None = None,
    out: torch.Tensor | None = None,
    on_error: str = "raise",
) -> torch.Tensor:
    """`hr.stack` with a torch result, on torch's current stream. With "zeros", the result has `failures`.

    In a loader's Dataset or `collate_fn`, and with no device, the result is lazy.
    """
    batch, role = contents_of("stack", images)
    if may_wait(device, stream, layout, out, on_error):
        return lazily(batch, role, dtype, pad)  # type: ignore[no-any-return]
    if role is None:
        return _stack(batch, device, stream, dtype, layout, pad, out, on_error)
    planes = out.unsqueeze(-3) if isinstance(out, torch.Tensor) else out
    made = _stack(batch, device, stream, dtype, "NCHW", pad, planes, on_error)
    masks = made.squeeze(-3) if out is None else out
    vars(masks).update(vars(made))
    return masks


def _stack(
    batch: _core.Batch,
    device: object,
    stream: object,
    dtype: object,
    layout: str,
    pad: float | None,
    out: torch.Tensor | None,
    on_error: str,
) -> torch.Tensor:
    if stream is not None and not isinstance(stream, torch.cuda.Stream):
        # Torch cannot allocate safely for a stream that it does not own, so the memory is ours.
        made = _core.stack(batch, device, stream, dtype, layout, pad, out, on_error)
        with made_current(torch_device(made.device)):
            return with_failures(from_dlpack(made) if out is None else out, made.failures, on_error)
    place = _place(batch, device, stream, out)
    with made_current(place), contextlib.nullcontext() if stream is None else torch.cuda.stream(stream):
        if out is None:
            shape, own = batch.stacked(layout, pad is not None, dtype)
            out = torch.empty(shape, dtype=_torch_dtype(own if dtype is None else dtype), device=place)
        made = _core.stack(batch, device, stream or current_stream(place), dtype, layout, pad, out, on_error)
    return with_failures(out, made.failures, on_error)


def _place(
    batch: _core.Batch, device: object, stream: torch.cuda.Stream | None, out: torch.Tensor | None
) -> torch.device:
    if out is not None and not isinstance(out, torch.Tensor):
        raise TypeError(f"stack: out is a {type(out).__name__}; pass a torch.Tensor, or use hr.stack()")
    if device is not None:
        return torch_device(device)
    if stream is not None:
        return stream.device
    if out is not None:
        return out.device
    return torch_device(next((node.device for node in batch.nodes() if node.device is not None), None))


def _torch_dtype(dtype: object) -> torch.dtype:
    name = dtype_name(getattr(dtype, "__name__", dtype))
    if isinstance(found := getattr(torch, name, None), torch.dtype):
        return found
    raise ValueError(f"stack: dtype is {dtype!r}; use uint8, float32, float16 or bfloat16")
