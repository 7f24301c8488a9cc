"""What happens inside a worker: it checks and takes its GPU and its cores before Dask starts."""

import importlib
import os
from dataclasses import dataclass
from typing import Any

from headrace import Device, DeviceError, _core
from headrace._processes import cores
from headrace._processes.gpus import VISIBLE
from headrace._processes.machine import Gpu

_own_device: Device | None = None


@dataclass(frozen=True)
class Slot:
    """One worker's part of the machine."""

    name: str
    gpu: Gpu | None
    visible: str
    cores: frozenset[int]
    workers_on_cores: int
    workers_on_machine: int
    pre_import: tuple[str, ...]


def worker_device() -> Device:
    """The device of the worker that calls this, whoever started it."""
    return _core.default_device() if _own_device is None else _own_device


def make_worker(slot: Slot, worker_class: Any, /, **options: Any) -> Any:
    """Stands in for the worker's class, in the worker's process."""
    global _own_device
    _take_cores(slot)
    for module in slot.pre_import:
        importlib.import_module(module)
    _own_device = _take_device(slot)
    return worker_class(**options)


def _take_cores(slot: Slot) -> None:
    threads = _core.share_of_cores() // slot.workers_on_machine
    if slot.cores and cores.pin(slot.cores):
        threads = min(threads, len(slot.cores) // slot.workers_on_cores)
    if "HEADRACE_THREADS" not in os.environ and "threads" not in _core.chosen_settings:
        _core.settings.threads = max(threads, 1)


def _take_device(slot: Slot) -> Device:
    if slot.gpu is None:
        return Device("cpu")
    device = _core.default_device()
    if device.uuid == slot.gpu.uuid:
        _core.empty((1,), "uint8", device)  # Makes the context.
        device = _core.default_device()  # Asks again, now that CUDA has started and gives the answer.
    if device.uuid != slot.gpu.uuid:
        raise DeviceError(
            f"worker {slot.name} belongs on {slot.gpu.uuid} but finds itself on {device.uuid or 'the CPU'}. "
            f"It was started with {VISIBLE}={slot.visible}; something that it imports changes that variable "
            "or CUDA_DEVICE_ORDER, or selects another GPU. Move that under `if __name__ == '__main__':`"
        )
    return device
