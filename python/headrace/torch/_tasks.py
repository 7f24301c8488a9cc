"""The sampler's output, numbered, so that draws do not depend on who fetches a sample."""

import itertools
import random
from collections.abc import Iterable, Iterator
from typing import Any, NamedTuple

_SPARES = 64
_LOOK_AHEAD = 4096
_POOL = 1 << 16


class Task(NamedTuple):
    """One batch to fetch."""

    serial: int
    """Counts the passes over the loader."""
    key: int
    position: int
    indices: list[Any]
    spares: list[Any]
    """Indices to try where every one of `indices` fails."""


class Tasks:
    """The sampler of the loader that runs the workers."""

    def __init__(self, sampler: Iterable[Any], batched: bool, with_spares: bool) -> None:
        self._sampler = sampler
        self._batched = batched
        self._with_spares = with_spares
        self.serial = 0
        self.key = 0

    def __iter__(self) -> Iterator[Task]:
        # A generator expression calls iter() at once, as torch does, and some samplers draw their seed then.
        batches = (list(indices) if self._batched else [indices] for indices in self._sampler)
        return self._numbered(_add_spares(batches) if self._with_spares else ((b, []) for b in batches))

    def _numbered(self, batches: Iterator[tuple[list[Any], list[Any]]]) -> Iterator[Task]:
        position = 0
        for indices, spares in batches:
            yield Task(self.serial, self.key, position, indices, spares)
            position += len(indices)


def _add_spares(batches: Iterator[list[Any]]) -> Iterator[tuple[list[Any], list[Any]]]:
    """Spares come from the sampler, since other indices may belong to another rank or to the test split."""
    first: list[list[Any]] = []
    pool: list[Any] = []
    for indices in batches:
        first.append(indices)
        pool += indices
        if len(pool) >= _LOOK_AHEAD:
            break
    chooser = random.Random(0)
    for number, indices in enumerate(itertools.chain(first, batches)):
        if number >= len(first):
            pool += indices
        if len(pool) > _POOL:
            del pool[::2]
        yield indices, chooser.sample(pool, _SPARES) if len(pool) > _SPARES else pool[:]
