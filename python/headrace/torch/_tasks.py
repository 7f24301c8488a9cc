"""The sampler's output, numbered, so that draws do not depend on who fetches a sample."""

from collections import deque
from collections.abc import Collection, Iterable, Iterator
from typing import Any, NamedTuple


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
        self.start(0, 0)

    def start(self, serial: int, key: int) -> None:
        self._serial, self._key = serial, key
        self._batches: Iterator[Any] = iter(())
        self._count = self._position = self._turn = 0
        self._peeked: deque[Task] = deque()
        self._repeated: Task | None = None
        self.is_paused = False
        self.undelivered: dict[int, Task] = {}

    def __iter__(self) -> "Tasks":
        # Torch asks twice at the start of a pass, and some samplers draw a seed each time.
        if not self._count:
            self._batches = iter(self._sampler)
        self._turn = 0
        return self

    def __next__(self) -> Task | None:
        task = None
        if not self.is_paused:
            task = self._peeked.popleft() if self._peeked else self._read()
        elif self._repeated is not None and self._repeated.number % self._workers == self._turn:
            task, self._repeated = self._repeated, None
        self._turn = (self._turn + 1) % self._workers
        return task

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
        self._count += 1
        self._position += len(indices)
        return task
