"""Sees what other people's code does in a fetch: the exceptions that it raises, and its questions of type.

From Python 3.12 on, `sys.monitoring` shows both at almost no cost. Before, it takes a trace function, which
slows all Python code on the thread.
"""

import atexit
import contextlib
import functools
import sys
import threading
from collections.abc import Callable, Iterator
from types import CodeType, FrameType
from typing import Any

from torch.utils.data import get_worker_info

from headrace._exec import _questions
from headrace._runtime import _callers

OnRaise = Callable[[FrameType, BaseException], None]

_TOOLS = (4, 3)  # Python reserves the others, for debuggers and the like.
_monitoring: Any = getattr(sys, "monitoring", None)


class _ThisThread(threading.local):
    on_raise: OnRaise | None = None


_this_thread = _ThisThread()


def is_free() -> bool:
    return _tool() is not None


def is_possible() -> bool:
    """A debugger may have the only trace function."""
    return is_free() or sys.gettrace() in (None, _on_call)


@contextlib.contextmanager
def observing(on_raise: OnRaise) -> Iterator[None]:
    """On this thread, if that is possible. `on_raise` is called in each frame that an exception reaches."""
    outer, _this_thread.on_raise = _this_thread.on_raise, on_raise
    try:
        with _trace_function() if (tool := _tool()) is None else _events(tool):
            yield
    finally:
        _this_thread.on_raise = outer


@functools.cache
def _is_foreign(file: str) -> bool:
    return not _callers.is_ours_or_pythons(file)


def _raised(frame: FrameType, error: BaseException) -> None:
    # If our own code lets the exception through, it comes here again from the frame outside.
    if _this_thread.on_raise is not None and _is_foreign(frame.f_code.co_filename):
        _this_thread.on_raise(frame, error)


@functools.cache
def _tool() -> int | None:
    tool = next((tool for tool in _TOOLS if _monitoring and _monitoring.get_tool(tool) is None), None)
    if tool is not None:
        events = _monitoring.events
        _monitoring.use_tool_id(tool, "headrace")
        for event, callback in (
            (events.RAISE, _on_raise),
            (events.PY_START, _on_start),
            (events.LINE, _on_line),
        ):
            _monitoring.register_callback(tool, event, callback)
            # Finalisers still run after Python has cleared this module.
            atexit.register(_monitoring.register_callback, tool, event, None)
    return tool


_observers: list[None] = []


@contextlib.contextmanager
def _events(tool: int) -> Iterator[None]:
    """Python reports them while any thread is in here. A worker keeps them on, since switching costs time."""
    events = _monitoring.events.RAISE | _monitoring.events.PY_START
    _observers.append(None)
    _monitoring.set_events(tool, events)
    try:
        yield
    finally:
        _observers.pop()
        _monitoring.set_events(tool, events if _observers or get_worker_info() else 0)


def _on_raise(code: CodeType, offset: int, error: BaseException) -> None:
    _raised(sys._getframe(1), error)


def _on_start(code: CodeType, offset: int) -> Any:
    if _is_foreign(code.co_filename) and _questions.lines_of(sys._getframe(1)):
        _monitoring.set_local_events(_tool(), code, _monitoring.events.LINE)
    return _monitoring.DISABLE


def _on_line(code: CodeType, line: int) -> Any:
    if line not in _questions.lines_of(frame := sys._getframe(1)):
        return _monitoring.DISABLE
    if _this_thread.on_raise is not None:
        _questions.prepare(frame)
    return None


@contextlib.contextmanager
def _trace_function() -> Iterator[None]:
    if sys.gettrace() is not None:
        yield
        return
    sys.settrace(_on_call)
    try:
        yield
    finally:
        if sys.gettrace() is _on_call:  # The Dataset may have started a debugger.
            sys.settrace(None)


def _on_call(frame: FrameType, event: str, argument: Any) -> Any:
    if not _is_foreign(frame.f_code.co_filename):
        return None
    frame.f_trace_lines = bool(_questions.lines_of(frame))
    return _on_event


def _on_event(frame: FrameType, event: str, argument: Any) -> Any:
    if event == "exception":
        _raised(frame, argument[1])
    elif event == "line" and frame.f_lineno in _questions.lines_of(frame):
        _questions.prepare(frame)
    return _on_event
