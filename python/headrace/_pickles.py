"""What the pickles of images, batches and tensors share."""

import copyreg
from typing import Any

from . import _core


def check_version(what: str, version: int, newest: int) -> None:
    """Refuses a pickle that a later release wrote."""
    if version > newest:
        raise ValueError(f"this {what} was pickled in format {version}; upgrade headrace to read it")


def _reduce(value: Any) -> tuple[Any, ...]:
    """What pickle makes of a compiled class from protocol 2 on. Before that, it cannot do so by itself."""
    return copyreg.__newobj__, (type(value),), value.__getstate__()  # type: ignore[attr-defined]


copyreg.pickle(_core.Node, _reduce)
copyreg.pickle(_core.Batch, _reduce)
