"""How many batches are prepared ahead of the one that the caller waits for."""

_LEAST_AHEAD = 2
MOST_AHEAD = 7
_MOST_BYTES = 1 << 30


class Depth:
    """Grows while the caller waits for batches in which files decode on host threads.

    Other waits are for the GPU or the bus, and more threads would only take the workers' cores. The batches
    beyond the least must fit in a fixed amount of memory, together with the others.
    """

    def __init__(self, may_grow: bool) -> None:
        self.ahead = _LEAST_AHEAD
        self._most = MOST_AHEAD if may_grow else _LEAST_AHEAD
        self._batches = 0

    def note(self, waited: bool, nbytes: int) -> None:
        """Takes in one batch. The first few started together, so waiting for those says nothing."""
        self._batches += 1
        self._most = max(min(self._most, _MOST_BYTES // max(nbytes, 1) - 1), _LEAST_AHEAD)
        self.ahead = min(self.ahead + (waited and self._batches > _LEAST_AHEAD + 1), self._most)
