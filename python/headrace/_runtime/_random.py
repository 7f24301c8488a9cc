"""Where the native transforms' random numbers come from.

Each random step computes its numbers from a *position*, a 64-bit counter. Under `hr.seed` or a loader, the
steps get consecutive positions, starting from the seed.

Users often give an image and its mask the same draw by seeding torch again, or by restoring its generator,
between the two calls. To make that work, each step also takes one number, its *token*, from torch's
generator. A token that was seen before gets the position that it had then. Outside `hr.seed` and a loader,
the token itself is the position.
"""

from __future__ import annotations

import operator
import os
import random
from collections import OrderedDict
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager, nullcontext
from contextvars import ContextVar

from headrace import _core
from headrace._runtime import _generators

_MASK = 2**64 - 1
_REMEMBERED_TOKENS = 4096
_mix = _core.transforms.derive
_first_position = _core.transforms.first_position
_without_torch = random.Random()

Draws = tuple[int, int, _core.transforms.Trace | None]
"""A position, the sample's index, and where to note what is drawn."""


class Scope:
    """The state of one `with` block. Each random step moves `position` on by one."""

    index = 0
    trace: _core.transforms.Trace | None = None
    seeds_generators = False
    """Whether other libraries' transforms must be seeded for each call."""

    def __init__(self, position: int = 0) -> None:
        self.position = position
        self.forks = 0
        self.positions_of_tokens: OrderedDict[int, int] = OrderedDict()

    def __enter__(self) -> None:
        self._reset = _scope.set(self)

    def __exit__(self, *error: object) -> None:
        _scope.reset(self._reset)

    def other_positions(self, first: int, count: int) -> list[int] | None:
        """Takes `count` tokens. Returns their positions, or None if those count up from `first`."""
        raise NotImplementedError

    def paired(self, tokens: list[int], first: int) -> list[int] | None:
        """As `other_positions`, for tokens already taken. A repeated token gets its earlier position."""
        known = self.positions_of_tokens
        if tokens[0] in known:
            return [known.setdefault(token, position & _MASK) for position, token in enumerate(tokens, first)]
        for position, token in enumerate(tokens, first):
            known[token] = position & _MASK
        while len(known) > _REMEMBERED_TOKENS:
            known.popitem(last=False)
        return None


class _Block(Scope):
    """A scope that rewinds torch's generator when it ends, unless other code has drawn from it too."""

    _before = None
    _taken = 0

    def other_positions(self, first: int, count: int) -> list[int] | None:
        generator, lock = _generators.of_torch(), _generators.lock
        # While another thread has seeded the generator for its own use, this one must not take tokens.
        if generator is None or not lock.acquire(blocking=False):
            return None
        try:
            if self._before is None:
                self._before = generator.get_state()
            self._taken += count
            return self.paired(_generators.tokens(count), first)
        finally:
            lock.release()

    def __exit__(self, *error: object) -> None:
        super().__exit__()
        lock = _generators.lock
        if 0 < self._taken <= _REMEMBERED_TOKENS and lock.acquire(blocking=False):
            try:
                generator, twin = _generators.of_torch(), _generators.copy_of(self._before)
                _generators.tokens(self._taken, twin)
                if twin.get_state().equal(generator.get_state()):
                    generator.set_state(self._before)
            finally:
                lock.release()


class DrawsFrom:
    """Starts the draws at `position` each time it is entered, for the sample with this `index`."""

    def __init__(
        self,
        position: int,
        index: int = 0,
        trace: _core.transforms.Trace | None = None,
        seeds_generators: bool | None = None,
    ) -> None:
        self._start = position, index, trace
        self._seeds_generators = seeds_generators

    def __enter__(self) -> None:
        block = _Block()
        block.position, block.index, block.trace = self._start
        block.seeds_generators = _is_seeded() if self._seeds_generators is None else self._seeds_generators
        block.__enter__()

    def __exit__(self, *error: object) -> None:
        if scope := _scope.get():
            scope.__exit__()


_scope: ContextVar[Scope | None] = ContextVar("headrace_seed", default=None)


def _is_seeded() -> bool:
    scope = _scope.get()
    return scope is not None and scope.seeds_generators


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
    return DrawsFrom(_first_position(_bits(n)), index, seeds_generators=True)


def derive(*parts: int) -> int:
    """One seed from several integers, such as a seed, an epoch and a rank."""
    key = len(parts)
    for part in parts:
        key = _mix(key, _bits(part))
    return key


def take_each(count: int) -> tuple[Draws, list[int] | None]:
    """Reserves `count` positions. Returns the first step's `Draws`, and every position unless consecutive."""
    scope = _scope.get()
    if scope is None:
        positions = _unseeded(count) if count else None
        return (positions[0] if positions else 0, 0, None), positions
    first = scope.position
    scope.position = (first + count) & _MASK
    positions = scope.other_positions(first, count) if count else None
    return (positions[0] if positions else first, scope.index, scope.trace), positions


def take(count: int) -> Draws:
    """Reserves a position for one step. With a count of 0, it only says where the next would be."""
    return take_each(count)[0]


@contextmanager
def generators_from(draws: Draws) -> Iterator[None]:
    """Makes the global generators depend on `draws` for one block, and then restores them."""
    key = derive(*draws[:2])
    with _generators.borrowed(), DrawsFrom(key, *draws[1:], seeds_generators=False):
        _generators.seed(key)
        yield


@contextmanager
def seeded_generators() -> Iterator[None]:
    """For one sample of another library's transform. Only under `seed` does it seed the global generators."""
    if _is_seeded():
        with generators_from(take(1)):
            yield
    else:
        yield


def each_seeded() -> Callable[[int], AbstractContextManager[None]]:
    """`seeded_generators` for a Batch: maps a sample's index to the context that it would get alone."""
    if not _is_seeded():
        return lambda sample: nullcontext()
    position, first, trace = take(1)
    return lambda sample: generators_from((position, first + sample, trace))


class _Lineage:
    """Keeps forked processes, which inherit torch's generator, from drawing the same numbers.

    Until a child seeds torch itself, its tokens are mixed with a salt made from how many forks preceded it.
    The salt is the same in every run, so the draws still follow the parent's `torch.manual_seed`.
    """

    forks = 0
    salt = 0
    inherited_seed: int | None = None


def _unseeded(count: int) -> list[int]:
    generator = _generators.of_torch()
    if generator is None:
        return [_without_torch.getrandbits(64) for _ in range(count)]
    tokens = _generators.tokens(count)
    if generator.initial_seed() == _Lineage.inherited_seed:
        return [_mix(token, _Lineage.salt) for token in tokens]
    _Lineage.inherited_seed = None
    return tokens


def _count_fork() -> None:
    _Lineage.forks += 1
    if scope := _scope.get():
        scope.forks += 1


def _part_from_parent() -> None:
    _without_torch.seed()
    _Lineage.salt = _mix(_Lineage.salt, _Lineage.forks)
    generator = _generators.of_torch()
    _Lineage.inherited_seed = None if generator is None else generator.initial_seed()
    # Workers that start inside a `with seed(n)` must not repeat each other, nor those of the last epoch.
    if scope := _scope.get():
        scope.position = _mix(scope.position, scope.forks)
        scope.positions_of_tokens.clear()


os.register_at_fork(before=_count_fork, after_in_child=_part_from_parent)
