"""State that holds for one `with` block, on one thread or task."""

import threading
from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from typing import TypeVar

_Value = TypeVar("_Value")


@contextmanager
def holding(variable: ContextVar[_Value], value: _Value) -> Iterator[None]:
    token = variable.set(value)
    try:
        yield
    finally:
        variable.reset(token)


class _ThisThread(threading.local):
    redirected = False  # whether other libraries' own functions record; see _tracing/
    lazy_arrays = True  # whether they may give lazy NumPy arrays


this_thread = _ThisThread()


@contextmanager
def redirected(value: bool, lazy_arrays: bool = True) -> Iterator[None]:
    earlier = this_thread.redirected, this_thread.lazy_arrays
    this_thread.redirected, this_thread.lazy_arrays = value, lazy_arrays
    try:
        yield
    finally:
        this_thread.redirected, this_thread.lazy_arrays = earlier
