"""The batches of images and of tensors."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from typing import Any, Generic, TypeVar

import numpy as np

from ._image import Image, as_image
from ._tensor import Container, Tensor, as_tensor
from ._types import ArgumentError, Format, TensorLayout

_Item = TypeVar("_Item", bound=Container)


class _Batch(Container, Generic[_Item]):
    _kind: type

    def __init__(self, capacity: int) -> None:
        self._capacity = int(capacity)
        self._items: list[_Item] = []

    @property
    def capacity(self) -> int:
        return self._capacity

    def pushback(self, items: _Item | Sequence[_Item], /) -> None:
        added: list[Any] = list(items) if isinstance(items, Sequence) else [items]
        if len(self) + len(added) > self._capacity:
            raise ArgumentError(
                f"pushback: {len(self) + len(added)} items exceed the capacity of {self._capacity}"
            )
        for item in added:
            if not isinstance(item, self._kind):
                raise TypeError(f"pushback: got {type(item).__name__}, but needs {self._kind.__name__}")
        self._check(self._items[:1] + added)
        self._items += added

    def _check(self, items: list[_Item]) -> None:
        """Refuses items that cannot be in one batch."""

    def popback(self, count: int = 1) -> None:
        if not 0 <= count <= len(self):
            raise ArgumentError(f"popback: count is {count}, but must be 0 to {len(self)}")
        del self._items[len(self) - count :]

    def clear(self) -> None:
        self._items.clear()

    def _tensors(self) -> Sequence[Tensor]:
        return [tensor for item in self._items for tensor in item._tensors()]

    def __len__(self) -> int:
        return len(self._items)

    def __iter__(self) -> Iterator[_Item]:
        return iter(self._items)

    def __getitem__(self, index: int) -> _Item:
        return self._items[index]


class ImageBatchVarShape(_Batch[Image]):
    """Images of any sizes."""

    _kind = Image

    @property
    def uniqueformat(self) -> Format | None:
        formats = {image.format for image in self}
        return formats.pop() if len(formats) == 1 else None

    @property
    def maxsize(self) -> tuple[int, int]:
        return max((one.width for one in self), default=0), max((one.height for one in self), default=0)


class TensorBatch(_Batch[Tensor]):
    """Tensors of one type, layout and number of dimensions."""

    _kind = Tensor

    @property
    def layout(self) -> TensorLayout | None:
        return self[0].layout if self else None

    @property
    def dtype(self) -> np.dtype[Any] | None:
        return self[0].dtype if self else None

    @property
    def ndim(self) -> int:
        return self[0].ndim if self else -1

    def __setitem__(self, index: int, tensor: Tensor) -> None:
        items = self._items.copy()
        items[index] = tensor
        self._check(items)
        self._items = items

    def _check(self, items: list[Tensor]) -> None:
        if len({(one.dtype, one.layout, one.ndim) for one in items}) > 1:
            raise ArgumentError(
                "TensorBatch: the tensors must have one type, layout and number of dimensions"
            )


def as_images(buffers: Sequence[Any] = (), format: Format = Format.NONE) -> ImageBatchVarShape:
    """Wraps arrays as a batch of images, without copying them."""
    batch = ImageBatchVarShape(len(buffers))
    batch.pushback([as_image(buffer, format) for buffer in buffers])
    return batch


def as_tensors(buffers: Sequence[Any] = (), layout: str | None = None) -> TensorBatch:
    """Wraps arrays as a batch of tensors, without copying them."""
    batch = TensorBatch(len(buffers))
    batch.pushback([as_tensor(buffer, layout) for buffer in buffers])
    return batch
