"""Where the transforms' draws come from."""

from __future__ import annotations

import operator
import os
import random
import sys
from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager
from contextvars import ContextVar

from headrace import _core

_MASK = 2**64 - 1
_mix = _core.transforms.derive
_first_position = _core.transforms.first_position
_without_torch = random.Random()


class _Scope:
    """The state of one `with` block. Each random transform moves `position` on by one."""

    __slots__ = ("forks", "index", "position", "token", "trace")

    def __init__(self, position: int, index: int, trace: _core.transforms.Trace | None) -> None:
        self.position = position
        self.index = index
        self.trace = trace
        self.forks = 0

    def __enter__(self) -> None:
        self.token = _scope.set(self)

    def __exit__(self, kind: object, error: object, traceback: object) -> None:
        _scope.reset(self.token)


class DrawsFrom:
    """Starts the draws at `position` each time it is entered, for the sample with this `index`."""

    __slots__ = ("_start",)

    def __init__(self, position: int, index: int = 0, trace: _core.transforms.Trace | None = None) -> None:
        self._start = position, index, trace

    def __enter__(self) -> None:
        _Scope(*self._start).__enter__()

    def __exit__(self, *error: object) -> None:
        if scope := _scope.get():
            scope.__exit__(*error)


_scope: ContextVar[_Scope | None] = ContextVar("headrace_seed", default=None)


def _bits(number: int) -> int:
    try:
        number = operator.index(number)
    except TypeError:
        raise TypeError(f"seed: got {number!r}; a seed is an integer") from None
    if not -(2**63) <= number <= _MASK:
        raise ValueError(f"seed: got {number}; a seed is from -2**63 to 2**64 - 1")
    return number & _MASK


def seed(n: int) -> AbstractContextManager[None]:
    """Makes the draws of the transforms inside a `with` block depend on `n` alone, on this thread or task."""
    return seed_at(n, 0)


def seed_at(n: int, index: int) -> AbstractContextManager[None]:
    """As `seed`, where a single sample, or a Batch's first, gets the draws of sample `index` of a Batch."""
    return DrawsFrom(_first_position(_bits(n)), index)


def seed_from(key: int, number: int) -> AbstractContextManager[None]:
    """A quicker `seed(derive(key, number))`, for one `with` block and numbers that are known to fit."""
    return _Scope(_first_position(_mix(_mix(2, key), number)), 0, None)


def derive(*parts: int) -> int:
    """One seed from several integers, such as a seed, an epoch and a rank."""
    key = len(parts)
    for part in parts:
        key = _mix(key, _bits(part))
    return key


def take(positions: int) -> tuple[int, int, _core.transforms.Trace | None]:
    """Reserves positions for a call. Returns the first of them, the sample's index and the trace."""
    scope = _scope.get()
    if scope is None:
        return (_unseeded() if positions else 0), 0, None
    position = scope.position
    scope.position = (position + positions) & _MASK
    return position, scope.index, scope.trace


@contextmanager
def traced() -> Iterator[list[tuple[str, int, dict[str, float]]]]:
    """Gives a list that gets the transform, sample index and parameters of each draw when the block ends."""
    draws: list[tuple[str, int, dict[str, float]]] = []
    trace = _core.transforms.Trace()
    position, index, _ = take(1)
    with DrawsFrom(_mix(position, 0), index, trace):
        yield draws
    draws += [(name, sample, dict(parameters)) for name, sample, parameters in trace.draws()]


class _Lineage:
    """What tells forked processes apart, which inherit torch's generator.

    Until a child gives torch another seed, its draws are salted with its place in the family tree. That is
    the same in every run, so they still follow the parent's `torch.manual_seed`.
    """

    forks = 0
    salt = 0
    inherited_seed: int | None = None


def _unseeded() -> int:
    torch = sys.modules.get("torch")
    if torch is None:
        return _without_torch.getrandbits(64)
    key: int = torch.randint(2**63 - 1, (), device="cpu").item()
    if _Lineage.inherited_seed is not None:
        if torch.initial_seed() == _Lineage.inherited_seed:
            return _mix(key, _Lineage.salt)
        _Lineage.inherited_seed = None
    return key


def _count_fork() -> None:
    _Lineage.forks += 1
    if scope := _scope.get():
        scope.forks += 1


def _part_from_parent() -> None:
    _without_torch.seed()
    _Lineage.salt = _mix(_Lineage.salt, _Lineage.forks)
    generator = getattr(sys.modules.get("torch"), "default_generator", None)
    _Lineage.inherited_seed = None if generator is None else generator.initial_seed()
    # Workers that start inside a `with seed(n)` must not repeat each other, nor those of the last epoch.
    if scope := _scope.get():
        scope.position = _mix(scope.position, scope.forks)


os.register_at_fork(before=_count_fork, after_in_child=_part_from_parent)
