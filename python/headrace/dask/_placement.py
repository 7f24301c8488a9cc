"""Where each worker really runs."""

import os
import socket
from typing import Any

from distributed import Client, Worker

from headrace._processes.gpus import VISIBLE

from ._worker import worker_device


def placement(client: Client) -> Any:
    """For each worker's address: its `name`, `host`, `pid`, `physical_index`, `uuid` and `visible` list.

    The index is `nvidia-smi`'s. It and the UUID are None on the CPU. An asynchronous client awaits this.
    """
    return client.run(_describe)


def _describe(dask_worker: Worker) -> dict[str, Any]:
    device = worker_device()
    return {
        "name": dask_worker.name,
        "host": socket.gethostname(),
        "pid": os.getpid(),
        "physical_index": device.physical_index,
        "uuid": device.uuid,
        "visible": os.environ.get(VISIBLE),
    }
