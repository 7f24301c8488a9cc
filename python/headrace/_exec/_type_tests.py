"""Finds in a function's bytecode the lines whose test of a type would tell a lazy value from a real one.

The code is cut into terms, each of which ends at a comparison, a jump or an assignment. A term is such a test
if it takes a value's type, and also has something that stands for a real class: the class, a part of its
name, or the type of another value. Tests for other classes, and types in messages, are left alone.
"""

import dis
from collections import defaultdict
from collections.abc import Iterator
from itertools import pairwise
from types import CodeType
from typing import Any, NamedTuple

from headrace._lazy._image import Image
from headrace._lazy._numpy_array import LazyArray
from headrace._lazy._torch_tensor import LazyTensor

_FULL_NAMES: dict[str, type] = {
    "numpy.ndarray": LazyArray,
    "torch.Tensor": LazyTensor,
    "PIL.Image.Image": Image,
} | {f"PIL.{name}ImagePlugin.{name}ImageFile": Image for name in ("Jpeg", "Png", "WebP")}
_STAND_INS = {name.rpartition(".")[2]: kind for name, kind in _FULL_NAMES.items()}
# pandas takes for a scalar whatever has `__float__` and is neither a true ndarray nor a sequence.
_ASKS_IF_SCALAR = "is_scalar"
_ASKING = frozenset({"type", "__class__", _ASKS_IF_SCALAR})
_AS_TEXT = frozenset({"__name__", "__qualname__", "__module__", "str", "repr"})
_SEARCHES = frozenset({"startswith", "endswith", "find"})
_COMPARISONS = ("IS_OP", "COMPARE_OP", "CONTAINS_OP")
_ENDS = (*_COMPARISONS, "JUMP", "POP_", "STORE_", "RETURN", "RAISE", "YIELD", "FOR_ITER")
_PADDING = ("PUSH_NULL", "EXTENDED_ARG", "NOP")
_VARIABLES, _GLOBALS = ("LOAD_FAST", "LOAD_DEREF"), ("LOAD_GLOBAL", "LOAD_NAME")
_ATTRIBUTES = ("LOAD_ATTR", "LOAD_METHOD")
_COMPREHENSIONS = ("<listcomp>", "<setcomp>", "<dictcomp>", "<genexpr>")
_MOST_DEPTH, _MOST_CLASSES = 3, 64


class Question(NamedTuple):
    variables: set[str]
    kinds: tuple[type, ...]
    """The lazy values that would get a wrong answer."""
    depth: int
    """How far inside the variables they may be: 2 in `type(batch[0]["image"])`."""


class _Step(NamedTuple):
    line: int
    op: str
    value: Any


def may_ask(code: CodeType) -> bool:
    return not _ASKING.isdisjoint(code.co_names) or any(map(may_ask, filter(_is_loop, code.co_consts)))


def questions_in(code: CodeType, namespace: dict[str, Any]) -> dict[int, Question]:
    """By line. `namespace` has the code's globals."""
    found: dict[int, list[Question]] = defaultdict(list)
    steps = list(_steps(code))
    for term in _terms(steps):
        if kinds := _kinds(term, namespace):
            for line in {step.line for step in term if _name(step) in _ASKING}:
                found[line].append(Question(_variables(term), kinds, _depth(term)))
    # A comprehension sets its variable after its line has begun, so the test is of what it goes through.
    for line, op, value in steps:
        looped = found.get(line, []) if op == "FOR_ITER" else []
        if _is_loop(value) and (inner := questions_in(value, namespace).get(line)):
            looped = [inner]
        if looped:
            names = _variables([step for step in steps if step.line == line])
            found[line] += [Question(names, each.kinds, each.depth + 1) for each in looped]
    return {
        line: Question(
            {name for each in own for name in each.variables},
            tuple({kind for each in own for kind in each.kinds}),
            min(max(1, *(each.depth for each in own)), _MOST_DEPTH),
        )
        for line, own in found.items()
    }


def _is_loop(value: Any) -> bool:
    return type(value) is CodeType and value.co_name in _COMPREHENSIONS


