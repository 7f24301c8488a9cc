"""Fetches the batches of an iterable dataset. It cannot be asked again, so checks are thorough."""

import contextlib
import copy
import ctypes
import dataclasses
import itertools
import pickle
from collections import deque
from collections.abc import Callable, Iterator
from multiprocessing.sharedctypes import RawValue
from typing import TYPE_CHECKING, Any

from torch.utils.data import IterableDataset

from headrace import _core
from headrace._lazy._open import standing_in
from headrace._runtime._forcing import zeroing
from headrace._runtime._random import derive
from headrace.torch._draws import Seeded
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
from headrace.torch._marks import is_stateful
from headrace.torch._pipes import Pipes, Ticket
from headrace.torch._progress import Snapshot, frozen_state
from headrace.torch._ring import Ring

if TYPE_CHECKING:
    from headrace.torch._loader import DataLoader

_MOST_UNREPLACED = 4096
_mix = _core.transforms.derive


class StreamFetcher(Fetcher, IterableDataset[Any]):
    _serial = 0
    _must_unload = False
    last_worker = -1
    """In a resumed pass, the worker of the last batch that was delivered."""
    idle_turns = 0
    """How often this worker gives None before a resumed pass goes on."""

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
        saved, can_load = self._take_saved()
        done = saved.get("batches", 0)
        states = pickle.loads(saved["states"]) if can_load and done else []
        has_ended = bool(states and saved["has_ended"])
        if has_ended or (saved.get("left") and not states):
            self._end_saved_pass(states or pickle.loads(saved["left"]))
        self._resume_random(saved.get("start" if done else "random"))
        self._first_snapshot = {} if done else {"start": self._random_state()}
        with self._start_draws().fetching((serial, 0), again=False) as draws:
            draws.start(derive(key, START))
            source = iter(()) if has_ended else self._open(*states), derive(key, SAMPLE)
        stream = _Skipping(*source, self._computed_zeros) if self._on_error == "skip" else _Stream(*source)
        self._stream, self._batches = stream, 0
        if states:
            self._batches, stream.count = done, saved["samples"]
        self.idle_turns = int(self._worker <= self.last_worker) if can_load else done
        self.last_worker = -1

        def fetch_with(run: Callable[..., Any]) -> Any:
            number, self._batches = self._batches, self._batches + 1
            return run(
                Fetched(is_thorough=self._on_error != "zeros"),
                Ticket(serial, number, self._worker),
                lambda fetch: self._batch(stream, derive(key, COLLATE, number), fetch),
                False,
            )

        def catch_up() -> Iterator[None]:
            """A turn for each batch that is replayed, so that the workers keep their order and timeout."""
            for _ in range(self.idle_turns):
                if not can_load:
                    with contextlib.suppress(Exception):  # The saved pass has raised it.
                        fetch_with(self._filled)
                    if self._ring is not None:
                        self._ring.reclaim()
                yield None
            if done:
                self._resume_random(saved.get("random"))

        # Unlike a generator, this goes on after an exception, as torch's loader does.
        return itertools.chain(catch_up(), iter(lambda: fetch_with(self._fetch), None))

    def _take_saved(self) -> tuple[Snapshot, bool]:
        """This worker's part of a resumed pass, and whether all streams can be put where they were."""
        saved, self.saved = self.saved, {}
        begun = [each for each in saved.values() if each.get("batches")]
        return saved.get(self._worker, {}), bool(begun) and all(each.get("states") for each in begun)

    def _end_saved_pass(self, states: list[Any]) -> None:
        """Brings a stream that counts its passes to the next. Less than a batch of the saved one is left."""
        if not _keeps_loaded_state(self.dataset):
            with Seeded(0).fetching((0, 0), again=False), as_zeros([]):  # It restores the generators.
                deque(itertools.islice(self._open(*states), self._batch_size), maxlen=0)

    def _open(self, of_dataset: Any = None, of_iterator: Any = None) -> Iterator[Any]:
        dataset = self.dataset
        if of_dataset is not None:
            dataset.load_state_dict(of_dataset)
            self._must_unload = _keeps_loaded_state(dataset)
        samples: Any = iter(dataset)
        if of_iterator is not None:
            samples.load_state_dict(of_iterator)
        self._stateful = [each if is_stateful(each) else None for each in (dataset, samples)]
        return samples  # type: ignore[no-any-return]

    def _snapshot(self) -> Snapshot:
        first, self._first_snapshot = self._first_snapshot, {}
        stream = self._stream
        snapshot: Snapshot = {
            "batches": self._batches,
            "samples": stream.count,
            "has_ended": stream.has_ended,
        }
        # Past its end, a stream's state may already be that of the next pass. So the last one stands.
        if not stream.has_ended:
            has_state = any(each is not None for each in self._stateful)
            snapshot["states"] = frozen_state(*self._stateful) if has_state else None
        return super()._snapshot() | snapshot | first

    def _batch(self, stream: "_Stream", seed: int, fetch: Fetch) -> Any:
        if self._on_error == "zeros":
            with as_zeros(fetch.fetched.zeroed):
                samples = stream.take(self._batch_size, fetch)
        else:
            samples = stream.take(self._batch_size, fetch)
        if self._must_unload:
            self.dataset.load_state_dict({})
            self._must_unload = False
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


def _keeps_loaded_state(dataset: Any) -> bool:
    """Hugging Face's streams start every later pass of the same epoch from a state that was loaded."""
    return hasattr(dataset, "_starting_state_dict")


class _Stream:
    """An iterable dataset's samples."""

    def __init__(self, samples: Iterator[Any], key: int) -> None:
        self._samples = samples
        # This is the first half of `derive(key, count)`, which leaves one `_mix` for each sample.
        self._key = _mix(2, key)
        self.count = 0
        self.has_ended = False

    def take(self, count: int, fetch: Fetch) -> list[Any]:
        samples: list[Any] = []
        while len(samples) < count and (sample := self._next(fetch)) is not FAILED:
            samples.append(sample)
        return samples

    def _next(self, fetch: Fetch) -> Any:
        fetch.draws.start(_mix(self._key, self.count))
        self.count += 1
        sample = next(self._samples, FAILED)
        if sample is FAILED:
            self._samples, self.has_ended = iter(()), True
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
        if self.count == 1:
            self._first_zeroed = zeroed
        zeroed = zeroed or (self._first_zeroed if self.count == 2 else [])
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
