"""Gives real values to a line that could tell them from lazy ones, such as `if type(image) is np.ndarray`.

Such a line raises nothing, and would silently take the other branch. Python has no hook in `type`. So the
line is found in the bytecode, and just before it runs, the lazy values in its variables are replaced.
"""

import ctypes
import dis
import sys
from collections import defaultdict
from types import CodeType, FrameType
from typing import Any, NamedTuple

from headrace._exec._rewinding import attributes_of, with_members
from headrace._exec._settling import plain
from headrace._lazy._image import Image
from headrace._lazy._numpy_array import LazyArray
from headrace._lazy._torch_tensor import LazyTensor
from headrace._runtime import _callers

_FILES = ("JpegImageFile", "PngImageFile", "WebPImageFile")
_STAND_INS: dict[str, type] = {"ndarray": LazyArray, "Tensor": LazyTensor} | dict.fromkeys(
    ("Image", *_FILES), Image
)
# pandas takes for a scalar whatever has `__float__` and is neither a true ndarray nor a sequence.
_ASKS_TYPE, _ASKS_IF_SCALAR = ("type", "__class__"), "is_scalar"
_ASKING = frozenset({*_ASKS_TYPE, _ASKS_IF_SCALAR})
_COMPARISONS = ("IS_OP", "COMPARE_OP", "CONTAINS_OP")
# These are hooked with their questions in mind.
_KNOWN = frozenset({"PIL", "numpy", "torch", "torchvision"})
# Longer containers are a dataset's samples.
_MOST_MEMBERS = 64


class Question(NamedTuple):
    variables: set[str]
    kinds: tuple[type, ...]
    """The lazy values that would get a wrong answer."""


_found: dict[int, tuple[dict[int, Question], CodeType]] = {}
was_asked = False
"""Whether this process has had a lazy value at such a line."""


def lines_of(frame: FrameType) -> dict[int, Question]:
    code = frame.f_code
    if _ASKING.isdisjoint(code.co_names):
        return {}
    if id(code) not in _found:  # Hashing the code itself would read all of it.
        is_known = str(frame.f_globals.get("__name__")).partition(".")[0] in _KNOWN
        _found[id(code)] = {} if is_known else _questions_in(code), code
    return _found[id(code)][0]


def _questions_in(code: CodeType) -> dict[int, Question]:
    lines, starts, line = defaultdict(list), dict(dis.findlinestarts(code)), 0
    for instruction in dis.get_instructions(code):
        line = starts.get(instruction.offset) or line
        lines[line].append(instruction)
    return {line: Question(_variables(own), kinds) for line, own in lines.items() if (kinds := _kinds(own))}


def _kinds(line: list[dis.Instruction]) -> tuple[type, ...]:
    """A class counts if it is named after the question, and is then compared."""
    kinds: list[type] = []
    named: list[type] = []
    has_asked = False
    if {"issubclass", "type", "ndarray"} <= {each.argval for each in line if type(each.argval) is str}:
        kinds.append(LazyArray)
    for each in line:
        if each.opname.startswith("LOAD_") and type(each.argval) is str:
            has_asked |= each.argval in _ASKS_TYPE
            kinds += [LazyArray] * (each.argval == _ASKS_IF_SCALAR)
            named += [_STAND_INS[each.argval]] if has_asked and each.argval in _STAND_INS else []
        elif not each.opname.startswith(("LOAD_", "BUILD_", "EXTENDED_ARG")):
            kinds, named = kinds + named * (each.opname in _COMPARISONS), []
    return tuple(kinds)


def _variables(line: list[dis.Instruction]) -> set[str]:
    loaded = [each.argval for each in line if "LOAD_FAST" in each.opname or each.opname == "LOAD_DEREF"]
    return {name for names in loaded for name in (names if type(names) is tuple else [names])}


def prepare(frame: FrameType, name: str = "a test of type") -> None:
    """Replaces the variables of the frame's line, and their members, as in `type(sample["image"])`.

    The report reads `name` from the stack, as that of the call which needed pixels.
    """
    global was_asked
    (names, kinds), variables = lines_of(frame)[frame.f_lineno], frame.f_locals
    for variable in names & set(variables):
        value = variables[variable]
        is_lazy = issubclass(type(value), kinds)
        lazy = [value] if is_lazy else [each for each in members_of(value) if issubclass(type(each), kinds)]
        if not lazy or _callers.is_under_headrace(frame):
            continue
        was_asked, new = True, {id(each): plain(each) for each in lazy}
        frame.f_locals[variable] = new[id(value)] if is_lazy else with_members(value, new)
        if sys.version_info < (3, 13):
            ctypes.pythonapi.PyFrame_LocalsToFast(ctypes.py_object(frame), 0)


def members_of(value: Any) -> list[Any]:
    """Those of a sample, or an object's attributes."""
    members = value if issubclass(type(value), (list, tuple, dict)) else attributes_of(value)
    if len(members) > _MOST_MEMBERS:
        return []
    return list(members.values() if isinstance(members, dict) else members)
