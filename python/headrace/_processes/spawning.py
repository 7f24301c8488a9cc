"""The 'spawn' start method, with variables for the child alone and a child that dies with its parent.

Changing `os.environ` around an ordinary start would not do: a thread of the parent that started CUDA just
then would get the child's order of GPUs.
"""

import contextlib
import fcntl
import io
import operator
import os
import signal
import subprocess
from multiprocessing import context, popen_spawn_posix, reduction, resource_tracker, spawn, util
from typing import Any

from headrace import _core
from headrace._runtime import _settings


class _Call:
    """Makes a call where it is unpickled."""

    def __init__(self, function: Any, *args: Any) -> None:
        self._call = function, args

    def __reduce__(self) -> tuple[Any, ...]:
        return self._call


class Spawned(popen_spawn_posix.Popen):
    """Runs a `Process` in a new interpreter. Waiting and signalling are the base class's."""

    def _launch(self, process: Any) -> None:
        message = self._pickle(process)
        # The child reads the message here, and its `parent_process()` watches the same pipe.
        inbox, outbox = os.pipe()
        # Each of these pipes reaches end-of-file when the process that holds its write end exits.
        self.sentinel, child_alive = os.pipe()
        lifeline, parent_alive = os.pipe()
        self.finalizer = util.Finalize(self, _close, (outbox, self.sentinel, parent_alive))
        tracker = resource_tracker.getfd()
        assert tracker is not None
        try:
            child = subprocess.Popen(
                spawn.get_command_line(tracker_fd=tracker, pipe_handle=inbox),
                env=os.environ | process._variables,
                pass_fds=[*self._fds, *process._files, tracker, inbox, child_alive, lifeline],  # type: ignore[attr-defined]
                start_new_session=process._own_session,
            )
            self.pid = child.pid
            child.returncode = 0  # Keeps `subprocess` from reaping the child itself.
            _kill_on_hangup(lifeline, -self.pid if process._own_session else self.pid)
        finally:
            _close(inbox, child_alive, lifeline)
        try:
            # A child that dies before it has read everything shows that in its exit code.
            with contextlib.suppress(BrokenPipeError), open(outbox, "wb", closefd=False) as pipe:
                pipe.write(message)
        except BaseException:
            self.kill()
            self.wait()
            raise

    def _pickle(self, process: Any) -> bytes:
        message = io.BytesIO()
        # Queues and locks let themselves be pickled only for a process that is being started.
        context.set_spawning_popen(self)
        try:
            reduction.dump(spawn.get_preparation_data(process.name), message)
            # The settings are applied before the arguments are unpickled, and again after, since the modules
            # that those import may change them.
            before, after = (_Call(_settings.apply, _settings.for_child()) for _ in range(2))
            pickler = reduction.ForkingPickler(message)
            if not process._sees_peers:
                pickler.dispatch_table.pop(_core.Tensor, None)
            pickler.dump(_Call(operator.getitem, (before, process, after), 1))
        finally:
            context.set_spawning_popen(None)
        return message.getvalue()


def _close(*files: int) -> None:
    for file in files:
        os.close(file)


def _kill_on_hangup(pipe: int, owner: int) -> None:
    """Has the kernel kill a process, or the group `-owner`, when the pipe's other end closes.

    This needs nothing from the child, which may be importing or stuck with the GIL. And unlike the
    parent-death signal, it does not fire when only the thread that started the child ends.
    """
    fcntl.fcntl(pipe, fcntl.F_SETOWN, owner)
    fcntl.fcntl(pipe, fcntl.F_SETSIG, signal.SIGKILL)
    fcntl.fcntl(pipe, fcntl.F_SETFL, os.O_ASYNC)
