"""Where each worker really runs, and with what settings."""

import os
import socket
from typing import Any

from distributed import Client, Worker

from headrace._processes.gpus import VISIBLE

from ._worker import configuration, worker_device, worker_name


def placement(client: Client) -> Any:
    """For each worker's address: its `name`, `host`, `pid`, `physical_index`, `uuid` and `visible` list.

    The index is `nvidia-smi`'s. It and the UUID are None on the CPU. An asynchronous client awaits this.
    """
    return client.run(_describe)


def get_cluster_configuration(client: Client) -> Any:
    """One worker's memory limits, protocol and RMM settings, with the cluster's `nworkers` and `nthreads`.

    The keys are Dask-CUDA's, such as "device-memory-limit". An asynchronous client awaits this.
    """

    async def ask() -> dict[str, Any]:
        threads = await client.nthreads()
        settings = await client.run(configuration, workers=list(threads)[:1]) if threads else {}
        first: dict[str, Any] = next(iter(settings.values()), {})
        return first | {"nworkers": len(threads), "nthreads": sum(threads.values())}

    return client.sync(ask)


def _describe(dask_worker: Worker) -> dict[str, Any]:
    device = worker_device()
    return {
        "name": worker_name(dask_worker),
        "host": socket.gethostname(),
        "pid": os.getpid(),
        "physical_index": device.physical_index,
        "uuid": device.uuid,
        "visible": os.environ.get(VISIBLE),
    }
