"""The lazy tensor as a subclass of `torch.Tensor`. Imported only once torch is loaded."""

from __future__ import annotations

import sys
from collections.abc import Callable, Sequence
from functools import cache
from typing import Any

import numpy as np
import torch
from torch.utils.data._utils.collate import collate_tensor_fn, default_collate_fn_map
from torch.utils.dlpack import from_dlpack

from . import _core
from ._kind import IMAGES, LABEL, TV_MASK
from ._lazy_assignment import assigned
from ._lazy_parts import Retyped, Window
from ._lazy_tensor import Content, Lazy, as_batch, content_of, forced, grid_of, make
from ._optional import tv_class

_DTYPES = {
    name: getattr(torch, name) for name in ("uint8", "int32", "int64", "float16", "bfloat16", "float32")
}
_NAMES: dict[torch.dtype, Any] = {dtype: name for name, dtype in _DTYPES.items()}
_CPU = torch.device("cpu")

# What torch can answer without the pixels.
_PROPERTIES = """shape dtype device ndim layout itemsize nbytes requires_grad grad grad_fn is_leaf
    is_cpu is_cuda is_meta is_nested is_quantized is_sparse"""
_METHODS = (
    """size dim ndimension numel nelement __len__ element_size get_device is_floating_point is_complex"""
)
_METADATA = frozenset(
    [getattr(torch.Tensor, name).__get__ for name in _PROPERTIES.split()]
    + [getattr(torch.Tensor, name) for name in _METHODS.split()]
    + [torch.numel, torch.is_floating_point, torch.is_complex]
)
_STRIDES = frozenset([torch.Tensor.stride, torch.Tensor.is_contiguous])


