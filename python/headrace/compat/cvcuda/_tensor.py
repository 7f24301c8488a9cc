"""`Tensor`, and the ways to make one."""

from __future__ import annotations

import math
import operator
from collections.abc import Sequence
from typing import Any

import numpy as np

from ... import _core
from .._lacking import lacking
from ._buffers import Exported, ExternalBuffer, wrap
from ._pixels import Pixels, snapshot
from ._stream import Stream, as_stream
from ._types import DTYPES, NAMES, PIXEL_TYPES, ArgumentError, Format, TensorLayout, to_dtype

# Where N, H, W and C are in each layout that holds images.
AXES = {layout: tuple(map(layout.find, "NHWC")) for layout in ("HWC", "NHWC", "CHW", "NCHW", "HW", "NHW")}


class Resource:
    """Something that streams work on."""

    __slots__ = ()

    @property
    def id(self) -> int:
        return id(self)

    def _tensors(self) -> Sequence[Tensor]:
        raise NotImplementedError

    def submitStreamSync(self, stream: Stream, /) -> None:
        """Later work on `stream` starts once the values are there."""
        for tensor in self._tensors():
            for part in tensor._parts():
                memory = part._memory(stream)
                if memory.device.type != "cpu":
                    memory.to(memory.device, stream=as_stream(stream)._made(memory.device))


class Container(Resource):
    """A tensor, an image, or a batch of either."""

    __slots__ = ()


class Tensor(Container, Exported):
    """`Tensor(shape, dtype, layout=None)` or `Tensor(nimages, imgsize, format)`, on the thread's device.

    Rows are padded to a multiple of `rowalign` bytes, if that is given.
    """

    # `_viewed` is set only in a view of another container.
    __slots__ = ("__weakref__", "_dtype", "_layout", "_pixels", "_shape", "_viewed")
    _dtype: np.dtype[Any]
    _layout: str
    _pixels: Pixels
    _shape: tuple[int, ...]
    _viewed: bool

    def __init__(self, *args: Any, **kwargs: Any) -> None:
        first = args[0] if args else kwargs.get("nimages")
        describe: Any = _of_images if isinstance(first, int | np.integer) else _of_shape
        made = describe(*args, **kwargs)
        self._pixels, self._shape, self._dtype, self._layout = (
            made._pixels,
            made.shape,
            made.dtype,
            made._layout,
        )

    @property
    def shape(self) -> tuple[int, ...]:
        return self._shape

    @property
    def ndim(self) -> int:
        return len(self._shape)

    @property
    def dtype(self) -> np.dtype[Any]:
        return self._dtype

    @property
    def layout(self) -> TensorLayout | None:
        return TensorLayout(self._layout) if self._layout else None

    def cuda(self) -> ExternalBuffer:
        """The memory, on whichever device it is. Recorded operators run now."""
        return ExternalBuffer(self._memory(), self._dtype)

    def _buffer(self) -> ExternalBuffer:
        return self.cuda()

    def reshape(self, shape: tuple[int, ...], layout: str | None = None) -> Tensor:
        """A view of the same values."""
        shape = tuple(map(operator.index, shape))
        kept = self._layout if layout is None and len(shape) == self.ndim else layout
        view = make(self._pixels, shape, self._dtype, _checked("reshape", kept, shape))
        view._viewed = True
        if self._pixels._recorded() is None or view._images() != self._images():
            self._memory()
            try:
                view._memory()
            except ValueError as error:
                raise ArgumentError(*error.args) from None
        return view

    def __repr__(self) -> str:
        return f"<nvcv.Tensor shape={self._shape} dtype={self._dtype} layout={self._layout or None}>"

    def _tensors(self) -> Sequence[Tensor]:
        return (self,)

    def _parts(self) -> Sequence[Tensor]:
        """The tensors in which the channels lie."""
        return (self,)

    def _scalars(self) -> tuple[tuple[int, ...], str]:
        """The shape and layout in which the parts of a vector type are channels."""
        if not self._dtype.shape:
            return self._shape, self._layout
        shape, layout = self._shape, self._layout
        if "C" in layout and shape[at := layout.index("C")] == 1:
            shape, layout = shape[:at] + shape[at + 1 :], layout.replace("C", "")
        return shape + self._dtype.shape, layout + "C"

    def _images(self) -> tuple[int, int, int, int, bool] | None:
        """N, H, W, C and whether the channels are planes; or None where the layout holds no images."""
        shape, layout = self._scalars()
        if layout not in AXES:
            return None
        n, h, w, c = [1 if axis < 0 else shape[axis] for axis in AXES[layout]]
        return n, h, w, c, c > 1 and layout.endswith("CHW")

    def _memory(self, stream: object = None) -> _core.Tensor:
        memory, shape = self._pixels._force(stream), self._shape + self._dtype.shape
        return memory if memory.shape == shape else _core.with_shape(memory, shape)

    def _as_axes(self, letters: str, stream: object) -> _core.Tensor:
        """The memory with these dimensions, of which those that the layout lacks have length 1."""
        (shape, layout), memory = self._scalars(), self._memory(stream)
        memory = _core.with_shape(memory, shape) if self._dtype.shape else memory
        return _core.with_axes(memory, AXES[layout] if letters == "NHWC" else [*map(layout.find, letters)])

    def _nhwc(self, name: str, stream: object) -> _core.Tensor:
        """The memory as images."""
        if (layout := self._scalars()[1]) not in AXES:
            raise ValueError(f"{name}: the layout is {layout or None}, but must be one of {', '.join(AXES)}")
        pixel_type(name, self._dtype)
        return self._as_axes("NHWC", stream)

    def _nodes(self, name: str, stream: object) -> list[_core.Node]:
        """The images as they are now."""
        return self._pixels._recorded() or snapshot([self._operand(name, stream)], stream)

    def _operand(self, name: str, stream: object) -> _core.Tensor:
        memory = self._nhwc(name, stream)
        if memory.shape[3] > 4:
            raise ValueError(
                f"{name}: the {self._layout} images have {memory.shape[3]} channels, but must have 1 to 4"
            )
        return memory


