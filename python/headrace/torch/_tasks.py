"""The sampler's output, numbered, so that draws do not depend on who fetches a sample."""

import contextlib
import pickle
from collections import deque
from collections.abc import Collection, Iterable, Iterator
from typing import Any, NamedTuple

from headrace.torch._progress import Start, frozen_state


class Task(NamedTuple):
    """One batch to fetch."""

    serial: int
    """Counts the passes over the loader."""
    key: int
    number: int
    position: int
    """The position of the batch's first sample in the pass."""
    indices: Collection[Any]
    attempt: int = 0
    is_thorough: bool = False
    """Whether files are decoded as they are read, unless a check can vouch for them."""
    repeats_draws: bool = False
    spares: tuple[Any, ...] = ()
    """Indices to try where every one of `indices` fails."""


class Tasks:
    """The sampler of the loader that runs the workers.

    Torch hands tasks to the workers in turn, one for each result that is taken. To repeat a task on the same
    worker, this gives None, which is no work, in the other turns. The user's sampler stands still meanwhile.
    """

    def __init__(self, sampler: Iterable[Any], batched: bool, workers: int) -> None:
        self._sampler = sampler
        self._batched = batched
        self._workers = max(workers, 1)

    def start(self, serial: int, key: int, start: Start) -> None:
        self._serial, self._key, self._start = serial, key, start
        self._iters, self._is_reading = 0, False
        self._batches: Iterator[Any] = iter(())
        self._count = self._position = self._turn = 0
        self._peeked: deque[Task] = deque()
        self._repeated: Task | None = None
        self.is_paused = False
        self.undelivered: dict[int, Task] = {}

    def __iter__(self) -> "Tasks":
        # Torch asks twice at the start of a pass, and some samplers draw a seed each time.
        if not self._is_reading:
            self._start.step(f"iter{self._iters}", otherwise="iter0")
            self._batches, self._iters = iter(self._sampler), self._iters + 1
        self._turn = 0
        return self

    def __next__(self) -> Task | None:
        task = None
        self.start_reading()
        if not self.is_paused:
            if not self._peeked:
                self._peeked.append(self._read())
            if self._peeked[0].number % self._workers == self._turn:  # Not so at first, in a resumed pass.
                task = self._peeked.popleft()
        elif self._repeated is not None and self._repeated.number % self._workers == self._turn:
            task, self._repeated = self._repeated, None
        self._turn = (self._turn + 1) % self._workers
        return task

    def start_reading(self) -> None:
        """In a resumed pass, reads the sampler as far as it was read, and keeps the undelivered tasks."""
        if self._is_reading:
            return
        self._is_reading, start = True, self._start
        start.step("read")
        if (saved := start.saved.get("pass")) is None:
            return
        places, waiting = start.progress.places, set(saved["undelivered"])
        if saved["sampler"] and start.shuffling.stateful is not None:
            self._count, self._position, state = saved["sampler"]
            start.shuffling.stateful.load_state_dict(state)
            self._batches, start.progress.read = iter(self._sampler), self._count
            places[self._count] = self._count, self._position, pickle.dumps([state])
        with contextlib.suppress(StopIteration):
            while self._count < saved["read"]:
                if (task := self._read()).number in waiting:
                    self._peeked.append(task)
                else:
                    del self.undelivered[task.number]
                    places.pop(task.number, None)
        start.step("saved")

    def repeat(self, task: Task) -> None:
        """Pauses the sampler, and gives `task` when its worker's turn comes."""
        self._repeated, self.is_paused = task, True

    @property
    def is_in_step(self) -> bool:
        """Whether the sampler's next batch would go to the worker that torch's loader gives it to."""
        return self._turn == (self._count - len(self._peeked)) % self._workers

    def peek(self, number: int) -> Task | None:
        """A later task of this pass, for which the sampler is read early if need be."""
        try:
            while self._count <= number:
                self._peeked.append(self._read())
        except StopIteration:
            return None
        return self.undelivered.get(number)

    def _read(self) -> Task:
        try:
            indices = next(self._batches)
        except StopIteration:
            self._batches = iter(())  # Some samplers start again when they are asked after their end.
            raise
        if not self._batched:
            indices = [indices]
        elif type(indices) is list or not isinstance(indices, Collection):
            indices = list(indices)  # Arrays and the like reach `__getitems__` as they are.
        task = self.undelivered[self._count] = Task(
            self._serial, self._key, self._count, self._position, indices
        )
        progress, shuffling = self._start.progress, self._start.shuffling
        place = progress.places.setdefault(self._count, None)
        progress.read = self._count = self._count + 1
        self._position += len(indices)
        # Past its end, a sampler's state may already be that of the next pass.
        if shuffling.stateful is not None and len(indices) >= shuffling.full_batch:
            state = frozen_state(shuffling.stateful)
            place = (self._count, self._position, state) if state else place
        progress.places[self._count] = place
        return task