class LazyTensor(Lazy, torch.Tensor):  # type: ignore[misc]
    """A tensor without storage, which hands all that it cannot record to its computed value."""

    _plain_class: type[torch.Tensor] = torch.Tensor
    # torchvision gives its results the class of its input. Such an instance has storage, and no content.
    _content: Any = None
    # Whether its one image has the channels last in memory, as after `pil_to_tensor`. Some of torch's
    # results depend on that, such as those of `randn_like`.
    _interleaved = False

    @classmethod
    def _make(cls, content: Content, shape: tuple[int, ...], dtype: str) -> Lazy:
        tensor = torch.Tensor._make_wrapper_subclass(cls, shape, dtype=_DTYPES[dtype], device=_CPU)
        tensor._content = content
        return tensor

    def _compute(self) -> torch.Tensor:
        with torch._C.DisableTorchFunctionSubclass():
            if self._content is None:
                with torch._C._DisableTorchDispatch():
                    return torch.Tensor.as_subclass(self, self._plain_class)
            shape = torch.Tensor.size(self)
            if self._kind.empty:
                value = torch.empty(shape, dtype=self.dtype, device=_CPU)
            else:
                value = from_dlpack(self._on_host()).view(shape)
        if self._interleaved:
            image = value.view(shape[-3:]).permute(1, 2, 0).contiguous().permute(2, 0, 1)
            value = image[(None,) * (len(shape) - 3)]
        return value if self._plain_class is torch.Tensor else value.as_subclass(self._plain_class)

    def _like(self, content: Content) -> Any:
        """A new tensor of other images, which keeps this one's kind and order in memory, as torch does."""
        result: Any = make(content, self._kind)
        result._interleaved = self._root()._interleaved and self._kind == IMAGES
        return result

    def _root(self) -> Any:
        return self if self._view_of is None else self._view_of[0]._root()  # type: ignore[attr-defined]

    def _is_packed(self) -> bool:
        """Whether its pixels will have the strides that the tensor without storage has."""
        if self._view_of is None:
            return not self._interleaved
        parent: Any = self._view_of[0]
        return not isinstance(self._view_of[1], Window) and parent._is_packed()

    def _on_gpu(self, content: Content, device: torch.device) -> torch.Tensor:
        batch, pad = as_batch(content), self._kind.pad
        out = torch.empty(batch.stacked(padded=pad is not None)[0], dtype=self.dtype, device=device)
        _core.stack_into([batch], [out], [pad], torch.cuda.current_stream(out.device), "raise")
        out = self._kind.present(out)
        return out if self._plain_class is torch.Tensor else out.as_subclass(self._plain_class)

    @classmethod
    def __torch_function__(
        cls, func: Callable[..., Any], types: Any, args: Any = (), kwargs: dict[str, Any] | None = None
    ) -> Any:
        kwargs = kwargs or {}
        is_known = func in _METADATA or (func in _STRIDES and args[0]._is_packed())
        if is_known and args and args[0]._recorded() is not None:
            with torch._C.DisableTorchFunctionSubclass():
                return func(*args, **kwargs)
        if func in _RECORDED and kwargs.keys() <= {"dim"}:
            result = _RECORDED[func](*args, **kwargs)
            if result is not None:
                return result
        return func(*forced(args), **forced(kwargs))

    @classmethod
    def __torch_dispatch__(  # type: ignore[override]
        cls, func: Callable[..., Any], types: Any, args: Any = (), kwargs: dict[str, Any] | None = None
    ) -> Any:
        """Catches the calls that pass `__torch_function__` by, such as `torch.tensor(lazy)`."""
        with torch._C.DisableTorchFunctionSubclass():
            return func(*forced(args), **forced(kwargs or {}))

    def __getitem__(self, index: Any) -> Any:
        if type(index) is torch.Tensor and index.ndim == 1 and index.is_cpu and index.dtype == torch.int64:
            index = index.tolist()
        elif type(index) is torch.Tensor and index.ndim == 1 and index.is_cpu and index.dtype == torch.bool:
            index = index.numpy()
        elif type(index) is tuple and (content := self._slices()) is not None:
            window = Window.at(index, self.shape)
            if window is not None and min(window.size) > 0:
                return self._view(window.pick(content), window)
        return super().__getitem__(index)

    def __setitem__(self, index: Any, value: Any) -> None:
        if (content := assigned(self, index, value)) is None:
            self._force()[forced(index)] = forced(value)
        else:
            self._become(content)

    def to(self, *args: Any, **kwargs: Any) -> Any:
        """Records a change of type. A device gives the tensor itself, computed there."""
        content = self._recorded()
        if content is not None and "copy" not in kwargs and len(args) <= 3:
            device, dtype, _, memory_format = torch._C._nn._parse_to(*args, **kwargs)
            cast = self if dtype in (None, self.dtype) else _cast(content, dtype, self)
            if device is not None and device.type == "cuda":
                source = self if cast is None else cast
                return source._on_gpu(source._content, device).to(*args, **kwargs)
            if device is None and cast is not None and memory_format in (None, torch.preserve_format):
                return cast
        return self._force().to(*args, **kwargs)

    def cuda(self, device: Any = None, non_blocking: bool = False, **kwargs: Any) -> Any:  # type: ignore[override]
        return self.to("cuda" if device is None else device, non_blocking=non_blocking, **kwargs)

    def long(self, **kwargs: Any) -> Any:
        return self._untyped().to(torch.int64, **kwargs)

    def float(self, **kwargs: Any) -> Any:
        return self._untyped().to(torch.float32, **kwargs)

    def half(self, **kwargs: Any) -> Any:
        return self._untyped().to(torch.float16, **kwargs)

    def bfloat16(self, **kwargs: Any) -> Any:
        return self._untyped().to(torch.bfloat16, **kwargs)

    def contiguous(self, memory_format: torch.memory_format = torch.contiguous_format) -> Any:
        if memory_format == torch.contiguous_format and (content := self._recorded()) is not None:
            if self._is_packed():
                return self._untyped()
            if self._root()._interleaved:
                return make(Retyped(torch.Tensor).pick(content), self._kind.plain())
        return self._force().contiguous(memory_format=memory_format)

    def pin_memory(self, *args: Any, **kwargs: Any) -> Any:
        """Leaves a lazy tensor as it is: it has no pixels to copy to a GPU."""
        return self if self._recorded() is not None else self._force().pin_memory(*args, **kwargs)

    def as_subclass(self, cls: Any) -> Any:
        """Records the moves between a plain tensor and `tv_tensors.Image` or `tv_tensors.Mask`."""
        content, plain = self._slices(), getattr(cls, "_plain_class", cls)
        is_one, is_image = isinstance(content, _core.Node), self._kind == IMAGES
        if content is None:
            return self._force().as_subclass(cls)
        if plain is torch.Tensor:
            part, kind = Retyped(plain), IMAGES if is_image else LABEL
        elif plain is tv_class("Image") and is_one and is_image:
            part, kind = Retyped(plain, "tv_image"), IMAGES
        elif plain is tv_class("Mask") and (not is_image or (is_one and self.shape[0] == 1)):
            part, kind = Retyped(plain, to_planes=is_image), getattr(cls, "_kind", TV_MASK)
        else:
            return self._force().as_subclass(cls)
        return self._adopt(make(part.pick(content), kind), part)

    def _untyped(self) -> Any:
        """This tensor as none of `tv_tensors`, which is what most of their methods return."""
        if self._plain_class is torch.Tensor:
            return self
        content = self._recorded()
        return _as_tensor(self._force()) if content is None else self._view(content, ())

    def __reduce_ex__(self, protocol: Any) -> Any:
        # torch.load refuses classes that it does not know, so torch.save gets the pixels.
        if sys._getframe(1).f_globals.get("__name__") == "torch.serialization":
            self._force()
        return super().__reduce_ex__(protocol)

    def __deepcopy__(self, memo: dict[int, Any]) -> Any:
        content = self._recorded()
        return self._force().__deepcopy__(memo) if content is None else self._like(content)


