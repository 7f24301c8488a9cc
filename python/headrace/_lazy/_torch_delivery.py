"""Makes the pixels of lazy values in memory that torch allocates, on any device."""

from collections.abc import Sequence
from typing import Any

import torch
from torch.utils.dlpack import to_dlpack  # type: ignore[attr-defined]

from headrace import _core
from headrace._lazy._library import NUMPY
from headrace._lazy._pending import Pending
from headrace._lazy._replay import Replay
from headrace._lazy._torch_library import TORCH


def fill(
    pendings: Sequence[Pending], results: Sequence[Any], device: torch.device, stream: Any, on_error: str
) -> list[list[_core.DecodeError]]:
    """Fills each result, and gives its failures. Tensors are made in one job, and NumPy arrays in another.

    A result has its form's layout and type, though stacked steps may also fill any other. `stream` must be
    torch's current one.
    """
    failures: list[list[_core.DecodeError]] = [[] for _ in pendings]
    forms = [pending.full_form() for pending in pendings]
    for library in TORCH, NUMPY:
        if all(form.is_array != (library is NUMPY) for form in forms):
            continue
        replay, owners = Replay(device if library is TORCH else None), list[int]()
        for place, form in enumerate(forms):
            if form.is_array == (library is NUMPY):
                replay.add(library, pendings[place].batch, form.steps, form.dtype, results[place])
                owners += [place] * (len(replay.batches) - len(owners))
        if owners:
            queue, outs = stream if library is TORCH else None, replay.outs
            if queue is not None and queue.cuda_stream:
                # `__dlpack__` would order this stream after itself, which takes longer than the rest here.
                outs = list(map(to_dlpack, outs))
            found = _core.stack_into(replay.batches, outs, replay.pads, queue, on_error)
            for place, errors in zip(owners, found, strict=True):
                failures[place] += errors
        replay.finish()
    return failures
