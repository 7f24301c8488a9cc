"""What happens inside a worker: it takes its GPU and its cores, and sets them up, before Dask starts."""

import importlib
import os
from dataclasses import dataclass
from typing import Any

from distributed import Worker

from headrace import Device, DeviceError, _core
from headrace._processes import cores
from headrace._processes.gpus import VISIBLE
from headrace._processes.machine import Gpu

from ._options import GpuOptions
from ._spilling import GpuStore
from ._transfers import Transfers

_own_device: Device | None = None
_own_name: str | None = None
_rmm_settings: dict[str, Any] = {}


@dataclass(frozen=True)
class Slot:
    """One worker's part of the machine."""

    name: str
    gpu: Gpu | None
    visible: str
    cores: frozenset[int]
    workers_on_gpu: int
    workers_on_cores: int
    workers_on_machine: int
    pre_import: tuple[str, ...]


def worker_device() -> Device:
    """The device of the worker that calls this, whoever started it."""
    return _core.default_device() if _own_device is None else _own_device


def worker_name(dask_worker: Worker) -> object:
    """Its slot's, if it has one."""
    return dask_worker.name if _own_name is None else _own_name


def make_worker(slot: Slot, gpu_options: GpuOptions, worker_class: Any, /, **options: Any) -> Any:
    """Stands in for the worker's class, in the worker's process."""
    global _own_device, _own_name
    _own_name = slot.name
    _take_cores(slot)
    for module in slot.pre_import:
        importlib.import_module(module)
    _own_device = _take_device(slot)
    if slot.gpu is not None:
        options |= _set_up_gpu(slot.gpu, slot.workers_on_gpu, gpu_options, options)
    return worker_class(**options)


def configuration(dask_worker: Worker) -> dict[str, Any]:
    """Under the keys that Dask-CUDA gives them."""
    memory = ["memory_limit", *(f"memory_{level}_fraction" for level in ("target", "spill", "pause"))]
    found = {name: getattr(dask_worker.memory_manager, name) for name in memory}
    found["protocol"] = dask_worker.address.partition("://")[0]
    if (limit := getattr(dask_worker.data, "device_limit", None)) is not None:
        found["device-memory-limit"] = limit
    return found | ({"[plugin] RMMSetup": _rmm_settings} if _rmm_settings else {})


def _set_up_gpu(gpu: Gpu, workers: int, chosen: GpuOptions, options: dict[str, Any]) -> dict[str, Any]:
    """Returns the options to change for Dask's worker."""
    total = next((known.memory for known in _core.machine_gpus() if known.uuid == gpu.uuid), None)
    _rmm_settings.update(chosen.rmm.set_up(str(options["name"]), total))
    chosen.set_up_cudf()
    changed: dict[str, Any] = {"plugins": (*options.get("plugins", ()), Transfers(gpu.uuid))}
    limits = {"device_limit": chosen.device_limit(total, workers), "memory_limit": options["memory_limit"]}
    if options.get("data") is None and any(limit is not None for limit in limits.values()):
        others = {"log_spilling": chosen.log_spilling, "cudf_spills_itself": chosen.enable_cudf_spill}
        changed["data"] = GpuStore, limits | others
    return changed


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
