"""`Tensor`, and the ways to make one."""

from __future__ import annotations

import operator
from typing import Any

import numpy as np

from ... import _core
from .._lacking import lacking
from ._buffers import NATIVE, Exported, ExternalBuffer, wrap
from ._pixels import Pixels, snapshot
from ._types import Format, TensorLayout, Type, to_dtype

# Where N, H, W and C are in each layout that holds images.
AXES = {layout: tuple(map(layout.find, "NHWC")) for layout in ("HWC", "NHWC", "CHW", "NCHW", "HW", "NHW")}
_DTYPES = {"uint8": Type.U8, "float32": Type.F32}


class Tensor(Exported):
    """`Tensor(shape, dtype, layout=None)` or `Tensor(nimages, imgsize, format)`, on the thread's device."""

    __slots__ = ("__weakref__", "_dtype", "_layout", "_pixels", "_shape")
    _dtype: np.dtype[Any]
    _layout: str
    _pixels: Pixels
    _shape: tuple[int, ...]

    def __init__(self, *args: Any, **kwargs: Any) -> None:
        first = args[0] if args else kwargs.get("nimages")
        describe: Any = _of_images if isinstance(first, int | np.integer) else _of_shape
        shape, self._dtype, layout = describe(*args, **kwargs)
        self._shape = tuple(map(operator.index, shape))
        self._layout = _checked("Tensor", layout, self._shape)
        device, scalar = _core.default_device(), self._dtype.base
        memory = _core.empty(self._memory_shape(), scalar.name if scalar in NATIVE else "uint8", device)
        self._pixels = Pixels(None, device, memory=memory)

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
        return ExternalBuffer(self._memory(), self._dtype.base)

    def _buffer(self) -> ExternalBuffer:
        return self.cuda()

    def reshape(self, shape: tuple[int, ...], layout: str | None = None) -> Tensor:
        """A view of the same values."""
        shape = tuple(map(operator.index, shape))
        kept = self._layout if layout is None and len(shape) == self.ndim else layout
        view = make(self._pixels, shape, self._dtype, _checked("reshape", kept, shape))
        if self._pixels._recorded() is None or view._images() != self._images():
            view._memory()
        return view

    def __repr__(self) -> str:
        return f"<nvcv.Tensor shape={self._shape} dtype={self._dtype} layout={self._layout or None}>"

    def _images(self) -> tuple[int, int, int, int, bool] | None:
        """N, H, W, C and whether the channels are planes; or None where the layout holds no images."""
        if self._layout not in AXES:
            return None
        n, h, w, c = (1 if axis < 0 else self._shape[axis] for axis in AXES[self._layout])
        return n, h, w, c, c > 1 and self._layout.endswith("CHW")

    def _memory_shape(self) -> tuple[int, ...]:
        scalar = self._dtype.base
        return self._shape + self._dtype.shape + (() if scalar in NATIVE else (scalar.itemsize,))

    def _memory(self, stream: object = None) -> _core.Tensor:
        memory, shape = self._pixels._force(stream), self._memory_shape()
        return memory if memory.shape == shape else _core.with_shape(memory, shape)

    def _nhwc(self, name: str, stream: object) -> _core.Tensor:
        """The memory as images."""
        layout = self._layout + "C" * len(self._dtype.shape)
        if layout not in AXES:
            raise ValueError(f"{name}: the layout is {layout or None}, but must be one of {', '.join(AXES)}")
        if self._dtype.base.name not in _DTYPES:
            raise lacking(f"{name}: a tensor of {self._dtype}", "use uint8 or float32")
        return _core.with_axes(self._memory(stream), AXES[layout])

    def _nodes(self, name: str, stream: object) -> list[_core.Node]:
        """The images as they are now."""
        return self._pixels._recorded() or snapshot([self._nhwc(name, stream)], stream)


def make(pixels: Pixels, shape: tuple[int, ...], dtype: np.dtype[Any], layout: str) -> Tensor:
    tensor = Tensor.__new__(Tensor)
    tensor._pixels, tensor._shape, tensor._dtype, tensor._layout = pixels, shape, dtype, layout
    return tensor


def lazy(nodes: list[_core.Node], device: _core.Device, layout: str) -> Tensor:
    """The tensor of equal images that are yet to be made."""
    first = nodes[0]
    (width, height), channels, planar = first.size, first.channels, "CH" in layout
    shape: tuple[int, ...] = (channels, height, width) if planar else (height, width, channels)
    if "C" not in layout:
        shape, layout = (shape[:2], layout) if channels == 1 else (shape, layout + "C")
    if layout[0] == "N":
        shape = (len(nodes), *shape)
    return make(Pixels(nodes, device, planar), shape, _DTYPES[first.dtype], layout)


def as_tensor(buffer: Any = None, layout: str | None = None, *, image: Any = None) -> Tensor:
    """Wraps an array or an image without copying it."""
    buffer = image if buffer is None else buffer
    inner: Tensor | None = buffer if isinstance(buffer, Tensor) else getattr(buffer, "_tensor", None)
    if isinstance(inner, Tensor):
        if layout is None and isinstance(getattr(buffer, "format", None), Format):
            return inner.reshape((1, *inner._shape), "N" + inner._layout)
        return inner if layout is None or layout == inner._layout else inner.reshape(inner._shape, layout)
    memory, dtype = wrap(buffer)
    shape = memory.shape[: len(memory.shape) - dtype.ndim - (dtype.base not in NATIVE)]
    return make(
        Pixels(None, memory.device, memory=memory), shape, dtype, _checked("as_tensor", layout, shape)
    )


def reshape(tensor: Tensor, shape: tuple[int, ...], layout: str | None = None) -> Tensor:
    """The same as `tensor.reshape`."""
    return tensor.reshape(shape, layout)


def _checked(name: str, layout: str | None, shape: tuple[int, ...]) -> str:
    if layout and len(layout) != len(shape):
        raise ValueError(f"{name}: the layout is {layout}, but the shape {shape} needs {len(shape)} letters")
    return str(layout or "")


def check_rowalign(rowalign: int) -> None:
    if rowalign not in (0, 1):
        raise lacking(f"rowalign={rowalign}", "rows are never padded, so leave it out")


def _of_shape(shape: Any, dtype: Any, layout: str | None = None, rowalign: int = 0) -> tuple[Any, ...]:
    check_rowalign(rowalign)
    return shape, to_dtype(dtype), layout


def _of_images(nimages: int, imgsize: tuple[int, int], format: Format, rowalign: int = 0) -> tuple[Any, ...]:
    lengths = {"N": nimages, "W": imgsize[0], "H": imgsize[1], "C": format.channels}
    layout = "NCHW" if format._planar else "NHWC"
    return _of_shape([lengths[letter] for letter in layout], format._dtype, layout, rowalign)
