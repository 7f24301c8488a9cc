"""What a worker does: fetch samples under their seeds, replace bad ones, collate, and send the batch.

A fetcher is a dataset of whole batches, which a plain torch loader runs in its workers.
"""

import contextlib
import dataclasses
import enum
import functools
import pickle
import traceback
from collections.abc import Callable, Iterable, Iterator
from multiprocessing.reduction import ForkingPickler
from typing import TYPE_CHECKING, Any

from torch._utils import ExceptionWrapper
from torch.utils.data import ConcatDataset, Subset, default_collate, get_worker_info

from headrace import _core
from headrace._io._checking import Reading, refuse_bad
from headrace._lazy._open import failure_of, standing_in
from headrace._runtime import _settings
from headrace._runtime._forcing import on_forced, zeroing
from headrace._runtime._random import derive
from headrace._tracing import traced
from headrace.torch import _marks
from headrace.torch._collate import collate
from headrace.torch._depth import MOST_AHEAD
from headrace.torch._draws import Draws, Given, Seeded, Unseeded
from headrace.torch._parcel import pack
from headrace.torch._pipes import Pipes, Ticket
from headrace.torch._progress import Snapshot
from headrace.torch._ring import Ring
from headrace.torch._structure import lazy_values, pictures_in
from headrace.torch._unseen import UNSEEN, holds_images, is_any_lazy

if TYPE_CHECKING:
    from headrace.torch._loader import DataLoader

# The purposes for which seeds are derived. Changing these numbers changes every seeded run.
SAMPLE, COLLATE, REPLACEMENT, START = range(4)
FAILED = object()


class Need(enum.Enum):
    """Why a batch must be fetched again."""

    THOROUGH = "a file failed after it had been read"
    SPARES = "every sample failed"


class Again(Exception):
    """Ends a fetch that must be repeated. Its argument is the `Need`."""


@dataclasses.dataclass
class Fetched:
    """A batch, or its parcel, and what happened on the way."""

    batch: Any = None
    number: int | None = None
    """The task's number, if the batch can be fetched again."""
    is_thorough: bool = True
    need: Need | None = None
    samples: int = 0
    skipped: int = 0
    indices: list[Any] | None = None
    """The dataset indices of the batch's samples, if some of them replace bad ones."""
    failures: list[_core.DecodeError] = dataclasses.field(default_factory=list)
    zeroed: list[_core.DecodeError] = dataclasses.field(default_factory=list)
    """Bad files that were opened as stand-ins, or whose pixels became zeros in the worker."""
    forced_at: str | None = None
    error: Exception | ExceptionWrapper | None = None
    snapshot: Snapshot | None = None

    def raise_error(self) -> None:
        """Raises the worker's error, if any. No reference is kept, since its traceback would form a cycle."""
        if self.error is None:
            return
        errors, self.error = [self.error], None
        if isinstance(errors[0], Exception):
            raise errors.pop()  # type: ignore[misc]
        try:
            errors.pop().reraise()  # type: ignore[union-attr]
        except Exception as error:
            traceback.clear_frames(error.__traceback__)  # Torch's frame holds it too.
            raise


@dataclasses.dataclass
class Fetch:
    """The state of one batch's fetch."""

    fetched: Fetched
    draws: Draws
    reading: Reading


class ForcedError(RuntimeError):
    """Pixels were computed on the CPU under `strict=True`."""


NEVER_SKIPPED = (Again, ForcedError, MemoryError, _core.DeviceError)


def forced_message(line: str) -> str:
    return (
        f"DataLoader: {line} needs an image's pixels, so they are decoded on the CPU, which is slow; "
        "use headrace.transforms there, or move that step after the loader"
    )


@contextlib.contextmanager
def as_zeros(errors: list[_core.DecodeError]) -> Iterator[None]:
    """No bad file raises in here. Its error is added to `errors`."""
    with standing_in(errors), zeroing(errors):
        yield


class _Settings:
    """Restores the parent's settings in a spawned worker. It is unpickled first, before the dataset."""

    def __reduce__(self) -> tuple[Any, ...]:
        return _settings.restore, (_settings.snapshot(),)


