"""The contents of tensors and images: recorded operations until they are exported, and memory after that."""

from __future__ import annotations

import math
import threading
import weakref
from collections.abc import Sequence

from ... import _core
from ..._lazy._cell import Cell
from . import _cache
from ._stream import queue_for
from ._types import DTYPES

_first_export = threading.Lock()


class Pixels(Cell[list[_core.Node] | None]):
    """A cell on a device. Containers that are views of each other share one."""

    owned_bytes = 0
    family: Family | None = None
    unexported: _core.Tensor | None = None
    """Made with its family. Nobody can have changed it yet, so operators still start from the nodes."""

    def __init__(
        self,
        nodes: list[_core.Node] | None,
        device: _core.Device,
        planar: bool = False,
        memory: _core.Tensor | None = None,
    ) -> None:
        self._content, self.device, self.planar, self._memory = nodes, device, planar, memory

    def _compute(self, stream: object) -> _core.Tensor | None:
        if self.unexported is None and self.family is not None:
            self.family.compute(self, stream)
        if self.unexported is not None or (nodes := self._recorded()) is None:
            return self.unexported
        layout, queue = "NCHW" if self.planar else "NHWC", queue_for(stream, self.device)
        return _core.stack(_core.Batch(nodes), self.device, queue, None, layout, None, None, "raise")

    def _set_memory(self, memory: _core.Tensor) -> None:
        """Drops the nodes, whose sources may hold GPU memory."""
        with _first_export:
            if self._memory is not None:
                return
            self._memory, self._content = memory, None
        self.own(math.prod(memory.shape) * DTYPES[memory.dtype].itemsize)

    def own(self, size: int) -> None:
        self.owned_bytes = size
        _cache.add(self, size)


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
            and one.unexported is None
            and one.planar == asking.planar
            and (nodes := one._recorded())
        ]
        batch, queue = _core.Batch([node for _, node in waiting]), queue_for(stream, asking.device)
        made = _core.compute(batch, asking.device, queue, None, "CHW" if asking.planar else "HWC", "raise")
        for (one, _), memory in zip(waiting, made, strict=True):
            one.unexported = memory


class _Writing(threading.local):
    targets: Sequence[_core.Tensor] = ()
    """The memory that this thread's `_into` call fills at once, so that its other inputs need no copy."""


writing = _Writing()


def snapshot(nhwc: Sequence[_core.Tensor], stream: object) -> list[_core.Node]:
    """Nodes for the images as they are now."""
    return _core.snapshot(nhwc, writing.targets, queue_for(stream, nhwc[0].device))
