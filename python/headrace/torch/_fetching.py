"""What a worker does: fetch samples under their seeds, replace bad ones, collate, and send the batch.

A fetcher is a dataset of whole batches, which a plain torch loader runs in its workers.
"""

import contextlib
import dataclasses
from collections.abc import Callable, Iterator
from typing import Any

from torch.utils.data import DataLoader, default_collate, get_worker_info

from headrace import _core
from headrace._forcing import on_forced, zeroing
from headrace._open import standing_in
from headrace._random import derive, seed
from headrace.torch._collate import collate
from headrace.torch._parcel import pack
from headrace.torch._reseeding import reseeds_within
from headrace.torch._ring import Ring

# What a seed is for. The numbers enter the draws.
SAMPLE, COLLATE, REPLACEMENT, START = range(4)
FAILED = object()
Seeding = Callable[[int, int], contextlib.AbstractContextManager[None]]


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
def as_zeros(forced: list[_core.DecodeError]) -> Iterator[None]:
    """No bad file raises in here. Those that stay lazy are reported when their zeros are made."""
    with standing_in([]), zeroing(forced):
        yield


def _left_to_torch(key: int, number: int) -> contextlib.AbstractContextManager[None]:
    return contextlib.nullcontext()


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
        # Under a seed of ours, a dataset that reseeds torch to repeat a draw would get another.
        self._seed: Seeding = (
            _left_to_torch if reseeds_within(self.dataset) else lambda *parts: seed(derive(*parts))
        )

    def start_worker(self, worker: int) -> None:
        self._worker = worker
        # Users' code shards and configures the dataset through this, so it must find its own there.
        object.__setattr__(get_worker_info(), "dataset", self.dataset)
        if self._init_worker is not None:
            self._init_worker(worker)
        if self._ring is not None:
            self._ring.start_worker(worker)

    def _start_epoch(self) -> None:
        if self._ring is not None:
            self._ring.reclaim(unread_too=True)

    def _fetch(self, get_samples: Callable[[Fetched], Any], collate_seed: int) -> Fetched | None:
        """`get_samples` returns None at the end of the data."""
        fetched = Fetched()
        if self._ring is not None:
            self._ring.reclaim()

        def note_forced(file: str, number: int) -> None:
            line = f"{file}:{number}"
            if self._strict:
                raise ForcedError(f"{forced_message(line)}, or pass strict=False")
            fetched.forced_at = fetched.forced_at or line

        try:
            with on_forced(note_forced):
                if (samples := get_samples(fetched)) is None:
                    return None
                tolerant = contextlib.nullcontext() if self._on_error == "raise" else as_zeros(fetched.zeroed)
                with seed(collate_seed), tolerant:
                    batch = self._collate(samples if self._batched else samples[0])
            fetched.batch = batch if self._ring is None else pack(batch, self._ring)
        except _core.DecodeError as error:
            if self._ring is None:
                raise
            # Once Dask is imported, tracebacks are pickled too, and come back holding the receiver's frames.
            error.__cause__ = error.__context__ = None
            fetched.error = error.with_traceback(None)
        return fetched


def nearly_all_bad(example: _core.DecodeError) -> RuntimeError:
    return RuntimeError(
        f"DataLoader: nearly all samples fail, too many to skip; one is {example.source}: {example.reason}; "
        'check the dataset, or pass on_error="raise" to see the first error'
    )
