"""How far a pass has come, so that another process can go on from there.

A pass is resumed by running its sampler again, with the generators as they were at each step of its start,
and dropping the batches that were delivered. No sample is fetched for those. A sampler or stream that has a
`state_dict` is instead put where it was. Each batch also brings a *snapshot* of its worker's generators.
"""

import contextlib
import dataclasses
import pickle
from collections import deque
from typing import Any

from headrace.torch._marks import Mark, Shuffling

Snapshot = dict[str, Any]
"""A worker after a batch: its "worker" number, and its "random" state unless the loader has a seed.

A stream adds its counts of "batches" and "samples", whether it "has_ended", its random state at the "start",
and any "states". Its last states in the pass before are under "left". All states are pickles, since
few are ever read.
"""

Place = tuple[int, int, bytes]
"""How many batches and samples a sampler had given, and its state then."""

_MOST_UNUSED = 2  # One in a step that was cut off, and one that was read ahead.


def frozen_state(*holders: Any) -> bytes | None:
    """A copy of their `state_dict`s. Without one the pass is replayed, so a failure need not end it."""
    with contextlib.suppress(Exception):
        return pickle.dumps([None if holder is None else holder.state_dict() for holder in holders])
    return None


@dataclasses.dataclass
class Progress:
    """The loader keeps this after its iterator has gone, so it holds only plain values."""

    epoch: int
    workers: dict[int, Snapshot] = dataclasses.field(default_factory=dict)
    sampler_left: tuple[bytes, bool] | None = None
    """The sampler's last state in the pass before, and whether that pass had ended."""
    last_worker: int = -1
    marks: dict[str, Mark] = dataclasses.field(default_factory=dict)
    read: int = 0
    """How many batches the sampler has given."""
    places: dict[int, Place | None] = dataclasses.field(default_factory=dict)
    """For each undelivered batch, and the next unread one: from where the sampler can be read up to it."""
    has_begun: bool = False
    has_ended: bool = False
    _earlier: deque[tuple[Any, ...]] = dataclasses.field(default_factory=lambda: deque(maxlen=_MOST_UNUSED))

    def deliver(self, number: int | None, snapshot: Snapshot | None) -> None:
        place = {number: self.places.pop(number)} if number in self.places else {}
        self._earlier.append((place, self.workers, self.last_worker))
        if snapshot is not None:
            self.last_worker = worker = snapshot["worker"]
            self.workers = self.workers | {worker: self.workers.get(worker, {}) | snapshot}

    def taken_back(self, count: int) -> "Progress":
        """As if the last `count` batches had not been delivered."""
        progress = self
        for place, workers, last_worker in [*reversed(self._earlier)][:count]:
            places = place | progress.places
            progress = dataclasses.replace(
                self, places=places, workers=workers, last_worker=last_worker, has_ended=False
            )
        return progress

    def following(self, epoch: int, workers_persist: bool, has_workers: bool) -> "Progress":
        """The next pass's. Only workers that persist keep their generators and their copies of a stream."""
        workers = {
            worker: {
                "random": each.get("random") if workers_persist else None,
                "left": each.get("states") or each.get("left"),
            }
            for worker, each in self.workers.items()
            if workers_persist or not has_workers
        }
        place = self.places.get(self.read)
        return Progress(epoch, workers, (place[2], self.has_ended) if place else self.sampler_left)


class Start:
    """Marks the steps of a pass's start. For a pass that is resumed, it first restores each."""

    def __init__(self, shuffling: Shuffling, progress: Progress, saved: dict[str, Any] | None = None) -> None:
        self.shuffling, self.progress = shuffling, progress
        self.saved = saved or {}
        """Its "marks" and "workers". Inside a pass, also the "pass", and the mark "saved" to go on from."""

    def step(self, name: str, otherwise: str = "") -> None:
        marks = self.saved.get("marks", {})
        if mark := marks.get(name) or marks.get(otherwise):
            self.shuffling.restore(mark)
        if name != "saved":
            self.progress.marks[name] = self.shuffling.mark()
