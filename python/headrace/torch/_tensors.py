"""Lazy images into tensors that torch allocates."""

import contextlib
from collections.abc import Iterable
from typing import Any, NamedTuple

import torch
from torch.utils.dlpack import from_dlpack

from headrace import _core
from headrace._kind import IMAGES, TV_MASK, Kind
from headrace._stack import contents_of, lazily, may_wait
from headrace.torch._structure import Pending, replace_lazy

_FLOATS = ("float32", "float16", "bfloat16")
_FORMATS = (None, torch.contiguous_format, torch.channels_last, torch.channels_last_3d)


def torch_device(device: object) -> torch.device:
    """Torch's name, with an index, for whatever `hr.Device` takes."""
    found = _core.default_device() if device is None else _core.Device(device)
    if found.ordinal is None:
        return torch.device("cpu")
    if not torch.backends.cuda.is_built():  # type: ignore[no-untyped-call]
        raise _core.DeviceError(
            f"headrace.torch: the device is {found}, but torch {torch.__version__} was built without CUDA; "
            'install a build with CUDA, or pass device="cpu"'
        )
    if found.ordinal >= (count := torch.cuda.device_count()):
        raise _core.DeviceError(
            f"headrace.torch: the device is {found}, but torch sees {count} GPUs; "
            'check CUDA_VISIBLE_DEVICES, or pass another device, such as "cpu"'
        )
    return torch.device("cuda", found.ordinal)


def check_format(operation: str, dtype: object, memory_format: object) -> torch.dtype | None:
    """Refuses what images cannot become, and returns `dtype` as torch's."""
    if memory_format not in _FORMATS:
        raise ValueError(
            f"{operation}: memory_format is {memory_format!r}; use torch.contiguous_format, "
            "torch.channels_last or torch.channels_last_3d"
        )
    name = str(dtype).removeprefix("torch.")
    if dtype is not None and name not in _FLOATS:
        raise ValueError(
            f"{operation}: dtype is {dtype!r}, but it applies to float images; use torch.float32, "
            "torch.float16 or torch.bfloat16, or leave it out for the images' own"
        )
    return None if dtype is None else getattr(torch, name)


class Target(NamedTuple):
    """How lazy values become tensors."""

    device: torch.device
    dtype: torch.dtype | None
    memory_format: torch.memory_format | None
    on_error: str

    def fill(
        self, batches: list[Pending], stream: torch.cuda.Stream | None
    ) -> tuple[list[torch.Tensor], list[list[_core.DecodeError]]]:
        """Each value's tensor and failures.

        `stream` must be torch's current one: fresh memory is only safe on the stream that allocated it.
        """
        tensors = [self._empty(*pending) for pending in batches]
        images, pads = [batch for batch, _ in batches], [kind.pad for _, kind in batches]
        failures = _core.stack_into(images, tensors, pads, stream, self.on_error)
        return [_presented(made, kind) for made, (_, kind) in zip(tensors, batches, strict=True)], failures

    def _empty(self, batch: _core.Batch, kind: Kind) -> torch.Tensor:
        shape, own = batch.stacked(padded=kind.pad is not None)
        if kind.role != IMAGES.role:
            return torch.empty(shape, dtype=getattr(torch, own), device=self.device)
        dtype = self.dtype if self.dtype is not None and own in _FLOATS else getattr(torch, own)
        order = list(range(len(shape)))
        if self.memory_format == torch.channels_last_3d and len(shape) == 5:
            order.append(order.pop(1))
        elif self.memory_format in (torch.channels_last, torch.channels_last_3d):
            order.append(order.pop(-3))
        return torch.empty_permuted(shape, order, dtype=dtype, device=self.device)


def _presented(stacked: torch.Tensor, kind: Kind) -> torch.Tensor:
    tensor = kind.present(stacked)
    if kind.role != TV_MASK.role:
        return tensor
    from torchvision import tv_tensors

    mask: torch.Tensor = tensor.as_subclass(tv_tensors.Mask)
    return mask


def _on(device: torch.device) -> contextlib.AbstractContextManager[Any]:
    """Torch exports only tensors of its current GPU."""
    return torch.cuda.device(device) if device.type == "cuda" else contextlib.nullcontext()


def _current_stream(device: torch.device) -> torch.cuda.Stream | None:
    return torch.cuda.current_stream(device) if device.type == "cuda" else None


def to_device(
    batch: Any,
    device: object = None,
    *,
    dtype: torch.dtype | str | None = None,
    memory_format: torch.memory_format | None = None,
    on_error: str = "raise",
) -> Any:
    """Makes every lazy value of a structure into a tensor on `device`, in one job, and leaves the rest.

    With `on_error="zeros"`, each of those tensors has `failures`.
    """
    if on_error not in ("raise", "zeros"):
        raise ValueError(
            f'to_device: on_error is {on_error!r}; use "raise" or "zeros", or our DataLoader to skip'
        )
    target = Target(
        torch_device(device), check_format("to_device", dtype, memory_format), memory_format, on_error
    )

    def compute(batches: list[Pending]) -> list[torch.Tensor]:
        made = zip(*target.fill(batches, _current_stream(target.device)), strict=True)
        return [_with_failures(tensor, failures, on_error) for tensor, failures in made]

    with _on(target.device):
        return replace_lazy(batch, compute)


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
    batch, kind = contents_of("stack", images)
    if may_wait(device, stream, layout, out, on_error):
        return lazily(batch, kind, dtype, pad)  # type: ignore[no-any-return]
    if kind == IMAGES:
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
        with _on(torch_device(made.device)):
            return _with_failures(from_dlpack(made) if out is None else out, made.failures, on_error)
    place = _place(batch, device, stream, out)
    with _on(place), contextlib.nullcontext() if stream is None else torch.cuda.stream(stream):
        if out is None:
            shape, own = batch.stacked(layout, pad is not None, dtype)
            out = torch.empty(shape, dtype=_torch_dtype(own if dtype is None else dtype), device=place)
        made = _core.stack(batch, device, stream or _current_stream(place), dtype, layout, pad, out, on_error)
    return _with_failures(out, made.failures, on_error)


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
    name = str(getattr(dtype, "__name__", dtype)).removeprefix("torch.")
    if isinstance(found := getattr(torch, name, None), torch.dtype):
        return found
    raise ValueError(f"stack: dtype is {dtype!r}; use uint8, float32, float16 or bfloat16")


def _with_failures(tensor: torch.Tensor, failures: list[_core.DecodeError], on_error: str) -> torch.Tensor:
    if on_error == "zeros":
        tensor.failures = failures  # type: ignore[attr-defined]
    return tensor
