"""The one call that runs several recorded transforms on a sample, or gives it to torchvision."""

from __future__ import annotations

import contextlib
import functools
import itertools
from collections.abc import Iterator, Sequence
from typing import TYPE_CHECKING, Any

import numpy as np

from headrace import _core
from headrace._lazy._batch import Batch
from headrace._lazy._nesting import leaves_of, rebuilt
from headrace._lazy._tensor import forced
from headrace._lazy._values import node_of, wrap
from headrace._runtime import _random
from headrace._runtime._random import Draws
from headrace.transforms._foreign import batches_in, each_alike, holds_batch
from headrace.transforms._results import value_of
from headrace.transforms._sample import (
    Unrecordable,
    images_of,
    is_picture_array,
    refuse_unknown_targets,
    subjects,
)
from headrace.transforms._targets import Target, role_of

if TYPE_CHECKING:
    from headrace.transforms._recorded import Recorded


class Run:
    """Recorded transforms in a row, as one C++ step."""

    def __init__(self, step: _core.transforms.Step, members: Sequence[Recorded]) -> None:
        self.step = step
        self.members = members
        self._positions = step.positions
        self._name = members[0]._title()
        self._takes_arrays = any(member._takes_arrays for member in members)

    @staticmethod
    def joined(runs: Sequence[Run]) -> Run:
        if len(runs) == 1:
            return runs[0]
        step = _core.transforms.compose([run.step for run in runs])
        return Run(step, [member for run in runs for member in run.members])

    def __call__(self, value: Any) -> Any:
        draws, positions = _random.take_each(self._positions)
        if positions is None or self._positions == 1 or len(self.members) == 1:
            return self._apply(value, draws)
        return _apply_in_turn(self._parts, value, draws, positions)

    @functools.cached_property
    def _parts(self) -> list[Run]:
        """This run split so that each part has one random member, for positions that are not consecutive."""
        groups: list[list[Run]] = [[]]
        for run in (member._run() for member in self.members):
            if run._positions and any(earlier._positions for earlier in groups[-1]):
                groups.append([])
            groups[-1].append(run)
        return [Run.joined(group) for group in groups]

    def _apply(self, value: Any, draws: Draws) -> Any:
        try:
            if (node := node_of(value)) is None:
                return self._record(value, draws)
            (result,) = self.step.run_sample([node], *draws)
            if type(result) is _core.Node:
                return wrap(result, value)
            return value if result is None else value_of(_core.Batch([node], ()), [result], value)
        except Unrecordable as error:
            if holds_batch(value):
                raise
            reason = error
        return self._fall_back(value, draws, reason)

    def _record(self, value: Any, draws: Draws) -> Any:
        leaves = leaves_of(value)
        refuse_unknown_targets(self._name, leaves)
        if batches := batches_in(self._name, leaves):
            for place, batch in batches.items():
                leaves[place] = Batch._of(self.step.run_batch(batch, *draws))
            return rebuilt(value, iter(leaves))

        places = subjects(self._name, leaves)
        if self._takes_arrays:
            places += self._take_arrays(leaves)
        targets = {place: Target(leaves[place], role) for place in places if (role := role_of(leaves[place]))}
        images = {place: images_of(self._name, leaves[place]) for place in places if place not in targets}
        items: list[Any] = [(node, None) for batch in images.values() for node in batch.nodes()]
        items += [item for target in targets.values() for item in target.items]
        results = iter(self.step.run_items(items, *draws))
        for place, batch in images.items():
            nodes = [node for node, _ in itertools.islice(results, len(batch))]
            leaves[place] = value_of(batch, nodes, leaves[place])
        for place, target in targets.items():
            leaves[place] = target.value(list(itertools.islice(results, len(target.items))))
        return rebuilt(value, iter(leaves))

    def _take_arrays(self, leaves: list[Any]) -> list[int]:
        """The places of the NumPy arrays that are pictures. torchvision converts the others, in `leaves`."""
        places = []
        for place, leaf in enumerate(leaves):
            if not isinstance(leaf, np.ndarray):
                continue
            if len(self.members) > 1:
                raise Unrecordable("an array is no image until the step that converts it")
            if is_picture_array(leaf, ("uint8", "float32") if len(leaves) == 1 else ("uint8",)):
                places.append(place)
            else:
                reason = Unrecordable(
                    f"{self._name}: an array of {leaf.dtype} and shape {leaf.shape} is no picture"
                )
                leaves[place] = self.members[0]._torchvision(reason)(leaf)
        return places

    def _fall_back(self, value: Any, draws: Draws, reason: Exception) -> Any:
        """Goes one transform at a time, and gives torchvision those that cannot be recorded."""
        if len(self.members) > 1:
            runs = [member._run() for member in self.members]
            positions = [(draws[0] + step) % 2**64 for step in range(self._positions)]
            return _apply_in_turn(runs, value, draws, positions)
        original = self.members[0]._torchvision(reason)
        if not self._positions:
            return self._run_torchvision(original, value)
        with _random.generators_from(draws):
            return self._run_torchvision(original, value)

    def _run_torchvision(self, original: Any, value: Any) -> Any:
        """Passes the images one by one, since torchvision would take a second lazy tensor for a label."""
        leaves = leaves_of(value)
        places = subjects(self._name, leaves)
        targets = {place: forced(leaves[place]) for place in places if role_of(leaves[place])}
        images = [place for place in places if place not in targets]

        def with_targets(image: Any) -> Any:
            sample = [*image, *targets.values()]
            with self._explaining_planes(image):
                return original(sample) if len(sample) > 1 else [original(*sample)]

        samples = each_alike(with_targets, [[leaves[place]] for place in images] or [[]]) if places else []
        for image, sample in zip([[place] for place in images] or [[]], samples, strict=False):
            for place, result in zip([*image, *targets], sample, strict=True):
                leaves[place] = leaves[place] if result is targets.get(place) else result
        return rebuilt(value, iter(leaves))

    @contextlib.contextmanager
    def _explaining_planes(self, images: list[Any]) -> Iterator[None]:
        """Explains the obscure errors that torchvision gives for a tensor without channels."""
        try:
            yield
        except (IndexError, RuntimeError, TypeError, ValueError) as error:
            for image in images:
                if getattr(image, "ndim", 3) < 3:
                    raise ValueError(
                        f"{self._name}: got a tensor of shape {tuple(image.shape)}, but an image is "
                        "[..., C, H, W]; add a channel with tensor[None], or wrap labels in tv_tensors.Mask"
                    ) from error
            raise


def _apply_in_turn(runs: Sequence[Run], value: Any, draws: Draws, positions: Sequence[int]) -> Any:
    taken = 0
    for run in runs:
        value = run._apply(value, (positions[taken] if run._positions else 0, draws[1], draws[2]))
        taken += run._positions
    return value
