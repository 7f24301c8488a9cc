"""Progress bars. They go to stderr, and only to a terminal."""

from __future__ import annotations

import threading
from typing import Any

from tqdm import tqdm

# Its own lock is a named semaphore, which a process that is stopped would leave behind.
tqdm.set_lock(threading.RLock())


def bar(total: int, unit: str, *, disable: bool | None = None, **options: Any) -> tqdm[Any]:
    return tqdm(total=total, unit=f" {unit}", disable=disable, dynamic_ncols=True, **options)
