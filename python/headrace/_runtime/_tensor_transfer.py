"""A `Tensor` in a pickle, and on its way to another process."""

from __future__ import annotations

import os
import sys
from typing import Any

from headrace import _core
from headrace._runtime import _pickles
from headrace._runtime._imports import ImportWatcher

_REDUCTION = "multiprocessing.reduction"


def reduce(tensor: _core.Tensor) -> tuple[Any, ...]:
    """Through the host. It names no GPU, since an ordinal means another one in the next process."""
    return _pickles.reduced("Tensor", tensor.device.type, _core.tensor_bytes(tensor), *_describe(tensor))


def _restored(kind: str, data: bytes, *description: Any) -> _core.Tensor:
    device = _core.Device("cpu") if kind == "cpu" else _core.default_device()
    return _core.tensor_from_bytes(data, device, *description)


_pickles.register("Tensor", 1, _restored)


def _describe(tensor: _core.Tensor) -> tuple[Any, ...]:
    failures = [(error.source, error.reason, error.index) for error in tensor.failures]
    return tensor.shape, tensor.dtype, failures


def _send(tensor: _core.Tensor) -> tuple[Any, ...]:
    """For multiprocessing: a GPU's tensor travels as the file descriptor of a copy on that GPU."""
    from multiprocessing.resource_sharer import DupFd

    shared = None if tensor.device.type == "cpu" else _core.share_tensor(tensor)
    if shared is None:
        return reduce(tensor)
    file, *place = shared
    try:
        return _receive, (DupFd(file), *place, *_describe(tensor))
    finally:
        os.close(file)


def _receive(ticket: Any, *description: Any) -> _core.Tensor:
    # The descriptor is fetched before anything can fail, since the sender keeps the memory until then.
    try:
        file = ticket.detach()
    except (OSError, EOFError) as error:
        raise _core.DeviceError(
            "cannot receive a Tensor on a GPU: its sender has ended or is on another machine, or the "
            "message was read before; keep the sender alive until it has arrived, or send tensor.to('cpu')"
        ) from error
    try:
        return _core.receive_tensor(file, *description)
    finally:
        os.close(file)


def _register() -> None:
    sys.modules[_REDUCTION].register(_core.Tensor, _send)


# multiprocessing is too slow to import for everyone.
if _REDUCTION in sys.modules:
    _register()
else:
    sys.meta_path.insert(0, ImportWatcher([_REDUCTION], _register))
