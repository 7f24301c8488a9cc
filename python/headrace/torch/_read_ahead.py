"""Has a worker's next files read on other threads, before its Dataset asks for them.

Most Datasets keep a list with each sample's path, or a part of it. That list is found by comparing its
entries with the paths that a batch has opened. A wrong guess costs only time: the Dataset still says which
file it wants, and gets bytes that were read ahead only if that file has not changed.
"""

import bisect
import contextlib
import itertools
import operator
import os
from collections.abc import Iterator, Sequence
from pathlib import PurePath
from typing import Any, NamedTuple

import numpy as np
from torch.utils.data import ConcatDataset, Subset, get_worker_info

from headrace import _core
from headrace._io import _reading
from headrace._runtime._optional import loaded

_LEARNS_EVERY = 64  # batches
_TRIES_EVERY = 8  # batches, where a reading thread would have no core of its own
_MOST_ENTRIES = 32  # that are searched in one sample's record
_DEPTH = 3  # of objects inside a Dataset, and of containers inside a record
_SAMPLES_COMPARED = 3


class _Rule(NamedTuple):
    """Makes a sample's path from one entry of its record."""

    records: Any
    keys: tuple[Any, ...]
    before: str
    after: str

    def path(self, index: int) -> str:
        entry = self.records[index]
        for key in self.keys:
            entry = entry[key]
        return f"{self.before}{entry}{self.after}"


class ReadAhead:
    def __init__(self, dataset: Any) -> None:
        self._dataset = dataset
        self._rules: dict[int, list[_Rule]] = {}
        """By the id of the dataset that holds the sample."""
        self._batches = 0
        self._is_slow = False
        self._cores = _core.share_of_cores()

    @contextlib.contextmanager
    def of(self, indices: Any) -> Iterator[None]:
        """The context in which these samples are fetched."""
        if (worker := get_worker_info()) is None:
            yield
            return
        learns = self._batches % _LEARNS_EVERY == 0
        # Handing a file over from another thread adds a fifth to a worker's CPU time.
        pays = self._is_slow or 2 * worker.num_workers <= self._cores or self._batches % _TRIES_EVERY == 1
        self._batches += 1
        opened = _reading.opened = [] if learns else None
        with _giving_up():
            if self._rules and pays:
                _core.read_ahead(
                    [
                        rule.path(index)
                        for dataset, index in _located(self._dataset, indices)
                        for rule in self._rules.get(id(dataset), ())
                    ]
                )
        try:
            yield
        finally:
            _reading.opened = None
            self._is_slow = _core.read_ahead([])
        if opened is not None:
            with _giving_up():
                self._learn(indices, set(opened))

    def _learn(self, indices: Any, opened: set[str]) -> None:
        self._rules, samples = {}, dict[int, tuple[Any, list[int]]]()
        for dataset, index in _located(self._dataset, indices if opened else ()):
            samples.setdefault(id(dataset), (dataset, []))[1].append(index)
        for key, (dataset, own) in samples.items():
            compared, rules = list(dict.fromkeys(own))[:_SAMPLES_COMPARED], dict[str, _Rule]()
            for records in _lists_in(dataset, _DEPTH):
                for rule in _rules_for(records, compared[0], opened):
                    with _giving_up():
                        if len(opened.intersection(map(rule.path, compared))) == len(compared):
                            rules.setdefault(rule.path(compared[0]), rule)
            self._rules[key] = list(rules.values())


def _giving_up() -> contextlib.suppress:
    """For indices that are no integers, and records that differ from each other."""
    return contextlib.suppress(LookupError, TypeError, ValueError)


def _located(dataset: Any, indices: Sequence[Any]) -> list[tuple[Any, int]]:
    """For each index, the dataset that holds its sample, and the index there."""
    if isinstance(dataset, Subset) and isinstance(dataset.indices, list | range | np.ndarray):
        return _located(dataset.dataset, [dataset.indices[index] for index in indices])
    if not isinstance(dataset, ConcatDataset):
        return [(dataset, operator.index(index)) for index in indices]
    starts, located = [0, *dataset.cumulative_sizes], []
    for index in indices:
        part = bisect.bisect_right(starts, index) - 1
        located += _located(dataset.datasets[part], [index - starts[part]])
    return located


def _lists_in(holder: Any, depth: int) -> Iterator[Any]:
    """The sequences among an object's attributes. Indexing them runs none of the user's code."""
    for value in list(getattr(holder, "__dict__", {}).values()):
        if type(value) in (list, tuple) or (type(value) is np.ndarray and value.dtype.kind in "OU"):
            yield value
        elif type(value) is loaded("pandas", "DataFrame"):
            yield from (column.array for _, column in value.items())
        elif depth > 1 and hasattr(type(value), "__len__"):
            yield from _lists_in(value, depth - 1)


def _rules_for(records: Any, index: int, opened: set[str]) -> Iterator[_Rule]:
    """Each way to make an opened path from this one record."""
    for keys, text in _texts_in(records[index], _DEPTH) if 0 <= index < len(records) else ():
        for before, found, after in (path.rpartition(text) for path in opened):
            if found:
                yield _Rule(records, keys, before, after)


def _texts_in(record: Any, depth: int) -> Iterator[tuple[tuple[Any, ...], str]]:
    if type(record) in (str, np.str_) or isinstance(record, PurePath):
        if text := os.fspath(record):
            yield (), text
    elif depth > 0 and type(record) in (list, tuple, dict):
        entries = record.items() if type(record) is dict else enumerate(record)
        for key, entry in itertools.islice(entries, _MOST_ENTRIES):
            yield from (((key, *keys), text) for keys, text in _texts_in(entry, depth - 1))