def pixel_type(name: str, dtype: np.dtype[Any]) -> str:
    """The name of a type that operators take and give."""
    if (found := NAMES[dtype.base]) not in PIXEL_TYPES:
        raise lacking(f"{name}: an image of {found}", "use a type of at most 32 bits")
    return found


def make(pixels: Pixels, shape: tuple[int, ...], dtype: np.dtype[Any], layout: str) -> Tensor:
    tensor = Tensor.__new__(Tensor)
    tensor._pixels, tensor._shape, tensor._dtype, tensor._layout = pixels, shape, dtype, layout
    return tensor


def lazy(nodes: list[_core.Node], device: _core.Device, layout: str, vector: bool = False) -> Tensor:
    """The tensor of equal images that are yet to be made. With `vector`, an element holds a whole pixel."""
    first = nodes[0]
    (width, height), channels, dtype = first.size, first.channels, DTYPES[first.dtype]
    if vector and channels > 1:
        channels, dtype = 1, np.dtype((dtype, (channels,)))
    planar = "CH" in layout
    shape: tuple[int, ...] = (channels, height, width) if planar else (height, width, channels)
    if "C" not in layout:
        shape, layout = (shape[:2], layout) if channels == 1 else (shape, layout + "C")
    if layout[0] == "N":
        shape = (len(nodes), *shape)
    return make(Pixels(nodes, device, planar and not vector), shape, dtype, layout)


