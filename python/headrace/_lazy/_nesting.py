"""All walking of nested values: samples, a call's arguments, lists of images, and objects of any class."""

import copy
import gc
import operator
import types
from collections import deque
from collections.abc import Callable, Iterable, Iterator, Mapping, MutableMapping
from typing import Any

import numpy as np

# The leaves of nested lists in row-major order, and the lists' lengths.
Flat = tuple[list[Any], tuple[int, ...]]
_IN_SAMPLES = (tuple, list, deque, MutableMapping)
MOST_DEPTH = 200
SCALARS = frozenset({str, bytes, int, float, bool, type(None)})
PROGRAM = (
    type,
    types.ModuleType,
    types.FunctionType,
    types.BuiltinFunctionType,
    types.GeneratorType,
    types.FrameType,
)
"""The references of these lead out of a value, into the rest of the program."""


def walk(
    value: Any,
    nests: tuple[type, ...],
    on_leaf: Callable[..., Any],
    on_nest: Callable[..., Any],
    depth: int = 0,
) -> Any:
    """Calls `on_leaf(leaf)` in order, and `on_nest(container, its members' results)` for each of `nests`."""
    # `isinstance` would be slow for an opened image, whose `__class__` is a property.
    if not issubclass(type(value), nests):
        return on_leaf(value)
    if depth == MOST_DEPTH:
        raise too_deep()
    results = []
    for member in _members(value):
        results.append(walk(member, nests, on_leaf, on_nest, depth + 1))
    return on_nest(value, results)


def too_deep() -> ValueError:
    return ValueError(f"lists, tuples or dicts are nested more than {MOST_DEPTH} deep, or one holds itself")


def is_deeper(value: Any, most: int, members: Callable[[Any], Iterable[Any]]) -> bool:
    """Whether `members` leads more than `most` steps down from a value, as it does in a cycle."""
    level = [value]
    for _ in range(most + 1):
        if not (level := list({id(each): each for holder in level for each in members(holder)}.values())):
            return False
    return True


def check_depth(value: Any) -> None:
    """For a value on its way to a function that recurses, such as `copy.deepcopy`."""

    def containers(holder: Any) -> Iterator[Any]:
        return (member for member in _members(holder) if issubclass(type(member), _IN_SAMPLES))

    if is_deeper([value], MOST_DEPTH, containers):
        raise too_deep()


def _members(container: Any) -> Any:
    return container if isinstance(container, (tuple, list, deque)) else container.values()


def references(holder: Any) -> Iterable[Any]:
    """What an object of any class holds, as the garbage collector sees it."""
    is_grid = issubclass(type(holder), np.ndarray) and holder.dtype == object
    return holder.flat if is_grid else gc.get_referents(holder)


def reachable(value: Any, members: Callable[[Any], Iterable[Any]]) -> Iterator[tuple[Any, list[Any]]]:
    """Each object but scalars, once and nearest first, and a list that in the end has all its holders.

    Unlike `walk`, this allows shared members and cycles.
    """
    holders: dict[int, list[Any]] = {id(value): []}
    queue = [value]
    for holder in queue:
        yield holder, holders[id(holder)]
        for member in members(holder):
            if type(member) not in SCALARS:
                if id(member) not in holders:
                    holders[id(member)] = []
                    queue.append(member)
                holders[id(member)].append(holder)


def leaves_of(sample: Any) -> list[Any]:
    """Everything inside nested tuples, lists and dicts, in order."""
    leaves: list[Any] = []
    walk(sample, _IN_SAMPLES, leaves.append, lambda container, members: None)
    return leaves


def rebuilt(sample: Any, leaves: Iterator[Any]) -> Any:
    """A copy of the nesting of `sample` around other leaves."""
    return walk(sample, _IN_SAMPLES, lambda leaf: next(leaves), _copy_with)


def _copy_with(container: Any, members: list[Any]) -> Any:
    if isinstance(container, (tuple, list, deque)):
        return type(container)(*members) if hasattr(container, "_fields") else type(container)(members)
    result = copy.copy(container)
    for key, member in zip(container, members, strict=True):
        result[key] = member
    return result


def in_arguments(arguments: Any, replace: Callable[[Any], Any]) -> Any:
    """Replaces the leaves of a call's arguments. Containers in which nothing changes are not copied."""
    return walk(arguments, (tuple, list, dict), replace, _argument_with)


def _argument_with(container: Any, members: list[Any]) -> Any:
    """A subclass of list or tuple becomes a plain one, since its constructor may take anything."""
    if all(map(operator.is_, members, _members(container))):
        return container
    if isinstance(container, dict):
        return _copy_with(container, members)
    return tuple(members) if isinstance(container, tuple) else members


def flatten(operation: str, items: Any, on_leaf: Callable[[Any], Flat]) -> Flat:
    """Flattens nested lists of equal lengths. A leaf may bring dimensions of its own."""
    flat: Flat = walk(items, (list, tuple), on_leaf, lambda container, rows: join(operation, rows))
    return flat


def join(operation: str, rows: list[Flat]) -> Flat:
    """Adds a leading dimension."""
    leaves: list[Any] = []
    first = rows[0][1] if rows else ()
    for place, (inner, shape) in enumerate(rows):
        if shape != first:
            raise ValueError(
                f"{operation}: item {place} holds {_describe(shape)} but item 0 holds "
                f"{_describe(first)}; nested lists must have equal lengths"
            )
        leaves += inner
    return leaves, (len(rows), *first)


def _describe(shape: tuple[int, ...]) -> str:
    return f"{' x '.join(map(str, shape))} images" if shape else "one image"


def as_list(operation: str, items: object) -> list[Any]:
    """The items of any iterable, refusing single sources that happen to be iterable."""
    if isinstance(items, list):
        return items
    if isinstance(items, str | bytes | bytearray | memoryview | Mapping) or not isinstance(items, Iterable):
        raise TypeError(f"{operation}: got one {type(items).__name__}, but takes a list; put it in brackets")
    return list(items)
