"""The threads that compute and write pieces while the next ones are read."""

import functools
import shutil
from collections import deque
from collections.abc import Callable
from concurrent.futures import Future, ThreadPoolExecutor
from contextvars import copy_context
from typing import Any, TypeVar

import headrace as hr
from headrace._cli import disk, pieces
from headrace._cli.folder import Folder

_Result = TypeVar("_Result")
# A thread's time goes to the GPU, to a digest and to the disk in turn, so it takes several to keep all busy.
_MOST_THREADS = 8
_FULL_PIECES = 2


class Writer:
    """Runs a bounded number of tasks at once, and has a hidden folder for their drafts."""

    def __init__(self, folder: Folder) -> None:
        self.scratch = disk.temporary_in(folder.path)
        self.is_interrupted = False
        self.claim = functools.cache(folder.claim)
        self._most_tasks = min(max(hr.settings.threads // 2, _FULL_PIECES), _MOST_THREADS)
        self._threads = ThreadPoolExecutor(self._most_tasks, "headrace-writer")
        self._running: deque[tuple[Future[Any], int]] = deque()

    def submit(self, task: Callable[[], _Result], size: int) -> Future[_Result]:
        """First waits for room for a task that holds `size` bytes, and raises what others raised."""
        running, room = self._running, _FULL_PIECES * pieces.most_bytes() - size
        while running and (
            running[0][0].done()
            or len(running) == self._most_tasks
            or sum(held for _, held in running) > room
        ):
            running.popleft()[0].result()
        future = self._threads.submit(copy_context().run, task)
        running.append((future, size))
        return future

    def __enter__(self) -> "Writer":
        return self

    def __exit__(self, kind: object, error: BaseException | None, traceback: object) -> None:
        if not isinstance(error, Exception | None):  # On Ctrl-C, this ends each task at its next file.
            self.is_interrupted = True
            shutil.rmtree(self.scratch, ignore_errors=True)
        self._threads.shutdown()
        shutil.rmtree(self.scratch, ignore_errors=True)
