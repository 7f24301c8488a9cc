"""A collated batch on its way from a worker to the main process.

Pickle finds the lazy values, in any structure. Their images go into one batch, so that views of an image
share its bytes, and that goes into the ring. Small tensors are pickled by value: torch would give each a
shared-memory file, and hand its descriptor over through a socket.
"""

import io
import pickle
from collections.abc import Callable
from multiprocessing.reduction import ForkingPickler
from typing import Any, NamedTuple

import torch

from headrace import _core
from headrace._lazy._nesting import SCALARS
from headrace._lazy._pending import Form, Pending
from headrace.torch._holders import reduce_holder
from headrace.torch._ring import Place, Ring
from headrace.torch._structure import images_of

SMALL_TENSOR_BYTES = 1 << 20


class Parcel(NamedTuple):
    """What torch's queue carries in place of a batch."""

    content: Place | bytes
    """The images and the pickled structure: their place in the ring, or a pickle of both."""
    shapes: list[tuple[tuple[int, ...], Form | None]]
    tensors: list[torch.Tensor]
    """Those that are left to torch."""


def _is_small(tensor: torch.Tensor) -> bool:
    return (
        (type(tensor) is torch.Tensor or type(tensor).__module__.startswith("torchvision.tv_tensors"))
        and tensor.is_cpu
        and tensor.layout is torch.strided
        and not (tensor.requires_grad or tensor.is_quantized or tensor.is_nested)
        and _span(tensor) * tensor.itemsize <= SMALL_TENSOR_BYTES
    )


def _span(tensor: torch.Tensor) -> int:
    """How many elements lie between a tensor's first and last in memory, with those two."""
    last = sum((size - 1) * stride for size, stride in zip(tensor.shape, tensor.stride(), strict=True))
    return last + 1 if tensor.numel() else 0


def _small_tensor(
    data: bytearray,
    dtype: torch.dtype,
    shape: tuple[int, ...],
    strides: tuple[int, ...],
    kind: type[torch.Tensor],
    state: dict[str, Any],
) -> torch.Tensor:
    # The copy has memory of torch's own, which can be resized. Unlike `clone`, this keeps the GIL.
    span = torch.asarray(data or [], dtype=dtype, device="cpu", copy=True)
    tensor = span if (span.shape, (1,)) == (shape, strides) else span.as_strided_(shape, strides)
    if kind is not torch.Tensor:
        tensor = tensor.as_subclass(kind)
    vars(tensor).update(state)
    return tensor


class _Pickler(ForkingPickler):
    """A persistent id of n stands for the nth lazy value, and one of ~n for the nth large tensor."""

    def __init__(self, file: io.BytesIO, reductions: dict[int, Any]) -> None:
        super().__init__(file, pickle.HIGHEST_PROTOCOL)
        self.batches: list[Pending] = []
        self.tensors: list[torch.Tensor] = []
        self._reductions = reductions
        self._seen: dict[int, tuple[object, int]] = {}

    def persistent_id(self, value: object) -> int | None:
        if type(value) in SCALARS or id(value) in self._reductions:
            return None
        if id(value) not in self._seen:
            if (images := images_of(value)) is not None:
                self._seen[id(value)] = value, len(self.batches)
                self.batches.append(images)
            elif isinstance(value, torch.Tensor) and not _is_small(value):
                self._seen[id(value)] = value, ~len(self.tensors)
                self.tensors.append(value)
            else:
                return None
        return self._seen[id(value)][1]

    def reducer_override(self, value: object) -> Any:
        if not isinstance(value, torch.Tensor):
            return reduce_holder(value)
        if id(value) in self._reductions:
            return self._reductions[id(value)]
        plain = value.as_subclass(torch.Tensor).resolve_conj().resolve_neg()
        data = bytearray(plain.as_strided([_span(plain)], [1]).view(torch.uint8).numpy())
        return _small_tensor, (
            data,
            plain.dtype,
            tuple(plain.shape),
            plain.stride(),
            type(value),
            vars(value),
        )


class _Unpickler(pickle.Unpickler):
    def __init__(self, data: bytes, tensors: list[torch.Tensor]) -> None:
        super().__init__(io.BytesIO(data))
        self._tensors = tensors

    def persistent_load(self, number: int) -> torch.Tensor:
        return self._tensors[number]


def pack(batch: object, ring: Ring, reductions: dict[int, Any] | None = None) -> Parcel:
    """Writes a batch into the ring, or into the parcel itself where that has no room.

    `reductions` says how to pickle some of its tensors, by their ids.
    """
    structure = io.BytesIO()
    pickler = _Pickler(structure, reductions or {})
    pickler.dump(batch)
    lazy = [batch for batch, _ in pickler.batches]
    images = lazy[0] if len(lazy) == 1 else _core.Batch([node for batch in lazy for node in batch.nodes()])
    content = images, structure.getvalue()
    shapes = [(batch.shape, form) for batch, form in pickler.batches]
    return Parcel(ring.send(*content) or pickle.dumps(content), shapes, pickler.tensors)


def unpack(parcel: Parcel, ring: Ring, compute: Callable[[list[Pending]], list[Any]]) -> Any:
    """Rebuilds the batch around `compute`'s tensors, which may be lazy."""
    content = parcel.content
    images, structure = ring.receive(content) if isinstance(content, Place) else pickle.loads(content)
    batches, start = [], 0
    for shape, form in parcel.shapes:
        batches.append(Pending(images.take(start, shape), form))
        start += len(batches[-1].batch)
    tensors = compute(batches) if batches else []
    return _Unpickler(structure, tensors + parcel.tensors[::-1]).load()
