"""Lazy images into tensors that torch allocates."""

import contextlib
from typing import Any, NamedTuple

import torch

from headrace import _core
from headrace._lazy import _torch_delivery
from headrace._lazy._content import Role
from headrace._lazy._layout import Layout, dense
from headrace._lazy._library import NUMPY
from headrace._lazy._pending import Form, Pending
from headrace._lazy._replay import Stacked
from headrace._lazy._torch_library import TORCH
from headrace._runtime._optional import dtype_name
from headrace.torch._structure import replace_lazy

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
    name = dtype_name(dtype)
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
        forms = [pending.full_form() for pending in batches]
        results = [self._empty(form) for form in forms]
        failures = _torch_delivery.fill(batches, results, self.device, stream, self.on_error)
        return list(map(self._presented, results, forms)), failures

    def _empty(self, form: Form) -> Any:
        """Moves are made in the value's own layout and type. A NumPy array stays one, on the host."""
        if form.is_array:
            return NUMPY.empty(form.layout, form.dtype)
        wanted = self._wanted(form) if isinstance(form.steps, Stacked) else (form.layout, form.dtype)
        return TORCH.empty(*wanted, self.device)

    def _wanted(self, form: Form) -> tuple[Layout, str]:
        if form.role is not None:
            return form.layout, form.dtype
        shape = form.layout.shape
        dtype = dtype_name(self.dtype) if self.dtype is not None and form.dtype in _FLOATS else form.dtype
        order = list(range(len(shape)))
        if self.memory_format == torch.channels_last_3d and len(shape) == 5:
            order.append(order.pop(1))
        elif self.memory_format in (torch.channels_last, torch.channels_last_3d) and len(shape) > 2:
            order.append(order.pop(-3))
        return form.layout if self.memory_format is None else dense(shape, tuple(order)), dtype

    def _presented(self, result: Any, form: Form) -> Any:
        is_moved = not form.is_array and not isinstance(form.steps, Stacked)
        if is_moved and (wanted := self._wanted(form)) != (form.layout, form.dtype):
            result = TORCH.empty(*wanted, self.device).copy_(result)
        if form.role is not Role.tv_mask:
            return result
        from torchvision import tv_tensors

        return result.as_subclass(tv_tensors.Mask)


def made_current(device: torch.device) -> contextlib.AbstractContextManager[Any]:
    """So that torch starts nothing on the thread's own GPU while it works for another."""
    return torch.cuda.device(device) if device.type == "cuda" else contextlib.nullcontext()


def current_stream(device: torch.device) -> torch.cuda.Stream | None:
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
        made = zip(*target.fill(batches, current_stream(target.device)), strict=True)
        return [with_failures(tensor, failures, on_error) for tensor, failures in made]

    with made_current(target.device):
        return replace_lazy(batch, compute)


def with_failures(tensor: torch.Tensor, failures: list[_core.DecodeError], on_error: str) -> torch.Tensor:
    if on_error == "zeros" and isinstance(tensor, torch.Tensor):
        tensor.failures = failures  # type: ignore[attr-defined]
    return tensor
