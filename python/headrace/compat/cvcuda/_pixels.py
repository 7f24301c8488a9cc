"""The contents of tensors and images: recorded operations until they are exported, and memory after that."""

from __future__ import annotations

import logging
import threading
import weakref
from collections.abc import Sequence
from types import SimpleNamespace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ... import _core
from .._lacking import lacking
from ._stream import queue_for
from ._types import to_dtype

NATIVE = frozenset(map(np.dtype, ("uint8", "int32", "int64", "float16", "float32")))

log = logging.getLogger("headrace.compat")


class Pixels:
    """Containers that are views of each other share one of these.

    `nodes` holds the values for as long as nobody else can have seen, and so changed, `memory`.
    """

    __slots__ = ("__weakref__", "device", "family", "memory", "nodes", "planar")

    def __init__(
        self,
        nodes: list[_core.Node] | None,
        device: _core.Device,
        planar: bool = False,
        memory: _core.Tensor | None = None,
    ) -> None:
        self.nodes, self.device, self.planar, self.memory = nodes, device, planar, memory
        self.family: Family | None = None

    def exposed(self, stream: object = None) -> _core.Tensor:
        """The memory, which from now on is the only truth."""
        if self.memory is None and self.family is not None:
            self.family.compute(self, stream)
        nodes = self.nodes
        if self.memory is None and nodes is not None:
            layout, queue = "NCHW" if self.planar else "NHWC", queue_for(stream, self.device)
            self.keep(_core.stack(_core.Batch(nodes), self.device, queue, None, layout, None, None, "zeros"))
        self.nodes = None
        assert self.memory is not None
        return self.memory

    def keep(self, memory: _core.Tensor) -> None:
        report(memory.failures)
        with _keeping:
            if self.memory is None:
                self.memory = memory


_keeping = threading.Lock()


class Family:
    """Single images from one call. The first that is exported has them all made, as one batch."""

    def __init__(self, members: Sequence[Pixels]) -> None:
        self._members = list(map(weakref.ref, members))
        for member in members:
            member.family = self

    def compute(self, asking: Pixels, stream: object) -> None:
        waiting = [
            (one, nodes[0])
            for member in self._members
            if (one := member())
            and one.memory is None
            and one.planar == asking.planar
            and (nodes := one.nodes)
        ]
        batch, queue = _core.Batch([node for _, node in waiting]), queue_for(stream, asking.device)
        made = _core.compute(batch, asking.device, queue, None, "CHW" if asking.planar else "HWC", "zeros")
        for (one, _), memory in zip(waiting, made, strict=True):
            one.keep(memory)


def report(failures: Sequence[_core.DecodeError]) -> None:
    """Warns of damage that showed only when the pixels were made."""
    for failure in failures:
        log.warning("%s; zeros take its place", failure)


def snapshot(nhwc: Sequence[_core.Tensor], stream: object) -> list[_core.Node]:
    """Nodes for a copy of the images as they are now."""
    nodes, copy = _core.snapshot(nhwc, queue_for(stream, nhwc[0].device))
    # Exporting makes the default stream and torch's current one wait, so that they cannot overtake the copy.
    getattr(copy, "__cuda_array_interface__", None)
    return nodes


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
