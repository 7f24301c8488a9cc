"""Runs torch's own fetcher under the tracer, in a worker or in the main process."""

import contextlib
import dataclasses
import time
from collections.abc import Callable
from typing import TYPE_CHECKING, Any

from torch.utils.data import IterableDataset, get_worker_info

from headrace import _core
from headrace._exec import _observing, _questions, _refusals
from headrace._exec._envelope import Envelope
from headrace._exec._pacing import Mode, is_probe
from headrace._exec._refusals import Raised
from headrace._exec._rewinding import Rewinder
from headrace._exec._settling import as_views, is_ours, is_pending_tensor, settled
from headrace._exec._tally import Reason, Tally
from headrace._exec._twins import Twins
from headrace._exec._watching import FetchWatcher
from headrace._lazy._image import Image
from headrace._lazy._numpy_array import LazyArray
from headrace._runtime import _forcing
from headrace._tracing import tracing
from headrace.torch._parcel import pack
from headrace.torch._read_ahead import ReadAhead
from headrace.torch._structure import images_of, pictures_in
from headrace.torch._unseen import holds_images

if TYPE_CHECKING:
    from headrace._exec._job import Job

_TOO_LATE = "headrace: if a lazy value caused this, the Dataset could not be rewound to try without one"


@dataclasses.dataclass
class History:
    """What a process knows from its earlier fetches for one loader."""

    fetches: int = 0
    has_opened: bool = False
    """Whether a recorder has opened a file lazily."""
    has_seen_images: bool = False
    """Whether an image from such a file has reached a batch, or had its pixels made."""
    may_keep_lazy_values: bool = False
    """Whether there have been any, which the Dataset may have cached."""
    harmless: set[_refusals.Place] = dataclasses.field(default_factory=set)
    """Where the Dataset also raises and catches exceptions without Headrace."""


