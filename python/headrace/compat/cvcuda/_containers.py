"""`Image`, and the batches of images and of tensors."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from typing import Any, Generic, TypeVar

import numpy as np
from numpy.typing import NDArray

from ... import _core
from .._lacking import lacking
from ._buffers import Exported, ExternalBuffer
from ._tensor import Tensor, as_tensor, check_rowalign
from ._types import Format, TensorLayout, format_for

_Item = TypeVar("_Item")


class Image(Exported):
    """`Image((width, height), format)`, or a copy of a host array, on the thread's device."""

    __slots__ = ("_format", "_tensor")
    _format: Format
    _tensor: Tensor

    def __init__(
        self, size: Any = None, format: Format = Format.NONE, rowalign: int = 0, *, buffer: Any = None
    ) -> None:
        given = size if buffer is None else buffer
        check_rowalign(rowalign)
        if isinstance(given, tuple | list) and np.ndim(given[0]) == 0:
            tensor = Tensor(1, given, format)
            self._tensor, self._format = tensor.reshape(tensor.shape[1:], tensor._layout[1:]), format
            return
        if isinstance(given, tuple | list):
            given = given[0] if len(given) == 1 else np.stack([np.atleast_3d(one)[..., 0] for one in given])
        copy = as_image(_core.Tensor(np.array(given, order="C")).to(_core.default_device()), format)
        self._tensor, self._format = copy._tensor, copy._format

    @staticmethod
    def zeros(size: tuple[int, int], format: Format, rowalign: int = 0) -> Image:
        plane = size[1], size[0]
        shape = (format.channels, *plane) if format._planar else (*plane, format.channels)
        return Image(np.zeros(shape, format._dtype), format, rowalign)

    @property
    def format(self) -> Format:
        return self._format

    @property
    def width(self) -> int:
        return self._tensor.shape[self._tensor._layout.index("W")]

    @property
    def height(self) -> int:
        return self._tensor.shape[self._tensor._layout.index("H")]

    @property
    def size(self) -> tuple[int, int]:
        return self.width, self.height

    def cuda(self, layout: str | None = None) -> ExternalBuffer:
        """The memory, on whichever device it is: by default HW, HWC, or CHW for planes."""
        own = self._tensor._layout
        layout = layout or ("HW" if self._format.channels == 1 else own)
        if not set("HW" if self._format.channels == 1 else own) <= set(layout):
            raise ValueError(f"Image: the layout is {layout}, but must have the letters of {own}")
        axes = [own.find(letter) for letter in layout]
        return ExternalBuffer(_core.with_axes(self._tensor._memory(), axes), self._tensor.dtype)

    def cpu(self, layout: str | None = None) -> NDArray[Any]:
        """A copy on the host."""
        return np.array(self.cuda(layout))

    def _buffer(self) -> ExternalBuffer:
        return self.cuda()

    def __repr__(self) -> str:
        return f"<nvcv.Image {self.width}x{self.height} {self._format.name}>"


def image_of(tensor: Tensor, format: Format) -> Image:
    image = Image.__new__(Image)
    image._tensor, image._format = tensor, format
    return image


def as_image(buffer: Any, format: Format = Format.NONE) -> Image:
    """Wraps an HW, HWC or CHW array without copying it."""
    if isinstance(buffer, list | tuple):
        if len(buffer) != 1:
            raise lacking("as_image: a buffer for each plane", "give one CHW array")
        buffer = buffer[0]
    tensor = as_tensor(buffer)
    shape = tensor.shape[1:] if tensor.ndim == 4 and tensor.shape[0] == 1 else tensor.shape
    if len(shape) not in (2, 3):
        raise ValueError(f"as_image: the shape is {tensor.shape}, but must be HW, HWC or CHW")
    shape = (*shape, 1)[:3]
    planar = format._planar or shape[2] > 4
    found = format_for(shape[0 if planar else 2], tensor.dtype.name, planar, format)
    if format not in (Format.NONE, found):
        raise ValueError(f"as_image: the format is {format.name}, but the array holds {found.name}")
    return image_of(tensor.reshape(shape, "CHW" if planar else "HWC"), found)


class _Container(Generic[_Item]):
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
            raise ValueError(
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
            raise ValueError(f"popback: count is {count}, but must be 0 to {len(self)}")
        del self._items[len(self) - count :]

    def clear(self) -> None:
        self._items.clear()

    def __len__(self) -> int:
        return len(self._items)

    def __iter__(self) -> Iterator[_Item]:
        return iter(self._items)

    def __getitem__(self, index: int) -> _Item:
        return self._items[index]


class ImageBatchVarShape(_Container[Image]):
    """Images of any sizes."""

    _kind = Image

    @property
    def uniqueformat(self) -> Format | None:
        formats = {image.format for image in self}
        return formats.pop() if len(formats) == 1 else None

    @property
    def maxsize(self) -> tuple[int, int]:
        return max((one.width for one in self), default=0), max((one.height for one in self), default=0)


class TensorBatch(_Container[Tensor]):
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
        self._check([self[0], tensor])
        self._items[index] = tensor

    def _check(self, items: list[Tensor]) -> None:
        if len({(one.dtype, one.layout, one.ndim) for one in items}) > 1:
            raise ValueError("TensorBatch: the tensors must have one type, layout and number of dimensions")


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
