"""Indices that may replace a batch of which every sample has failed.

They come from earlier batches. Only while an epoch has had no good sample is the sampler read ahead.
"""

import random
from collections import deque
from collections.abc import Collection
from typing import Any

from headrace.torch._tasks import Task, Tasks

_REMEMBERED_BATCHES = 256
_SPARES = 64
_MOST_LOOK_AHEAD = 4096


class Spares:
    """Remembers indices from the sampler. Others may belong to another rank or to the test split."""

    def __init__(self, tasks: Tasks) -> None:
        self._tasks = tasks
        self._good: deque[Collection[Any]] = deque(maxlen=_REMEMBERED_BATCHES)

    def note(self, good: Collection[Any]) -> None:
        self._good.append(good)

    def for_task(self, task: Task, tried: int) -> tuple[Any, ...] | None:
        """Indices that this pass has delivered, or else a later batch's. None if all have been tried."""
        if self._good:
            pool = [index for indices in self._good for index in indices]
            return None if tried else tuple(random.Random(task.number).sample(pool, min(len(pool), _SPARES)))
        later = self._tasks.peek(task.number + 1 + tried)
        is_near = later is not None and (not tried or later.position - task.position <= _MOST_LOOK_AHEAD)
        return tuple(later.indices) if later is not None and is_near else None
