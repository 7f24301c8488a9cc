"""The main process's side of one iterator: it starts the workers' `Job`, and hands batches to the script."""

import dataclasses
import weakref
from collections import deque
from collections.abc import Callable
from typing import Any, NamedTuple

import torch

from headrace._exec import _envelope, _moving, _report
from headrace._exec._envelope import Envelope
from headrace._exec._fetching import History
from headrace._exec._job import Job
from headrace._exec._lookahead import Ahead, Lookahead
from headrace._exec._moving import Habits, Move
from headrace._exec._options import Options
from headrace._exec._pacing import Pacer
from headrace._exec._room import room_on
from headrace._exec._tally import Reason
from headrace._exec._verifying import Verifier
from headrace._exec._watching import strict_error
from headrace._runtime import _callers
from headrace.torch._ring import Ring
from headrace.torch._structure import pictures_in
from headrace.torch._unseen import UNSEEN, holds_images


def has_gpu() -> bool:
    """This must not start CUDA, since the script may yet fork or choose its GPUs."""
    return torch.version.cuda is not None and torch.cuda.device_count() > 0


@dataclasses.dataclass
class _Learned:
    """What outlasts one pass over a loader."""

    pacer: Pacer
    verifier: Verifier
    habits: Habits = dataclasses.field(default_factory=Habits)
    history: History = dataclasses.field(default_factory=History)


_learned: dict[tuple[int, Options], _Learned] = {}


class _InUse(NamedTuple):
    """A batch that the script has, and the counts of reads and moves when it got it."""

    move: Move | None
    images: int
    reads: int
    moves: int


class Feed:
    """It has no reference to the iterator, which ends its workers as soon as it is dropped."""

    def __init__(self, loader: Any, options: Options) -> None:
        _report.start()
        self._options, self._workers = options, loader.num_workers
        self._loop = Reason.of(_callers.cause()).line
        if (key := (id(loader), options)) not in _learned:
            _learned[key] = _Learned(Pacer(options.strict), Verifier(options.verify, self._loop))
            weakref.finalize(loader, _learned.pop, key)
        self._loader = _learned[key]
        self._has_gpu = _report.has_gpu = has_gpu()
        self._ring = Ring(self._workers) if self._workers and self._has_gpu else None
        self._ahead = Ahead(self._loader.habits)
        # A prefetcher moves or reads a batch only after it has asked for the next.
        self._in_use: deque[_InUse] = deque()

    def job(self, collate_fn: Callable[[Any], Any]) -> Job:
        loader, ring = self._loader, self._ring
        if ring is not None:
            _envelope.rings[id(ring)] = ring
        mode, to_verify = loader.pacer.mode(is_shared=self._workers > 0), loader.verifier.left
        return Job(
            collate_fn,
            self._options,
            self._loop,
            mode,
            self._has_gpu,
            loader.history,
            to_verify,
            ring,
            id(ring),
        )

    def next_batch(self, iterator: Any, next_data: Callable[[Any], Any]) -> Any:
        if len(self._in_use) > 1:
            self._judge(self._in_use.popleft())
        if self._loader.habits.device is not None:
            self._measure_room(self._loader.habits.device)
        if self._ring is not None and not isinstance(iterator._data_queue, Lookahead):
            iterator._data_queue = Lookahead(iterator._data_queue, self._ahead.add)
        try:
            envelope = next_data(iterator)
        except StopIteration:
            self._end_pass()
            raise
        if not isinstance(envelope, Envelope):
            return envelope
        self._deliver(envelope)
        while self._ring is not None and self._ahead.wants_more() and iterator._data_queue.look():
            pass
        return envelope.batch

    def _deliver(self, envelope: Envelope) -> None:
        loader = self._loader
        loader.pacer.note_fetch(envelope.tally, envelope.is_lazy)
        if not envelope.tally.untraced or loader.pacer.has_given_up():
            _report.totals.add(envelope.tally)
        if envelope.reference is not None:
            loader.verifier.check(envelope.batch, envelope.reference)
        loader.habits.note_delivery()
        move = self._ahead.deliver(envelope)
        self._in_use.append(_InUse(move, envelope.tally.lazy, _report.reads.count, _moving.moves))

    def _judge(self, batch: _InUse) -> None:
        """Counts stand for the batch itself, since the script may read or move something made from it."""
        if batch.move is not None:
            batch.move.end()
            was_read = 2 * (_report.reads.count - batch.reads) >= max(batch.images, 1)
            self._loader.pacer.note_use(was_read, was_moved=_moving.moves > batch.moves)

    def _measure_room(self, device: torch.device) -> None:
        habits = self._loader.habits
        if habits.steps + 1 < _moving.FIRST_ON_HOST:
            return
        room = room_on(device).batches(habits.nbytes)
        self._ahead.most = min(room, habits.depth.ahead + 1) if room > 1 else 0
        self._loader.pacer.note_room(room > 0)
        if room == 0:
            _report.totals.lacked_room += 1
            _moving.give_back(device)

    def _end_pass(self) -> None:
        if (device := self._loader.habits.device) is not None:
            room_on(device).give_back()


class Bystander:
    """Takes a feed's place for an iterator that Headrace must leave alone, to say so if it gives images."""

    def __init__(self, loader: Any, options: Options) -> None:
        _report.start()
        self._is_strict, self._samples = options.strict, loader.batch_size or 1
        self._loop = Reason.of(_callers.cause()).line
        self._has_images: bool | None = None

    def next_batch(self, iterator: Any, next_data: Callable[[Any], Any]) -> Any:
        batch = next_data(iterator)
        if self._has_images is None:
            self._has_images = holds_images(pictures_in(batch), self._samples)
        _report.totals.unseen += self._samples * self._has_images
        if self._has_images and self._is_strict:
            raise strict_error(f"{self._loop}: {UNSEEN}, since {type(iterator).__name__} is not torch's")
        return batch
