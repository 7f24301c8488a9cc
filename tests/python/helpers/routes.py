"""Sends files to the GPU's optional decoders whatever that costs, and counts who decoded them."""

import contextlib
from collections import Counter

from headrace import _core


@contextlib.contextmanager
def routed(routing):
    """Gives a Counter that, after the block, holds the loads that each decoder completed for a GPU."""
    counts, before = Counter(), _core.decoded_loads()
    _core.set_routing(routing)
    try:
        yield counts
    finally:
        _core.set_routing(_core.Routing.BY_COST)
        counts.update(Counter(_core.decoded_loads()) - Counter(before))


def forced_to_gpu():
    return routed(_core.Routing.GPU)
