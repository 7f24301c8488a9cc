"""Caches the C++ step that a transform builds from its attributes, until one of them is set or edited."""

from collections.abc import Mapping, Sequence
from enum import Enum
from numbers import Number
from typing import Any

from headrace._runtime._optional import loaded
from headrace.transforms._transform import Transform

_IMMUTABLE = frozenset({int, float, bool, str, bytes, type(None)})


class Watch:
    """Holds live dicts and lists and a copy of each, so that one `==` detects any edit."""

    __slots__ = ("copies", "live", "others")

    def __init__(self) -> None:
        self.live: list[Any] = []
        self.copies: list[Any] = []
        # Arrays and other containers, each with its contents. They take longer to compare.
        self.others: list[tuple[Any, Any]] = []

    def add_attributes(self, holder: object) -> None:
        """Watches which values an object has, but not what is in them."""
        self.live.append(vars(holder))
        self.copies.append(vars(holder).copy())

    def add(self, value: Any) -> None:
        """Watches all that a number, an array or a nesting of them holds."""
        if (kind := type(value)) in _IMMUTABLE:
            return
        if kind is list or kind is dict:
            self.live.append(value)
            self.copies.append(value.copy())
        elif not isinstance(value, tuple):
            if (contents := _contents(value)) is None:
                return
            self.others.append((value, contents))
            if hasattr(value, "tolist"):
                return
        for item in value.values() if hasattr(value, "values") else value:
            if type(item) not in _IMMUTABLE:
                self.add(item)


def _differs(watched: tuple[Any, Any]) -> bool:
    return bool(_contents(watched[0]) != watched[1])


def _contents(value: Any) -> Any:
    if isinstance(value, (Enum, Number, type)):
        return None
    if hasattr(value, "tolist"):
        return value.tolist()
    if isinstance(value, Mapping):
        return dict(value)
    is_sequence = isinstance(value, (Sequence, loaded("torch.nn", "ModuleList"))) and not isinstance(
        value, str
    )
    return list(value) if is_sequence else None


class Watched(Transform):
    """A transform whose `_made()` caches the result of `_make()` until an attribute changes."""

    # The result of `_make`, and its watch. The list is changed in place, since assigning would count as an
    # edit.
    _cache: Sequence[Any] = (None, None)

    def __getstate__(self) -> dict[str, Any]:
        return {name: value for name, value in vars(self).items() if name != "_cache"}

    def _check_nesting(self) -> None:
        """Raises if it holds transforms too deep for `_watch` and `_make`, which recurse."""

    def _watch(self, watch: Watch) -> None:
        """Adds all that `_make` reads."""
        vars(self).setdefault("_cache", [None, None])
        watch.add_attributes(self)

    def _make(self) -> Any:
        raise NotImplementedError

    def _made(self) -> Any:
        made, watch = self._cache
        try:
            is_current = watch is not None and watch.live == watch.copies
        # An edit involves an array, whose `==` has no truth value.
        except (RuntimeError, TypeError, ValueError):
            is_current = False
        if is_current and not (watch.others and any(map(_differs, watch.others))):
            return made
        self._check_nesting()
        self._watch(watch := Watch())
        made = self._make()
        vars(self)["_cache"][:] = made, watch
        return made