class _KeyedAsPlain(type(torch.Tensor)):  # type: ignore[misc]
    """Makes a lazy class find its plain class's entry in a dict.

    torchvision looks `fill` and `dtype` up by exact type, and would give a mask those of "others".
    """

    def __hash__(cls) -> int:
        return type.__hash__(cls._plain_class)

    def __eq__(cls, other: object) -> bool:
        return other is cls or other is cls._plain_class


@cache
def tv_subclass(name: str) -> type[LazyTensor]:
    """Makes the lazy tensor that is also a `tv_tensors.Image` or `tv_tensors.Mask`."""
    from torchvision import tv_tensors

    plain = getattr(tv_tensors, name)
    members = {"_plain_class": plain, "_kind": TV_MASK if name == "Mask" else IMAGES}
    # tv_tensors read these from the tensor without storage, which misses changes such as `unsqueeze_`.
    members |= {"shape": torch.Tensor.shape, "ndim": torch.Tensor.ndim}
    return _KeyedAsPlain(f"Lazy{name}", (LazyTensor, plain), {**members, "__module__": __name__})


def register(lazy_class: type) -> None:
    """Has torch's default collation keep this class lazy."""
    default_collate_fn_map.setdefault(lazy_class, _collate)


def _as_tensor(value: torch.Tensor) -> torch.Tensor:
    return value.as_subclass(torch.Tensor)


def _cast(content: Content, dtype: torch.dtype, like: LazyTensor) -> Any:
    try:
        return like._like(content.cast(_NAMES[dtype]))
    except (KeyError, ValueError):
        return None


def _join(join: Callable[..., Any], tensors: Sequence[Any], dim: Any, added: int) -> Lazy | None:
    """Joins along a leading dimension, or returns None to leave the work, or the error, to torch."""
    contents: list[Any] = [tensor._slices() if isinstance(tensor, Lazy) else None for tensor in tensors]
    if None in contents or type(dim) is not int or len({tensor._kind for tensor in tensors}) != 1:
        return None
    kind = tensors[0]._kind
    try:
        if added and dim == 0 and all(type(content) is _core.Node for content in contents):
            joined: Content = _core.Batch(contents)
        else:
            grids = [grid_of(content) for content in contents]
            axis = dim + tensors[0].ndim + added if dim < 0 else dim
            if not 0 <= axis < grids[0].ndim + added:
                return None
            joined = content_of(join(grids, axis))
        return make(joined, kind.plain())
    except ValueError:
        return None


def _stack(tensors: Sequence[Any], dim: Any = 0) -> Lazy | None:
    return _join(np.stack, tensors, dim, added=1)


def _cat(tensors: Sequence[Any], dim: Any = 0) -> Lazy | None:
    return _join(np.concatenate, tensors, dim, added=0)


def _unsqueeze(tensor: LazyTensor, dim: int) -> Lazy | None:
    stacked = _stack([tensor], dim)
    if stacked is None:
        return None
    return tensor._view(stacked._content, (*[slice(None)] * (dim % (tensor.ndim + 1)), None))


def _squeeze(tensor: LazyTensor, dim: Any = None, *more: int) -> Any:
    content = tensor._slices()
    has_one_row = isinstance(content, _core.Batch) and content.shape[0] == 1
    return tensor[0] if dim == 0 and not more and has_one_row else None


def _collate(batch: Sequence[Any], *, collate_fn_map: Any = None) -> Any:
    """Takes the place of torch's rule for tensors, which in a worker would ask for shared storage."""
    stacked = _stack(batch)
    return collate_tensor_fn(forced(list(batch))) if stacked is None else stacked


_RECORDED: dict[Callable[..., Any], Callable[..., Lazy | None]] = {
    torch.stack: _stack,
    torch.cat: _cat,
    torch.concat: _cat,
    torch.concatenate: _cat,
    torch.unsqueeze: _unsqueeze,
    torch.Tensor.unsqueeze: _unsqueeze,
    torch.Tensor.squeeze: _squeeze,
}
register(LazyTensor)
