"""Decoded images."""

from __future__ import annotations

import math
from collections.abc import Sequence
from typing import Any

import numpy as np

from ... import _core
from .._lacking import lacking, lacks
from ..cvcuda._buffers import Exported, ExternalBuffer
from ..cvcuda._stream import as_stream, queue_for
from ..cvcuda._tensor import Tensor, as_tensor
from ._options import NVIMGCODEC_DEVICE_CURRENT, ImageBufferKind, device_from, id_of


class Image(Exported):
    """HWC or CHW pixels. Those from a decoder are made when they are asked for."""

    __slots__ = ("_tensor",)

    def __init__(self, tensor: Tensor) -> None:
        self._tensor = tensor

    @property
    def shape(self) -> tuple[int, ...]:
        return self._tensor.shape

    @property
    def strides(self) -> tuple[int, ...]:
        if self._tensor._pixels._recorded() is None:
            return tuple(step * self.dtype.itemsize for step in self._buffer().strides)
        return tuple(math.prod(self.shape[d + 1 :]) * self.dtype.itemsize for d in range(self.ndim))

    @property
    def ndim(self) -> int:
        return self._tensor.ndim

    @property
    def dtype(self) -> np.dtype[Any]:
        return self._tensor.dtype

    @property
    def width(self) -> int:
        return self.shape[self._tensor._layout.index("W")]

    @property
    def height(self) -> int:
        return self.shape[self._tensor._layout.index("H")]

    @property
    def num_channels(self) -> int:
        return self.shape[self._tensor._layout.index("C")]

    @property
    def precision(self) -> int:
        return 8 * self.dtype.itemsize

    @property
    def size(self) -> int:
        """In bytes."""
        return math.prod(self.shape) * self.dtype.itemsize

    @property
    def device_id(self) -> int:
        return id_of(self._tensor._pixels.device)

    @property
    def buffer_kind(self) -> ImageBufferKind:
        return ImageBufferKind.STRIDED_HOST if self.device_id < 0 else ImageBufferKind.STRIDED_DEVICE

    def cpu(self) -> Image:
        """This image if it is on the host, else a copy there."""
        return self._on(_core.Device("cpu"), None)

    def cuda(
        self, synchronize: bool = True, device_id: object = NVIMGCODEC_DEVICE_CURRENT, cuda_stream: object = 0
    ) -> Image:
        """This image if it is on a GPU, else a copy on the thread's device; or on `device_id`."""
        if self.device_id >= 0 and device_id == NVIMGCODEC_DEVICE_CURRENT:
            return self
        image = self._on(device_from(device_id), cuda_stream)
        if synchronize and image is not self:
            as_stream(cuda_stream).sync()
        return image

    def to_dlpack(self, cuda_stream: Any = None) -> Any:
        return self.__dlpack__(None if cuda_stream is None else _core.stream_handle(cuda_stream) or None)

    def _on(self, device: _core.Device, stream: object) -> Image:
        if device == self._tensor._pixels.device:
            return self
        memory = self._tensor._memory().to(device, stream=queue_for(stream, device))
        return Image(as_tensor(ExternalBuffer(memory, self.dtype), self._tensor._layout))

    def _buffer(self) -> ExternalBuffer:
        return self._tensor.cuda()


def as_image(source: Any, cuda_stream: object = 0, **options: object) -> Image:
    """Wraps an HW or HWC array without copying it. Its values are ready on `cuda_stream`."""
    if given := [name for name, value in options.items() if value is not None]:
        raise lacking(f"as_image: {given[0]}", "give interleaved RGB or grey pixels, and leave it out")
    if isinstance(source, Image):
        return source
    if type(source).__name__ == "PyCapsule":
        raise lacking("a bare DLPack capsule", "give the array itself")
    tensor = as_tensor(source)
    if tensor.ndim not in (2, 3) or (*tensor.shape, 1)[2] > 4:
        raise ValueError(f"as_image: the shape is {tensor.shape}, but must be HW or HWC with 1 to 4 channels")
    if tensor._pixels.device.type != "cpu" and _core.stream_handle(cuda_stream):
        as_stream(cuda_stream).sync()
    return Image(tensor.reshape((*tensor.shape, 1)[:3], "HWC"))


def as_images(sources: Sequence[Any], cuda_stream: object = 0, **options: object) -> list[Image]:
    """`as_image` for each."""
    return [as_image(source, cuda_stream, **options) for source in sources]


from_dlpack = as_image


lacks(Image, "capacity color_spec cuda_stream sample_format")
