"""Memory on its way from and to other libraries, in any type that NumPy has."""

from __future__ import annotations

from types import SimpleNamespace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ... import _core
from .._lacking import lacking
from ._types import DTYPES, to_dtype


def wrap(buffer: Any) -> tuple[_core.Tensor, np.dtype[Any]]:
    """Another library's array and its type. A vector type gets a last dimension for its parts."""
    if isinstance(buffer, ExternalBuffer):
        return buffer._memory, buffer._element
    named = getattr(buffer, "dtype", None)
    if named is None and (spelt := getattr(buffer, "__cuda_array_interface__", {}).get("typestr")):
        # An interface may spell its type in any of NumPy's ways, but `_core` knows one.
        if (dtype := to_dtype(spelt)).str != spelt or dtype.shape:
            return _core.hold_array(_split(buffer, dtype)), dtype
    elif getattr(named, "names", None):
        return _core.hold_array(_split(buffer, dtype := to_dtype(named))), dtype
    memory = _core.hold_array(buffer)
    if memory.dtype == "bfloat16":
        raise lacking("a tensor of bfloat16", "convert it to float32")
    return memory, DTYPES[memory.dtype]


def _split(buffer: Any, dtype: np.dtype[Any]) -> Any:
    """A view whose elements are single numbers."""
    interface, part = getattr(buffer, "__cuda_array_interface__", None), dtype.base
    if interface is None:
        return np.asarray(buffer)[..., None].view(part)
    strides = interface.get("strides")
    interface = interface | {
        "typestr": part.str,
        "descr": [("", part.str)],
        "shape": (*interface["shape"], *dtype.shape),
        "strides": strides and (*strides, *[part.itemsize] * dtype.ndim),
    }
    return SimpleNamespace(__cuda_array_interface__=interface, owner=buffer)


class Exported:
    """The array protocols, for a container that can give its memory."""

    __slots__ = ()

    def _buffer(self) -> ExternalBuffer:
        raise NotImplementedError

    def __array__(self, dtype: Any = None, copy: bool | None = None) -> NDArray[Any]:
        return self._buffer()._memory.__array__(dtype, copy)

    @property
    def __cuda_array_interface__(self) -> dict[str, Any]:
        return self._buffer()._memory.__cuda_array_interface__

    def __dlpack__(self, stream: int | None = None, **options: Any) -> Any:
        return self._buffer()._memory.__dlpack__(stream=stream, **options)

    def __dlpack_device__(self) -> tuple[int, int]:
        return self._buffer()._memory.__dlpack_device__()


class ExternalBuffer(Exported):
    """A tensor's memory, for other libraries to take without a copy. `strides` counts elements."""

    def __init__(self, memory: _core.Tensor, dtype: np.dtype[Any]) -> None:
        self._memory, self._element, self.dtype, self.shape = memory, dtype, dtype.base, memory.shape

    @property
    def strides(self) -> tuple[int, ...]:
        return tuple(_core.strides_of(self._memory))

    def _buffer(self) -> ExternalBuffer:
        return self
