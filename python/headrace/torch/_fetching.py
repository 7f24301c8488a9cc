"""What a worker does: fetch samples under their seeds, replace bad ones, collate, and send the batch.

Both classes are datasets of whole batches, which a plain torch loader runs in its workers.
"""

import contextlib
import ctypes
import dataclasses
import itertools
from collections.abc import Callable, Iterator
from multiprocessing.sharedctypes import RawValue
from typing import Any

from torch.utils.data import DataLoader, Dataset, IterableDataset, Subset, default_collate, get_worker_info

from headrace import _core
from headrace._forcing import on_forced, zeroing
from headrace._open import failure_of, standing_in
from headrace._random import derive, seed
from headrace._screening import screening
from headrace.torch._collate import collate
from headrace.torch._parcel import pack
from headrace.torch._ring import Ring
from headrace.torch._tasks import Task

_SAMPLE, _COLLATE, _REPLACEMENT, _START = range(4)
_FAILED = object()
_MOST_OWED = 4096


@dataclasses.dataclass
class Fetched:
    """A batch, or its parcel, and what happened on the way."""

    batch: Any = None
    samples: int = 0
    skipped: int = 0
    failures: list[_core.DecodeError] = dataclasses.field(default_factory=list)
    zeroed: list[_core.DecodeError] = dataclasses.field(default_factory=list)
    """Bad files whose pixels were forced in the worker, and became zeros there."""
    forced_at: str | None = None
    error: _core.DecodeError | None = None
    """Sent as a value, because torch keeps only the text of a worker's exception."""

    def take_error(self) -> _core.DecodeError:
        """Lets go of the error, whose traceback would otherwise hold it in a cycle."""
        error, self.error = self.error, None
        assert error is not None
        return error


class ForcedError(RuntimeError):
    """Pixels were computed on the CPU under `strict=True`."""


def forced_message(line: str) -> str:
    return (
        f"DataLoader: {line} needs an image's pixels, so they are decoded on the CPU, which is slow; "
        "use headrace.transforms there, or move that step after the loader"
    )


@contextlib.contextmanager
def _as_zeros(forced: list[_core.DecodeError]) -> Iterator[None]:
    """No bad file raises in here. Those that stay lazy are reported when their zeros are made."""
    with standing_in([]), zeroing(forced):
        yield


class Fetcher:
    """What the two kinds of dataset share."""

    def __init__(self, loader: DataLoader[Any], on_error: str, strict: bool, ring: Ring | None) -> None:
        self.dataset: Any = loader.dataset
        self._batched = loader.batch_sampler is not None
        self._collate = collate if loader.collate_fn is default_collate else loader.collate_fn
        self._init_worker = loader.worker_init_fn
        self._on_error = on_error
        self._strict = strict
        self._ring = ring
        self._worker = 0

    def start_worker(self, worker: int) -> None:
        self._worker = worker
        # Users' code shards and configures the dataset through this, so it must find its own there.
        object.__setattr__(get_worker_info(), "dataset", self.dataset)
        if self._init_worker is not None:
            self._init_worker(worker)

    def _start_epoch(self) -> None:
        if self._ring is not None:
            self._ring.reclaim(self._worker)

    def _fetch(self, get_samples: Callable[[Fetched], Any], collate_seed: int) -> Fetched | None:
        """`get_samples` returns None at the end of the data."""
        fetched = Fetched()

        def note_forced(file: str, number: int) -> None:
            line = f"{file}:{number}"
            if self._strict:
                raise ForcedError(f"{forced_message(line)}, or pass strict=False")
            fetched.forced_at = fetched.forced_at or line

        try:
            with on_forced(note_forced):
                if (samples := get_samples(fetched)) is None:
                    return None
                tolerant = (
                    contextlib.nullcontext() if self._on_error == "raise" else _as_zeros(fetched.zeroed)
                )
                with seed(collate_seed), tolerant:
                    batch = self._collate(samples if self._batched else samples[0])
            fetched.batch = batch if self._ring is None else pack(batch, self._ring, self._worker)
        except _core.DecodeError as error:
            if self._ring is None:
                raise
            fetched.error = error
        return fetched


