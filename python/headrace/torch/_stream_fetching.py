"""Fetches the batches of an iterable dataset. It cannot be asked again, so checks are thorough."""

import copy
import ctypes
import dataclasses
import itertools
from collections import deque
from collections.abc import Callable, Iterator
from multiprocessing.sharedctypes import RawValue
from typing import TYPE_CHECKING, Any

from torch.utils.data import IterableDataset

from headrace import _core
from headrace._lazy._open import standing_in
from headrace._runtime._forcing import zeroing
from headrace._runtime._random import derive
from headrace.torch._fetching import (
    COLLATE,
    FAILED,
    SAMPLE,
    START,
    Fetch,
    Fetched,
    Fetcher,
    as_failure,
    as_zeros,
    nearly_all_bad,
    refuse_bad_in,
)
from headrace.torch._pipes import Pipes, Ticket
from headrace.torch._ring import Ring

if TYPE_CHECKING:
    from headrace.torch._loader import DataLoader

_MOST_UNREPLACED = 4096
_mix = _core.transforms.derive


class StreamFetcher(Fetcher, IterableDataset[Any]):
    _serial = 0

    def __init__(self, loader: "DataLoader[Any]", ring: Ring | None, pipes: Pipes | None) -> None:
        super().__init__(loader, ring, pipes)
        self._batch_size = loader.batch_size or 1
        self._drop_last = loader.drop_last
        self._remembered_batches = 0
        self._computed_zeros = loader._report.computed_zeros
        # The epoch's seed. Persistent workers read it from shared memory, since no task tells them.
        self.key: Any = RawValue(ctypes.c_uint64) if loader.persistent_workers else ctypes.c_uint64()

    def start_worker(self, worker: int) -> None:
        self._serial = 1  # If `worker_init_fn` raises, the first pass goes by without `__iter__`.
        super().start_worker(worker)
        self._serial = 0

    def __iter__(self) -> Iterator[Any]:
        self._start_epoch()
        self._serial += 1
        serial, key = self._serial, derive(self.key.value, self._worker)
        with self._start_draws().fetching((serial, 0), again=False) as draws:
            draws.start(derive(key, START))
            source = iter(self.dataset), derive(key, SAMPLE)
        stream = _Skipping(*source, self._computed_zeros) if self._on_error == "skip" else _Stream(*source)
        numbers = itertools.count()

        def next_batch() -> Any:
            number = next(numbers)
            return self._fetch(
                Fetched(is_thorough=self._on_error != "zeros"),
                Ticket(serial, number, self._worker),
                lambda fetch: self._batch(stream, derive(key, COLLATE, number), fetch),
            )

        # Unlike a generator, this goes on after an exception, as torch's loader does.
        return iter(next_batch, None)

    def _batch(self, stream: "_Stream", seed: int, fetch: Fetch) -> Any:
        if self._on_error == "zeros":
            with as_zeros(fetch.fetched.zeroed):
                samples = stream.take(self._batch_size, fetch)
        else:
            samples = stream.take(self._batch_size, fetch)
        fetch.fetched.samples = len(samples)
        if len(samples) < (self._batch_size if self._drop_last else 1):
            return FAILED
        try:
            return self._collated(samples, seed, fetch)
        except OSError:
            if not isinstance(stream, _Skipping) or stream.check is not None:
                raise
        # `collate_fn` has opened a bad file, so from now on it is tried on each sample.
        stream.check_again(samples, lambda sample, fetch: self._try_collating([copy.copy(sample)], fetch))
        return self._batch(stream, seed, fetch)


class _Stream:
    """An iterable dataset's samples."""

    def __init__(self, samples: Iterator[Any], key: int) -> None:
        self._samples = samples
        # This is the first half of `derive(key, count)`, which leaves one `_mix` for each sample.
        self._key = _mix(2, key)
        self._count = 0

    def take(self, count: int, fetch: Fetch) -> list[Any]:
        samples: list[Any] = []
        while len(samples) < count and (sample := self._next(fetch)) is not FAILED:
            samples.append(sample)
        return samples

    def _next(self, fetch: Fetch) -> Any:
        fetch.draws.start(_mix(self._key, self._count))
        self._count += 1
        sample = next(self._samples, FAILED)
        if sample is FAILED:
            self._samples = iter(())
        return sample


