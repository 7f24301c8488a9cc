"""One pass over a loader, or every pass where its workers persist.

A plain torch loader runs the workers, and is advanced on the caller's thread, so samplers, timeouts and dead
workers behave as they do in torch. Only the making of tensors runs ahead, on threads. They have no
reference to the iterator, so dropping the iterator ends both them and the workers.
"""

import functools
import traceback
from collections import deque
from concurrent.futures import Future, ThreadPoolExecutor
from typing import TYPE_CHECKING, Any

import torch
from torch.utils.data import IterableDataset

from headrace.torch._depth import MOST_AHEAD, Depth
from headrace.torch._fetching import Fetcher
from headrace.torch._map_fetching import MapFetcher
from headrace.torch._preparing import Ready, prepare
from headrace.torch._ring import Ring
from headrace.torch._stream_fetching import StreamFetcher
from headrace.torch._tasks import Tasks
from headrace.torch._tensors import Target

if TYPE_CHECKING:
    from headrace.torch._loader import DataLoader


class _EarlierError(Exception):
    """The text of a traceback."""


def _without_frames(error: Exception) -> Exception:
    """An error that can wait in the iterator, to which its frames would lead back in a cycle."""
    if error.__cause__ is None:
        error.__cause__ = _EarlierError("\n" + "".join(traceback.format_exception(error)))
    traceback.clear_frames(error.__traceback__)  # Torch's frames hold the error too.
    return error.with_traceback(None)


def _unchanged(fetched: Any) -> Any:
    return fetched


def _worker_options(loader: "DataLoader[Any]") -> dict[str, Any]:
    names = (
        "num_workers timeout multiprocessing_context generator prefetch_factor persistent_workers in_order"
    )
    return {name: getattr(loader, name) for name in names.split() if hasattr(loader, name)}


class BatchIterator:
    def __init__(self, loader: "DataLoader[Any]") -> None:
        self._ring = Ring(loader.num_workers) if loader.num_workers else None
        self._on_error = loader.on_error
        self._pin = loader.pin_memory
        self._report = loader._report
        self._sized: Any = loader.sampler if loader.batch_sampler is None else loader.batch_sampler
        self._tasks = Tasks(self._sized, loader.batch_sampler is not None, self._on_error == "skip")
        is_stream = isinstance(loader.dataset, IterableDataset)
        fetcher = (StreamFetcher if is_stream else MapFetcher)(
            loader, self._on_error, loader.strict, self._ring
        )
        self._fetcher: Fetcher = fetcher
        self._workers = torch.utils.data.DataLoader(
            fetcher,
            batch_size=None,
            sampler=None if is_stream else self._tasks,
            collate_fn=_unchanged,
            worker_init_fn=fetcher.start_worker,
            **_worker_options(loader),
        )
        self._threads: ThreadPoolExecutor | None = None
        self._pending: deque[Future[Ready] | Exception] = deque()

    def start(self, key: int, target: Target) -> None:
        """Begins an epoch. Workers take back all slots then, so the last epoch's reading must end first."""
        self._stop_threads()
        self._pending.clear()
        self._device = target.device
        self._prepare = functools.partial(prepare, ring=self._ring, target=target, pin=self._pin)
        self._report.start_epoch()
        self._tasks.serial += 1
        self._tasks.key = key
        if isinstance(self._fetcher, StreamFetcher):
            self._fetcher.key.value = key
        self._source: Any = iter(self._workers)
        on_gpu = target.device.type == "cuda"
        self._depth = Depth(may_grow=on_gpu)
        if self._ring is not None or on_gpu:
            # For a GPU, each batch in flight has a thread, so their serial parts and host decodes overlap.
            self._threads = ThreadPoolExecutor(MOST_AHEAD + 1 if on_gpu else 1, "headrace-loader")

    def __iter__(self) -> "BatchIterator":
        return self

    def __len__(self) -> int:
        return len(self._sized)

    def __next__(self) -> Any:
        ready = self._next_ready()
        if ready is None:
            self._stop_threads()
            self._source = None
            self._report.check_share()
            raise StopIteration
        ready.hand_over(self._device)
        self._report.add(ready.fetched, ready.zeroed, len(ready.lost), self._on_error)
        return ready.batch

    def _next_ready(self) -> Ready | None:
        if self._threads is None:
            fetched = None if self._source is None else next(self._source, None)
            return None if fetched is None else self._prepare(fetched)
        self._run_ahead(self._threads)
        if not self._pending:
            return None
        # No local variable holds the exception or its future: a cycle would keep the workers alive.
        if isinstance(self._pending[0], Exception):
            raise self._pending.popleft()  # type: ignore[misc]
        waited = not self._pending[0].done()
        ready: Ready = self._pending.popleft().result()  # type: ignore[union-attr]
        self._depth.note(waited and ready.decoded_on_host, sum(tensor.nbytes for tensor in ready.tensors))
        return ready

    def _run_ahead(self, threads: ThreadPoolExecutor) -> None:
        """An error waits for its turn, so that the batches before it are not lost."""
        while self._source is not None and len(self._pending) <= self._depth.ahead:
            if self._pending and isinstance(self._pending[-1], Exception):
                return
            try:
                self._pending.append(threads.submit(self._prepare, next(self._source)))
            except StopIteration:
                self._source = None
            except Exception as error:
                self._pending.append(_without_frames(error))

    def _stop_threads(self) -> None:
        if self._threads is not None:
            self._threads.shutdown(cancel_futures=True)
            self._threads = None
