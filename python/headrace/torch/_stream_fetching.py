"""Fetches the batches of an iterable dataset."""

import contextlib
import ctypes
import itertools
from collections.abc import Iterator
from multiprocessing.sharedctypes import RawValue
from typing import Any

from torch.utils.data import DataLoader, IterableDataset

from headrace import _core
from headrace._forcing import zeroing
from headrace._open import standing_in
from headrace._random import derive
from headrace._screening import screening
from headrace.torch._fetching import (
    COLLATE,
    FAILED,
    SAMPLE,
    START,
    Fetched,
    Fetcher,
    Seeding,
    as_zeros,
    nearly_all_bad,
)
from headrace.torch._ring import Ring

_MOST_OWED = 4096


class StreamFetcher(Fetcher, IterableDataset[Fetched]):
    def __init__(self, loader: DataLoader[Any], on_error: str, strict: bool, ring: Ring | None) -> None:
        super().__init__(loader, on_error, strict, ring)
        self._batch_size = loader.batch_size or 1
        self._drop_last = loader.drop_last
        # Workers that persist get no task that could tell them the epoch's key.
        self.key: Any = RawValue(ctypes.c_uint64) if loader.persistent_workers else ctypes.c_uint64()

    def __iter__(self) -> Iterator[Fetched]:
        self._start_epoch()
        key = derive(self.key.value, self._worker)
        with self._seed(key, START):
            stream = _Stream(iter(self.dataset), derive(key, SAMPLE), self._on_error, self._seed)

        def next_samples(fetched: Fetched) -> list[Any] | None:
            samples = stream.take(self._batch_size, fetched)
            fetched.samples = len(samples)
            return samples if len(samples) >= (self._batch_size if self._drop_last else 1) else None

        # Unlike a generator, this goes on after an exception, as torch's loader does.
        numbers = itertools.count()
        return iter(lambda: self._fetch(next_samples, derive(key, COLLATE, next(numbers))), None)


class _Stream:
    """An iterable dataset's samples.

    An exception would end its generator, so a bad file is opened as a stand-in. To skip it, the last good
    sample is repeated, or the first one where none has come yet.
    """

    def __init__(self, samples: Iterator[Any], key: int, on_error: str, seed: Seeding) -> None:
        self._seed = seed
        self._samples = samples
        self._key = key
        self._on_error = on_error
        self._count = 0
        self._last_good: Any = FAILED
        self._owed = 0
        self._last_failure: _core.DecodeError | None = None

    def take(self, count: int, fetched: Fetched) -> list[Any]:
        samples: list[Any] = []
        with contextlib.ExitStack() as contexts:
            if self._on_error == "zeros":
                contexts.enter_context(as_zeros(fetched.zeroed))
            elif self._on_error == "skip":
                for noting in (standing_in, zeroing, screening):
                    contexts.enter_context(noting(fetched.failures))
            while len(samples) < count:
                if self._owed and self._last_good is not FAILED:
                    samples.append(self._last_good)
                    self._owed -= 1
                elif not self._advance(samples, fetched):
                    break
        return samples

    def _advance(self, samples: list[Any], fetched: Fetched) -> bool:
        known = len(fetched.failures)
        with self._seed(self._key, self._count):
            sample = next(self._samples, FAILED)
        self._count += 1
        if sample is FAILED or self._owed > _MOST_OWED:
            self._samples = iter(())
            if self._owed and self._last_failure:
                self._owed = 0
                raise nearly_all_bad(self._last_failure)
            return False
        if self._on_error == "skip" and len(fetched.failures) > known:
            self._owed += 1
            self._last_failure = fetched.failures[-1]
            fetched.skipped += 1
        else:
            samples.append(sample)
            self._last_good = sample if self._on_error == "skip" else FAILED
        return True
