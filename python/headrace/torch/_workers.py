"""Fetched batches in the caller's order, from a plain torch loader that runs the fetcher.

That loader is advanced once for each batch that the caller takes, on the caller's thread. So the sampler and
a dataset without workers run exactly when they would in torch, and timeouts and dead workers are torch's too.
"""

from collections import deque
from concurrent.futures import Future
from typing import TYPE_CHECKING, Any

import torch
from torch.utils.data import IterableDataset

from headrace.torch._depth import Depth
from headrace.torch._draws import Unseeded
from headrace.torch._inbox import Inbox, Submit
from headrace.torch._map_fetching import MapFetcher
from headrace.torch._pipes import Pipes, Ticket
from headrace.torch._preparing import Ready
from headrace.torch._progress import Start
from headrace.torch._ring import Ring
from headrace.torch._stream_fetching import StreamFetcher
from headrace.torch._tasks import Task, Tasks

if TYPE_CHECKING:
    from headrace.torch._loader import DataLoader


def _unchanged(value: Any) -> Any:
    return value


class Source:
    """What fetching in this process and fetching in workers share."""

    def __init__(
        self, loader: "DataLoader[Any]", ring: Ring | None = None, pipes: Pipes | None = None
    ) -> None:
        self.ring = ring
        sampler: Any = loader.sampler if loader.batch_sampler is None else loader.batch_sampler
        self.tasks = Tasks(sampler, loader.batch_sampler is not None, loader.num_workers)
        is_stream = isinstance(loader.dataset, IterableDataset)
        self._fetcher = StreamFetcher(loader, ring, pipes) if is_stream else MapFetcher(loader, ring, pipes)
        names = ["timeout", "generator"]
        if loader.num_workers:  # Users set it to 0 later too, and torch refuses the others only at first.
            names += ["num_workers", "multiprocessing_context", "prefetch_factor", "in_order"]
        self._loader: Any = torch.utils.data.DataLoader(
            self._fetcher,
            batch_size=None,
            sampler=None if is_stream else self.tasks,
            collate_fn=_unchanged,
            worker_init_fn=self._fetcher.start_worker,
            # Otherwise a worker could end before its last batch is fetched again, or its large tensors taken.
            persistent_workers=loader.num_workers > 0,
            **{name: getattr(loader, name) for name in names if hasattr(loader, name)},
        )
        self._serial = 0

    def start(self, key: int, start: Start, submit: Submit, depth: Depth) -> None:
        self._serial += 1
        self.tasks.start(self._serial, key, start)
        self._fetcher.saved = start.saved.get("workers", {})
        if isinstance(self._fetcher, StreamFetcher):
            self._fetcher.key.value = key
            self._fetcher.last_worker = start.progress.last_worker
        start.step("start")
        self._results: Any = iter(self._loader)

    def stop(self) -> None:
        """Ends a pass early, or after its last batch."""

    def has_backlog(self) -> bool:
        """Whether fetched batches wait for a place among those that are made ahead."""
        return False

    def next(self) -> Future[Ready] | None:
        raise NotImplementedError

    def again(self, task: Task) -> Future[Ready]:
        raise NotImplementedError


class OwnProcess(Source):
    """Fetches a batch only when it is asked for, since the dataset shares its generators with the loop."""

    def start(self, key: int, start: Start, submit: Submit, depth: Depth) -> None:
        super().start(key, start, submit, depth)
        self._submit = submit
        self._start: Start | None = start if isinstance(self._fetcher, StreamFetcher) else None
        if "read" in start.saved.get("marks", ()):
            self._catch_up(start)
        else:
            start.step("saved")
        self._state: torch.Tensor | None = torch.default_generator.get_state()
        self._latest = Unseeded.latest
        if self._loader.generator is not None:
            # Without workers it only shuffles. Loaders that share its seed, to shuffle alike, draw apart.
            self._fetcher.follow_torch()

    def _catch_up(self, start: Start) -> None:
        """At once, so that the loop draws from the generators as they were saved."""
        if not isinstance(self._fetcher, StreamFetcher):
            return self.tasks.start_reading()
        start.step("read")
        for _ in range(self._fetcher.idle_turns):
            next(self._results)
        start.step("saved")
        self._start = None

    def next(self) -> Future[Ready] | None:
        if self._start is not None:
            self._start.step("read")
            self._start = None
        if Unseeded.latest is not self._latest:
            # Another loader has drawn. The loop may have rewound torch since, to pair the two.
            self._fetcher.follow_torch(Unseeded.latest[0])
        elif self._state is not None and not self._state.equal(torch.default_generator.get_state()):
            self._fetcher.follow_torch()
        self._state = None
        fetched = next(self._results, None)
        self._latest = Unseeded.latest
        if fetched is None:
            self._fetcher.end_pass()
        return None if fetched is None else self._submit(fetched)

    def again(self, task: Task) -> Future[Ready]:
        fetched = self._fetcher[task]
        self._latest = Unseeded.latest
        return self._submit(fetched)


class Workers(Source):
    """Has the tensors of the next few batches made as soon as the workers have sent them."""

    def __init__(self, loader: "DataLoader[Any]") -> None:
        self._pipes, self._inbox = Pipes(loader.num_workers), Inbox()
        self._early: deque[Ticket] = deque()
        """Tickets of later batches, which torch returned while a repeated task was awaited."""
        super().__init__(loader, Ring(loader.num_workers), self._pipes)

    def start(self, key: int, start: Start, submit: Submit, depth: Depth) -> None:
        self._inbox.start(self._serial + 1, submit, depth)
        super().start(key, start, submit, depth)
        if isinstance(self._fetcher, StreamFetcher):
            start.step("saved")
        self._pipes.listen(self._inbox.receive)

    def stop(self) -> None:
        self._inbox.stop()
        self._early.clear()

    def has_backlog(self) -> bool:
        return self._inbox.has_backlog

    def next(self) -> Future[Ready] | None:
        # Torch's `__next__` only adds a range for its profiler, which takes as long as the rest.
        is_profiled = torch._C._autograd._profiler_enabled()
        for ticket in self._results if is_profiled else iter(self._results._next_data, StopIteration):
            if ticket is not None:
                self._early.append(ticket)
            if self._early:
                break
        return self._inbox.take(self._early.popleft()) if self._early else None

    def again(self, task: Task) -> Future[Ready]:
        wanted, has_come = Ticket(task.serial, task.number, task.attempt), False
        self.tasks.repeat(task)
        try:
            while not (has_come and self.tasks.is_in_step):
                try:
                    ticket = next(self._results)
                except StopIteration:
                    self._results = iter(self._loader)
                    continue
                if ticket == wanted:
                    has_come = True
                elif ticket is not None:
                    self._early.append(ticket)
        finally:
            self.tasks.is_paused = False
        return self._inbox.take(wanted)
