"""Runs other libraries' own code, and records the calls in which it would touch pixels. It never draws."""

from collections.abc import Callable
from contextlib import AbstractContextManager
from typing import Any

from headrace._lazy._nesting import leaves_of, rebuilt
from headrace._lazy._numpy_array import LazyArray
from headrace._runtime import _generators
from headrace._runtime._context import redirected, this_thread
from headrace._tracing import _hooks

# Compiled code may raise anything else for an object that is no true ndarray.
_UNRELATED = (MemoryError, OSError, RuntimeError, StopIteration)
_has_traced = False


def tracing(arrays: bool = True) -> AbstractContextManager[None]:
    """Inside, on this thread only, `PIL.Image.open` is lazy, and the hooked libraries record.

    Without `arrays`, NumPy arrays are real, unless the thread is tracing already. That is for code which
    cannot be run again, or whose results no loader of ours receives.
    """
    _hooks.install()
    return redirected(True, this_thread.lazy_arrays if this_thread.redirected else arrays)


def traced(function: Callable[[Any], Any], argument: Any) -> Any:
    """Traces a call. If it may have failed on a lazy array, it runs again with real ones, and draws alike."""
    global _has_traced
    # The states cost more than a whole sample of many recipes, so those without arrays save them once.
    states = _generators.states() if LazyArray.made or not _has_traced else None
    _has_traced, made = True, LazyArray.made
    try:
        with tracing():
            return function(argument)
    except _UNRELATED:
        raise
    except Exception:
        if LazyArray.made == made and LazyArray not in map(type, leaves_of(argument)):
            raise
    if states is not None:
        _generators.restore(states)
    leaves = [leaf._force() if type(leaf) is LazyArray else leaf for leaf in leaves_of(argument)]
    with tracing(arrays=False):
        return function(rebuilt(argument, iter(leaves)))
