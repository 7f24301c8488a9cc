"""This machine's workers, for a scheduler that was started elsewhere."""

import asyncio
import itertools
import os
import socket
from collections.abc import Generator, Iterable, Mapping
from dataclasses import replace
from pathlib import Path
from typing import Any

import dask
from dask.utils import parse_timedelta
from distributed import Nanny, Worker
from distributed.comm.addressing import get_address_host, get_address_host_port, unparse_host_port
from distributed.core import Status
from distributed.deploy.cluster import Cluster
from distributed.utils import get_ip, json_load_robust, parse_ports

from headrace._processes.gpus import GpuList

from ._addresses import host_of, port_on
from ._nanny import nanny_for
from ._options import GpuOptions
from ._worker_layout import WorkerLayout, whole_number

_groups = itertools.count()


class CUDAWorker:
    """One worker for each GPU, for a scheduler or cluster that is already running. Await it to start them.

    Without `scheduler`, the address comes from `scheduler_file` or from Dask's setting `scheduler-address`.

    - The workers listen on the interface that leads to the scheduler, unless you pass `host` or `interface`.
      `worker_port` is a port or a range such as "9000:9007". A single worker can instead bind
      `listen_address`, and be known to the others as `contact_address`.
    - Several workers are named `name`-0, `name`-1 and so on. The default is HOST-PID-gpu3.
    - `resources` is a dict, or text such as "GPU=1 MEM=8e9". `pid_file` holds this process's id until they
      close.
    - It also takes `LocalCUDACluster`'s options for workers, and those of `distributed.Nanny`.
    """

    def __init__(
        self,
        scheduler: str | Cluster | None = None,
        host: str | None = None,
        listen_address: str | None = None,
        contact_address: str | None = None,
        nthreads: int = 1,
        name: str | None = None,
        memory_limit: str | float | None = "auto",
        device_memory_limit: str | float | None = "default",
        *,
        CUDA_VISIBLE_DEVICES: GpuList = None,
        workers_per_gpu: int = 1,
        peers_visible: bool = True,
        pre_import: str | Iterable[str] | None = None,
        scheduler_file: str | None = None,
        worker_port: int | str | None = None,
        resources: str | Mapping[str, float] | None = None,
        pid_file: str | None = None,
        dashboard: bool = True,
        dashboard_address: str | int = ":0",
        dashboard_prefix: str | None = None,
        worker_class: type[Worker | Nanny] | None = None,
        **options: Any,
    ) -> None:
        layout = WorkerLayout(CUDA_VISIBLE_DEVICES, None, workers_per_gpu, peers_visible, pre_import)
        count = layout.n_workers
        if host and options.get("interface"):
            raise ValueError("host and interface both say where to listen; pass only one")
        if contact_address and not listen_address:
            raise ValueError("contact_address needs listen_address, the address that it leads to")
        if listen_address:
            if host or worker_port or options.get("interface"):
                raise ValueError(
                    "listen_address has a host and port; leave out host, interface and worker_port"
                )
            if count > 1:
                raise ValueError(f"listen_address fits one worker, but there are {count}; pass worker_port")
            bound, worker_port = get_address_host_port(listen_address, strict=True)
            host = unparse_host_port(bound or "0.0.0.0")
        ports = parse_ports(worker_port) if worker_port not in (None, 0, "0") else [0] * count
        if len(ports) < count:
            raise ValueError(f"worker_port is {worker_port!r}, but the {count} workers need a port each")

        address = scheduler_address(scheduler, scheduler_file, options.get("death_timeout"))
        if "://" in address and not options.get("protocol"):
            options["protocol"] = address.partition("://")[0]
        gpu_options = GpuOptions.take(device_memory_limit, options)
        if "://" not in address and options["protocol"]:
            address = f"{options['protocol'].removesuffix('://')}://{address}"
        options.setdefault("security", getattr(scheduler, "security", None))
        if not host and not options.get("interface"):
            host = unparse_host_port(get_ip(get_address_host(address)))
        nanny, its_options = nanny_for(worker_class)
        options |= its_options | {
            "host": host,
            "contact_address": contact_address,
            "nthreads": whole_number("nthreads", nthreads),
            "memory_limit": layout.memory_limit(memory_limit),
            "resources": _resources(resources),
            "dashboard": dashboard,
            "dashboard_address": port_on(host_of(options | {"host": host}), dashboard_address),
            "http_prefix": dashboard_prefix or "/",
            "gpu_options": gpu_options,
        }

        group = f".{number}" if (number := next(_groups)) else ""
        self.nannies: list[Nanny] = []
        """The `distributed.Nanny` of each worker."""
        for index, slot in enumerate(map(layout.slot, range(count))):
            if name is None:
                called = f"{socket.gethostname()}-{os.getpid()}{group}-{slot.name}"
            else:
                called = name if count == 1 else f"{name}-{index}"
            own = replace(slot, name=called)
            self.nannies.append(nanny(address, slot=own, name=called, worker_port=ports[index], **options))
        self._pid_file = Path(pid_file).absolute() if pid_file else None
        if self._pid_file:
            self._pid_file.write_text(str(os.getpid()))

    def __await__(self) -> Generator[Any, None, "CUDAWorker"]:
        return self.__aenter__().__await__()

    async def __aenter__(self) -> "CUDAWorker":
        starts = [asyncio.ensure_future(nanny.start()) for nanny in self.nannies]
        try:
            await asyncio.gather(*starts)
        except BaseException:
            for start in starts:
                start.cancel()
            await asyncio.gather(*starts, return_exceptions=True)
            for nanny in self.nannies:
                if nanny.process is not None and nanny.process.status == Status.starting:
                    nanny.process.status = Status.running  # Dask cannot end one whose start was cancelled.
            await self.close()
            raise
        return self

    async def __aexit__(self, *_: object) -> None:
        await self.close()

    async def finished(self) -> None:
        """Waits until every worker has ended, as when the scheduler shuts down."""
        await asyncio.gather(*(nanny.finished() for nanny in self.nannies))

    async def close(self, timeout: float = 5) -> None:
        """Ends the workers, and kills those that take more than `timeout` seconds."""
        await asyncio.gather(*(nanny.close(timeout, "headrace-worker-end") for nanny in self.nannies))
        if self._pid_file:
            self._pid_file.unlink(missing_ok=True)


def scheduler_address(given: str | Cluster | None, file: str | None, timeout: str | float | None) -> str:
    if given is not None and file is not None:
        raise ValueError("both a scheduler's address and its file were given; pass only one")
    if file is not None:
        return str(json_load_robust(file, timeout=parse_timedelta(timeout))["address"])
    address = given.scheduler_address if isinstance(given, Cluster) else given
    if not (address := address or dask.config.get("scheduler-address", None)):
        raise ValueError(
            "no scheduler was named; give its address or its file, or set DASK_SCHEDULER_ADDRESS"
        )
    return str(address)


def _resources(given: str | Mapping[str, float] | None) -> dict[str, float] | None:
    if not isinstance(given, str):
        return dict(given) if given else None
    try:
        pairs = (pair.split("=") for pair in given.replace(",", " ").split())
        return {name: float(amount) for name, amount in pairs} or None
    except ValueError:
        raise ValueError(f"resources is {given!r}, but must look like 'GPU=1 MEM=8e9'") from None
