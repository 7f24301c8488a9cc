"""A scheduler and one worker for each GPU, on this machine."""

import itertools
import math
from collections.abc import Iterable
from typing import Any

from distributed import Adaptive, LocalCluster, Nanny, Scheduler, SchedulerPlugin, Worker
from distributed.core import Status

from headrace._processes.gpus import VISIBLE, GpuList
from headrace.dask._worker_layout import WorkerLayout, whole_number

from ._addresses import host_of, port_on
from ._nanny import SlotNanny, nanny_for
from ._options import GpuOptions


class LocalCUDACluster(LocalCluster):
    """One worker for each GPU, which sees its own GPU first. Without a GPU, the workers use the CPU.

    - `CUDA_VISIBLE_DEVICES` holds indices, UUIDs or MIG ids. As in the variable, indices count the whole
      machine. "" gives CPU workers.
    - `peers_visible=False` hides the other GPUs. `pre_import` names modules to import before CUDA starts.
    - Workers share the host's memory and cores equally, unless you set `memory_limit` or
      `hr.settings.threads`, and move to the cores near their GPU.
    - As in Dask-CUDA, a worker's name is its GPU's entry in the list, such as the number 0. `placement` calls
      the one on `nvidia-smi`'s GPU 3 gpu3, and `workers=` takes either. Workers that share GPUs are named
      gpu3, gpu3-1 and so on.
    - A worker whose results take more than `device_memory_limit` of its GPU spills the least recently used to
      the host, and on to disk. The limit is bytes, a size such as "10GB", or a share such as 0.5. None, 0 and
      "auto" turn it off. By default the workers on a GPU divide 80% of it, if NVML can tell its size.
    - Headrace's, torch's and CuPy's arrays count as results, also inside lists, tuples, dicts and
      dataclasses. They go to another worker through the host if they are under 64 KiB, or if that worker
      cannot read this GPU's memory.
    - Dask-CUDA's other arguments work too, and mean what the flags of `headrace worker` do: `log_spilling`,
      those that start with `rmm_`, `enable_cudf_spill`, `cudf_spill_stats`, `protocol="ucx"` and UCX's
      `enable_` switches. The rest go to `distributed.LocalCluster`.
    - RMM, cuDF and UCX need their packages from RAPIDS. `rmm_allocator_external_lib_list` takes "torch" and
      "cupy". Headrace's own tensors never come from RMM, so leave them room beside its pool.
    - Everything but UCX listens on loopback, unless you pass `host` or `interface`.
    """

    def __init__(
        self,
        CUDA_VISIBLE_DEVICES: GpuList = None,
        n_workers: int | None = None,
        threads_per_worker: int = 1,
        memory_limit: str | float | None = "auto",
        device_memory_limit: str | float | None = "default",
        *,
        workers_per_gpu: int = 1,
        peers_visible: bool = True,
        pre_import: str | Iterable[str] | None = None,
        dashboard_address: str | int | None = ":8787",
        worker_class: type[Worker | Nanny] | None = Worker,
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
        if "://" in (options.get("host") or "") and not options.get("protocol"):
            options["protocol"] = options["host"].partition("://")[0]
        gpu_options = GpuOptions.take(device_memory_limit, options)
        gpu_options.set_up_cudf()  # The client and the scheduler must send cuDF's values as the workers do.
        self._nanny, self._nanny_options = nanny_for(worker_class)
        self._wanted = 0
        if isinstance(preload := options.get("preload"), str):
            options["preload"] = [preload]
        host = host_of(options)
        options["worker_dashboard_address"] = port_on(host, options.get("worker_dashboard_address"))
        super().__init__(  # type: ignore[no-untyped-call]
            n_workers=0,
            threads_per_worker=whole_number("threads_per_worker", threads_per_worker),
            memory_limit=self._layout.memory_limit(memory_limit),
            dashboard_address=port_on(host, dashboard_address),
            worker_class=SlotNanny,
            gpu_options=gpu_options,
            **options,
        )

    async def _start(self) -> None:
        if self.status == Status.created:
            while len(self.worker_spec) < self._layout.n_workers:
                self.worker_spec.update(self.new_worker_spec())
        await super()._start()  # type: ignore[no-untyped-call]
        scheduler: Any = self.scheduler
        if _Aliases.name not in scheduler.plugins:
            scheduler.add_plugin(_Aliases(self.worker_spec))

    def scale(self, n: int = 0, memory: str | None = None, cores: int | None = None) -> Any:
        """Sets the number of workers. On GPUs the most is `workers_per_gpu` for each, or `n_workers`."""
        self._require_room(n)
        self._wanted = n
        return super().scale(n, memory, cores)  # type: ignore[no-untyped-call]

    def adapt(
        self,
        Adaptive: type[Adaptive] = Adaptive,
        minimum: float = 0,
        maximum: float = math.inf,
        *args: Any,
        **options: Any,
    ) -> Adaptive:
        """Scales with the load, up to the most workers that `scale` takes."""
        self._require_room(minimum)
        return super().adapt(Adaptive, minimum, min(maximum, self._layout.most_workers), *args, **options)

    def new_worker_spec(self) -> dict[Any, Any]:
        self._require_room(len(self.worker_spec) + 1)
        slots = (self._layout.slot(number, self._wanted) for number in itertools.count())
        slot = next(slot for slot in slots if self._layout.name_in_dask(slot) not in self.worker_spec)
        options = self.new_spec["options"] | self._nanny_options | {"slot": slot}
        return {self._layout.name_in_dask(slot): {"cls": self._nanny, "options": options}}

    def _require_room(self, workers: float) -> None:
        if workers > self._layout.most_workers:
            raise ValueError(
                f"{workers} workers were asked for, but the cluster's GPUs have room for "
                f"{self._layout.most_workers}; make it with a larger workers_per_gpu"
            )


class _Aliases(SchedulerPlugin):
    """Lets `workers=` find a worker both by its slot's name and by its GPU's entry in the list."""

    name = "headrace-aliases"

    def __init__(self, specs: dict[Any, Any]) -> None:
        self._specs = specs

    def add_worker(self, scheduler: Scheduler, worker: str) -> None:
        if spec := self._specs.get(scheduler.workers[worker].name):
            slot = spec["options"]["slot"]
            scheduler.aliases.setdefault(slot.name, worker)
            if (gpu := slot.gpu) and slot.name == gpu.label:
                scheduler.aliases.setdefault(int(gpu.entry) if gpu.entry.isdecimal() else gpu.entry, worker)

    def remove_worker(self, scheduler: Scheduler, worker: str, **_: Any) -> None:
        for alias in [alias for alias, address in scheduler.aliases.items() if address == worker]:
            del scheduler.aliases[alias]
