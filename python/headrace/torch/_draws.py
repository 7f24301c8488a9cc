"""Where a fetch's random draws come from. `headrace._runtime._random` explains positions and tokens."""

import contextlib
import os
import threading
from collections import deque
from collections.abc import Iterable, Iterator
from typing import Any, ClassVar

import torch

from headrace import _core
from headrace._runtime import _generators
from headrace._runtime._random import Scope
from headrace.torch import _marks

_Name = tuple[int, int]
"""The numbers of a pass and of a batch in it."""
Given = tuple[list[int], int]
"""Tokens, and the position that the first of them got."""

_PREDICTED_TOKENS = 1024
_mix = _core.transforms.derive
_first_position = _core.transforms.first_position


class Draws(Scope):
    """The scope of one process's fetches. `start` is called for each sample, and for `collate_fn`."""

    def start(self, seed: int) -> None:
        self.position = _first_position(seed)

    def fetching(self, batch: _Name, again: bool) -> contextlib.AbstractContextManager["Draws"]:
        """The context in which a batch is fetched. With `again`, it repeats that batch's draws."""
        raise NotImplementedError


class Seeded(Draws):
    """Under `seed=`, each sample gets the global generators seeded, and they are restored afterwards."""

    # Loaders without workers may fetch on several threads, which share the generators.
    _one_at_a_time = threading.RLock()

    def __init__(self, seed: int) -> None:
        super().__init__()
        self._loaders_seed = seed
        self._samples_seed = 0

    def start(self, seed: int) -> None:
        super().start(seed)
        self._samples_seed = seed
        self.positions_of_tokens.clear()
        _generators.seed(seed)

    def other_positions(self, first: int, count: int) -> list[int] | None:
        tokens = _generators.tokens(count)
        if torch.default_generator.initial_seed() == self._samples_seed:
            return self.paired(tokens, first)
        # The Dataset has seeded torch itself, and expects the same draws whenever it uses that seed.
        return [_mix(self._loaders_seed, token) for token in tokens]

    @contextlib.contextmanager
    def fetching(self, batch: _Name, again: bool) -> Iterator[Draws]:
        with Seeded._one_at_a_time:
            states = _generators.states()
            try:
                with self:
                    yield self
            finally:
                _generators.restore(states)


class _Buffers(dict[int, torch.Tensor]):
    """A reusable tensor for each count of tokens, since allocating one takes as long as drawing."""

    def __missing__(self, count: int) -> torch.Tensor:
        with torch.inference_mode(False):
            return self.setdefault(count, torch.empty(count, dtype=torch.int64, device="cpu"))


class Unseeded(Draws):
    """Without `seed=`, the global generators are left as torch's loader has them.

    Draws normally depend on the sample's position in the epoch, and so not on the number of workers. But
    other code may draw from torch's generator, seed it or rewind it, and then expects torchvision's
    behaviour. A copy of the generator predicts the tokens to detect that. After the first wrong prediction,
    `follows_torch` is set, and draws depend on the tokens.
    """

    latest: ClassVar[list[Iterable[Given]]] = [()]
    """Holds what the last scope to draw in this process has given. Each such fetch makes a new list."""

    def __init__(self, remembered_batches: int, follows_torch: bool = False) -> None:
        super().__init__()
        self.follows_torch = follows_torch
        self._first_state = torch.default_generator.get_state()
        self._predictor = _generators.copy_of(self._first_state)
        self._predicted: list[int] = []
        self._taken = 0
        self._buffers = _Buffers()
        self._given: deque[Given] = deque(maxlen=_PREDICTED_TOKENS)
        self._earlier: deque[tuple[_Name, _generators.States, bool]] = deque(maxlen=remembered_batches)

    def other_positions(self, first: int, count: int) -> list[int] | None:
        # This runs for every sample, so the usual case avoids Python calls.
        tokens: list[int] = self._buffers[count].random_().tolist()
        start = self._taken
        self._taken = end = start + count
        if tokens != self._predicted[start:end] and not self._are_predicted(tokens, start):
            return [self.positions_of_tokens.get(token, token) for token in tokens]
        self._given.append((tokens, first))
        return None

    def _are_predicted(self, tokens: list[int], start: int) -> bool:
        """Predicts more tokens, and says whether these match. If not, other code has used the generator."""
        if not self.follows_torch:
            more = _generators.tokens(len(tokens) + _PREDICTED_TOKENS, self._predictor)
            self._predicted, self._taken = self._predicted[start:] + more, len(tokens)
            if tokens == self._predicted[: len(tokens)]:
                return True
            self.follow_torch()
        return False

    def follow_torch(self, others: Iterable[Given] = ()) -> None:
        """From now on draws depend on the tokens. Those that have had a position keep it."""
        self.follows_torch, self._predicted = True, []
        for given in [*self._given, *others]:
            self.paired(*given)
        self._given.clear()

    @contextlib.contextmanager
    def fetching(self, batch: _Name, again: bool) -> Iterator[Draws]:
        earlier = (
            next((entry for entry in reversed(self._earlier) if entry[0] == batch), None) if again else None
        )
        if earlier is None:
            if self._earlier.maxlen:
                self._earlier.append((batch, _generators.states(), self.follows_torch))
            with self:
                yield self
            if self._taken:
                Unseeded.latest = [self._given]
            return
        later = _generators.states()
        try:
            _generators.restore(earlier[1])
            draws = Unseeded(0, follows_torch=earlier[2])
            with draws:
                yield draws
        finally:
            # A repeat may draw more than the first fetch did. If it can, the next batch goes on from its end.
            if earlier is not self._earlier[-1]:
                _generators.restore(later)

    def state(self, may_give_back: bool) -> dict[str, Any]:
        """What `resume` needs besides the generators."""
        if not self.follows_torch and self._taken == len(self._predicted):
            self._predicted = self._predicted + _generators.tokens(1, self._predictor)
        next_token = None if self.follows_torch else self._predicted[self._taken]
        return {"next_token": next_token, "first_state": may_give_back and _marks.as_text(self._first_state)}

    def resume(self, state: dict[str, Any]) -> None:
        """Goes on from where torch's generator is now, and notices if other code had moved it there."""
        if state["first_state"]:
            self._first_state = _marks.from_text(state["first_state"])
        self._predictor = _generators.copy_of(torch.default_generator.get_state())
        self._predicted, self._taken = _generators.tokens(1, self._predictor), 0
        if self.follows_torch or self._predicted != [state["next_token"]]:
            self.follow_torch()

    def give_back(self) -> None:
        """Rewinds torch's generator if only tokens were drawn, as a pass with workers would leave it."""
        state = torch.default_generator.get_state()
        is_untouched = self.other_positions(0, 1) is None
        torch.default_generator.set_state(self._first_state if is_untouched else state)


os.register_at_fork(after_in_child=lambda: setattr(Seeded, "_one_at_a_time", threading.RLock()))
