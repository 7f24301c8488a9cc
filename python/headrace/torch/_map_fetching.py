"""Fetches the batches of a dataset that takes indices."""

import contextlib
import functools
from collections.abc import Callable
from typing import Any

from torch.utils.data import Dataset, Subset

from headrace import _core
from headrace._runtime._random import derive
from headrace.torch._fetching import (
    COLLATE,
    FAILED,
    NEVER_SKIPPED,
    REPLACEMENT,
    SAMPLE,
    Again,
    Fetch,
    Fetched,
    Fetcher,
    Need,
    as_failure,
    as_zeros,
    refuse_bad_in,
)
from headrace.torch._pipes import Ticket
from headrace.torch._read_ahead import ReadAhead
from headrace.torch._structure import lazy_values
from headrace.torch._tasks import Task

_mix = _core.transforms.derive


class MapFetcher(Fetcher, Dataset[Any]):
    _serial = 0

    def __getitem__(self, task: Task | None) -> Any:
        if task is None:
            return None
        if task.serial != self._serial:
            self._serial = task.serial
            self._start_epoch()
            self._resume_draws()
        fetched = Fetched(number=task.number, is_thorough=task.is_thorough, samples=len(task.indices))
        ticket = Ticket(task.serial, task.number, task.attempt)
        with self._read_ahead.of(task.indices):
            return self._fetch(fetched, ticket, lambda fetch: self._batch(task, fetch), task.repeats_draws)

    @functools.cached_property
    def _read_ahead(self) -> ReadAhead:
        return ReadAhead(self.dataset)

    def _batch(self, task: Task, fetch: Fetch) -> Any:
        seed = derive(task.key, COLLATE, task.position)
        if self._on_error != "skip":
            samples = self._get(task.indices, derive(task.key, SAMPLE), task.position, fetch)
            return self._collated(samples, seed, fetch)
        samples = self._skipping(task, fetch, collating=False)
        try:
            return self._collated(samples, seed, fetch)
        except OSError:
            pass  # `collate_fn` has opened a bad file, or needed its pixels.
        return self._collated(self._skipping(task, fetch, collating=True), seed, fetch)

    def _get(self, indices: Any, key: int, first: int, fetch: Fetch) -> Any:
        # This is the first half of `derive(key, position)`, which leaves one `_mix` for each sample.
        dataset, key = self.dataset, _mix(2, key)
        if self._batched and fetches_batches(dataset):
            return self._call(dataset.__getitems__, indices, _mix(key, first), fetch)
        get, call = dataset.__getitem__, self._call
        return [call(get, index, _mix(key, position), fetch) for position, index in enumerate(indices, first)]

    def _call(self, get: Callable[[Any], Any], index: Any, seed: int, fetch: Fetch) -> Any:
        fetch.draws.start(seed)
        try:
            sample = get(index)
            if fetch.reading.left_to_pillow and self._on_error != "raise":
                lazy_values(sample)  # This loads a bad file that the dataset has only opened.
            return sample
        except Exception as error:
            # An error has an index if it arose while pixels were made, later than in Pillow. A thorough fetch
            # raises it on Pillow's line.
            if (
                isinstance(error, _core.DecodeError)
                and error.index is not None
                and not fetch.reading.is_thorough
            ):
                raise Again(Need.THOROUGH) from None
            if self._on_error != "zeros" or not (
                isinstance(error, OSError) or fetch.reading.file_behind(error)
            ):
                raise
        # Only now is the bad file replaced by zeros, because the dataset may have handled the error itself.
        fetch.draws.start(seed)
        with as_zeros(fetch.fetched.zeroed):
            return get(index)

    def _skipping(self, task: Task, fetch: Fetch, collating: bool) -> Any:
        key = derive(task.key, SAMPLE)
        at_once = self._batched and fetches_batches(self.dataset)
        if at_once and not collating:
            with contextlib.suppress(Exception):  # Fetching one by one finds the culprit.
                return self._checked(task.indices, key, task.position, fetch)
        indices = list(task.indices)
        samples = [
            self._try(index, key, task.position + n, fetch, collating) for n, index in enumerate(indices)
        ]
        holes = [n for n, sample in enumerate(samples) if sample is FAILED]
        fetch.fetched.skipped = len(holes)
        # The batch's own indices come first, since a batch sampler may have grouped them by size.
        good = [index for index, sample in zip(indices, samples, strict=True) if sample is not FAILED]
        candidates, turn = good or list(task.spares), 0
        for hole in holes:
            key, fetch.fetched.indices = derive(task.key, REPLACEMENT), indices
            while samples[hole] is FAILED:
                if not candidates:
                    raise Again(Need.SPARES)
                turn %= len(candidates)
                indices[hole] = candidates[turn]
                samples[hole] = self._try(indices[hole], key, task.position + hole, fetch, collating)
                if samples[hole] is FAILED:
                    del candidates[turn]
                else:
                    turn += 1
        return self._get(indices, key, task.position, fetch) if at_once else [sample for (sample,) in samples]

    def _checked(self, indices: Any, key: int, first: int, fetch: Fetch) -> Any:
        """Fetches samples, and raises for the bad files in their cached images and `hr.Batch`es."""
        samples = self._get(indices, key, first, fetch)
        if fetch.reading.is_thorough or fetch.reading.has_bad_batch:
            refuse_bad_in(samples, decoding=fetch.reading.is_thorough)
        return samples

    def _try(self, index: Any, key: int, position: int, fetch: Fetch, collating: bool) -> Any:
        try:
            if collating:  # This fetches the sample twice, since `collate_fn` may change it.
                self._try_collating(self._get([index], key, position, fetch), fetch)
            return self._checked([index], key, position, fetch)
        except NEVER_SKIPPED:
            raise
        except Exception as error:
            fetch.fetched.failures.append(as_failure(error, f"dataset[{index!r}]", fetch.reading))
            return FAILED


def fetches_batches(dataset: Any) -> bool:
    while type(dataset) is Subset:  # Its __getitems__ only loops, unless what it wraps has one.
        dataset = dataset.dataset
    return bool(getattr(dataset, "__getitems__", None))
