"""Puts a Dataset back as it was, as far as that is safe, so that a fetch can run again with the same draws.

Besides the global ones, a Dataset and its transforms may have generators of their own, as Albumentations'
do. Those are found by following references from the Dataset and `collate_fn`.
"""

import io
import itertools
import queue
import random
import socket
import sys
import types
from collections import Counter, OrderedDict, defaultdict, deque
from collections.abc import Callable, Iterator
from multiprocessing import connection, queues
from typing import Any

import numpy as np
import torch
from torch.utils.data import IterableDataset

from headrace._lazy._nesting import PROGRAM, reachable, references
from headrace._lazy._numpy_array import LazyArray
from headrace._lazy._tensor import Lazy
from headrace._runtime import _generators

# Longer containers are a dataset's samples.
_MOST_MEMBERS, _MOST_OBJECTS = 64, 5000
# A longer container is not copied for each batch. Rewinding only takes away what was added to its end.
_MOST_COPIED = 2048
_CONTAINERS = (list, dict, set, deque, Counter, OrderedDict, defaultdict)
_GENERATORS = (random.Random, np.random.RandomState, np.random.Generator, torch.Generator)
_QUEUES = (queue.Queue, queue.SimpleQueue, queues.Queue, queues.SimpleQueue)
_CHANNELS = (*_QUEUES, io.IOBase, socket.socket, connection.Connection)
_OPAQUE = (*_GENERATORS, *_CHANNELS, *PROGRAM, np.ndarray, torch.Tensor, Lazy)


class Rewinder:
    def __init__(self, *roots: object) -> None:
        self._roots = roots
        # A stream is marked only once in a pass.
        self._most_copied = sys.maxsize if isinstance(roots[0], IterableDataset) else _MOST_COPIED
        self._objects = [each for each, _ in itertools.islice(reachable(roots, _members), _MOST_OBJECTS)]
        self._generators = [each for each in self._objects + _globals(self._objects) if _is_generator(each)]
        self._containers = [each for each in self._objects if type(each) in _CONTAINERS]
        self._containers += [vars(each) for each in self._objects if _has_attributes(each)]
        self._is_used_up = any(
            issubclass(kind, (Iterator, *_QUEUES)) and not issubclass(kind, io.IOBase)
            for kind in set(map(type, self._objects))
        )

    def mark(self) -> Callable[[], None] | None:
        """Returns a function that rewinds the generators, attributes and containers to now.

        Returns None if the Dataset holds something that reading uses up. It is taken to seek in its files.
        """
        return None if self._is_used_up else self._mark()

    def mark_stream(self) -> Callable[[], None] | None:
        """As `mark`, for a stream that is about to start. That may read on from where a file stands."""
        return None if any(issubclass(type(each), _CHANNELS) for each in self._objects) else self.mark()

    def _mark(self) -> Callable[[], None]:
        shared, own = _generators.states(), [(each, _state(each)) for each in self._generators]
        copies = [(each, _contents(each)) for each in self._containers if len(each) <= self._most_copied]
        lengths = [(each, len(each)) for each in self._containers if len(each) > self._most_copied]

        def rewind() -> None:
            _generators.restore(shared)
            for generator, state in own:
                _set_state(generator, state)
            for container, contents in copies:
                _refill(container, contents)
            for container, length in lengths:
                while len(container) > length and not isinstance(container, set):
                    container.popitem() if isinstance(container, dict) else container.pop()

        return rewind

    def replace_kept_arrays(self) -> None:
        """Puts true ndarrays wherever the Dataset has cached lazy ones, which would be refused again."""
        if not LazyArray.made:
            return
        roots = [*self._roots, *(each for each in _globals(self._objects) if type(each) in (dict, list))]
        found = list(reachable(roots, lambda holder: _members(holder, sys.maxsize)))
        holders = {id(each): own for each, own in found}
        new = {id(each): each._force() for each, _ in found if type(each) is LazyArray}
        changed = {id(holder): holder for key in new for holder in holders[key]}
        while changed:
            key, holder = changed.popitem()
            if (copy := with_members(holder, new)) is not holder:
                new[key] = copy
                changed |= {id(outer): outer for outer in holders[key]}


def with_members(holder: Any, new: dict[int, Any]) -> Any:
    """Replaces members by their ids, in place. A tuple is copied."""
    if isinstance(holder, tuple):
        return tuple.__new__(type(holder), [new.get(id(member), member) for member in holder])
    if isinstance(holder, list):
        holder[:] = [new.get(id(member), member) for member in holder]
    else:
        items = holder if isinstance(holder, dict) else getattr(holder, "__dict__", {})
        items.update({key: new[id(member)] for key, member in items.items() if id(member) in new})
    return holder


def _contents(container: Any) -> Any:
    if isinstance(container, OrderedDict):
        return container.copy()
    return dict.copy(container) if isinstance(container, dict) else list(container)


def _refill(container: Any, contents: Any) -> None:
    """Never empties an object's attributes, which another thread may be reading."""
    if type(container) is dict:
        for key in container.keys() - contents.keys():
            del container[key]
    else:
        container.clear()
    container.extend(contents) if isinstance(container, list | deque) else container.update(contents)


def attributes_of(value: object) -> dict[str, Any]:
    return vars(value) if _has_attributes(value) else {}


def _has_attributes(value: object) -> bool:
    return not issubclass(type(value), _OPAQUE) and type(value).__dictoffset__ != 0


def _members(holder: Any, most: int = _MOST_MEMBERS) -> list[Any]:
    kind = type(holder)
    if kind is types.FunctionType:
        return [holder.__closure__, holder.__defaults__]
    if issubclass(kind, _OPAQUE) or kind.__module__ in ("logging", "threading"):
        return []
    if issubclass(kind, (list, tuple, dict, set)) and len(holder) > most:
        return []
    return [*attributes_of(holder).values(), *references(holder)]


def _globals(objects: list[Any]) -> list[Any]:
    """The values in the modules that define these functions, or these objects' classes."""
    names = {(each if type(each) is types.FunctionType else type(each)).__module__ for each in objects}
    names -= sys.stdlib_module_names - {"__main__"}
    return [value for name in names for value in getattr(sys.modules.get(name), "__dict__", {}).values()]


def _is_generator(value: Any) -> bool:
    kind = type(value)
    if issubclass(kind, torch.Generator):
        return value.device.type == "cpu"  # type: ignore[no-any-return]
    return issubclass(kind, _GENERATORS) and not issubclass(kind, random.SystemRandom)


def _state(generator: Any) -> Any:
    if isinstance(generator, np.random.Generator):
        return generator.bit_generator.state
    if isinstance(generator, np.random.RandomState):
        return generator.get_state(legacy=False)
    return generator.getstate() if isinstance(generator, random.Random) else generator.get_state()


def _set_state(generator: Any, state: Any) -> None:
    if isinstance(generator, np.random.Generator):
        generator.bit_generator.state = state
    elif isinstance(generator, random.Random):
        generator.setstate(state)
    else:
        generator.set_state(state)
