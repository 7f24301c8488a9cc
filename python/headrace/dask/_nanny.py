"""Starts and restarts a worker with its own variables in place from the first instruction.

Dask applies `Nanny(env=)` after the child has imported the main script, which may start CUDA. Changing
`os.environ` around the start would show the child's list to this process's other threads. So the process
object that Dask makes becomes a `headrace.Process` before it starts.
"""

from functools import partial
from typing import Any

import dask
from distributed import Nanny, Worker
from distributed.nanny import WorkerProcess

from headrace._processes import Process, gpus

from ._options import GpuOptions
from ._worker import Slot, make_worker


class _SlotProcess(WorkerProcess):
    variables: dict[str, str]

    def __setattr__(self, name: str, value: Any) -> None:
        if name == "process" and value is not None:
            value._process.__class__ = Process
            value._process._variables = self.variables
            value._process._own_session = True  # Ctrl-C is for the parent, which then closes its workers.
        super().__setattr__(name, value)


class SlotNanny(Nanny):
    """A nanny whose worker runs in `slot`."""

    def __init__(
        self,
        *args: Any,
        slot: Slot,
        gpu_options: GpuOptions,
        env: dict[str, Any] | None = None,
        **options: Any,
    ) -> None:
        if dask.config.get("distributed.worker.multiprocessing-method") == "fork":
            raise ValueError(
                "distributed.worker.multiprocessing-method is 'fork', but a forked worker cannot choose its "
                "GPU; set it to 'spawn'"
            )
        options["env"] = (env or {}) | gpus.showing(slot.visible)
        super().__init__(*args, **options)
        self.Worker: Any = partial(make_worker, slot, gpu_options, self.Worker)

    def __setattr__(self, name: str, value: Any) -> None:
        if name == "process" and value is not None:
            value.__class__ = _SlotProcess
            value.variables = self.env
        super().__setattr__(name, value)


def nanny_for(worker_class: type[Worker | Nanny] | None) -> tuple[type[SlotNanny], dict[str, Any]]:
    """The nanny's class and options for a user's `worker_class`, which may itself be a kind of nanny."""
    if worker_class is not None and issubclass(worker_class, Nanny):
        return type(worker_class.__name__, (SlotNanny, worker_class), {}), {}
    return SlotNanny, {"worker_class": worker_class}
