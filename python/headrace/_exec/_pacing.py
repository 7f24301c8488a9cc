"""Decides how a loader's batches are fetched, from what became of its earlier ones."""

import ctypes
import enum
from multiprocessing.sharedctypes import RawValue
from typing import Any

from headrace._exec._tally import Tally

# Tracing stops after this many samples in a row of which under a tenth stayed lazy, or this many batches in
# a row that had to be fetched twice.
_TRIAL_SAMPLES, _LEAST_LAZY_SHARE, _MOST_REFUSED = 256, 0.1, 3
# Workers make the pixels after this many lazy batches in a row were read on the CPU.
_MOST_READ = 4
# One batch in this many is fetched lazily anyway, to notice a change. A prime spreads them over the workers.
PROBE_EVERY = 61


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
    """Torch's fetcher runs bare, apart from ever rarer probes."""


class Pacer:
    """Lives in the main process, as long as its loader."""

    def __init__(self) -> None:
        self._mode: Any = ctypes.c_int(Mode.LAZY)
        self._is_shared = False
        self._unpaid = self._refused = self._read = 0
        self._has_room, self._has_images = True, False

    def mode(self, is_shared: bool) -> Any:
        """The mode as a C integer that stays up to date, in shared memory if workers are to read it."""
        if is_shared and not self._is_shared:
            self._mode, self._is_shared = RawValue(ctypes.c_int, self._mode.value), True
        return self._mode

    def note_fetch(self, tally: Tally) -> None:
        if tally.untraced:
            return
        self._has_images |= bool(tally.images or tally.unseen or tally.refused)
        pays = tally.lazy > _LEAST_LAZY_SHARE * tally.images
        self._unpaid = 0 if pays else self._unpaid + max(tally.samples, tally.images)
        self._refused = self._refused + 1 if tally.refused else 0
        self._decide()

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
        else:
            self._mode.value = Mode.LAZY if self._read < _MOST_READ and self._has_room else Mode.HOST
