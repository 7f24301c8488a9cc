"""Shared memory that carries batches from workers, and is reused between them.

Each worker has one anonymous file, which /dev/shm's size does not limit and which goes when its last user
does. The file starts with a flag for each slot: the worker sets it, and the main process clears it. A slot
that is too small moves to the end of the file. Nobody ever waits for a slot.
"""

import contextlib
import mmap
import os
import weakref
from collections.abc import Iterator
from multiprocessing.reduction import DupFd
from typing import Any, NamedTuple

_FLAGS_BYTES = mmap.PAGESIZE
_HEADROOM = 1.25


class Place(NamedTuple):
    """Where a worker has left its bytes."""

    worker: int
    slot: int
    offset: int
    nbytes: int


class _File:
    """One process's view of one worker's file."""

    def __init__(self, descriptor: int) -> None:
        self.descriptor = descriptor
        self.memory: mmap.mmap | None = None
        weakref.finalize(self, os.close, descriptor).atexit = False

    def mapped(self, end: int = _FLAGS_BYTES) -> mmap.mmap:
        memory = self.memory  # Another thread may replace it meanwhile.
        if memory is None or len(memory) < end:
            memory = self.memory = mmap.mmap(self.descriptor, 0)
        return memory

    def __reduce__(self) -> tuple[Any, ...]:
        return _inherit, (DupFd(self.descriptor),)


def _inherit(handle: Any) -> _File:
    return _File(handle.detach())


def _create() -> _File:
    file = _File(os.memfd_create("headrace-ring"))
    os.posix_fallocate(file.descriptor, 0, _FLAGS_BYTES)
    return file


def _free_pages(files: list[_File], owner: int) -> None:
    """Processes that were forked meanwhile hold the files open, and would keep their pages."""
    if os.getpid() == owner:
        for file in files:
            with contextlib.suppress(OSError):
                file.mapped(os.fstat(file.descriptor).st_size).madvise(mmap.MADV_REMOVE)


class Ring:
    """Made by the main process, and given to each worker as it starts."""

    def __init__(self, workers: int, slots: int) -> None:
        try:
            self._files = [_create() for _ in range(workers)]
        except (OSError, AttributeError):
            self._files = []
        self._extents = [(0, 0)] * min(slots, _FLAGS_BYTES)  # Offset and size; each worker has its own copy.
        self._end = _FLAGS_BYTES
        weakref.finalize(self, _free_pages, self._files, os.getpid()).atexit = False

    def claim(self, worker: int, nbytes: int) -> tuple[Place, memoryview] | None:
        """Takes a slot for writing, or returns None where none is free or memory is short."""
        if not self._files:
            return None
        file = self._files[worker]
        try:
            slot = file.mapped().find(b"\0", 0, len(self._extents))
            if slot < 0:
                return None
            if self._extents[slot][1] < nbytes:
                self._grow(file, slot, nbytes)
            offset = self._extents[slot][0]
            memory = file.mapped(offset + nbytes)
        except OSError:
            return None
        memory[slot] = 1
        return Place(worker, slot, offset, nbytes), memoryview(memory)[offset : offset + nbytes]

    def reclaim(self, worker: int) -> None:
        """Frees the slots of batches that an abandoned epoch never read."""
        if self._files:
            with contextlib.suppress(OSError):
                self._files[worker].mapped()[: len(self._extents)] = bytes(len(self._extents))

    @contextlib.contextmanager
    def read(self, place: Place) -> Iterator[memoryview]:
        """Lends the bytes, and then hands their slot back to the worker."""
        end = place.offset + place.nbytes
        memory = self._files[place.worker].mapped(end)
        try:
            yield memoryview(memory)[place.offset : end]
        finally:
            memory[place.slot] = 0

    def _grow(self, file: _File, slot: int, nbytes: int) -> None:
        size = (int(nbytes * _HEADROOM) // mmap.PAGESIZE + 1) * mmap.PAGESIZE
        # Allocating now turns a lack of memory into an error here, instead of SIGBUS at the first write.
        os.posix_fallocate(file.descriptor, self._end, size)
        old_offset, old_size = self._extents[slot]
        self._extents[slot] = (self._end, size)
        self._end += size
        if old_size:
            with contextlib.suppress(OSError):
                file.mapped(self._end).madvise(mmap.MADV_REMOVE, old_offset, old_size)
