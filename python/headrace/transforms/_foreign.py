"""Runs code that knows nothing of batches or of `hr.seed`: users' callables, and torchvision."""

from collections.abc import Callable, Sequence
from contextlib import AbstractContextManager
from typing import Any

import PIL.Image

from headrace import _core
from headrace._lazy._batch import Batch
from headrace._lazy._nesting import leaves_of, rebuilt
from headrace._lazy._values import node_of, wrap
from headrace._runtime import _generators, _random
from headrace.transforms._sample import images_of
from headrace.transforms._targets import role_of


def per_sample(name: str, function: Callable[[list[Any]], list[Any]], value: Any) -> Any:
    """Maps the frames of each sample of the Batches in `value` with `function`. Bad files stay stand-ins."""
    position, first, trace = _random.take(1)
    start = _random.derive(position)
    return map_samples(name, function, value, lambda sample: _random.DrawsFrom(start, first + sample, trace))


def map_samples(
    name: str,
    function: Callable[[list[Any]], list[Any]],
    value: Any,
    draws_of: Callable[[int], AbstractContextManager[None]],
) -> Any:
    """As `per_sample`, with each sample in the context that `draws_of` gives for its number."""
    leaves = leaves_of(value)
    batches = batches_in(name, leaves)
    nodes = {place: batch.nodes() for place, batch in batches.items()}
    samples = next(iter(batches.values())).shape[0]
    for sample in range(samples):
        slots = [
            (row, at)
            for row in nodes.values()
            for at in range(sample * len(row) // samples, (sample + 1) * len(row) // samples)
            if row[at].error is None
        ]
        if not slots:
            continue
        try:
            with draws_of(sample):
                results = [_node(name, result) for result in function([wrap(row[at]) for row, at in slots])]
        except _core.DecodeError as error:
            results = [_core.stand_in(error.source, error.reason)] * len(slots)
        for (row, at), result in zip(slots, results, strict=True):
            row[at] = result
    for place, batch in batches.items():
        leaves[place] = Batch._of(_core.Batch(nodes[place], batch.shape))
    return rebuilt(value, iter(leaves))


def holds_batch(value: Any) -> bool:
    return any(isinstance(leaf, Batch) for leaf in leaves_of(value))


def batches_in(name: str, leaves: Sequence[Any]) -> dict[int, _core.Batch]:
    """The Batches among the leaves, by place. They hold the same samples, and other leaves are labels."""
    batches = {place: leaf._batch for place, leaf in enumerate(leaves) if isinstance(leaf, Batch)}
    lengths = sorted({batch.shape[0] for batch in batches.values()})
    if len(lengths) > 1:
        raise ValueError(
            f"{name}: got Batches of {lengths} samples; Batches that share draws need one length"
        )
    if batches and any(isinstance(leaf, PIL.Image.Image) or node_of(leaf) is not None for leaf in leaves):
        raise TypeError(
            f"{name}: got a Batch and a single image, which cannot share draws; pass them one by one"
        )
    if batches and any(role_of(leaf) is not None for leaf in leaves):
        raise TypeError(
            f"{name}: got a Batch and a mask, boxes or keypoints, which follow one image; "
            "transform one sample at a time"
        )
    return batches


def _node(name: str, result: Any) -> _core.Node:
    if (node := node_of(result)) is not None:
        return node
    if isinstance(result, PIL.Image.Image) or hasattr(result, "shape"):
        images = images_of(name, result)
        if not images.shape:
            return images[0]
    raise TypeError(
        f"{name}: on a Batch, a callable must return one image for each, not {type(result).__name__}"
    )


def each_alike(function: Callable[[Any], Any], frames: list[Any]) -> list[Any]:
    """Calls `function` on each frame of a clip, with the usual global generators rewound to give one draw."""
    if len(frames) == 1:
        return [function(frames[0])]
    draws = _random.DrawsFrom(*_random.take(0))
    results = []
    with _generators.lock:
        states = _generators.states()
        for frame in frames:
            _generators.restore(states)
            with draws:
                results.append(function(frame))
    return results


def torchvisions_params(name: str, *arguments: Any) -> Any:
    """What `get_params` of torchvision's class gives, under our seed. It is for those that return tensors."""
    theirs = getattr(torchvision_v2(f"{name}.get_params: its results are torch's tensors"), name)
    with _random.generators_from(_random.take(1)):
        return theirs.get_params(*arguments)


def torchvision_v2(reason: object) -> Any:
    """The module that takes over what cannot be recorded for this reason."""
    try:
        from torchvision.transforms import v2
    except ImportError:
        raise TypeError(f"{reason}. With torchvision installed, it would do this step") from None
    return v2
