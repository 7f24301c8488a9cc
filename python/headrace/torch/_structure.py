"""Finds and replaces the lazy values in whatever a collate_fn returns.

A batch may be an object of any class, with shared members and cycles. The objects that hold a lazy value are
rebuilt by pickle, as they are when they come from a worker, so that a batch is the same either way. All
others are passed on as they are, and need not be picklable.
"""

import copyreg
import io
import pickle
from collections.abc import Callable, Container, Iterable
from typing import Any

import numpy as np
import PIL.Image
import torch

from headrace._lazy._batch import Batch
from headrace._lazy._content import as_batch
from headrace._lazy._image import Image
from headrace._lazy._nesting import PROGRAM, SCALARS, reachable, references
from headrace._lazy._pending import Pending, pending_of
from headrace._lazy._tensor import Lazy, forced
from headrace._lazy._values import node_of
from headrace.torch._holders import reduce_holder

_LEAVES = (torch.Tensor, PIL.Image.Image, Batch, Lazy)
_NOT_ENTERED = (*_LEAVES, *PROGRAM, torch.nn.Module)
_NEVER_COPIED = (*_NOT_ENTERED, bytes)
_PICTURES = (*_LEAVES, np.ndarray)


def images_of(value: object) -> Pending | None:
    """The images behind a lazy tensor, an `hr.Batch` or an `hr.Image`."""
    if isinstance(value, Lazy):
        return pending_of(value)
    if isinstance(value, Batch):
        return Pending(value._batch)
    if isinstance(value, PIL.Image.Image) and (node := node_of(value)) is not None:
        return Pending(as_batch(node))
    return None


def replace_lazy(value: Any, compute: Callable[[list[Pending]], list[torch.Tensor]]) -> Any:
    """Calls `compute` once for all lazy values. Those that have been computed become their plain values."""

    def replacements(leaves: list[Any]) -> list[Any]:
        found = [images_of(leaf) for leaf in leaves]
        pending = [images for images in found if images is not None]
        tensors = iter(compute(pending) if pending else ())
        return [
            forced(leaf) if images is None else next(tensors)
            for leaf, images in zip(leaves, found, strict=True)
        ]

    return replaced(value, lambda leaf: isinstance(leaf, (Lazy, Batch, Image)), replacements)


def lazy_values(value: Any) -> list[Pending]:
    """The images of each lazy value in a structure."""
    return [images for leaf in pictures_in(value) if (images := images_of(leaf)) is not None]


def pictures_in(value: Any) -> list[Any]:
    """The tensors, arrays and images in a structure, lazy or not."""
    return [each for each, _ in reachable(value, _members) if issubclass(type(each), _PICTURES)]


def pinned(value: Any) -> Any:
    """A structure with its host tensors in pinned memory."""
    return replaced(
        value,
        lambda leaf: isinstance(leaf, torch.Tensor) and leaf.is_cpu,
        lambda tensors: [tensor.pin_memory() for tensor in tensors],
    )


def replaced(
    value: Any, is_wanted: Callable[[Any], bool], replacements: Callable[[list[Any]], list[Any]]
) -> Any:
    """A copy of `value` in which the leaves that are wanted have been replaced, all in one call."""
    seen, holders = _holders(value, is_wanted)
    if not holders:
        return value
    file = io.BytesIO()
    pickler = _Pickler(file, seen, holders)
    pickler.dump(value)
    kept = pickler.kept
    wanted = [key for key, each in kept.items() if isinstance(each, _LEAVES) and is_wanted(each)]
    new = dict(zip(wanted, replacements([kept[key] for key in wanted]), strict=True))
    file.seek(0)
    return _Unpickler(file, kept | new).load()


def _members(holder: Any) -> Iterable[Any]:
    return () if issubclass(type(holder), _NOT_ENTERED) else references(holder)


def _holders(value: Any, is_wanted: Callable[[Any], bool]) -> tuple[dict[int, Any], set[int]]:
    """All objects in `value` by id, and the ids of those that lead to a wanted leaf."""
    seen = {id(each): (each, holders) for each, holders in reachable(value, _members)}
    wanted = [each for each, _ in seen.values() if issubclass(type(each), _LEAVES) and is_wanted(each)]
    upwards = reachable(wanted, lambda each: wanted if each is wanted else seen[id(each)][1])
    return seen, {id(each) for each, _ in upwards} - {id(wanted)}


class _Pickler(pickle.Pickler):
    """Writes the holders and the new objects that describe them. All else is in `kept`, under its id."""

    def __init__(self, file: io.BytesIO, seen: Container[int], holders: Container[int]) -> None:
        super().__init__(file, pickle.HIGHEST_PROTOCOL)
        self.kept: dict[int, Any] = {}
        self._seen, self._holders = seen, holders

    def persistent_id(self, value: Any) -> int | None:
        key, kind = id(value), type(value)
        if kind in SCALARS and kind is not bytes:
            return None
        if not issubclass(kind, _NEVER_COPIED) and (key in self._holders or key not in self._seen):
            return None
        self.kept[key] = value
        return key

    def reducer_override(self, value: Any) -> Any:
        if type(value) in copyreg.dispatch_table:
            return NotImplemented
        try:
            reduced = reduce_holder(value)
            return value.__reduce_ex__(pickle.HIGHEST_PROTOCOL) if reduced is NotImplemented else reduced
        except (TypeError, pickle.PicklingError):
            # No worker could send this object. What it holds stays lazy, and is computed when it is used.
            return lambda: value, ()


class _Unpickler(pickle.Unpickler):
    def __init__(self, file: io.BytesIO, kept: dict[int, Any]) -> None:
        super().__init__(file)
        self._kept = kept

    def persistent_load(self, key: int) -> Any:
        return self._kept[key]
