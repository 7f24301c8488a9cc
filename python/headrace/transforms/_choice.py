"""Containers that draw which of their members to run."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import Any

from headrace import _core
from headrace._runtime import _random
from headrace._runtime._random import Draws
from headrace.transforms import _arguments as read
from headrace.transforms._containers import Container, apply_stage, stages_of
from headrace.transforms._foreign import each_alike, holds_batch, per_sample
from headrace.transforms._recorded import Recorded
from headrace.transforms._run import Run
from headrace.transforms._traced import mixes
from headrace.transforms._transform import sample_in

_steps = _core.transforms
_Member = Callable[..., Any]


class _Choosing(Container, Recorded):
    """One C++ step while all its members are recorded. Otherwise C++ only draws, and Python calls them."""

    def __init__(self, transforms: Sequence[_Member]) -> None:
        super().__init__(transforms)
        self._selector()

    def forward(self, *inputs: Any) -> Any:
        value = sample_in(self, inputs)
        if isinstance(run := self._stages()[0], Run):
            return run(value)
        if holds_batch(value) and not mixes(self):
            return per_sample(type(self).__name__, self._run_frames, value)
        return self._run_members(value, _random.take(1), len(inputs) > 1)

    def _selector(self) -> _steps.Selector:
        raise NotImplementedError

    def _make(self) -> list[_Member]:
        rows: list[list[Any]] = [stages_of(member) for member in self.transforms]
        if not all(isinstance(part, Run) and not part._takes_arrays for row in rows for part in row):
            return [self]
        steps = [_steps.compose([part.step for part in row]) for row in rows]
        return [_Chosen(self._selector().over(steps), [self])]

    def _run(self) -> Run:
        (run,) = self._stages()
        assert isinstance(run, Run)
        return run

    def _run_members(self, value: Any, draws: Draws, unpack: bool) -> Any:
        members, position = self._selector().pick(*draws)
        with _random.DrawsFrom(position, *draws[1:]):
            for member in members:
                value = apply_stage(type(self).__name__, self.transforms[member], value, unpack)
        return value

    def _run_frames(self, frames: list[Any]) -> list[Any]:
        return each_alike(lambda frame: self._run_members(frame, _random.take(1), False), frames)


class _Chosen(Run):
    def _fall_back(self, value: Any, draws: Draws, reason: Exception) -> Any:
        """Makes the same choice again, so that only the members that need torchvision go there."""
        container: Any = self.members[0]
        return container._run_members(value, draws, False)


class RandomApply(_Choosing):
    """Applies all of the transforms or plain callables with the chance `p`, and else none."""

    def __init__(self, transforms: Sequence[_Member], p: float = 0.5) -> None:
        self.p = p
        super().__init__(transforms)

    def extra_repr(self) -> str:
        return f"{super().extra_repr()}    p={self.p}\n"

    def _selector(self) -> _steps.Selector:
        return _steps.Selector.all_or_none(len(self.transforms), self._number("p"))


class RandomChoice(_Choosing):
    """Applies one of the transforms or plain callables, in proportion to the weights `p`."""

    def __init__(self, transforms: Sequence[_Member], p: Sequence[float] | None = None) -> None:
        self.p = [] if p is None else read.floats("RandomChoice", "p", p)
        super().__init__(transforms)
        weights = self.p or [1.0] * len(self.transforms)
        self.p = [weight / sum(weights) for weight in weights]

    def extra_repr(self) -> str:
        return f"{super().extra_repr()}    p={self.p}\n"

    def _selector(self) -> _steps.Selector:
        return _steps.Selector.one(len(self.transforms), read.floats("RandomChoice", "p", self.p))


class RandomOrder(_Choosing):
    """Applies the transforms or plain callables in a random order."""

    def _selector(self) -> _steps.Selector:
        return _steps.Selector.shuffled(len(self.transforms))
