"""Notices code that fails only because a value is lazy, such as a C extension that insists on a true ndarray.

Such an exception may end the fetch. Or the Dataset catches it and takes another sample, which would silently
change the batch. `_observing` shows those exceptions too.
"""

import traceback
from types import CodeType, FrameType

from headrace._exec._questions import members_of
from headrace._io import _pillow
from headrace._lazy._cell import Cell
from headrace._lazy._numpy_array import LazyArray
from headrace._lazy._tensor import Lazy
from headrace._runtime import _callers

Place = tuple[CodeType, int]
"""An instruction that has raised."""

_UNRELATED = (StopIteration, StopAsyncIteration, KeyError, OSError, ImportError, MemoryError)


class Raised:
    """The exceptions of one fetch, caught or not."""

    def __init__(self, harmless: set[Place], is_traced: bool) -> None:
        self.places: set[Place] = set()
        self.suspects: dict[Place, _callers.Cause] = {}
        """Those that laziness may have caused."""
        self._harmless, self._is_traced = harmless, is_traced

    def note(self, frame: FrameType, error: BaseException) -> None:
        if not isinstance(error, Exception) or isinstance(error, _UNRELATED):
            return
        # NumPy asks a number for an array's methods, as in `np.prod(2)`, several times a sample.
        if type(error) is AttributeError and type(error.obj) in (int, float, tuple):
            return
        if _callers.is_under_headrace(frame):
            return
        self.places.add(place := (frame.f_code, frame.f_lasti))
        if self._is_traced and place not in self._harmless and _concerns_lazy_array(frame, error):
            cause = _callers.cause(_callers.outwards(frame))
            self.suspects.setdefault(place, cause._replace(call=_name_of(error)))
            # A Dataset that tries samples until one works would otherwise never return.
            _pillow.this_thread.redirected = False


def _concerns_lazy_array(frame: FrameType, error: BaseException) -> bool:
    """Lazy images and tensors are true subclasses, so only arrays are ever refused."""
    if not LazyArray.made:
        return False
    if any(
        type(each) is LazyArray for value in frame.f_locals.values() for each in (value, *members_of(value))
    ):
        return True
    return any("array" in str(each).lower() for each in error.args)


def _name_of(error: BaseException) -> str:
    return f"{type(error).__module__}.{type(error).__name__}".removeprefix("builtins.")


def cause_of(error: BaseException) -> _callers.Cause:
    lines = list(traceback.walk_tb(error.__traceback__))
    return _callers.cause(reversed(lines))._replace(call=_name_of(error))


def involves_lazy_value(error: BaseException) -> bool:
    frames = (frame for frame, _ in traceback.walk_tb(error.__traceback__))
    return any(issubclass(type(value), Cell | Lazy) for frame in frames for value in frame.f_locals.values())
