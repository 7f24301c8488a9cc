"""Memory on its way from and to other libraries, in any type that NumPy has."""

from __future__ import annotations

from types import SimpleNamespace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ... import _core
from .._lacking import lacking
from ._types import to_dtype

NATIVE = frozenset(map(np.dtype, ("uint8", "int32", "int64", "float16", "float32")))


def wrap(buffer: Any, stream: object = None) -> tuple[_core.Tensor, np.dtype[Any]]:
    """Another library's array and its type. A type that `_core` lacks gets a last dimension of bytes."""
    if isinstance(buffer, ExternalBuffer):
        return buffer._memory, buffer.dtype
    named = getattr(buffer, "dtype", None)
    if named is None:
        named = getattr(buffer, "__cuda_array_interface__", {}).get("typestr")
    if str(named).endswith("bfloat16"):
        raise lacking("a tensor of bfloat16", "convert it to float32")
    if named is None or (dtype := to_dtype(named)) in NATIVE:
        memory = _core.Tensor(buffer, stream=stream)
        return memory, np.dtype(memory.dtype)
    parts = _split(buffer, dtype, dtype.base if dtype.shape else np.dtype(np.uint8))
    return wrap(parts, stream)[0], dtype


def _split(buffer: Any, dtype: np.dtype[Any], part: np.dtype[Any]) -> Any:
    """A view with a new last dimension, which holds the parts of each element."""
    interface = getattr(buffer, "__cuda_array_interface__", None)
    if interface is None:
        return np.asarray(buffer)[..., None].view(part)
    strides = interface.get("strides")
    interface = interface | {
        "typestr": part.str,
        "descr": [("", part.str)],
        "shape": (*interface["shape"], dtype.itemsize // part.itemsize),
        "strides": strides and (*strides, part.itemsize),
    }
    return SimpleNamespace(__cuda_array_interface__=interface, owner=buffer)


class ExternalBuffer:
    """A tensor's memory, for other libraries to take without a copy."""

    def __init__(self, memory: _core.Tensor, dtype: np.dtype[Any]) -> None:
        self._memory, self.dtype = memory, dtype
        ndim = len(memory.shape) - (dtype not in NATIVE)
        self.shape = memory.shape[:ndim]
        self.strides = tuple(
            step * np.dtype(memory.dtype).itemsize for step in _core.strides_of(memory)[:ndim]
        )

    def __array__(self, dtype: Any = None, copy: bool | None = None) -> NDArray[Any]:
        values = self._memory.__array__(dtype=None, copy=copy)
        return np.asarray(values if self.dtype in NATIVE else values.view(self.dtype)[..., 0], dtype)

    @property
    def __cuda_array_interface__(self) -> dict[str, Any]:
        interface = self._memory.__cuda_array_interface__
        strides = interface["strides"] and self.strides
        return interface | {"shape": self.shape, "strides": strides, "typestr": self.dtype.str}

    def __dlpack__(self, stream: int | None = None, **options: Any) -> Any:
        if self.dtype in NATIVE:
            return self._memory.__dlpack__(stream=stream, **options)
        if self._memory.device.type != "cpu":
            raise lacking(f"DLPack for {self.dtype} on a GPU", "use __cuda_array_interface__")
        return np.asarray(self).__dlpack__(**options)

    def __dlpack_device__(self) -> tuple[int, int]:
        return self._memory.__dlpack_device__()


class Exported:
    """The array protocols, for a container that can give its buffer."""

    __slots__ = ()

    def _buffer(self) -> ExternalBuffer:
        raise NotImplementedError

    def __array__(self, dtype: Any = None, copy: bool | None = None) -> NDArray[Any]:
        return self._buffer().__array__(dtype, copy)

    @property
    def __cuda_array_interface__(self) -> dict[str, Any]:
        return self._buffer().__cuda_array_interface__

    def __dlpack__(self, stream: int | None = None, **options: Any) -> Any:
        return self._buffer().__dlpack__(stream, **options)

    def __dlpack_device__(self) -> tuple[int, int]:
        return self._buffer().__dlpack_device__()
