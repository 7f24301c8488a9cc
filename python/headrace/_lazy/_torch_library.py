"""torch's answers to what recording asks of an array library."""

from collections.abc import Hashable
from typing import Any

import numpy as np
import torch
from numpy.typing import NDArray

from headrace._lazy._layout import Layout, Unrecorded
from headrace._lazy._library import Library

_TYPES = "bool uint8 uint16 uint32 uint64 int8 int16 int32 int64 float16 bfloat16 float32 float64"
DTYPES = {name: getattr(torch, name) for name in _TYPES.split() if hasattr(torch, name)}
NAMES = {dtype: name for name, dtype in DTYPES.items()}
CPU = torch.device("cpu")
with torch.inference_mode(False), torch._C._DisableTorchDispatch():
    _NOWHERE = torch.empty_strided((1 << 48,), (1,), dtype=torch.uint8, device="meta")


class _Torch(Library):
    minds_overlap = True

    def is_real(self, value: Any) -> bool:
        """Only a plain tensor on the CPU, or one of `tv_tensors`, that has no gradient."""
        kind = type(value)
        if kind is not torch.Tensor and not kind.__module__.startswith("torchvision.tv_tensors"):
            return False
        return bool(
            value.is_cpu and not (value.requires_grad or value.is_nested) and value.layout is torch.strided
        )

    def ghost(self, layout: Layout) -> Any:
        return _NOWHERE.as_strided(*layout)

    def layout_of_view(self, view: Any) -> Layout:
        if view._base is not _NOWHERE or view.dtype is not torch.uint8:
            raise Unrecorded
        return Layout(tuple(view.shape), view.stride(), view.storage_offset())

    def describe(self, real: Any) -> tuple[Layout, str]:
        return Layout(tuple(real.shape), real.stride()), NAMES[real.dtype]

    def empty(self, layout: Layout, dtype: str, device: Any = None) -> Any:
        return torch.empty_strided(layout.shape, layout.strides, dtype=DTYPES[dtype], device=device or CPU)

    def strided(self, base: Any, layout: Layout) -> Any:
        return (torch.from_numpy(base) if isinstance(base, np.ndarray) else base).as_strided(*layout)

    def elements(self, base: Any, layout: Layout) -> Any:
        backwards = [dim for dim, stride in enumerate(layout.strides) if stride < 0]
        view = self.strided(base, layout.flipped(backwards))
        return view.flip(backwards) if backwards else view

    def values(self, real: Any) -> NDArray[Any]:
        real = real if type(real) is torch.Tensor else real.as_subclass(torch.Tensor)
        # `Tensor.numpy` would keep the caller's tensor from ever being resized.
        return np.from_dlpack(real.float() if real.dtype is torch.bfloat16 else real.resolve_neg())

    def from_values(self, values: NDArray[Any], dtype: str, device: Any = None) -> Any:
        return torch.from_numpy(values).to(device, DTYPES[dtype], non_blocking=True)

    def cast(self, real: Any, dtype: str) -> Any:
        return real.to(DTYPES[dtype])

    def mode(self) -> Hashable:
        return torch.get_default_dtype()


TORCH = _Torch()
