"""How many batches are prepared ahead of the one that the caller waits for."""

_LEAST_AHEAD = 2
MOST_AHEAD = 7
_MOST_BYTES = 1 << 30


class Depth:
    """Prepares more batches ahead while the caller waits for files that decode on host threads.

    Waits for the GPU or the bus do not count, since more threads would only take the workers' cores. The
    depth grows only while all batches in flight fit in `_MOST_BYTES`.
    """

    def __init__(self, may_grow: bool) -> None:
        self.ahead = _LEAST_AHEAD
        self._most = MOST_AHEAD if may_grow else _LEAST_AHEAD
        self._batches = 0

    def note(self, waited: bool, nbytes: int) -> None:
        """Notes whether the caller waited for a batch. Waits for the first few are normal, and ignored."""
        self._batches += 1
        self._most = max(min(self._most, _MOST_BYTES // max(nbytes, 1) - 1), _LEAST_AHEAD)
        self.ahead = min(self.ahead + (waited and self._batches > _LEAST_AHEAD + 1), self._most)
