"""Fetches the batches of a dataset that takes indices."""

import contextlib
from collections.abc import Callable
from typing import Any

from torch.utils.data import Dataset, Subset

from headrace import _core
from headrace._open import failure_of
from headrace._random import derive
from headrace._screening import screening
from headrace.torch._fetching import (
    COLLATE,
    FAILED,
    REPLACEMENT,
    SAMPLE,
    Fetched,
    Fetcher,
    ForcedError,
    as_zeros,
    nearly_all_bad,
)
from headrace.torch._tasks import Task


class MapFetcher(Fetcher, Dataset[Fetched | None]):
    _serial = 0

    def __getitem__(self, task: Task) -> Fetched | None:
        if task.serial != self._serial:
            self._serial = task.serial
            self._start_epoch()
        return self._fetch(
            lambda fetched: self._samples(task, fetched), derive(task.key, COLLATE, task.position)
        )

    def _samples(self, task: Task, fetched: Fetched) -> Any:
        fetched.samples = len(task.indices)
        key = derive(task.key, SAMPLE)
        if self._on_error == "skip":
            return self._skipping(task, key, fetched)
        return self._get(task.indices, key, task.position, fetched)

    def _get(self, indices: list[Any], key: int, first: int, fetched: Fetched) -> Any:
        dataset = self.dataset
        if self._batched and fetches_batches(dataset):
            return self._call(dataset.__getitems__, indices, key, first, fetched)
        get = dataset.__getitem__
        return [self._call(get, index, key, n, fetched) for n, index in enumerate(indices, first)]

    def _call(self, get: Callable[[Any], Any], index: Any, key: int, position: int, fetched: Fetched) -> Any:
        try:
            with self._seed(key, position):
                return _screened(get, index) if self._on_error == "skip" else get(index)
        except OSError:
            if self._on_error != "zeros":
                raise
        # Stand-ins come second, because the dataset may have its own answer to a bad file.
        with as_zeros(fetched.zeroed), self._seed(key, position):
            return get(index)

    def _skipping(self, task: Task, key: int, fetched: Fetched) -> Any:
        at_once = self._batched and fetches_batches(self.dataset)
        if at_once:
            with contextlib.suppress(Exception):  # Fetching one by one finds the culprit.
                return self._get(task.indices, key, task.position, fetched)
        samples = [self._try(index, key, task.position + n, fetched) for n, index in enumerate(task.indices)]
        good = [index for index, sample in zip(task.indices, samples, strict=True) if sample is not FAILED]
        holes = [n for n, sample in enumerate(samples) if sample is FAILED]
        fetched.skipped = len(holes)
        # The batch's own indices come first, since a batch sampler may have grouped them by size.
        candidates = good + task.spares
        indices, key, turn = list(task.indices), derive(task.key, REPLACEMENT), 0
        for hole in holes:
            while samples[hole] is FAILED:
                if not candidates:
                    raise nearly_all_bad(fetched.failures[0])
                turn %= len(good) or len(candidates)
                indices[hole] = candidates[turn]
                samples[hole] = self._try(indices[hole], key, task.position + hole, fetched)
                if samples[hole] is FAILED:
                    del candidates[turn], good[turn : turn + 1]
                else:
                    turn += 1
        return (
            self._get(indices, key, task.position, fetched) if at_once else [sample for (sample,) in samples]
        )

    def _try(self, index: Any, key: int, position: int, fetched: Fetched) -> Any:
        try:
            return self._get([index], key, position, fetched)
        except (ForcedError, MemoryError):
            raise
        except Exception as error:
            fetched.failures.append(_as_failure(error, index))
            return FAILED


def _screened(get: Callable[[Any], Any], index: Any) -> Any:
    """Raises also for a cut-off file, and for a bad one in an `hr.Batch`."""
    errors: list[_core.DecodeError] = []
    with screening(errors):
        sample = get(index)
    if errors:
        raise _core.DecodeError(errors[0].source, errors[0].reason)
    return sample


def fetches_batches(dataset: Any) -> bool:
    while type(dataset) is Subset:  # Its __getitems__ only loops, unless what it wraps has one.
        dataset = dataset.dataset
    return bool(getattr(dataset, "__getitems__", None))


def _as_failure(error: Exception, index: Any) -> _core.DecodeError:
    """A new error without a traceback, which would keep the sample's memory."""
    if isinstance(error, OSError) and (
        isinstance(error, _core.DecodeError) or isinstance(error.filename, str)
    ):
        return failure_of(error.filename, error)
    return _core.DecodeError(f"dataset[{index!r}]", f"{type(error).__name__}: {error}")
