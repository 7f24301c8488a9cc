"""Gives real values to a line that could tell them from lazy ones, such as `if type(image) is np.ndarray`.

Such a line raises nothing, and would silently take the other branch. Python has no hook in `type`. So
`_type_tests` finds the line, and just before it runs, the lazy values in its variables are replaced.
"""

import ctypes
import sys
from types import CodeType, FrameType
from typing import Any

from headrace._exec._rewinding import attributes_of, with_members
from headrace._exec._settling import plain
from headrace._exec._type_tests import Question, may_ask, questions_in
from headrace._lazy._numpy_array import LazyArray
from headrace._runtime import _callers

# These are hooked with their questions in mind.
_KNOWN = frozenset({"PIL", "numpy", "torch", "torchvision"})
# Longer containers are a dataset's samples. A list up to the second length may also be a batch.
_MOST_MEMBERS, _MOST_SAMPLES = 64, 16384

_found: dict[int, tuple[dict[int, Question], CodeType]] = {}
may_be_asked = False
"""Whether this process has run a function with such a line about images or tensors, in whichever branch."""


def lines_of(frame: FrameType) -> dict[int, Question]:
    global may_be_asked
    code = frame.f_code
    if id(code) not in _found:  # Hashing the code itself would read all of it.
        asks = may_ask(code) and str(frame.f_globals.get("__name__")).partition(".")[0] not in _KNOWN
        if not asks and code.co_filename.startswith("<"):  # `eval` may make new code for every sample.
            return {}
        lines = questions_in(code, frame.f_globals) if asks else {}
        may_be_asked |= any(each.kinds != (LazyArray,) for each in lines.values())
        _found[id(code)] = lines, code
    return _found[id(code)][0]


def prepare(frame: FrameType, name: str = "a test of type") -> None:
    """Replaces the variables of the frame's line, and their members, as in `type(sample["image"])`.

    The report reads `name` from the stack, as that of the call which needed pixels.
    """
    (names, kinds, depth), variables = lines_of(frame)[frame.f_lineno], frame.f_locals
    for variable in names & set(variables):
        value = variables[variable]
        if not _holds(value, kinds, depth) or _callers.is_under_headrace(frame):
            continue
        frame.f_locals[variable] = _real(value, kinds, depth)
        if sys.version_info < (3, 13):
            ctypes.pythonapi.PyFrame_LocalsToFast(ctypes.py_object(frame), 0)


def _is_long_batch(value: Any) -> bool:
    return type(value) in (list, tuple) and _MOST_MEMBERS < len(value) <= _MOST_SAMPLES


def _holds(value: Any, kinds: tuple[type, ...], depth: int) -> bool:
    """A long batch is judged by its first sample, so that a list of labels costs nothing."""
    if issubclass(type(value), kinds) or not depth:
        return issubclass(type(value), kinds)
    return any(
        _holds(each, kinds, depth - 1) for each in members_of(value[:1] if _is_long_batch(value) else value)
    )


def _real(value: Any, kinds: tuple[type, ...], depth: int) -> Any:
    if issubclass(type(value), kinds):
        return plain(value)
    members = value if _is_long_batch(value) else members_of(value)
    lazy = [each for each in members if _holds(each, kinds, depth - 1)]
    return with_members(value, {id(each): _real(each, kinds, depth - 1) for each in lazy})


def members_of(value: Any) -> list[Any]:
    """Those of a sample, or an object's attributes."""
    members = value if issubclass(type(value), (list, tuple, dict)) else attributes_of(value)
    if len(members) > _MOST_MEMBERS:
        return []
    return list(members.values() if isinstance(members, dict) else members)
