"""Sees the batches in an iterator's queue before torch takes them, and starts to make them."""

import queue
import weakref
from collections import deque
from collections.abc import Callable
from typing import Any

from headrace._exec._envelope import Envelope
from headrace._exec._moving import Habits, Move
from headrace._exec._settling import is_pending_tensor
from headrace.torch._structure import pictures_in


class Lookahead:
    """Stands in for the queue. Taking from it gives workers no new work, so nothing runs earlier for it."""

    def __init__(self, source: Any, on_arrival: Callable[[Any, Any], None]) -> None:
        self._source, self._on_arrival = source, on_arrival
        self._early: deque[Any] = deque()

    def __getattr__(self, name: str) -> Any:
        return getattr(vars(self).get("_source"), name)

    def get(self, block: bool = True, timeout: float | None = None) -> Any:
        if not self._early:
            return self._seen(self._source.get(block, timeout))
        if isinstance(self._early[0], Exception):
            raise self._early.popleft()
        return self._early.popleft()

    def look(self) -> bool:
        """Reads one more batch, if one has come. An error waits for its turn."""
        try:
            self._early.append(self._seen(self._source.get_nowait()))
        except queue.Empty:
            return False
        except Exception as error:
            self._early.append(error.with_traceback(None))
            return False
        return True

    def _seen(self, item: tuple[Any, Any]) -> tuple[Any, Any]:
        self._on_arrival(*item)
        return item


class Ahead:
    """Starts to make the lazy batches that the script will ask for next."""

    def __init__(self, habits: Habits) -> None:
        self.most = 0
        """How many may be on the GPU before the script moves them."""
        self._habits = habits
        # Torch keeps them, in its queue or out of order, unless it abandons the pass.
        self._arrived: weakref.WeakValueDictionary[int, Envelope] = weakref.WeakValueDictionary()

    def add(self, number: Any, data: Any) -> None:
        envelope = data[0] if type(data) is tuple else data  # torchdata sends the worker's state along.
        if isinstance(envelope, Envelope) and envelope.is_lazy:
            envelope.move = self._move_of(envelope)
            self._arrived[number] = envelope
            self._start(self.most)

    def deliver(self, envelope: Envelope) -> Move | None:
        if not envelope.is_lazy:
            return None
        move = envelope.move or self._move_of(envelope)
        for number in [number for number, each in self._arrived.items() if each is envelope]:
            del self._arrived[number]
        if self.most and not move.is_started:
            move.start()
        self._start(self.most - 1)
        return move

    def wants_more(self) -> bool:
        return len(self._arrived) < self.most - 1

    def _move_of(self, envelope: Envelope) -> Move:
        return Move(list(filter(is_pending_tensor, pictures_in(envelope.batch))), self._habits)

    def _start(self, most: int) -> None:
        moves = [envelope.move for _, envelope in sorted(self._arrived.items())]
        waiting = [move for move in moves if not move.is_started]
        for move in waiting[: max(most - (len(moves) - len(waiting)), 0)]:
            move.start()
