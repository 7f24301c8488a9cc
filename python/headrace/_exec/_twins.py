"""For `verify`: copies of a fetching process that make its batches without Headrace.

They are forks, so whatever the Dataset changes in itself, such as a cache, a counter or a generator, the
script's own copy stays as it was. There are two, to tell a difference from a Dataset that never repeats.
"""

import contextlib
import multiprocessing
import os
import pickle
import signal
import stat
import warnings
import weakref
from collections.abc import Callable
from multiprocessing.connection import Connection
from typing import Any

import torch
from torch.utils.data import IterableDataset

from headrace._exec._comparing import Leaves, difference, leaves_of
from headrace._exec._rewinding import Rewinder
from headrace._runtime import _forcing, _generators

_MOST_SECONDS = 300


class Twins:
    def __init__(self, create: Callable[[], Any], dataset: Any, batches: int) -> None:
        self._left = batches
        can_fork = not isinstance(dataset, IterableDataset) or Rewinder(dataset).mark_stream() is not None
        self._twins = [_Twin(create), _Twin(create)] if can_fork else []
        self._problem = "the IterableDataset reads from something that reading uses up"

    def fetch(self, indices: Any) -> bytes | str | None:
        """The batch's pickled leaves, or why there are none, or None once enough have been verified."""
        self._left -= 1
        if self._left < 0:
            return None
        if not self._twins:
            return self._problem
        try:
            task = pickle.dumps((indices, _generators.states()))
            first, second = (twin.fetch(task) for twin in self._twins)
        except (OSError, EOFError, pickle.PicklingError, TypeError, AttributeError) as error:
            self._twins, self._problem = [], f"a copy of the Dataset could not run: {error!r}"
            return self._problem
        if not self._left:
            self._twins = []
        if isinstance(first, str) or isinstance(second, str):
            return first if isinstance(first, str) else str(second)
        if difference(first, second) is not None:
            return "two runs without Headrace differ too; is there a generator without a seed?"
        return pickle.dumps(first)


class _Twin:
    def __init__(self, create: Callable[[], Any]) -> None:
        self._pipe, theirs = multiprocessing.Pipe()
        states = _generators.states()
        with warnings.catch_warnings():
            warnings.simplefilter("ignore", DeprecationWarning)  # Of threads, as for torch's workers.
            child = os.fork()
        if child == 0:
            try:
                _generators.restore(states)  # A fork seeds `random` anew.
                _serve(theirs, create)
            finally:
                os._exit(0)
        theirs.close()
        weakref.finalize(self, _end, child, os.getpid())

    def fetch(self, task: bytes) -> Leaves | str:
        self._pipe.send_bytes(task)
        if not self._pipe.poll(_MOST_SECONDS):
            raise TimeoutError(f"no batch in {_MOST_SECONDS} seconds")
        return pickle.loads(self._pipe.recv_bytes())  # type: ignore[no-any-return]


def _end(child: int, parent: int) -> None:
    if os.getpid() == parent:
        with contextlib.suppress(OSError):
            os.kill(child, signal.SIGKILL)
            os.waitpid(child, 0)


def _serve(pipe: Connection, create: Callable[[], Any]) -> None:
    _leave_files_alone(pipe.fileno())
    torch.set_num_threads(1)  # OpenMP's threads are gone.
    with _forcing.unreported():
        fetcher = create()
        while True:
            indices, states = pickle.loads(pipe.recv_bytes())
            _generators.restore(states)
            try:
                answer = pickle.dumps(leaves_of(fetcher.fetch(indices)))
            except Exception as error:
                answer = pickle.dumps(f"a copy of the Dataset raised {error!r}")
            pipe.send_bytes(answer)


def _leave_files_alone(kept: int) -> None:
    """A fork shares its parent's files, with their positions. This one gets its own, for reading only."""
    for descriptor in set(map(int, os.listdir("/proc/self/fd"))) - {kept}:
        with contextlib.suppress(OSError):
            if stat.S_ISREG(os.fstat(descriptor).st_mode) and descriptor > 2:
                own = os.open(f"/proc/self/fd/{descriptor}", os.O_RDONLY)
                os.lseek(own, os.lseek(descriptor, 0, os.SEEK_CUR), os.SEEK_SET)
            else:
                own = os.open(os.devnull, os.O_RDWR)
            os.dup2(own, descriptor)
            os.close(own)
