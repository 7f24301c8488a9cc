"""`Image`, and the ways to make one."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

import numpy as np

from ... import _core
from ._buffers import Exported, ExternalBuffer
from ._tensor import Container, Tensor, allocate, as_tensor, wrapping
from ._types import DTYPES, NAMES, ArgumentError, Format, format_for


class Planes(Tensor):
    """An image whose planes lie apart, each an HWC tensor. It has no memory of its own."""

    __slots__ = ("_planes",)

    def __init__(self, planes: Sequence[Tensor]) -> None:
        first = planes[0]
        self._planes, self._pixels, self._dtype, self._layout = planes, first._pixels, first.dtype, "CHW"
        self._shape = (sum(plane.shape[2] for plane in planes), *first.shape[:2])

    def _parts(self) -> Sequence[Tensor]:
        return self._planes

    def _memory(self, stream: object = None) -> _core.Tensor:
        raise ArgumentError("the image's planes lie apart, so it is no one array; take them from cuda()")


class Image(Container, Exported):
    """`Image((width, height), format)`, or a copy of a host array or its planes, on the thread's device."""

    __slots__ = ("_format", "_tensor")
    _format: Format
    _tensor: Tensor

    def __init__(
        self, size: Any = None, format: Format = Format.NONE, rowalign: int = 0, *, buffer: Any = None
    ) -> None:
        given = size if buffer is None else buffer
        if buffer is None and _is_size(given, format):
            self._tensor, self._format = _allocated(given, format, rowalign), format
            return
        arrays = map(np.asarray, given if isinstance(given, tuple | list) else [given])
        host = as_image(list(arrays), format)
        values = [np.asarray(part) for part in host._tensor._parts()]
        if host.format._planar and len(values) > 1:
            values = [np.stack(values)[..., 0]]
        self._tensor, self._format = _allocated(host.size, host.format, rowalign, values), host.format

    @staticmethod
    def zeros(size: tuple[int, int], format: Format, rowalign: int = 0) -> Image:
        return image_of(_allocated(size, format, rowalign, [0, 0]), format)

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

    def cuda(self, layout: str | None = None) -> Any:
        """The memory, on whichever device it is: by default HW, HWC or CHW. Separate planes give a list."""
        parts = self._tensor._parts()
        layout = layout or ("HW" if self._format.channels == 1 else parts[0]._layout)
        buffers = [_exported(part, layout) for part in parts]
        return buffers if len(buffers) > 1 else buffers[0]

    def cpu(self, layout: str | None = None) -> Any:
        """A copy on the host."""
        memory = self.cuda(layout)
        return list(map(np.array, memory)) if isinstance(memory, list) else np.array(memory)

    def _buffer(self) -> ExternalBuffer:
        self._tensor._memory()  # Separate planes are refused.
        buffer: ExternalBuffer = self.cuda()
        return buffer

    def _tensors(self) -> Sequence[Tensor]:
        return (self._tensor,)

    def __repr__(self) -> str:
        return f"<nvcv.Image {self.width}x{self.height} {self._format.name}>"


def _is_size(given: Any, format: Format) -> bool:
    if isinstance(given, np.ndarray):
        return given.shape == (2,) and given.dtype.kind in "iu" and format is not Format.NONE
    return isinstance(given, tuple | list) and np.ndim(given[0]) == 0


def _exported(tensor: Tensor, layout: str) -> ExternalBuffer:
    own = tensor._layout
    if any(length > 1 and letter not in layout for letter, length in zip(own, tensor.shape, strict=True)):
        raise ArgumentError(f"Image: the layout is {layout}, but must have the letters of {own}")
    return ExternalBuffer(_core.with_axes(tensor._memory(), [*map(own.find, layout)]), tensor.dtype)


def _allocated(
    size: Sequence[int], format: Format, rowalign: int, values: Sequence[Any] = (None, None)
) -> Tensor:
    shapes, layout = format._shapes(*size), "HWC"
    if format._planar:
        shapes, layout = [(len(shapes), *shapes[0][:2])], "CHW"
    dtype, device = DTYPES[format._dtype], _core.default_device()
    parts = [
        allocate(shape, dtype, layout, device, rowalign, one)
        for shape, one in zip(shapes, values, strict=False)
    ]
    return Planes(parts) if len(parts) > 1 else parts[0]


def image_of(tensor: Tensor, format: Format) -> Image:
    image = Image.__new__(Image)
    image._tensor, image._format = tensor, format
    return image


def _as_pixels(buffer: Any, planar: bool) -> Tensor:
    """An array as an HWC tensor, or as a CHW one if it is `planar` or too wide to end in channels."""
    tensor = as_tensor(buffer)
    if tensor.dtype.shape:
        tensor = wrapping(tensor._as_axes("NHWC", None) if tensor._images() else tensor._memory())
    shape = tensor.shape[1:] if tensor.ndim == 4 and tensor.shape[0] == 1 else tensor.shape
    if len(shape) not in (2, 3):
        raise ValueError(f"as_image: the shape is {tensor.shape}, but must be HW, HWC or CHW")
    if len(shape) == 3 and (planar or shape[2] > 4):
        return tensor.reshape(shape, "CHW") if shape[0] > 1 else tensor.reshape((*shape[1:], 1), "HWC")
    return tensor.reshape((*shape, 1)[:3], "HWC")


def _of_planes(planes: list[Tensor], format: Format) -> Image:
    if len({(plane.dtype, plane._pixels.device) for plane in planes}) > 1:
        raise ValueError("as_image: the planes must have one type and be on one device")
    shapes, dtype = [plane.shape for plane in planes], NAMES[planes[0].dtype]
    height, width, _ = shapes[0]
    options = [format]
    if format is Format.NONE:
        options = [format_for(len(planes), dtype, True), Format.NV12_ER, Format.NV24_ER]
    for option in options:
        if (option._dtype, option._shapes(width, height)) == (dtype, shapes):
            return image_of(Planes([wrapping(plane._memory(), "HWC") for plane in planes]), option)
    names = " or ".join(option.name for option in options)
    raise ValueError(f"as_image: the planes are {shapes} of {dtype}, which is not {names}")


def as_image(buffer: Any, format: Format = Format.NONE) -> Image:
    """Wraps an HW, HWC or CHW array, or a list of planes, without copying."""
    if isinstance(buffer, list | tuple):
        if not buffer:
            raise ValueError("as_image: the list of planes is empty")
        if len(buffer) > 1:
            return _of_planes([_as_pixels(plane, False) for plane in buffer], format)
        buffer = buffer[0]
    tensor = _as_pixels(buffer, format._planar)
    channels = tensor.shape[tensor._layout.index("C")]
    found = format_for(channels, NAMES[tensor.dtype], tensor._layout == "CHW", format)
    if format not in (Format.NONE, found):
        raise ValueError(f"as_image: the format is {format.name}, but the array holds {found.name}")
    return image_of(tensor, found)
