"""Timing one call at a time."""

import itertools
import statistics
import time
from collections.abc import Callable, Sequence
from typing import Any

_Step = Callable[[Any], object]


def durations_of(step: _Step, items: Sequence[Any], seconds: float) -> list[float]:
    """Of each call, for at least `seconds` and at least once through the items."""
    durations: list[float] = []
    end = time.perf_counter() + seconds
    for item in itertools.cycle(items):
        start = time.perf_counter()
        if start > end and len(durations) >= len(items):
            break
        step(item)
        durations.append(time.perf_counter() - start)
    return durations


def median_time(name: str, step: _Step, items: Sequence[Any], seconds: float) -> dict[str, Any]:
    durations_of(step, items, 0)
    median = statistics.median(durations_of(step, items, seconds))
    return {"name": name, "images_per_second": 1 / median, "milliseconds": median * 1e3}