class _Skipping(_Stream):
    """Replaces a bad sample by the last good one, or by the next good one if none has come yet.

    An exception would end the dataset's generator, so a bad file is opened as a stand-in. Whichever sample
    holds the stand-in is the bad one, even if a shuffle buffer has delayed it.
    """

    def __init__(self, samples: Iterator[Any], key: int, computed_zeros: list[_core.DecodeError]) -> None:
        super().__init__(samples, key)
        self._computed_zeros = computed_zeros
        self.check: Callable[[Any, Fetch], None] | None = None
        self._returned: deque[Any] = deque()
        self._last_good: Any = FAILED
        self._unreplaced = 0
        self._last_failure: _core.DecodeError | None = None
        self._has_stand_ins = False
        self._files_for_each: set[int] = set()
        self._first_zeroed: list[_core.DecodeError] = []

    def check_again(self, samples: list[Any], check: Callable[[Any, Fetch], None]) -> None:
        """Queues these samples to be given again. They and all later ones must also pass `check`."""
        self._returned.extend(samples)
        self.check, self._last_good = check, FAILED

    def take(self, count: int, fetch: Fetch) -> list[Any]:
        samples = super().take(count, fetch)
        self._last_good = _copied(self._last_good)
        return samples

    def _next(self, fetch: Fetch) -> Any:
        while not self._unreplaced or self._last_good is FAILED:
            sample, failure = (self._returned.popleft(), None) if self._returned else self._read(fetch)
            if sample is FAILED or self._unreplaced > _MOST_UNREPLACED:
                self._samples, unreplaced, self._unreplaced = iter(()), self._unreplaced, 0
                if unreplaced and self._last_failure:
                    raise nearly_all_bad(self._last_failure)
                return FAILED
            if failure is None and self.check is not None:
                failure = _failure_of(self.check, sample, fetch)
            if failure is None:
                self._last_good = sample
                return sample
            self._unreplaced += 1
            self._last_failure = failure
            fetch.fetched.failures.append(failure)
        self._unreplaced -= 1
        fetch.fetched.skipped += 1
        return _copied(self._last_good)

    def _read(self, fetch: Fetch) -> tuple[Any, _core.DecodeError | None]:
        stand_ins: list[_core.DecodeError] = []
        zeroed: list[_core.DecodeError] = []
        before = fetch.reading.files
        with standing_in(stand_ins), zeroing(zeroed):
            sample = super()._next(fetch)
        if sample is FAILED:
            return sample, None
        files = fetch.reading.files - before
        self._files_for_each.add(files)
        self._has_stand_ins |= bool(stand_ins) or fetch.reading.has_bad_batch
        self._refuse_untraceable(zeroed, files)
        if zeroed:
            self._computed_zeros[:] = [_core.DecodeError(zeroed[0].source, zeroed[0].reason)]
            return sample, self._computed_zeros[0]
        if files and not self._has_stand_ins:
            return sample, None
        # A sample for which no file was read may hold cached images that were never checked, so those are
        # decoded.
        return sample, _failure_of(lambda sample, _: refuse_bad_in(sample, decoding=not files), sample, fetch)

    def _refuse_untraceable(self, zeroed: list[_core.DecodeError], files: int) -> None:
        """Raises if a bad file's pixels became zeros in a sample that cannot be identified.

        Computed zeros carry no mark. They are in the sample just yielded only if the dataset buffers none. It
        is taken to buffer none while it reads equally many files for each sample, which takes two samples to
        see. A sample for which it reads no file may come from a cache, and so hold earlier zeros.
        """
        if self._count == 1:
            self._first_zeroed = zeroed
        zeroed = zeroed or (self._first_zeroed if self._count == 2 else [])
        kept = [] if files or zeroed else self._computed_zeros
        if kept or (zeroed and len(self._files_for_each) > 1):
            zeroed = zeroed or kept
            self._samples = iter(())
            raise _core.DecodeError(
                zeroed[0].source,
                f"{zeroed[0].reason}; it cannot be skipped, since the IterableDataset computes pixels and "
                'may keep samples; shuffle or cache before opening files, or catch it under on_error="raise"',
            )


def _copied(sample: Any) -> Any:
    """A sample with containers of its own, since `collate_fn` or the loop may change them."""
    if type(sample) is dict:
        return {key: _copied(value) for key, value in sample.items()}
    if type(sample) in (list, tuple):
        return type(sample)(map(_copied, sample))
    return copy.copy(sample) if isinstance(sample, dict) or dataclasses.is_dataclass(sample) else sample


def _failure_of(check: Callable[[Any, Fetch], None], sample: Any, fetch: Fetch) -> _core.DecodeError | None:
    try:
        check(sample, fetch)
    except OSError as error:
        return as_failure(error, "a sample", fetch.reading)
    return None