class Fetcher:
    def __init__(
        self, job: "Job", create: Callable[[], Any], dataset: Any, is_batched: bool, twins: Twins | None
    ) -> None:
        self._job, self._history, self._create, self._twins = job, job.history, create, twins
        self._dataset, self._is_batched = dataset, is_batched
        self._is_stream = isinstance(dataset, IterableDataset)
        self._has_given_up = self._is_stream and job.mode.value >= Mode.PAUSED
        self._rewinder: Rewinder | None = None
        self._restart = None
        if self._is_stream and not self._has_given_up:
            self._restart = Rewinder(dataset, job.collate_fn).mark_stream()
        self._torchs, self._read_ahead = create(), ReadAhead(dataset)

    def __getattr__(self, name: str) -> Any:
        return getattr(vars(self).get("_torchs"), name)

    def fetch(self, indices: Any) -> Any:
        """The batch in an `Envelope`, or by itself if there is nothing to say about it."""
        reference = None if self._twins is None else self._twins.fetch(indices)
        mode = self._next_mode()
        if mode == Mode.NO_IMAGES and reference is None and not self._history.may_keep_lazy_values:
            return self._torchs.fetch(indices)
        samples = len(indices) if self._is_batched and hasattr(indices, "__len__") else 1
        start = time.perf_counter()
        try:
            if mode >= Mode.PAUSED:
                envelope = self._untraced(indices, Tally(samples, untraced=samples))
            else:
                envelope = self._traced_or_again(indices, samples, mode)
        finally:
            self._restart = None
        envelope.reference, envelope.tally.seconds = reference, time.perf_counter() - start
        return envelope

    def _next_mode(self) -> int:
        self._history.fetches += 1
        worker, mode, fetches = get_worker_info(), int(self._job.mode.value), self._history.fetches
        if self._has_given_up:
            return max(mode, Mode.OFF)
        turn = fetches if worker is None else (fetches - 1) * worker.num_workers + worker.id + 1
        # A stream is not traced again, since it could not be rewound if that failed.
        if is_probe(mode, turn) and (mode == Mode.HOST or not self._is_stream):
            mode = Mode.LAZY
        return Mode.HOST if mode == Mode.LAZY and not self._job.has_gpu else mode

    def _untraced(self, indices: Any, tally: Tally) -> Envelope:
        with _forcing.unreported():
            batch = self._torchs.fetch(indices)
            if self._history.may_keep_lazy_values:
                batch = settled(batch, on_host=True, keeps_images=not self._history.has_opened)
        return Envelope(batch, tally)

    def _traced_or_again(self, indices: Any, samples: int, mode: int) -> Envelope:
        """Fetches again if laziness may have caused an exception, whether or not the Dataset caught that."""
        history, tally = self._history, Tally(samples)
        rewind = self._restart if self._is_stream else self._current_rewinder().mark()
        watcher, raised = FetchWatcher(tally, self._job.options.strict), Raised(history.harmless, True)
        try:
            envelope = self._traced(indices, tally, mode, watcher, raised, rewind is not None)
        except Exception as error:
            if not self._may_be_due_to_laziness(error, raised):
                raise
            if rewind is None:
                if raised.suspects:
                    error.__notes__ = [*getattr(error, "__notes__", ()), _TOO_LATE]
                raise
            causes = [_refusals.cause_of(error)]
        else:
            causes = []
            if raised.suspects and rewind is None:
                self._has_given_up = True
                tally.refused.update(Reason.of(cause) for cause in raised.suspects.values())
            if not raised.suspects or rewind is None:
                watcher.be_strict(self._job.loop)
                return envelope
        return self._again(indices, Tally(samples), rewind, causes, raised)

    def _current_rewinder(self) -> Rewinder:
        # A Dataset may make a generator as it runs, mostly in its first fetch.
        if self._rewinder is None or self._history.fetches.bit_count() == 1:
            self._rewinder = Rewinder(self._dataset, self._job.collate_fn)
        return self._rewinder

    def _may_be_due_to_laziness(self, error: Exception, raised: Raised) -> bool:
        if isinstance(error, StopIteration | OSError) and not isinstance(error, _core.DecodeError):
            return bool(raised.suspects) and (not self._is_stream or self._restart is not None)
        return bool(raised.suspects) or self._history.has_opened or _refusals.involves_lazy_value(error)

    def _traced(
        self, indices: Any, tally: Tally, mode: int, watcher: FetchWatcher, raised: Raised, can_rewind: bool
    ) -> Envelope:
        job, history, is_observed = self._job, self._history, self._is_observed()
        # Code may refuse a lazy array. That must be seen, and then be undone, or else end a strict run. A
        # stream's arrays could outlast its first batch, the only one that can be undone.
        arrays = is_observed and (job.options.strict or (can_rewind and not self._is_stream))
        try:
            with (
                _forcing.watching(watcher),
                _forcing.allowing_rounding(job.options.allow_rounding),
                _observing.observing(raised.note) if is_observed else contextlib.nullcontext(),
                self._read_ahead.of(indices if self._is_batched else [indices]),
                tracing(arrays),
            ):
                batch = self._torchs.fetch(indices)
        finally:
            history.has_opened |= watcher.files > 0
            history.may_keep_lazy_values |= watcher.files > 0 or bool(tally.forced)
        return self._sealed(batch, tally, mode, watcher)

    def _is_observed(self) -> bool:
        """Where that is slow, a Dataset that has not needed it is looked at ever more rarely."""
        is_needed = self._job.options.strict or LazyArray.made > 0 or _questions.may_be_asked
        is_wanted = _observing.is_free() or is_needed or self._history.fetches.bit_count() == 1
        return is_wanted and _observing.is_possible()

    def _sealed(self, batch: Any, tally: Tally, mode: int, watcher: FetchWatcher) -> Envelope:
        """Counts a traced batch's images, and leaves only its tensors lazy, if anything."""
        job, history, pictures = self._job, self._history, pictures_in(batch)
        ours = [each for each in pictures if is_ours(each)]
        self._count(ours, tally, watcher)
        tally.checking_seconds = watcher.checking_seconds
        history.has_seen_images |= tally.lazy > 0 or watcher.has_forced
        if not history.has_seen_images and holds_images(pictures, tally.samples):
            tally.unseen = tally.samples
        if not ours:
            return Envelope(batch, tally)
        history.may_keep_lazy_values = True
        # A Dataset that opens `hr.Image`s itself wants them in its batches.
        keeps_images = not history.has_opened and any(
            isinstance(each, Image) and _files(each) for each in ours
        )
        is_lazy = mode == Mode.LAZY and not keeps_images and any(map(is_pending_tensor, ours))
        if not (is_lazy and all(map(is_pending_tensor, ours))):
            with _forcing.unreported():
                batch = settled(batch, not is_lazy, keeps_images)
        if is_lazy and job.ring is not None:
            parcel = pack(batch, job.ring, as_views(list(filter(is_pending_tensor, ours))))
            return Envelope(parcel, tally, is_lazy, ring_id=job.ring_id)
        return Envelope(batch, tally, is_lazy)

    def _count(self, ours: list[Any], tally: Tally, watcher: FetchWatcher) -> None:
        for value in ours:
            if is_pending_tensor(value) or not self._history.has_opened:
                tally.lazy += _files(value)
            elif images := _files(value):
                kind = "a Pillow image" if isinstance(value, Image) else "a NumPy array"
                watcher.note(Reason(self._job.loop, f"{kind} in a batch"), images)

    def _again(
        self, indices: Any, tally: Tally, rewind: Callable[[], None], causes: list[Any], first: Raised
    ) -> Envelope:
        """Fetches as without Headrace. If that raises too, the exception is the script's own."""
        rewind()
        with _forcing.unreported():
            Rewinder(self._dataset, self._job.collate_fn).replace_kept_arrays()
        if self._is_stream:
            self._torchs, self._has_given_up = self._create(), True
        second = Raised(set(), is_traced=False)
        with _observing.observing(second.note):
            envelope = self._untraced(indices, tally)
        self._history.harmless |= second.places
        causes = causes or [cause for place, cause in first.suspects.items() if place not in second.places]
        if causes:
            tally.refused[Reason.of(causes[0])] += 1
        else:
            tally.untraced, self._has_given_up = tally.samples, False
        FetchWatcher(tally, self._job.options.strict).be_strict(self._job.loop)
        return envelope


def _files(value: Any) -> int:
    """How many images of a value are still to be made from files."""
    if value._memory is not None or (isinstance(value, Image) and value._content is None):
        return 0
    images = images_of(value)
    return 0 if images is None else images.batch.images_from_files
