"""Decoded images, and other libraries' arrays as images."""

from __future__ import annotations

import ctypes
import math
from collections.abc import Sequence
from types import SimpleNamespace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ... import _core
from ..cvcuda._buffers import Exported, ExternalBuffer
from ..cvcuda._stream import as_stream
from ..cvcuda._tensor import Tensor, as_tensor
from ._enums import ColorSpec, ImageBufferKind, SampleFormat
from ._memory import moved, strides_of
from ._options import NVIMGCODEC_DEVICE_CURRENT, device_from, id_of
from ._raster import ORDERS, SPECS, usual_mode

_capsule_name = ctypes.PYFUNCTYPE(ctypes.c_char_p, ctypes.py_object)(("PyCapsule_GetName", ctypes.pythonapi))
_capsule_pointer = ctypes.PYFUNCTYPE(ctypes.c_void_p, ctypes.py_object, ctypes.c_char_p)(
    ("PyCapsule_GetPointer", ctypes.pythonapi)
)


class Image(Exported, _core.BufferExporter):
    """HWC or CHW pixels. Those from a decoder are made when they are asked for."""

    __slots__ = ("_color_spec", "_is_borrowed", "_precision", "_room", "_sample_format", "_tensor")

    def __init__(
        self,
        tensor: Tensor,
        sample_format: SampleFormat | None = None,
        color_spec: ColorSpec | None = None,
        precision: int | None = None,
    ) -> None:
        # Decoding into the image changes `_tensor`, to a view of `_room`.
        self._tensor = self._room = tensor
        self._is_borrowed = False
        self._sample_format, self._color_spec, self._precision = sample_format, color_spec, precision

    @property
    def shape(self) -> tuple[int, ...]:
        return self._tensor.shape

    @property
    def strides(self) -> tuple[int, ...]:
        if self._tensor._pixels._recorded() is None:
            return strides_of(self._tensor)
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
        """How many bits of each value are in use."""
        return self._precision or 8 * self.dtype.itemsize

    @property
    def sample_format(self) -> SampleFormat:
        if self._sample_format is not None:
            return self._sample_format
        channels = self.num_channels
        return SampleFormat[f"I_{ORDERS[usual_mode(channels)]}" if channels <= 4 else "UNKNOWN"]

    @property
    def color_spec(self) -> ColorSpec:
        if self._color_spec is not None:
            return self._color_spec
        return SPECS[usual_mode(self.num_channels)] if self.num_channels <= 4 else ColorSpec.UNKNOWN

    @property
    def size(self) -> int:
        """In bytes."""
        return math.prod(self.shape) * self.dtype.itemsize

    @property
    def capacity(self) -> int:
        """The bytes that decoding into this image can fill."""
        return math.prod(self._room.shape) * self._room.dtype.itemsize

    @property
    def device_id(self) -> int:
        return id_of(self._tensor._pixels.device)

    @property
    def buffer_kind(self) -> ImageBufferKind:
        return ImageBufferKind.STRIDED_HOST if self.device_id < 0 else ImageBufferKind.STRIDED_DEVICE

    @property
    def cuda_stream(self) -> int | None:
        """A stream on which the pixels are ready, or None on the host. It makes the pixels."""
        return None if self.device_id < 0 else self.__cuda_array_interface__.get("stream") or 0

    @property
    def __array_interface__(self) -> dict[str, Any]:
        if self.device_id >= 0:
            raise AttributeError("an image on a GPU has no __array_interface__; call cpu() first")
        return self._force().__array_interface__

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

    def __repr__(self) -> str:
        return (
            f"<nvimgcodec.Image shape={self.shape} dtype={self.dtype} device={self._tensor._pixels.device}>"
        )

    def _on(self, device: _core.Device, stream: object) -> Image:
        if device == self._tensor._pixels.device:
            return self
        tensor = moved(self._tensor, device, stream)
        return Image(tensor, self._sample_format, self._color_spec, self._precision)

    def _buffer(self) -> ExternalBuffer:
        return self._tensor.cuda()

    def _force(self) -> NDArray[Any]:
        """For the buffer protocol."""
        if self.device_id >= 0:
            raise BufferError("an image on a GPU has no buffer on the host; call cpu() first")
        return np.asarray(self._buffer())


def order_of(sample_format: SampleFormat) -> str:
    """A letter for each channel that a format names, such as "BGR"."""
    order = sample_format.name.partition("_")[2]
    return "" if order == "AUTO_COMPONENTS" else order


def as_image(
    source: Any,
    cuda_stream: object = 0,
    *,
    sample_format: SampleFormat | None = None,
    color_spec: ColorSpec | None = None,
    precision: int | None = None,
) -> Image:
    """Wraps an array or a DLPack capsule without copying it. Its values are ready on `cuda_stream`.

    The array is HW or HWC, or CHW if `sample_format` is planar.
    """
    if isinstance(source, Image):
        if (sample_format, color_spec, precision) == (None, None, None):
            return source
        sample_format = source._sample_format if sample_format is None else sample_format
        color_spec = source._color_spec if color_spec is None else color_spec
        precision = source._precision if precision is None else precision
    tensor = as_tensor(_exporter_of(source) if type(source).__name__ == "PyCapsule" else source)
    if tensor.ndim not in (2, 3) or 0 in tensor.shape:
        raise ValueError(f"as_image: the shape is {tensor.shape}, but must be HW or HWC, and not empty")
    if not tensor.dtype.isnative:
        raise ValueError(f"as_image: the type is {tensor.dtype}, but must have this machine's byte order")
    if sample_format is not None and (sample_format := SampleFormat(sample_format)).name.startswith("P_"):
        tensor = tensor.reshape((1, *tensor.shape)[-3:], "CHW")
    else:
        tensor = tensor.reshape((*tensor.shape, 1)[:3], "HWC")
    image = Image(tensor, sample_format, None if color_spec is None else ColorSpec(color_spec), precision)
    image._is_borrowed = True
    if sample_format is not None and image.num_channels < len(order_of(sample_format)):
        raise ValueError(f"as_image: the shape {tensor.shape} has too few channels for {sample_format.name}")
    bits = 8 * image.dtype.itemsize
    if not (bits if image.dtype.kind == "f" else 1) <= image.precision <= bits:
        raise ValueError(f"as_image: {image.dtype} cannot have a precision of {precision}")
    if image.device_id >= 0 and _core.stream_handle(cuda_stream):
        as_stream(cuda_stream).sync()
    return image


def as_images(sources: Sequence[Any], cuda_stream: object = 0, **options: Any) -> list[Image]:
    """`as_image` for each."""
    return [as_image(source, cuda_stream, **options) for source in sources]


from_dlpack = as_image


def _exporter_of(capsule: object) -> object:
    # In DLPack's struct the device follows the pointer to the data, and in version 1 a header comes first.
    name = _capsule_name(capsule)
    offset = {b"dltensor": 8, b"dltensor_versioned": 40}.get(name)
    if offset is None:
        raise ValueError(
            f"as_image: the capsule is called {name!r}, but must be one of DLPack that is unused"
        )
    device = tuple((ctypes.c_int32 * 2).from_address(_capsule_pointer(capsule, name) + offset))
    return SimpleNamespace(__dlpack__=lambda *_, **__: capsule, __dlpack_device__=lambda: device)