def _is_traced(dataset: Any) -> bool:
    """Whether it is, or draws on, one from `wrap_dataset`."""
    if isinstance(dataset, Subset):
        return _is_traced(dataset.dataset)
    if isinstance(dataset, ConcatDataset):
        return any(map(_is_traced, dataset.datasets))
    return hasattr(type(dataset), "_is_traced")


class Fetcher:
    """What the fetchers for map-style and iterable datasets share."""

    def __init__(self, loader: "DataLoader[Any]", ring: Ring | None, pipes: Pipes | None) -> None:
        self._settings = _Settings()
        self.dataset: Any = loader.dataset
        self._batched = loader.batch_sampler is not None
        self._collate = collate if loader.collate_fn is default_collate else loader.collate_fn
        if _is_traced(self.dataset):
            self._collate = functools.partial(traced, self._collate)
        self._init_worker = loader.worker_init_fn
        self._on_error = loader.on_error
        self._strict = loader.strict
        self._seed = loader.seed
        self._remembered_batches = (loader.prefetch_factor or 0) * max(loader.num_workers, 1) + MOST_AHEAD
        self._ring, self._pipes = ring, pipes
        self._worker = 0
        self._has_seen_images = False
        self._draws: Draws | None = None
        self.saved: dict[int, Snapshot] = {}
        """For a resumed pass, where each worker was."""

    def start_worker(self, worker: int) -> None:
        assert self._ring is not None
        assert self._pipes is not None
        self._worker = worker
        self._pipes.start_worker(worker)
        self._start_draws()  # First, since `worker_init_fn` may seed torch.
        # Users shard and configure `get_worker_info().dataset`, so it must be their dataset and not this
        # fetcher.
        object.__setattr__(get_worker_info(), "dataset", self.dataset)
        if self._init_worker is not None:
            self._init_worker(worker)
        self._ring.start_worker(worker)

    def follow_torch(self, others: Iterable[Given] = ()) -> None:
        """For a pass without workers, in which other code has used torch's generator."""
        if isinstance(draws := self._start_draws(), Unseeded):
            draws.follow_torch(others)

    def end_pass(self) -> None:
        self._resume_draws()  # A resumed pass may have had no batch left.
        if isinstance(self._draws, Unseeded):
            self._draws.give_back()
        self._draws = None

    def _start_draws(self) -> Draws:
        if self._draws is None and self._seed is not None:
            self._draws = Seeded(derive(self._seed))
        elif self._draws is None:
            self._draws = Unseeded(self._remembered_batches)
        return self._draws

    def _random_state(self) -> bytes | None:
        """Without workers, the generators are saved with the loop's draws, in the loader's own state."""
        if not isinstance(draws := self._start_draws(), Unseeded):
            return None
        generators = [] if self._ring is None else list(map(_marks.state_of, _marks.GLOBAL))
        return pickle.dumps(
            {"generators": generators, "draws": draws.state(may_give_back=self._ring is None)}
        )

    def _resume_random(self, pickled: bytes | None) -> None:
        if pickled is not None and isinstance(draws := self._start_draws(), Unseeded):
            state = pickle.loads(pickled)
            for generator, saved in zip(_marks.GLOBAL, state["generators"], strict=False):
                _marks.restore(generator, saved)
            draws.resume(state["draws"])

    def _resume_draws(self) -> None:
        saved, self.saved = self.saved, {}
        self._resume_random(saved.get(self._worker, {}).get("random"))

    def _snapshot(self) -> Snapshot:
        return {"worker": self._worker, "random": self._random_state()}

    def _start_epoch(self) -> None:
        if self._ring is not None:
            self._ring.reclaim(unread_too=True)

    def _fetch(
        self, fetched: Fetched, ticket: Ticket, make_batch: Callable[[Fetch], Any], again: bool = False
    ) -> Any:
        """Returns `fetched`, filled in. A worker sends it through its pipe instead, and returns the ticket.

        Returns None if `make_batch` gives FAILED, which means that the data has ended. With `again`, the
        draws are those of the batch's last fetch.
        """
        if self._ring is None or self._pipes is None:
            return self._filled(fetched, ticket, make_batch, again)
        try:
            self._ring.reclaim()
            if self._filled(fetched, ticket, make_batch, again) is None:
                return None
            if fetched.need is None:
                fetched.batch = pack(fetched.batch, self._ring)
            pickled = ForkingPickler.dumps(fetched)
        except Exception as error:
            pickled = ForkingPickler.dumps(Fetched(number=fetched.number, error=self._for_sending(error)))
        self._pipes.send(ticket, pickled)
        return ticket

    def _filled(
        self, fetched: Fetched, ticket: Ticket, make_batch: Callable[[Fetch], Any], again: bool
    ) -> Fetched | None:
        def note_forced(file: str, number: int) -> None:
            line = f"{file}:{number}"
            if self._strict:
                raise ForcedError(f"{forced_message(line)}, or pass strict=False")
            fetched.forced_at = fetched.forced_at or line

        reading = Reading(fetched.is_thorough)
        try:
            with self._start_draws().fetching(ticket[:2], again) as draws, reading, on_forced(note_forced):
                fetched.batch = make_batch(Fetch(fetched, draws, reading))
        except Again as stop:
            fetched.need = stop.args[0]
        if self._strict and fetched.need is None and fetched.batch is not FAILED:
            self._refuse_unseen(fetched, reading)
        if fetched.need is Need.THOROUGH:
            # Later would be too late: the next batch would have taken the draws that this one did not reach.
            fetched.need, fetched.is_thorough = None, True
            return self._filled(fetched, ticket, make_batch, again=True)
        fetched.snapshot = self._snapshot()
        return None if fetched.batch is FAILED else fetched

    def _refuse_unseen(self, fetched: Fetched, reading: Reading) -> None:
        """Raises if no image has been lazy so far, and this batch has images."""
        self._has_seen_images = self._has_seen_images or reading.files > 0 or is_any_lazy(fetched.batch)
        if not self._has_seen_images and holds_images(pictures_in(fetched.batch), fetched.samples):
            raise ForcedError(f"DataLoader: {UNSEEN}; open them with hr.open, or pass strict=False")

    def _for_sending(self, error: Exception) -> Exception | ExceptionWrapper:
        """As torch does, this keeps only the text of an exception. A DecodeError keeps its fields."""
        if not isinstance(error, _core.DecodeError):
            return ExceptionWrapper(where=f"in DataLoader worker process {self._worker}")  # type: ignore[no-untyped-call]
        # Once Dask is imported, tracebacks are pickled too, and come back holding the receiver's frames.
        error.__cause__ = error.__context__ = None
        return error.with_traceback(None)

    def _collated(self, samples: Any, seed: int, fetch: Fetch) -> Any:
        fetch.draws.start(seed)
        given, reading = samples if self._batched else samples[0], fetch.reading
        if self._on_error != "skip":
            with as_zeros(fetch.fetched.zeroed) if self._on_error == "zeros" else contextlib.nullcontext():
                return self._collate(given)
        try:
            batch = self._collate(given)
            if reading.has_bad_batch or reading.left_to_pillow:
                refuse_bad_in(batch, decoding=False)
        except Exception as error:
            if reading.file_behind(error):
                raise as_failure(error, "", reading) from None
            raise
        return batch

    def _try_collating(self, samples: Any, fetch: Fetch) -> None:
        """Raises if `collate_fn` meets a bad file. Other errors are ignored: it may need a full batch."""
        try:
            self._collated(samples, 0, fetch)
        except (OSError, *NEVER_SKIPPED):
            raise
        except Exception:
            return


def refuse_bad_in(value: Any, decoding: bool) -> None:
    """Raises for a stand-in among the lazy images of `value`, and with `decoding` for any that would fail."""
    for images, _ in lazy_values(value):
        for node in images.nodes():
            refuse_bad(node, decoding)


def as_failure(error: Exception, name: str, reading: Reading) -> _core.DecodeError:
    """Copies an error without its traceback, which holds the sample. `name` is used if no file is known."""
    if isinstance(error, _core.DecodeError) or (
        isinstance(error, OSError) and isinstance(error.filename, str)
    ):
        return failure_of(error.filename, error)
    return reading.file_behind(error) or _core.DecodeError(name, f"{type(error).__name__}: {error}")


def nearly_all_bad(example: _core.DecodeError) -> RuntimeError:
    return RuntimeError(
        f"DataLoader: nearly all samples fail, too many to skip; one is {example.source}: {example.reason}; "
        'check the dataset, or pass on_error="raise" to see the first error'
    )
