"""What the pickles of images, batches and tensors share: one name, `headrace._unpickle`, and a version."""

import copyreg
from collections.abc import Callable
from typing import Any

from headrace import _core

_readers: dict[str, tuple[int, Callable[..., Any]]] = {}


def register(kind: str, newest_version: int, reader: Callable[..., Any]) -> None:
    """`reader` makes a value from its state. Pickles hold the kind, so that must never change."""
    _readers[kind] = newest_version, reader


def reduced(kind: str, *state: Any, version: int = 1) -> tuple[Any, ...]:
    """What `__reduce__` returns."""
    return unpickle, (kind, version, *state)


def unpickle(kind: str, version: int, *state: Any) -> Any:
    if kind not in _readers or version > _readers[kind][0]:
        raise ValueError(f"this {kind} was pickled in format {version}; upgrade headrace to read it")
    return _readers[kind][1](*state)


unpickle.__module__, unpickle.__qualname__ = "headrace", "_unpickle"


def _reduce(value: Any) -> tuple[Any, ...]:
    """Reduces a compiled class as protocol 2 does, so that protocols 0 and 1 can store it too."""
    return copyreg.__newobj__, (type(value),), value.__getstate__()  # type: ignore[attr-defined]


copyreg.pickle(_core.Node, _reduce)
copyreg.pickle(_core.Batch, _reduce)
