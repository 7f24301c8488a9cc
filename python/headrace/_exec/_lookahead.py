"""Sees the batches in an iterator's queue before torch takes them."""

import queue
from collections import deque
from collections.abc import Callable
from typing import Any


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
