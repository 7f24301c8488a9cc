"""Checks files as a loader's Dataset reads them, so that a bad one fails inside the Dataset's own `try`.

A file that fails the check is decoded at once, which raises Pillow's error. The quick check looks only at a
file's structure. The thorough check also decodes the formats whose structure proves nothing. It is used for a
sample that cannot be fetched again, and for the second fetch of a batch that failed late.
"""

from contextvars import ContextVar

from headrace import _core
from headrace._io import _pillow


class Reading:
    """The checks' state while a loader fetches one batch."""

    def __init__(self, is_thorough: bool) -> None:
        self.is_thorough = is_thorough
        self.files = 0
        self.has_bad_batch = False
        """Whether an `hr.Batch` has kept a bad file as a stand-in."""
        self.left_to_pillow: dict[str, str] = {}
        """The files that were left for Pillow to fail on, by what is wrong with them."""

    def __enter__(self) -> None:
        self._reset = current.set(self)

    def __exit__(self, *error: object) -> None:
        current.reset(self._reset)

    def file_behind(self, error: Exception) -> _core.DecodeError | None:
        """The DecodeError for an exception of Pillow's that is no OSError, if a bad file caused it."""
        reason = str(error) or type(error).__name__
        source = self.left_to_pillow.get(reason)
        return None if source is None else _core.DecodeError(source, reason)


current: ContextVar[Reading | None] = ContextVar("reading", default=None)


def refuse_bad(node: _core.Node, decoding: bool) -> None:
    """Raises for a stand-in, and with `decoding` for an image whose file Pillow cannot decode."""
    if (error := node.error) is not None:
        raise _core.DecodeError(error.source, error.reason)
    if decoding and not node.decodes():
        _core.check_frame(node)
        _pillow.decode(node.encoded() or b"", node.name)


def checked_batch(batch: _core.Batch) -> _core.Batch:
    """In a fetch, puts a stand-in in the place of each bad file."""
    if (reading := current.get()) is None:
        return batch
    nodes, has_changed = batch.nodes(), False
    reading.files += len(nodes)
    for place, node in enumerate(nodes):
        try:
            refuse_bad(node, decoding=reading.is_thorough or not node.looks_whole)
        except _core.DecodeError as error:
            reading.has_bad_batch = True
            if node.error is None:
                nodes[place], has_changed = _core.stand_in(error.source, error.reason), True
    return _core.Batch(nodes, batch.shape) if has_changed else batch
