"""One pass over a loader, or every pass where its workers persist.

Only the making of tensors runs ahead, on threads. They have no reference to the iterator, so dropping the
iterator ends both them and the workers.
"""

import functools
import threading
import time
from collections.abc import Callable
from concurrent.futures import Future, ThreadPoolExecutor
from typing import TYPE_CHECKING, Any

from headrace import _core
from headrace.torch._depth import MOST_AHEAD, Depth, Hunger
from headrace.torch._fetching import Fetched, Need, nearly_all_bad
from headrace.torch._preparing import Ready, prepare
from headrace.torch._progress import Start
from headrace.torch._spares import Spares
from headrace.torch._tensors import Target
from headrace.torch._workers import OwnProcess, Source, Workers

if TYPE_CHECKING:
    from headrace.torch._loader import DataLoader


def _prepared(prepare: Callable[[Fetched], Ready], fetched: Fetched) -> Ready:
    """Makes a batch's tensors. A file that fails only now needs a thorough fetch, so the Dataset sees it."""
    if fetched.error is not None or fetched.need is not None:
        return Ready(fetched)
    try:
        ready = prepare(fetched)
    except _core.DecodeError:
        if fetched.is_thorough or fetched.number is None:
            raise
    else:
        if fetched.is_thorough or fetched.number is None or _named(ready.zeroed) <= _named(fetched.zeroed):
            return ready
    fetched.need = Need.THOROUGH
    return Ready(fetched)


def _named(errors: list[_core.DecodeError]) -> set[tuple[str, str]]:
    return {(error.source, error.reason) for error in errors}


def _at_once(function: Callable[[Fetched], Ready], fetched: Fetched) -> Future[Ready]:
    future: Future[Ready] = Future()
    future.set_result(function(fetched))
    return future


class _OnDemand(Future[Ready]):
    """Work that starts, on a thread of its own, only when its result is wanted."""

    def __init__(self, work: Callable[[], Ready]) -> None:
        super().__init__()
        self._work = work

    def result(self, timeout: float | None = None) -> Ready:
        threading.Thread(target=self._run, name="headrace-loader").start()
        return super().result(timeout)

    def _run(self) -> None:
        try:
            self.set_result(self._work())
        except BaseException as error:
            self.set_exception(error)


def _submitted(
    threads: ThreadPoolExecutor, function: Callable[[Fetched], Ready], fetched: Fetched
) -> Future[Ready]:
    """Pools take no work once the main thread has ended, though another thread may still be training."""
    try:
        return threads.submit(function, fetched)
    except RuntimeError:
        return _OnDemand(functools.partial(function, fetched))


class BatchIterator:
    def __init__(self, loader: "DataLoader[Any]") -> None:
        self._source: Source | None = Workers(loader) if loader.num_workers else OwnProcess(loader)
        self._persists = loader.persistent_workers and loader.num_workers > 0
        self._on_error = loader.on_error
        self._pin = loader.pin_memory
        self._report = loader._report
        self._sized: Any = loader.sampler if loader.batch_sampler is None else loader.batch_sampler
        self._threads: ThreadPoolExecutor | None = None

    def start(self, key: int, start: Start, target: Target) -> None:
        """Begins an epoch. Workers then reuse the whole ring, so the last epoch's threads stop first."""
        assert self._source is not None
        self._stop()
        self._progress = start.progress
        self._device = target.device
        self._report.start_epoch()
        self._spares = Spares(self._source.tasks)
        on_gpu = target.device.type == "cuda"
        self._depth, self._hunger = Depth(may_grow=on_gpu), Hunger()
        run: Any = _at_once
        if self._source.ring is not None or on_gpu:
            # For a GPU, each batch in flight has a thread, so their serial parts and host decodes overlap.
            self._threads = ThreadPoolExecutor(MOST_AHEAD + 1 if on_gpu else 1, "headrace-loader")
            run = functools.partial(_submitted, self._threads)
        make = functools.partial(prepare, ring=self._source.ring, target=target, pin=self._pin)
        self._source.start(
            key, start, functools.partial(run, functools.partial(_prepared, make)), self._depth
        )

    def __iter__(self) -> "BatchIterator":
        return self

    def __len__(self) -> int:
        return len(self._sized)

    def __next__(self) -> Any:
        self._progress.has_begun = True
        ready = None if self._progress.has_ended or self._source is None else self._next_ready(self._source)
        if ready is None:
            self._stop()
            self._progress.has_ended = True
            if not self._persists:
                self._source = None
            self._report.check_share()
            raise StopIteration
        ready.hand_over(self._device)
        self._report.add(ready.fetched, ready.zeroed, self._on_error)
        return ready.batch

    def _next_ready(self, source: Source) -> Ready | None:
        # No local variable holds a future: its exception would be in a cycle, and keep the workers alive.
        futures = [source.next()]
        if futures[0] is None:
            return None
        waited, has_backlog, start = not futures[0].done(), source.has_backlog(), time.perf_counter()
        ready: Ready = futures.pop().result()  # type: ignore[union-attr]
        now = time.perf_counter()
        starves = self._hunger.starves(now - start if has_backlog else 0, now)
        nbytes = sum(tensor.nbytes for tensor in ready.tensors)
        self._depth.note(starves or (waited and ready.decoded_on_host), nbytes)
        number, snapshot = ready.fetched.number, ready.fetched.snapshot
        if number is not None:
            ready = self._completed(number, ready, source)
        # A worker that fetched the batch again had gone on to later ones by then.
        self._progress.deliver(number, snapshot if source.ring is not None else ready.fetched.snapshot)
        ready.fetched.raise_error()
        return ready

    def _completed(self, number: int, ready: Ready, source: Source) -> Ready:
        """Fetches a batch again until it has no `Need` left."""
        task, spares_tried = source.tasks.undelivered.pop(number), 0
        while (need := ready.fetched.need) is not None:
            if need is Need.THOROUGH:
                task = task._replace(is_thorough=True, repeats_draws=True)
            elif (spares := self._spares.for_task(task, spares_tried)) is None:
                raise nearly_all_bad(ready.fetched.failures[0])
            else:
                task, spares_tried = task._replace(spares=spares, repeats_draws=False), spares_tried + 1
            task = task._replace(attempt=task.attempt + 1)
            source.tasks.undelivered[number] = task  # After a timeout, its batch comes as the others do.
            ready = source.again(task).result()
            del source.tasks.undelivered[number]
        if self._on_error == "skip" and ready.fetched.error is None:
            self._spares.note(ready.fetched.indices or task.indices)
        return ready

    def _stop(self) -> None:
        if self._source is not None:
            self._source.stop()
        if self._threads is not None:
            self._threads.shutdown(cancel_futures=True)
            self._threads = None
