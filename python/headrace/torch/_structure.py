"""Finds and replaces the lazy values in whatever a collate_fn returns."""

import copy
import dataclasses
import types
from collections import deque
from collections.abc import Callable, Mapping, MutableMapping
from typing import Any, NamedTuple

import PIL.Image
import torch

from headrace import _core
from headrace._batch import Batch
from headrace._kind import IMAGES, Kind
from headrace._lazy_tensor import Lazy, as_batch
from headrace._values import node_of

_SCALARS = frozenset({str, bytes, int, float, bool, type(None)})
_OPAQUE = (torch.Tensor, PIL.Image.Image, torch.nn.Module, type, types.ModuleType, types.FunctionType)


class Pending(NamedTuple):
    """What a lazy value needs to become a tensor."""

    batch: _core.Batch
    kind: Kind = IMAGES


def images_of(value: object) -> Pending | None:
    """The images behind a lazy tensor, an `hr.Batch` or an `hr.Image`."""
    if isinstance(value, Lazy):
        content = value._recorded()
        return None if content is None else Pending(as_batch(content), value._kind)
    if isinstance(value, Batch):
        return Pending(value._batch)
    if isinstance(value, PIL.Image.Image) and (node := node_of(value)) is not None:
        return Pending(as_batch(node))
    return None


def replace_lazy(value: Any, compute: Callable[[list[Pending]], list[torch.Tensor]]) -> Any:
    """Calls `compute` once for all lazy values. Only the containers that hold one are copied."""
    found: dict[int, tuple[object, Pending]] = {}

    def collect(leaf: object) -> object:
        if id(leaf) not in found and (images := images_of(leaf)) is not None:
            found[id(leaf)] = leaf, images
        return leaf

    _map(value, collect, {})
    if not found:
        return value
    tensors = dict(zip(found, compute([images for _, images in found.values()]), strict=True))
    return _map(value, lambda leaf: tensors.get(id(leaf), leaf), {})


def pinned(value: Any) -> Any:
    """A structure with its host tensors in pinned memory."""
    return _map(value, lambda x: x.pin_memory() if isinstance(x, torch.Tensor) and x.is_cpu else x, {})


def _map(value: Any, function: Callable[[Any], Any], done: dict[int, tuple[Any, Any]]) -> Any:
    if type(value) in _SCALARS:
        return value
    if id(value) not in done:
        done[id(value)] = value, value  # Ends cycles, and keeps the id in use.
        is_leaf = isinstance(value, (*_OPAQUE, Batch))
        result = function(value) if is_leaf else _rebuild(value, lambda item: _map(item, function, done))
        done[id(value)] = value, result
    return done[id(value)][1]


def _rebuild(value: Any, visit: Callable[[Any], Any]) -> Any:
    """A container or object with `visit` applied to its members; the same one where that changes nothing."""
    members: Any
    if isinstance(value, Mapping):
        members = value.items()
    elif isinstance(value, (list, tuple, deque)):
        members = enumerate(value)
    elif dataclasses.is_dataclass(value):
        members = ((field.name, getattr(value, field.name, None)) for field in dataclasses.fields(value))
    else:
        members = getattr(value, "__dict__", {}).items()
    changed = {key: new for key, old in members if (new := visit(old)) is not old}
    if not changed:
        return value
    if isinstance(value, tuple):
        items = [changed.get(index, item) for index, item in enumerate(value)]
        return type(value)(*items) if hasattr(value, "_fields") else type(value)(items)
    if isinstance(value, Mapping) and not isinstance(value, MutableMapping):
        return type(value)({**value, **changed})  # type: ignore[call-arg]
    result = copy.copy(value)
    for key, new in changed.items():
        if isinstance(result, (MutableMapping, list, deque)):
            result[key] = new
        else:
            object.__setattr__(result, key, new)
    return result
