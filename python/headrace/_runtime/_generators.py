"""The global generators of `random`, NumPy and torch, which other libraries' transforms draw from."""

import contextlib
import os
import random
import sys
import threading
from collections.abc import Iterator
from typing import Any

import numpy as np

States = tuple[Any, Any, Any]

lock = threading.RLock()
"""Held while a thread has seeded the generators and will restore them, since all threads share them."""


def of_torch() -> Any:
    """Torch's generator for the CPU, or None in a process without torch."""
    return getattr(sys.modules.get("torch"), "default_generator", None)


def states() -> States:
    generator = of_torch()
    return random.getstate(), np.random.get_state(legacy=False), generator and generator.get_state()


def restore(saved: States) -> None:
    random.setstate(saved[0])
    np.random.set_state(saved[1])
    if saved[2] is not None:
        of_torch().set_state(saved[2])


def seed(key: int) -> None:
    """Seeds all three. NumPy and torch share an algorithm and use 32 bits, so they get different halves."""
    random.seed(key)
    np.random.seed(key >> 32)
    if generator := of_torch():
        generator.manual_seed(key)


@contextlib.contextmanager
def borrowed() -> Iterator[States]:
    """Gives the generators' states, and restores them when the block ends."""
    with lock:
        saved = states()
        try:
            yield saved
        finally:
            restore(saved)


def tokens(count: int, generator: Any = None) -> list[int]:
    """Draws 63-bit numbers from torch. They repeat only if the generator was seeded again or rewound."""
    torch = sys.modules["torch"]
    drawn: list[int] = (
        torch.empty(count, dtype=torch.int64, device="cpu").random_(generator=generator).tolist()
    )
    return drawn


def copy_of(state: Any) -> Any:
    """A generator of torch that is in this state."""
    return sys.modules["torch"].Generator().set_state(state)


def _unlock_in_child() -> None:
    global lock
    lock = threading.RLock()


os.register_at_fork(after_in_child=_unlock_in_child)