def allocate(
    shape: Sequence[int],
    dtype: np.dtype[Any],
    layout: str | None,
    device: _core.Device,
    rowalign: int = 0,
    values: Any = None,
) -> Tensor:
    """A tensor with memory of its own, which is set only if there are `values` on the host."""
    shape = tuple(map(operator.index, shape))
    layout, scalar = _checked("Tensor", layout, shape), dtype.base
    if rowalign < 0 or rowalign & (rowalign - 1):
        raise ArgumentError(
            f"rowalign is {rowalign}, but must be a power of two, or 0 for rows without padding"
        )
    whole, in_row = shape + dtype.shape, max(len(shape) - (2 if layout.endswith("WC") else 1), 0)
    row, step = math.prod(whole[in_row:]), max(rowalign // scalar.itemsize, 1)
    pitch, home = row + -row % step, device if values is None else _core.Device("cpu")
    memory = _core.empty(whole if pitch == row else (*whole[:in_row], pitch), NAMES[scalar], home)
    if pitch != row:
        rows = _core.strided_view(memory, (*whole[:in_row], row), _core.strides_of(memory), 0)
        memory = _core.with_shape(rows, whole)
    if values is not None:
        memory.numpy()[...] = values
    pixels = Pixels(None, device, memory=memory.to(device) if home != device else memory)
    pixels.own(math.prod(whole[:in_row]) * pitch * scalar.itemsize)
    return make(pixels, shape, dtype, layout)


def owning(memory: _core.Tensor, layout: str, device: _core.Device) -> Tensor:
    """The tensor of new `memory`, which is on `device`."""
    pixels, shape, dtype = Pixels(None, device, False, memory), memory.shape, DTYPES[memory.dtype]
    pixels.own(math.prod(shape) * dtype.itemsize)
    return make(pixels, shape, dtype, layout)


def wrapping(memory: _core.Tensor, layout: str | None = None, dtype: np.dtype[Any] | None = None) -> Tensor:
    """The tensor of `memory`, whose last dimension holds the parts of a vector `dtype`."""
    dtype = DTYPES[memory.dtype] if dtype is None else dtype
    shape = memory.shape[: len(memory.shape) - dtype.ndim]
    return make(
        Pixels(None, memory.device, memory=memory), shape, dtype, _checked("as_tensor", layout, shape)
    )


def channel_groups(nhwc: _core.Tensor) -> list[Tensor]:
    """Views of at most four channels each, which is what an operation takes."""
    (*extent, channels), strides = nhwc.shape, _core.strides_of(nhwc)
    return [
        wrapping(_core.strided_view(nhwc, (*extent, min(4, channels - c)), strides, c * strides[3]), "NHWC")
        for c in range(0, channels, 4)
    ]


def as_tensor(buffer: Any = None, layout: str | None = None, *, image: Any = None) -> Tensor:
    """Wraps an array or an image without copying it."""
    buffer = image if buffer is None else buffer
    inner: Tensor | None = buffer if isinstance(buffer, Tensor) else getattr(buffer, "_tensor", None)
    if isinstance(inner, Tensor):
        if layout is None and isinstance(getattr(buffer, "format", None), Format):
            if inner._layout == "HWC" and inner._shape[2] == 1:  # CV-CUDA takes one channel as a plane.
                return inner.reshape((1, 1, *inner._shape[:2]), "NCHW")
            return inner.reshape((1, *inner._shape), "N" + inner._layout)
        return inner if layout is None or layout == inner._layout else inner.reshape(inner._shape, layout)
    memory, dtype = wrap(buffer)
    # An exported vector shows its parts as a dimension, and a layout may name that.
    return wrapping(memory, layout, dtype.base if layout and len(layout) == len(memory.shape) else dtype)


def reshape(tensor: Tensor, shape: tuple[int, ...], layout: str | None = None) -> Tensor:
    """The same as `tensor.reshape`."""
    return tensor.reshape(shape, layout)


def _checked(name: str, layout: str | None, shape: tuple[int, ...]) -> str:
    if layout and len(layout) != len(shape):
        raise ArgumentError(
            f"{name}: the layout is {layout}, but the shape {shape} needs {len(shape)} letters"
        )
    return str(layout or "")


def _of_shape(shape: Any, dtype: Any, layout: str | None = None, rowalign: int = 0) -> Tensor:
    return allocate(shape, to_dtype(dtype), layout, _core.default_device(), rowalign)


def _of_images(nimages: int, imgsize: tuple[int, int], format: Format, rowalign: int = 0) -> Tensor:
    planes = format._shapes(*imgsize)
    if planes.count(planes[0]) < len(planes):
        raise ArgumentError(f"Tensor: the planes of {format.name} differ in shape; use an Image")
    height, width, channels = planes[0]
    if format._planar:
        return _of_shape((nimages, len(planes), height, width), format._dtype, "NCHW", rowalign)
    return _of_shape((nimages, height, width, channels), format._dtype, "NHWC", rowalign)
