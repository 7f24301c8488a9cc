"""Makes the tensors of one fetched batch, in the main process."""

import dataclasses
import functools
import threading
from typing import Any

import torch

from headrace import _core
from headrace._lazy._pending import Pending
from headrace.torch._fetching import Fetched
from headrace.torch._parcel import unpack
from headrace.torch._ring import Ring
from headrace.torch._structure import pinned, replace_lazy
from headrace.torch._tensors import Target

_entered = threading.local()


@dataclasses.dataclass
class Ready:
    """A batch whose pixels are made or queued, and what happened on the way."""

    fetched: Fetched
    batch: Any = None
    tensors: list[torch.Tensor] = dataclasses.field(default_factory=list)
    filled: torch.cuda.Event | None = None
    zeroed: list[_core.DecodeError] = dataclasses.field(default_factory=list)
    decoded_on_host: bool = False

    def hand_over(self, device: torch.device) -> None:
        """Makes the tensors safe on the caller's current stream."""
        if self.filled is not None:
            stream = torch.cuda.current_stream(device.index)
            stream.wait_event(self.filled)
            for tensor in self.tensors:
                tensor.record_stream(stream)


def prepare(fetched: Fetched, ring: Ring | None, target: Target, pin: bool) -> Ready:
    """For a GPU, this changes the thread's device and stream, so it runs only on the iterator's threads."""
    stream = enter_side_stream(target.device) if target.device.type == "cuda" else None
    ready = Ready(fetched)

    def compute(batches: list[Pending]) -> list[torch.Tensor]:
        ready.tensors, failures = target.fill(batches, stream)
        for (images, _), errors in zip(batches, failures, strict=True):
            ready.decoded_on_host |= images.needs_host_decoder
            ready.zeroed += errors
        return ready.tensors

    batch = replace_lazy(fetched.batch, compute) if ring is None else unpack(fetched.batch, ring, compute)
    fetched.batch = None
    ready.batch = pinned(batch) if pin and stream is not None else batch
    ready.filled = None if stream is None else stream.record_event()
    return ready


def enter_side_stream(device: torch.device) -> torch.cuda.Stream:
    """Has this thread, which must be one of ours, work beside the training loop from now on."""
    if getattr(_entered, "device", None) != device:
        torch.cuda.set_device(device)
        # Otherwise torch's allocations here would break a CUDA graph that the loop is capturing.
        _core.relax_capture_mode()
        _core.work_ahead()
        stream = _side_stream(device)
        torch.cuda.set_stream(stream)
        _entered.device, _entered.stream = device, stream
    return _entered.stream  # type: ignore[no-any-return]


@functools.cache
def _side_stream(device: torch.device) -> torch.cuda.Stream:
    """One for all epochs and loaders, because torch keeps freed memory for the stream that allocated it."""
    return torch.cuda.Stream(device, priority=-1)  # type: ignore[no-untyped-call]
