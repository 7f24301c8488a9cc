"""Pipes that carry fetched batches from the workers, beside torch's own queue.

Taking a result from torch's queue advances the sampler, so it must wait until the caller asks for a batch.
That queue therefore carries only tickets. The batches come through these pipes as soon as they are fetched,
so their tensors can be made ahead.
"""

import functools
import multiprocessing
import multiprocessing.util
import os
import pickle
import select
import struct
import threading
from collections.abc import Callable
from typing import Any, NamedTuple

_TICKET = struct.Struct("3q")
_THREAD = "headrace-pipes"
_SECONDS_AT_EXIT = 3


class Ticket(NamedTuple):
    """Names a batch. Tickets sort in the order in which their batches are wanted."""

    serial: int
    """Counts the passes over the loader."""
    number: int
    part: int
    """For a stream, the worker. For other datasets, the attempt."""


class Pipes:
    """Made by the main process, and given to each worker as it starts."""

    def __init__(self, workers: int) -> None:
        pairs = [multiprocessing.Pipe(duplex=False) for _ in range(workers)]
        self._readers, self._writers = [reader for reader, _ in pairs], [writer for _, writer in pairs]

    def __getstate__(self) -> dict[str, Any]:
        return {"_readers": [], "_writers": self._writers}

    def start_worker(self, worker: int) -> None:
        """Keeps only this worker's end, so that each side sees the other one go."""
        self._writer = self._writers.pop(worker)
        for end in self._readers + self._writers:
            end.close()

    def send(self, ticket: Ticket, pickled: bytes | memoryview) -> None:
        self._writer.send_bytes(_TICKET.pack(*ticket) + pickled)

    def listen(self, receive: Callable[[Ticket, Any], None]) -> None:
        """Once the workers run, calls `receive` on a thread with each value or error, until they end."""
        for writer in self._writers:
            writer.close()
        if self._readers:
            readers, self._readers = self._readers, []
            _join_at_exit(os.getpid())
            threading.Thread(target=_listen, args=(readers, receive), name=_THREAD, daemon=True).start()


@functools.cache
def _join_at_exit(process: int) -> None:
    """Python aborts if it ends while a daemon thread is inside torch, as one is that makes or frees a batch.

    Below priority 0, multiprocessing has ended the workers first. The wait has a limit, since a process that
    a worker has started may keep its pipe open.
    """

    def join() -> None:
        for thread in threading.enumerate():
            if thread.name == _THREAD:
                thread.join(_SECONDS_AT_EXIT)

    multiprocessing.util.Finalize(None, join, exitpriority=-1)


def _listen(readers: list[Any], receive: Callable[[Ticket, Any], None]) -> None:
    # `multiprocessing.connection.wait` would register every pipe again for each batch.
    pipes, by_number = select.poll(), {reader.fileno(): reader for reader in readers}
    for number in by_number:
        pipes.register(number, select.POLLIN)
    while by_number:
        for number, _ in pipes.poll():
            try:
                message = by_number[number].recv_bytes()
            except (EOFError, OSError):
                pipes.unregister(number)
                by_number.pop(number).close()
            else:
                receive(Ticket(*_TICKET.unpack_from(message)), _loaded(message[_TICKET.size :]))


def _loaded(pickled: bytes) -> Any:
    try:
        return pickle.loads(pickled)
    except Exception as error:
        return error.with_traceback(None)
