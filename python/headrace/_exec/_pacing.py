"""Decides how a loader's batches are fetched, from what became of its earlier ones."""

import ctypes
import enum
import math
import statistics
import sys
from collections import deque
from multiprocessing.sharedctypes import RawValue
from typing import Any

from headrace._exec._tally import Tally

# Tracing stops after this many samples in a row of which under a tenth stayed lazy, or this many batches in
# a row that had to be fetched twice.
_TRIAL_SAMPLES, _LEAST_LAZY_SHARE, _MOST_REFUSED = 256, 0.1, 3
# It surely pays if this share stays lazy, and checking files takes less than this share of the time.
_SURE_LAZY_SHARE, _SURE_CHECKING_SHARE = 0.9, 0.25
# Before Python 3.12 a trace function slows the Dataset's own code, so an image must also take at most this.
_SURE_SECONDS = 0.01 if sys.version_info < (3, 12) else math.inf
# Otherwise it is timed against at least this many untraced batches.
_TIMED_BATCHES, _REMEMBERED_BATCHES = 4, 32
# Workers make the pixels after this many lazy batches in a row were read on the CPU.
_MOST_READ = 4
# A probe is a batch that is fetched lazily anyway, to notice a change. Where workers make the pixels, it is
# one in this many, and the prime spreads them over the workers.
_PROBE_EVERY = 61


class Mode(enum.IntEnum):
    LAZY = enum.auto()
    """Batches reach the script as lazy tensors."""
    HOST = enum.auto()
    """Calls are recorded, and the fetch ends by making the batch's pixels on the CPU."""
    PAUSED = enum.auto()
    """Nothing is traced, apart from probes."""
    OFF = enum.auto()
    """Nothing is traced."""
    NO_IMAGES = enum.auto()
    """Torch's fetcher runs bare, apart from probes."""


def is_probe(mode: int, turn: int) -> bool:
    """Where tracing does not pay, a probe may hold the other workers up, so they get ever rarer."""
    if mode == Mode.HOST:
        return turn % _PROBE_EVERY == 0
    return mode != Mode.OFF and turn > _PROBE_EVERY and turn.bit_count() == 1


class _Race:
    """Times traced fetches against untraced ones, where either could be faster."""

    def __init__(self) -> None:
        self._traced: deque[float] = deque(maxlen=_REMEMBERED_BATCHES)
        self._untraced: deque[float] = deque(maxlen=_REMEMBERED_BATCHES)
        self._doubtful: deque[bool] = deque(maxlen=_REMEMBERED_BATCHES)
        self._samples = 0

    def note(self, tally: Tally, is_lazy: bool) -> None:
        samples = max(tally.samples, 1)
        if tally.untraced:
            self._untraced.append(tally.seconds / samples)
            return
        # A file that was decoded to check it is decoded again, for a lazy batch by the main process.
        self._traced.append((tally.seconds + tally.checking_seconds * is_lazy) / samples)
        is_sure = tally.lazy >= _SURE_LAZY_SHARE * tally.images
        is_sure &= tally.seconds / max(tally.images, 1) < _SURE_SECONDS
        self._doubtful.append(not is_sure or tally.checking_seconds > _SURE_CHECKING_SHARE * tally.seconds)
        self._samples += samples

    def is_on(self) -> bool:
        """Whether untraced batches are wanted for their times."""
        return self._is_in_doubt() and len(self._untraced) < _TIMED_BATCHES

    def is_lost(self) -> bool:
        is_over = self._is_in_doubt() and len(self._untraced) >= _TIMED_BATCHES
        return is_over and statistics.median(self._traced) > statistics.median(self._untraced)

    def _is_in_doubt(self) -> bool:
        has_run = self._samples >= _TRIAL_SAMPLES and len(self._traced) >= _TIMED_BATCHES
        return has_run and 2 * sum(self._doubtful) > len(self._doubtful)


class Pacer:
    """Lives in the main process, as long as its loader."""

    def __init__(self, is_strict: bool) -> None:
        self._race = None if is_strict else _Race()
        self._mode: Any = ctypes.c_int(Mode.LAZY)
        self._is_shared = False
        self._unpaid = self._refused = self._read = 0
        self._has_room, self._has_images = True, False

    def mode(self, is_shared: bool) -> Any:
        """The mode as a C integer that stays up to date, in shared memory if workers are to read it."""
        if is_shared and not self._is_shared:
            self._mode, self._is_shared = RawValue(ctypes.c_int, self._mode.value), True
        return self._mode

    def note_fetch(self, tally: Tally, is_lazy: bool) -> None:
        if self._race is not None and not tally.refused:
            self._race.note(tally, is_lazy)
        if not tally.untraced:
            self._note_traced(tally)
        self._decide()

    def has_given_up(self) -> bool:
        """Whether tracing has stopped because it does not pay, and not just to be timed."""
        return self._mode.value >= Mode.PAUSED and not (self._is_timing() and self._unpaid < _TRIAL_SAMPLES)

    def _is_timing(self) -> bool:
        return self._race is not None and self._race.is_on()

    def _note_traced(self, tally: Tally) -> None:
        self._has_images |= bool(tally.images or tally.unseen or tally.refused)
        pays = tally.lazy > _LEAST_LAZY_SHARE * tally.images
        self._unpaid = 0 if pays else self._unpaid + max(tally.samples, tally.images)
        self._refused = self._refused + 1 if tally.refused else 0

    def note_use(self, was_read: bool, was_moved: bool) -> None:
        """What the script did with a lazy batch."""
        self._read = self._read + 1 if was_read else 0 if was_moved else self._read
        self._decide()

    def note_room(self, has_room: bool) -> None:
        self._has_room = has_room
        self._decide()

    def _decide(self) -> None:
        if self._refused >= _MOST_REFUSED:
            self._mode.value = Mode.OFF
        elif self._unpaid >= _TRIAL_SAMPLES:
            self._mode.value = Mode.PAUSED if self._has_images else Mode.NO_IMAGES
        elif self._race is not None and (self._race.is_on() or self._race.is_lost()):
            self._mode.value = Mode.PAUSED
        else:
            self._mode.value = Mode.LAZY if self._read < _MOST_READ and self._has_room else Mode.HOST
