"""Users' own ranges on a profiler's timeline."""

import contextlib
from collections.abc import Iterator

from headrace import _core


def trace(name: str) -> "contextlib._GeneratorContextManager[None]":
    """An NVTX range on this thread, as `with trace("forward"):` or `@trace("forward")`."""
    if not isinstance(name, str):
        raise TypeError(f'trace: the name is {name!r}, but must be a string, as in @trace("forward")')
    return _range(name)


@contextlib.contextmanager
def _range(name: str) -> Iterator[None]:
    _core.push_range(name)
    try:
        yield
    finally:
        _core.pop_range()
