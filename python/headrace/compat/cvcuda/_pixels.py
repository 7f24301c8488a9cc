"""The contents of tensors and images: recorded operations until they are exported, and memory after that."""

from __future__ import annotations

import threading
import weakref
from collections.abc import Sequence

from ... import _core
from ._stream import queue_for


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
            self.keep(_core.stack(_core.Batch(nodes), self.device, queue, None, layout, None, None, "raise"))
        self.nodes = None
        assert self.memory is not None
        return self.memory

    def keep(self, memory: _core.Tensor) -> None:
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
        made = _core.compute(batch, asking.device, queue, None, "CHW" if asking.planar else "HWC", "raise")
        for (one, _), memory in zip(waiting, made, strict=True):
            one.keep(memory)


def snapshot(nhwc: Sequence[_core.Tensor], stream: object) -> list[_core.Node]:
    """Nodes for a copy of the images as they are now."""
    nodes, copy = _core.snapshot(nhwc, queue_for(stream, nhwc[0].device))
    # Exporting makes the default stream and torch's current one wait, so that they cannot overtake the copy.
    getattr(copy, "__cuda_array_interface__", None)
    return nodes
