"""For `verify`: compares a loader's first batches with those that its twins made without Headrace."""

import pickle
from typing import Any

import torch

from headrace._exec import _report
from headrace._exec._comparing import difference, leaves_of
from headrace._exec._settling import is_pending_tensor, pending
from headrace._runtime._forcing import unreported
from headrace.torch._tensors import Target, current_stream


class Verifier:
    """Says its verdict as soon as it has one, or at exit if the loader gave fewer batches."""

    def __init__(self, batches: int, loop: str) -> None:
        self.left = batches
        self._equal = 0
        self._loader = f"the loader at {_report.short(loop)}"

    def check(self, batch: Any, reference: bytes | str) -> None:
        if not self.left:
            return
        self.left -= 1
        if isinstance(reference, str):
            verdict = f"cannot verify batch {self._equal + 1} of {self._loader}: {reference}"
        elif (found := difference(leaves_of(batch, _computed), pickle.loads(reference))) is not None:
            verdict = f"batch {self._equal + 1} of {self._loader} DIFFERS from the original: {found}"
        else:
            self._equal += 1
            first = f"first {self._equal} batches of {self._loader} are"
            first = first if self._equal > 1 else f"first batch of {self._loader} is"
            _report.unsaid[self] = f"the {first} equal with and without Headrace, bit for bit"
            if not self.left and _report.is_first_rank():
                _report.say(_report.unsaid.pop(self))
            return
        self.left = 0
        _report.unsaid.pop(self, None)
        _report.say(verdict)


def _computed(tensor: Any) -> Any:
    """A lazy tensor's pixels, from the GPU if the script has started one. The tensor stays lazy."""
    if not is_pending_tensor(tensor):
        return tensor
    is_started = torch.cuda.is_initialized()  # type: ignore[no-untyped-call]
    device = torch.device("cuda", torch.cuda.current_device()) if is_started else torch.device("cpu")
    with unreported():
        (made,), _ = Target(device, None, None, "raise").fill([pending(tensor)], current_stream(device))
    return made.as_subclass(tensor._plain_class)
