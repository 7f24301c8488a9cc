"""Batches that workers have sent, of which the next few are being made into tensors."""

import threading
from collections.abc import Callable
from concurrent.futures import Future

from headrace.torch._depth import Depth
from headrace.torch._fetching import Fetched
from headrace.torch._pipes import Ticket
from headrace.torch._preparing import Ready

Submit = Callable[[Fetched], Future[Ready]]


class Inbox:
    def __init__(self) -> None:
        self._changed = threading.Condition()
        self._serial = 0
        self._pass: tuple[Submit, Depth] | None = None
        self._waiting: dict[Ticket, Fetched] = {}
        self._started: dict[Ticket, Future[Ready]] = {}

    def start(self, serial: int, submit: Submit, depth: Depth) -> None:
        with self._changed:
            self._serial, self._pass = serial, (submit, depth)

    def stop(self) -> None:
        """Drops this pass's batches, also those that are still to come."""
        with self._changed:
            self._pass = None
            self._waiting.clear()
            self._started.clear()

    def receive(self, ticket: Ticket, value: Fetched | Exception) -> None:
        with self._changed:
            if self._pass is None or ticket.serial != self._serial:
                return
            self._waiting[ticket] = value if isinstance(value, Fetched) else Fetched(error=value)
            self._run_ahead()
            self._changed.notify()

    def take(self, ticket: Ticket) -> Future[Ready]:
        """A worker sends a batch before it gives torch the ticket, so the wait here is short."""
        with self._changed:
            self._changed.wait_for(lambda: ticket in self._waiting or ticket in self._started)
            if ticket in self._waiting:
                self._start(ticket)
            future = self._started.pop(ticket)
            self._run_ahead()
            return future

    @property
    def has_backlog(self) -> bool:
        return bool(self._waiting)

    def _run_ahead(self) -> None:
        while self._pass is not None and self._waiting and len(self._started) < self._pass[1].ahead:
            self._start(min(self._waiting))

    def _start(self, ticket: Ticket) -> None:
        assert self._pass is not None
        self._started[ticket] = self._pass[0](self._waiting[ticket])
        del self._waiting[ticket]
