"""A scheduler and one worker for each GPU, on this machine."""

import itertools
from collections.abc import Iterable
from typing import Any

from distributed import LocalCluster, Worker
from distributed.comm.addressing import parse_host_port, unparse_host_port
from distributed.core import Status
from distributed.utils import get_ip_interface

from headrace._processes.gpus import VISIBLE, GpuList
from headrace.dask._worker_layout import WorkerLayout, whole_number

from ._nanny import SlotNanny


class LocalCUDACluster(LocalCluster):
    """One worker for each GPU, which sees its own GPU first. Without a GPU, the workers use the CPU.

    - `CUDA_VISIBLE_DEVICES` holds indices, UUIDs or MIG ids. As in the variable, indices count the whole
      machine. "" gives CPU workers.
    - `peers_visible=False` hides the other GPUs. `pre_import` names modules to import before CUDA starts.
    - Workers share the host's memory and cores equally, unless you set `memory_limit` or
      `hr.settings.threads`, and move to the cores near their GPU. The one on `nvidia-smi`'s GPU 3 is named
      gpu3.
    - Everything listens on loopback, unless you pass `host` or `interface`. Other options are those of
      `distributed.LocalCluster`.
    """

    def __init__(
        self,
        CUDA_VISIBLE_DEVICES: GpuList = None,
        n_workers: int | None = None,
        threads_per_worker: int = 1,
        memory_limit: str | float | None = "auto",
        *,
        workers_per_gpu: int = 1,
        peers_visible: bool = True,
        pre_import: str | Iterable[str] | None = None,
        dashboard_address: str | int | None = ":8787",
        worker_class: type[Worker] = Worker,
        **options: Any,
    ) -> None:
        self.status = Status.closed  # Dask's destructor reads this, also when an argument is refused.
        if not options.pop("processes", True):
            raise ValueError("processes is False, but each GPU needs a process; leave it out")
        if VISIBLE in (options.get("env") or {}):
            raise ValueError(f"env sets {VISIBLE}, which differs for each worker; pass {VISIBLE}= instead")
        self._layout = WorkerLayout(
            CUDA_VISIBLE_DEVICES, n_workers, workers_per_gpu, peers_visible, pre_import
        )
        self._worker_class = worker_class
        self._wanted = 0
        if isinstance(preload := options.get("preload"), str):
            options["preload"] = [preload]
        host = _host(options)
        options["worker_dashboard_address"] = _on(host, options.get("worker_dashboard_address"))
        super().__init__(  # type: ignore[no-untyped-call]
            n_workers=0,
            threads_per_worker=whole_number("threads_per_worker", threads_per_worker),
            memory_limit=self._layout.memory_limit(memory_limit),
            dashboard_address=_on(host, dashboard_address),
            worker_class=SlotNanny,
            **options,
        )

    async def _start(self) -> None:
        if self.status == Status.created:
            while len(self.worker_spec) < self._layout.n_workers:
                self.worker_spec.update(self.new_worker_spec())
        await super()._start()  # type: ignore[no-untyped-call]

    def scale(self, n: int = 0, memory: str | None = None, cores: int | None = None) -> Any:
        """Sets the number of workers. New ones take the free GPUs first, and then share."""
        self._wanted = n
        return super().scale(n, memory, cores)  # type: ignore[no-untyped-call]

    def new_worker_spec(self) -> dict[str, Any]:
        slots = (self._layout.slot(number, self._wanted) for number in itertools.count())
        slot = next(slot for slot in slots if slot.name not in self.worker_spec)
        options = self.new_spec["options"] | {"slot": slot, "worker_class": self._worker_class}
        return {slot.name: {"cls": SlotNanny, "options": options}}


def _host(options: dict[str, Any]) -> str:
    if options.get("interface"):
        return str(get_ip_interface(options["interface"]))
    return parse_host_port((options.get("host") or "127.0.0.1").rpartition("://")[2], 0)[0]


def _on(host: str, address: str | int | None) -> str | None:
    """Dask takes a bare port to mean every interface."""
    if address is None:
        return None
    port = str(address).removeprefix(":")
    return unparse_host_port(host, int(port)) if port.isdecimal() else str(address)
