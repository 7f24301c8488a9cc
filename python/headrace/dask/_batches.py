"""`map_batches`.

A GPU makes a batch in about the time that Dask takes to hand over a task. So one task makes a stretch of
batches, preparing the next ones while the function runs, and a small task for each batch picks its result.
"""

from __future__ import annotations

import operator
import os
import pickle
import traceback
import uuid
from collections import deque
from collections.abc import Callable, Iterable
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, replace
from functools import partial
from itertools import islice
from typing import Any

import cloudpickle
from distributed import Client, Future

import headrace as hr
from headrace import _core
from headrace._lazy import _nesting
from headrace._runtime import _random, _settings
from headrace.dask import _shipping
from headrace.dask._worker import worker_device

_MOST_IMAGES = 4096
_MOST_BATCHES = 64
_STRETCHES_PER_THREAD = 4
_AHEAD = 2


@dataclass(frozen=True)
class _Job:
    transform: Callable[[hr.Batch], Any] | None
    function: Callable[..., Any]
    setup: Callable[[], Any] | None
    seed: int
    dtype: object
    on_error: str
    folder: str
    state: tuple[Any, ...] = ()

    def set_up(self) -> _Job:
        worker_device()
        return self if self.setup is None else replace(self, state=(self.setup(),))

    def tensor(self, first: int, sources: list[Any], stream: hr.Stream) -> hr.Tensor:
        """Runs beside the function, which may capture a CUDA graph. So it keeps off the default stream."""
        if stream.handle:
            _core.relax_capture_mode()  # So that other libraries' CUDA calls do not break a capture.
        if self.folder != os.getcwd():
            sources = _each_path(sources, str, lambda path: os.path.join(self.folder, path))
        with _random.seed_at(self.seed, first):
            batch = hr.Batch(sources)
            images = batch if self.transform is None else self.transform(batch)
        return hr.stack(images, stream=stream, dtype=self.dtype, on_error=self.on_error)


@dataclass(frozen=True)
class _Failure:
    """Takes the place of a batch's result, so that the others of its stretch keep theirs."""

    error: Exception


def _each_path(sources: Iterable[Any], kind: type, change: Callable[[Any], str]) -> list[Any]:
    def changed(item: Any) -> Any:
        if isinstance(item, list | tuple):
            return _each_path(item, kind, change)
        return change(item) if isinstance(item, kind) else item

    return list(map(changed, sources))


def _stretch(packed: bytes, shipment: _shipping.Shipment, settings: dict[str, Any]) -> list[Any]:
    with _settings.imposed(settings):
        return _results(_shipping.unpack(shipment), pickle.loads(packed))


def _results(job: _Job, batches: list[tuple[int, list[Any]]]) -> list[Any]:
    device = worker_device()
    stream = hr.Stream(device)
    results = []
    with ThreadPoolExecutor(_AHEAD) as pool:
        started = (pool.submit(job.tensor, first, sources, stream) for first, sources in batches)
        ahead = deque(islice(started, _AHEAD))
        while ahead:
            ahead.extend(islice(started, 1))
            try:
                # `to` makes it ready on the default stream.
                results.append(job.function(ahead.popleft().result().to(device), *job.state))
            except Exception as error:
                traceback.clear_frames(error.__traceback__)  # The frames would keep the batch's tensor alive.
                results.append(_Failure(error))
    return results


async def _pick(results: list[Any], place: int) -> Any:
    """A coroutine, since Dask runs those without a change of threads."""
    if isinstance(result := results[place], _Failure):
        raise result.error
    return result


def map_batches(
    client: Client,
    sources: Iterable[Any],
    transform: Callable[[hr.Batch], Any] | None,
    function: Callable[..., Any],
    batch_size: int = 256,
    setup: Callable[[], Any] | None = None,
    seed: int = 0,
    dtype: object = None,
    on_error: str = "raise",
) -> list[Future[Any]]:
    """Returns futures, of which the kth holds `function(tensor)` for the kth `batch_size` sources.

    The tensor is `hr.stack(transform(hr.Batch(those)), dtype=dtype, on_error=on_error)` on the worker's
    device, and a source's draws depend on `seed` and its index alone. `transform` may be None, and runs on
    several threads at once. With `setup`, each worker calls that once, and the call is `function(tensor,
    setup())`. Relative paths count from the client's folder, and a bad file fails only its own batch. One
    task makes up to 4,096 images, so their results arrive together, or all raise KilledWorker.
    """
    if operator.index(batch_size) < 1:
        raise ValueError(f"map_batches: batch_size is {batch_size}, but must be at least 1")
    if on_error not in ("raise", "zeros"):
        raise ValueError(f"map_batches: on_error is {on_error!r}, but must be 'raise' or 'zeros'")
    for name, given in ("transform", transform), ("function", function), ("setup", setup):
        if not callable(given) and (given is not None or name == "function"):
            raise TypeError(f"map_batches: {name} is {given!r:.60}, but must be callable")
    _random.seed(seed)  # This refuses a bad seed here, and not in every task.
    items = _nesting.as_list("map_batches", sources)
    if not items:
        return []

    count = -(-len(items) // batch_size)
    share = count // (_STRETCHES_PER_THREAD * (sum(client.nthreads().values()) or count))
    length = max(1, min(share, _MOST_IMAGES // batch_size, _MOST_BATCHES))
    firsts = range(0, len(items), batch_size)
    # As bytes, which Dask does not search for futures and keys.
    packed = [
        cloudpickle.dumps(
            [(first, _plain(items[first : first + batch_size])) for first in firsts[k : k + length]]
        )
        for k in range(0, count, length)
    ]
    token = uuid.uuid4().hex
    job = _shipping.ship(client, _Job(transform, function, setup, seed, dtype, on_error, os.getcwd()).set_up)
    keys = [(f"stretch-{token}", k) for k in range(len(packed))]
    settings = {name: value for name, value in _settings.changes().items() if name != "threads"}
    stretches = _shipping.spread(client, partial(_stretch, settings=settings), job, keys, packed)
    return list(
        client.map(
            _pick,
            [stretches[k // length] for k in range(count)],
            [k % length for k in range(count)],
            key=[(f"batch-{token}", k) for k in range(count)],
        )
    )


def _plain(sources: list[Any]) -> list[Any]:
    """With paths as text, which pickles many times faster."""
    return (
        sources if set(map(type, sources)) <= {str, bytes} else _each_path(sources, os.PathLike, os.fsdecode)
    )
