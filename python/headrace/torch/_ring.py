"""Shared memory that carries batches from workers, and is reused between them.

Each worker has one anonymous file, which /dev/shm's size does not limit and which goes when its last user
does. `_core.Ring` manages what is in it. A worker reads the paths that it opens straight into that file, and
images that the Dataset keeps stay there. Files are copied in instead once 1 GiB is in use, or the worker has
forked. The main process page-locks the file, so that a GPU fetches JPEG files from where they were read.

Where this memory cannot be had, as under a tight `ulimit -v`, or past 4 GiB for a worker, batches take the
worker's pipe, which is slower. Tensors over 1 MiB travel as in torch, through /dev/shm.
"""

import _thread
import contextlib
import fcntl
import mmap
import os
import resource
import weakref
from multiprocessing.reduction import DupFd
from typing import Any, NamedTuple

from headrace import _core
from headrace._io import _memory_files

_LEAST_BYTES, _MOST_BYTES = 1 << 20, 4 << 30
_SHARE_OF_ROOM = 8


class Place(NamedTuple):
    """Where a worker has left a batch."""

    worker: int
    numbers: list[int]


class _File:
    """One process's view of one worker's file. `ring` owns the descriptor."""

    def __init__(self, descriptor: int, most_bytes: int) -> None:
        self.descriptor, self._most_bytes = descriptor, most_bytes
        self.ring = _core.Ring(descriptor, most_bytes)

    def __reduce__(self) -> tuple[Any, ...]:
        return _inherit, (DupFd(self.descriptor), self._most_bytes)


def _inherit(handle: Any, most_bytes: int) -> _File:
    return _File(handle.detach(), most_bytes)


def _create(most_bytes: int) -> _File:
    file = _File(_memory_files.create("headrace-ring"), most_bytes)
    os.posix_fallocate(file.descriptor, 0, _core.Ring.SLOTS)
    return file


def _bytes_for_each(workers: int) -> int:
    """The size limit of one worker's file. Every process maps all files, which must fit under `ulimit -v`."""
    limit, _ = resource.getrlimit(resource.RLIMIT_AS)
    if limit == resource.RLIM_INFINITY:
        return _MOST_BYTES
    with open("/proc/self/statm") as sizes:
        room = limit - int(sizes.read().split()[0]) * mmap.PAGESIZE
    return min(max(room // _SHARE_OF_ROOM // workers, _LEAST_BYTES), _MOST_BYTES)


class _Pages:
    """The main process's claim on what is in a file. Its pages are freed when this is dropped."""

    def __init__(self, file: _File) -> None:
        weakref.finalize(self, _free_pages, file, os.getpid()).atexit = False


def _free_pages(file: _File, owner: int) -> None:
    """Closing is not enough, since processes forked meanwhile hold the file open."""
    if os.getpid() != owner:
        return
    try:
        _empty(file, fcntl.LOCK_NB)
    except OSError:
        # The file's worker still runs, so a thread waits for it. This may run inside the garbage
        # collector, where the locks of `threading` could deadlock.
        with contextlib.suppress(RuntimeError):
            _thread.start_new_thread(_empty, (file, 0))


def _empty(file: _File, flags: int) -> None:
    """Frees a file's pages once its worker has ended. A worker holds the lock for as long as it lives."""
    fcntl.lockf(file.descriptor, fcntl.LOCK_EX | flags)
    with contextlib.suppress(OSError), mmap.mmap(file.descriptor, 0) as memory:
        memory.madvise(mmap.MADV_REMOVE)


class Ring:
    """Made by the main process, and given to each worker as it starts."""

    _worker: int | None = None

    def __init__(self, workers: int) -> None:
        try:
            most_bytes = _bytes_for_each(workers)
            self._files = [_create(most_bytes) for _ in range(workers)]
        except (OSError, RuntimeError):
            self._files = []
        self._pages = [_Pages(file) for file in self._files]

    def start_worker(self, worker: int) -> None:
        """From now on this process sends, and reads image files straight into its shared memory."""
        if self._files:
            self._worker = worker
            fcntl.lockf(self._files[worker].descriptor, fcntl.LOCK_EX)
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

    def receive(self, place: Place) -> tuple[_core.Batch, bytes]:
        """What was sent. It keeps its memory while its images or a GPU need it, even if the worker ends."""
        return self._files[place.worker].ring.receive(place.numbers, self._pages[place.worker])