def _steps(code: CodeType) -> Iterator[_Step]:
    starts, line = dict(dis.findlinestarts(code)), 0
    for each in dis.get_instructions(code):
        line = starts.get(each.offset) or line
        op = "BINARY_SUBSCR" if (each.opname, each.argrepr) == ("BINARY_OP", "[]") else each.opname
        if op.startswith("LOAD_FAST") and type(each.argval) is tuple:
            yield from (_Step(line, op, name) for name in each.argval)
        elif op not in _PADDING:
            yield _Step(line, op, each.argval)


def _terms(steps: list[_Step]) -> Iterator[list[_Step]]:
    """After `kind = type(image)`, a term that reads `kind` has that line's steps in its place."""
    term: list[_Step] = []
    stored: dict[Any, list[_Step]] = {}
    for step in steps:
        term += stored.get(step.value, [step]) if step.op.startswith(_VARIABLES) else [step]
        if step.op.startswith(_ENDS):
            yield term
            if step.op in ("STORE_FAST", "STORE_DEREF") and _is_type(term):
                stored[step.value] = term[:-1]
            term = []


def _is_type(term: list[_Step]) -> bool:
    """Whether it gives a type or its name, and not a new value, as `type(batch)(items)` does."""
    calls = sum(step.op.startswith("CALL") for step in term)
    return _asks(term) > 0 and calls <= sum(_name(step) in ("type", "str", "repr", "lower") for step in term)


def _name(step: _Step) -> str | None:
    return step.value if step.op.startswith(_GLOBALS + _ATTRIBUTES) else None


def _asks(term: list[_Step]) -> int:
    """How many types it takes, apart from those of literals, as in `type(None)`."""
    return sum(
        _name(step) == "__class__" or (_name(step) == "type" and after.op.startswith(_VARIABLES + _GLOBALS))
        for step, after in pairwise(term)
    )


def _kinds(term: list[_Step], namespace: dict[str, Any]) -> tuple[type, ...]:
    names, asks = set(map(_name, term)), _asks(term)
    kinds = {LazyArray} if _ASKS_IF_SCALAR in names else set[type]()
    if not asks:
        return tuple(kinds)
    # A name that has an attribute taken from it is a module, as in `Image.open`.
    last = {_name(step) for step, after in pairwise(term) if after.op not in _ATTRIBUTES}
    named = {_STAND_INS[name] for name in last if name in _STAND_INS}
    for value in (namespace.get(step.value, ()) for step in term if step.op in _GLOBALS):
        if type(value) in (tuple, list, set, frozenset, dict) and len(value) <= _MOST_CLASSES:
            kinds |= _stand_ins(value)
        named |= _stand_ins([value])
    if "issubclass" in names:  # Lazy images and tensors are true subclasses.
        kinds |= named & {LazyArray}
    if term[-1].op in _COMPARISONS or names & _SEARCHES:
        kinds |= set(_STAND_INS.values()) if asks > 1 else named
        kinds |= _spelled(term) if names & _AS_TEXT else set()
    return tuple(kinds)


def _stand_ins(values: Any) -> set[type]:
    names = [f"{each.__module__}.{each.__name__}" for each in list(values) if issubclass(type(each), type)]
    return {_FULL_NAMES[name] for name in names if name in _FULL_NAMES}


def _spelled(term: list[_Step]) -> set[type]:
    """The kinds whose real names hold one of the term's strings. A lazy array has the real name."""
    constants = [step.value for step in term if step.op == "LOAD_CONST"]
    items = [item for each in constants for item in (each if type(each) in (tuple, frozenset) else [each])]
    words = [each.lower() for each in items if type(each) is str and len(each) > 2]
    texts = {f"<class '{name.lower()}'>": kind for name, kind in _FULL_NAMES.items() if kind is not LazyArray}
    return {kind for text, kind in texts.items() if any(word in text for word in words)}


def _variables(steps: list[_Step]) -> set[str]:
    return {step.value for step in steps if step.op.startswith(_VARIABLES)}


def _depth(term: list[_Step]) -> int:
    members = [step for step in term if step.op in ("BINARY_SUBSCR", "LOAD_ATTR")]
    return sum(_name(step) not in {*_STAND_INS, *_ASKING, *_AS_TEXT, *_SEARCHES} for step in members)
