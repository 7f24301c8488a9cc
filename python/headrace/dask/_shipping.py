"""What all tasks of a job share: sent to the cluster once, and built once in each worker."""

from __future__ import annotations

import ctypes
import os
import threading
import uuid
from collections.abc import Callable, Sequence
from typing import Any, NamedTuple
from weakref import WeakKeyDictionary

import cloudpickle
import dask
from distributed import Client, Future, Worker, get_worker
from distributed.utils import sync

_M_TRIM_THRESHOLD, _M_MMAP_THRESHOLD = -1, -3
_DASK_S_TRIM_THRESHOLD = "65536"

_built: WeakKeyDictionary[Worker, dict[str, Any]] = WeakKeyDictionary()
_building = threading.Lock()


class Shipment(NamedTuple):
    key: str
    pickled: bytes


def ship(client: Client, build: Callable[[], object]) -> Future[Shipment]:
    """The argument for tasks that call `unpack`. Unlike scattered data, it outlives the workers."""
    key = f"headrace-job-{uuid.uuid4().hex}"
    future: Future[Shipment] = client.submit(Shipment, key, cloudpickle.dumps(build), key=key)
    return future


def unpack(shipment: Shipment) -> Any:
    """In a task: what `build` gave in this worker. It is kept until the job is over and another starts."""
    worker = get_worker()
    if shipment.key not in _built.get(worker, ()):
        with _building:
            jobs = _built.setdefault(worker, {})
            if shipment.key not in jobs:
                holders = sync(worker.loop, worker.scheduler.who_has, keys=list(jobs)) if jobs else {}
                for key in [key for key in jobs if not holders.get(key)]:
                    del jobs[key]
                _reuse_freed_memory()
                jobs[shipment.key] = cloudpickle.loads(shipment.pickled)()
    return _built[worker][shipment.key]


def _reuse_freed_memory() -> None:
    """Dask's default has glibc give back each file's buffer, and fault its pages in again for the next.

    These are the limits to which glibc would rise if left alone. A user's own setting is kept.
    """
    mallopt = getattr(ctypes.CDLL(None), "mallopt", None)
    if mallopt and os.environ.get("MALLOC_TRIM_THRESHOLD_") == _DASK_S_TRIM_THRESHOLD:
        mallopt(_M_MMAP_THRESHOLD, 32 << 20)
        mallopt(_M_TRIM_THRESHOLD, 64 << 20)


def spread(
    client: Client,
    task: Callable[..., Any],
    shipment: Future[Shipment],
    keys: Sequence[tuple[str, int]],
    parts: Sequence[object],
) -> list[Future[Any]]:
    """Submits `task(part, shipment=shipment)` for each part, for all workers to share."""
    threads = client.nthreads()
    with dask.config.set({"distributed.admin.large-graph-warning-threshold": "1TB"}):
        if len(parts) > 2 * sum(threads.values()) or not threads:
            return list(client.map(task, parts, key=list(keys), shipment=shipment))
        # Dask would put so few tasks where the shipment is.
        workers = sorted(threads)
        return [
            client.submit(
                task,
                part,
                key=key,
                shipment=shipment,
                workers=[workers[turn % len(workers)]],
                allow_other_workers=True,
            )
            for turn, (key, part) in enumerate(zip(keys, parts, strict=True))
        ]
