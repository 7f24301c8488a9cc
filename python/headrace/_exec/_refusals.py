"""Notices code that fails only because a value is lazy, such as a C extension that insists on a true ndarray.

Such an exception may end the fetch. Or the Dataset catches it and takes another sample, which would silently
change the batch. From Python 3.12 on, `sys.monitoring` shows those exceptions too.
"""

import contextlib
import functools
import sys
import threading
import traceback
from collections.abc import Iterator
from types import CodeType, FrameType
from typing import Any

from headrace._io import _pillow
from headrace._lazy._cell import Cell
from headrace._lazy._numpy_array import LazyArray
from headrace._lazy._tensor import Lazy
from headrace._runtime import _callers

Place = tuple[CodeType, int]
"""An instruction that has raised."""

_UNRELATED = (StopIteration, StopAsyncIteration, LookupError, OSError, ImportError, MemoryError)
_TOOLS = (4, 3)  # Python reserves the others, for debuggers and the like.
_monitoring: Any = getattr(sys, "monitoring", None)


class Raised:
    """The exceptions of one fetch, caught or not."""

    def __init__(self, harmless: set[Place], is_traced: bool) -> None:
        self.places: set[Place] = set()
        self.suspects: dict[Place, _callers.Cause] = {}
        """Those that laziness may have caused."""
        self._harmless, self._is_traced = harmless, is_traced

    def note(self, frame: FrameType, place: Place, error: BaseException) -> None:
        self.places.add(place)
        if self._is_traced and place not in self._harmless and _concerns_lazy_array(frame, error):
            cause = _callers.cause(_callers.outwards(frame))
            self.suspects.setdefault(place, cause._replace(call=_name_of(error)))
            # A Dataset that tries samples until one works would otherwise never return.
            _pillow.this_thread.redirected = False


class _ThisThread(threading.local):
    raised: Raised | None = None


_this_thread = _ThisThread()


def _on_raise(code: CodeType, offset: int, error: BaseException) -> None:
    raised = _this_thread.raised
    if raised is None or not isinstance(error, Exception) or isinstance(error, _UNRELATED):
        return
    # NumPy asks a number for an array's methods, as in `np.prod(2)`, several times a sample.
    if type(error) is AttributeError and type(error.obj) in (int, float, tuple):
        return
    # If our own code lets the exception through, it comes here again from the frame outside.
    if not _callers.is_ours_or_pythons(code.co_filename) and not _callers.is_under_headrace(sys._getframe(1)):
        raised.note(sys._getframe(1), (code, offset), error)


@functools.cache
def _tool() -> int | None:
    tool = next((tool for tool in _TOOLS if _monitoring and _monitoring.get_tool(tool) is None), None)
    if tool is not None:
        _monitoring.use_tool_id(tool, "headrace")
        _monitoring.register_callback(tool, _monitoring.events.RAISE, _on_raise)
    return tool


_watched: list[Raised] = []


@contextlib.contextmanager
def noting(raised: Raised) -> Iterator[None]:
    """Adds this thread's exceptions to `raised`. Python only reports them while some thread is in here."""
    if (tool := _tool()) is None:
        yield
        return
    outer, _this_thread.raised = _this_thread.raised, raised
    _watched.append(raised)
    _monitoring.set_events(tool, _monitoring.events.RAISE)
    try:
        yield
    finally:
        _this_thread.raised = outer
        _watched.remove(raised)
        _monitoring.set_events(tool, _monitoring.events.RAISE if _watched else 0)


def _concerns_lazy_array(frame: FrameType, error: BaseException) -> bool:
    """Lazy images and tensors are true subclasses, so only arrays are ever refused."""
    if any(type(value) is LazyArray for value in frame.f_locals.values()):
        return True
    return LazyArray.made > 0 and any("array" in str(each).lower() for each in error.args)


def _name_of(error: BaseException) -> str:
    return f"{type(error).__module__}.{type(error).__name__}".removeprefix("builtins.")


def cause_of(error: BaseException) -> _callers.Cause:
    lines = list(traceback.walk_tb(error.__traceback__))
    return _callers.cause(reversed(lines))._replace(call=_name_of(error))


def involves_lazy_value(error: BaseException) -> bool:
    frames = (frame for frame, _ in traceback.walk_tb(error.__traceback__))
    return any(issubclass(type(value), Cell | Lazy) for frame in frames for value in frame.f_locals.values())