class MapFetcher(Fetcher, Dataset[Fetched | None]):
    _serial = 0

    def __getitem__(self, task: Task) -> Fetched | None:
        if task.serial != self._serial:
            self._serial = task.serial
            self._start_epoch()
        return self._fetch(
            lambda fetched: self._samples(task, fetched), derive(task.key, _COLLATE, task.position)
        )

    def _samples(self, task: Task, fetched: Fetched) -> Any:
        fetched.samples = len(task.indices)
        key = derive(task.key, _SAMPLE)
        if self._on_error == "skip":
            return self._skipping(task, key, fetched)
        return self._get(task.indices, key, task.position, fetched)

    def _get(self, indices: list[Any], key: int, first: int, fetched: Fetched) -> Any:
        dataset = self.dataset
        if self._batched and fetches_batches(dataset):
            return self._call(dataset.__getitems__, indices, derive(key, first), fetched)
        get = dataset.__getitem__
        return [self._call(get, index, derive(key, n), fetched) for n, index in enumerate(indices, first)]

    def _call(self, get: Callable[[Any], Any], index: Any, draws: int, fetched: Fetched) -> Any:
        try:
            with seed(draws):
                return _screened(get, index) if self._on_error == "skip" else get(index)
        except OSError:
            if self._on_error != "zeros":
                raise
        # Stand-ins come second, because the dataset may have its own answer to a bad file.
        with _as_zeros(fetched.zeroed), seed(draws):
            return get(index)

    def _skipping(self, task: Task, key: int, fetched: Fetched) -> Any:
        at_once = self._batched and fetches_batches(self.dataset)
        if at_once:
            with contextlib.suppress(Exception):  # Fetching one by one finds the culprit.
                return self._get(task.indices, key, task.position, fetched)
        samples = [self._try(index, key, task.position + n, fetched) for n, index in enumerate(task.indices)]
        good = [index for index, sample in zip(task.indices, samples, strict=True) if sample is not _FAILED]
        holes = [n for n, sample in enumerate(samples) if sample is _FAILED]
        fetched.skipped = len(holes)
        # The batch's own indices come first, since a batch sampler may have grouped them by size.
        candidates = good + task.spares
        indices, key, turn = list(task.indices), derive(task.key, _REPLACEMENT), 0
        for hole in holes:
            while samples[hole] is _FAILED:
                if not candidates:
                    raise nearly_all_bad(fetched.failures[0])
                turn %= len(good) or len(candidates)
                indices[hole] = candidates[turn]
                samples[hole] = self._try(indices[hole], key, task.position + hole, fetched)
                if samples[hole] is _FAILED:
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
            return _FAILED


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


def nearly_all_bad(example: _core.DecodeError) -> RuntimeError:
    return RuntimeError(
        f"DataLoader: nearly all samples fail, too many to skip; one is {example.source}: {example.reason}; "
        'check the dataset, or pass on_error="raise" to see the first error'
    )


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
        with seed(derive(key, _START)):
            stream = _Stream(iter(self.dataset), derive(key, _SAMPLE), self._on_error)

        def next_samples(fetched: Fetched) -> list[Any] | None:
            samples = stream.take(self._batch_size, fetched)
            fetched.samples = len(samples)
            return samples if len(samples) >= (self._batch_size if self._drop_last else 1) else None

        # Unlike a generator, this goes on after an exception, as torch's loader does.
        numbers = itertools.count()
        return iter(lambda: self._fetch(next_samples, derive(key, _COLLATE, next(numbers))), None)


class _Stream:
    """An iterable dataset's samples.

    An exception would end its generator, so a bad file is opened as a stand-in. To skip it, the last good
    sample is repeated, or the first one where none has come yet.
    """

    def __init__(self, samples: Iterator[Any], key: int, on_error: str) -> None:
        self._samples = samples
        self._key = key
        self._on_error = on_error
        self._count = 0
        self._last_good: Any = _FAILED
        self._owed = 0

    def take(self, count: int, fetched: Fetched) -> list[Any]:
        samples: list[Any] = []
        with contextlib.ExitStack() as contexts:
            if self._on_error == "zeros":
                contexts.enter_context(_as_zeros(fetched.zeroed))
            elif self._on_error == "skip":
                for noting in (standing_in, zeroing, screening):
                    contexts.enter_context(noting(fetched.failures))
            while len(samples) < count:
                if self._owed and self._last_good is not _FAILED:
                    samples.append(self._last_good)
                    self._owed -= 1
                elif not self._advance(samples, fetched):
                    break
        return samples

    def _advance(self, samples: list[Any], fetched: Fetched) -> bool:
        known = len(fetched.failures)
        with seed(derive(self._key, self._count)):
            sample = next(self._samples, _FAILED)
        self._count += 1
        if sample is _FAILED or self._owed > _MOST_OWED:
            self._samples = iter(())
            if self._owed:
                self._owed = 0
                raise nearly_all_bad(fetched.failures[0])
            return False
        if self._on_error == "skip" and len(fetched.failures) > known:
            self._owed += 1
            fetched.skipped += 1
        else:
            samples.append(sample)
            self._last_good = sample if self._on_error == "skip" else _FAILED
        return True
