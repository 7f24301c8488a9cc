"""What the native transforms drew."""

from contextlib import contextmanager

from headrace import _core
from headrace._runtime import _random


@contextmanager
def logged_draws():
    """Gives a list that gets the transform, sample index and parameters of each draw when the block ends."""
    draws, trace = [], _core.transforms.Trace()
    position, index, _ = _random.take(1)
    with _random.DrawsFrom(_core.transforms.derive(position, 0), index, trace):
        yield draws
    draws += [(name, sample, dict(parameters)) for name, sample, parameters in trace.draws()]
