"""For `verify`: says where two batches differ."""

import numbers
from collections.abc import Callable, Mapping
from typing import Any, NamedTuple

import numpy as np
import PIL.Image
import torch


class Leaf(NamedTuple):
    kind: str
    """Its type, with the shape and strides of a tensor or array."""
    data: bytes = b""
    dtype: torch.dtype | None = None


Leaves = dict[str, Leaf]
"""By their paths, such as `batch[0]['image']`."""


def leaves_of(batch: Any, computed: Callable[[torch.Tensor], torch.Tensor] = lambda tensor: tensor) -> Leaves:
    """Everything in a batch that can be compared between processes."""
    leaves: Leaves = {}

    def add(path: str, value: Any, parents: frozenset[int]) -> None:
        leaves[path] = _tensor(value, computed(value)) if isinstance(value, torch.Tensor) else _leaf(value)
        for step, member in () if id(value) in parents else _members(value):
            add(path + step, member, parents | {id(value)})

    add("batch", batch, frozenset())
    return leaves


def _members(value: Any) -> list[tuple[str, Any]]:
    if isinstance(value, Mapping):
        return [(f"[{key!r}]", member) for key, member in value.items()]
    if isinstance(value, list | tuple) or (isinstance(value, np.ndarray) and value.dtype == object):
        return [(f"[{place}]", member) for place, member in enumerate(value)]
    if callable(value) or isinstance(value, PIL.Image.Image | torch.Tensor | torch.utils.data.Dataset):
        return []
    return [(f".{name}", member) for name, member in getattr(value, "__dict__", {}).items()]


def _tensor(tensor: torch.Tensor, computed: torch.Tensor) -> Leaf:
    if tensor.is_nested:
        return Leaf("a nested tensor", b"".join(_tensor(row, row).data for row in tensor.unbind()))
    strides = tensor.stride() if tensor.layout is torch.strided else tensor.layout
    kind = f"{type(computed).__name__} of {tensor.dtype}, shape {tuple(tensor.shape)}, strides {strides}"
    values = computed.detach().cpu().as_subclass(torch.Tensor).to_dense().flatten()
    flat = torch.empty(values.shape, dtype=values.dtype, device="cpu").copy_(values)
    return Leaf(kind, flat.view(torch.uint8).numpy().tobytes(), tensor.dtype)


def _leaf(value: Any) -> Leaf:
    kind = type(value).__name__
    if isinstance(value, np.ndarray) and value.dtype != object:
        return Leaf(f"{kind} of {value.dtype}, shape {value.shape}", value.tobytes())
    if isinstance(value, PIL.Image.Image):
        return Leaf(f"{kind} in mode {value.mode}, size {value.size}", value.tobytes())
    return Leaf(
        kind, repr(value).encode() if isinstance(value, numbers.Number | str | bytes | np.generic) else b""
    )


def difference(made: Leaves, expected: Leaves) -> str | None:
    """The first one, in words."""
    for path in [*expected, *made]:
        ours, theirs = made.get(path, Leaf("missing")), expected.get(path, Leaf("missing"))
        if ours.kind != theirs.kind:
            return f"{path} is {ours.kind}, but should be {theirs.kind}"
        if ours.data != theirs.data and ours.dtype is not None:
            values = [torch.frombuffer(bytearray(each.data), dtype=ours.dtype) for each in (ours, theirs)]
            gaps = (values[0].double() - values[1].double()).abs()
            count = int(gaps.ne(0).sum())
            return f"{path} differs in {count:,} of {len(gaps):,} values, by up to {gaps.max():.3g}"
        if ours.data != theirs.data:
            return f"{path} differs"
    return None
