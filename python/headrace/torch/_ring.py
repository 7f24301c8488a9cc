"""Shared memory that carries batches from workers, and is reused between them.

Each worker has one anonymous file, which /dev/shm's size does not limit and which goes when its last user
does. `_core.Ring` manages what is in it.
"""

import contextlib
import mmap
import os
import weakref
from collections.abc import Iterator
from multiprocessing.reduction import DupFd
from typing import Any, NamedTuple

from headrace import _core


class Place(NamedTuple):
    """Where a worker has left a batch."""

    worker: int
    numbers: list[int]


class _File:
    """One process's view of one worker's file."""

    def __init__(self, descriptor: int) -> None:
        self.descriptor = descriptor
        self.ring = _core.Ring(descriptor)

    def __reduce__(self) -> tuple[Any, ...]:
        return _inherit, (DupFd(self.descriptor),)


def _inherit(handle: Any) -> _File:
    return _File(handle.detach())


def _create() -> _File:
    file = _File(os.memfd_create("headrace-ring"))
    os.posix_fallocate(file.descriptor, 0, _core.Ring.SLOTS)
    return file


def _free_pages(files: list[_File], owner: int) -> None:
    """Processes that were forked meanwhile hold the files open, and would keep their pages."""
    if os.getpid() == owner:
        for file in files:
            with contextlib.suppress(OSError), mmap.mmap(file.descriptor, 0) as memory:
                memory.madvise(mmap.MADV_REMOVE)


class Ring:
    """Made by the main process, and given to each worker as it starts."""

    _worker: int | None = None

    def __init__(self, workers: int) -> None:
        try:
            self._files = [_create() for _ in range(workers)]
        except (OSError, RuntimeError, AttributeError):
            self._files = []
        weakref.finalize(self, _free_pages, self._files, os.getpid()).atexit = False

    def start_worker(self, worker: int) -> None:
        """From now on this process sends, and reads image files straight into its shared memory."""
        if self._files:
            self._worker = worker
            self._files[worker].ring.start_worker()

    def reclaim(self, unread_too: bool = False) -> None:
        """Takes back the memory of the batches that were read, and of those that an epoch has abandoned."""
        if self._worker is not None:
            self._files[self._worker].ring.reclaim(unread_too)

    def send(self, images: _core.Batch, attached: bytes) -> Place | None:
        """Returns None where memory is short."""
        if self._worker is None or (numbers := self._files[self._worker].ring.send(images, attached)) is None:
            return None
        return Place(self._worker, numbers)

    @contextlib.contextmanager
    def read(self, place: Place) -> Iterator[tuple[_core.Batch, bytes]]:
        """Lends what was sent, and then hands its memory back to the worker."""
        ring = self._files[place.worker].ring
        try:
            yield ring.receive(place.numbers)
        finally:
            ring.release(place.numbers)
