"""How many batches are prepared ahead of the one that the caller waits for."""

_LEAST_AHEAD = 2
MOST_AHEAD = 7
_MOST_BYTES = 1 << 30
_BATCHES_JUDGED, _STARVED_SHARE = 16, 1 / 4


class Depth:
    """Prepares more batches ahead while the caller waits for files that decode on host threads, or starves.

    Other waits do not count, since more threads would only take the workers' cores. The depth grows only
    while all batches in flight fit in `_MOST_BYTES`.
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


class Hunger:
    """Tells when a caller is so quick that it starves, though the workers keep up."""

    def __init__(self) -> None:
        self._batches = 0
        self._since = self._held_up = 0.0

    def starves(self, held_up: float, now: float) -> bool:
        """`held_up` is how long it waited for a batch while others had no place ahead. Both are seconds."""
        self._batches += 1
        self._held_up += held_up
        if self._batches % _BATCHES_JUDGED:
            return False
        held_up, elapsed = self._held_up, now - self._since
        self._since, self._held_up = now, 0.0
        return self._batches > _BATCHES_JUDGED and held_up > _STARVED_SHARE * elapsed
