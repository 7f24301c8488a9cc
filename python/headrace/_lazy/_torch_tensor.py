"""The lazy tensor as a subclass of `torch.Tensor`. Imported only once torch is loaded."""

from __future__ import annotations

import copy
import operator
from collections.abc import Callable, Sequence
from functools import cache
from typing import Any

import numpy as np
import torch
from torch.utils.data._utils.collate import collate_tensor_fn, default_collate_fn_map
from torch.utils.dlpack import from_dlpack

from headrace import _core
from headrace._lazy import _torch_storage as storage
from headrace._lazy._assignment import assigned
from headrace._lazy._parts import WHOLE, Content, Retyped, Rows, Window, content_of, grid_of, in_form
from headrace._lazy._tensor import Lazy, as_batch, forced, make
from headrace._lazy._value_type import IMAGES, LABEL, MASK, TV_MASK
from headrace._runtime._optional import tv_class

_DTYPES = {
    name: getattr(torch, name)
    for name in ("uint8", "uint16", "int32", "int64", "float16", "bfloat16", "float32")
}
_NAMES: dict[torch.dtype, Any] = {dtype: name for name, dtype in _DTYPES.items()}
# The first protocol that torch.save does not use. torch.load refuses classes that it does not know.
_LAZY_PROTOCOL = 4

# What torch can answer without the pixels.
_PROPERTIES = """shape dtype ndim layout itemsize nbytes requires_grad grad grad_fn is_leaf is_nested
    is_quantized is_sparse"""
_METHODS = "size dim ndimension numel nelement __len__ element_size is_floating_point is_complex"
_METADATA = frozenset(
    [getattr(torch.Tensor, name).__get__ for name in _PROPERTIES.split()]
    + [getattr(torch.Tensor, name) for name in _METHODS.split()]
    + [torch.numel, torch.is_floating_point, torch.is_complex]
)
_STRIDES = frozenset([torch.Tensor.stride, torch.Tensor.is_contiguous])
_PLACE = {
    getattr(torch.Tensor, name).__get__: answer
    for name, answer in {"device": storage.CPU, "is_cpu": True, "is_cuda": False, "is_meta": False}.items()
} | {torch.Tensor.get_device: -1}


class LazyTensor(Lazy, torch.Tensor):  # type: ignore[misc]
    """A tensor without storage, which hands all that it cannot record to its computed value."""

    _plain_class: type[torch.Tensor] = torch.Tensor
    # torchvision gives its results the class of its input. Such an instance has storage, and no content.
    _content: Any = None
    # Whether its one image has the channels last in memory, as after `pil_to_tensor`. Some of torch's
    # results depend on that, such as those of `randn_like`.
    _interleaved = False
    _mirrored: object = None

    @classmethod
    def _make(cls, content: Content, shape: tuple[int, ...], dtype: str) -> Lazy:
        tensor: LazyTensor = storage.without_storage(cls, shape, _DTYPES[dtype])
        tensor._content = content
        return tensor

    @storage.uncompiled
    def _compute(self) -> torch.Tensor:
        with storage.unobserved(self):
            if self._content is None:
                self._mirrored = storage.OWN_STORAGE
                return torch.Tensor.as_subclass(self, self._plain_class)
            # torch allocates the memory, since it cannot resize a tensor whose memory is foreign.
            value = self._empty(storage.CPU)
            if not self._value_type.empty:
                out = value if self._value_type.has_channels else value.unsqueeze(-3)
                out = out[None] if isinstance(self._content, _core.Node) else out
                if (pixels := from_dlpack(self._on_host(out))).data_ptr() != out.data_ptr():
                    out.copy_(pixels)
            return value

    def _empty(self, device: torch.device | str) -> torch.Tensor:
        if not self._interleaved:
            return torch.empty(self.shape, dtype=self.dtype, device=device)
        image = torch.empty_permuted(self.shape[-3:], (1, 2, 0), dtype=self.dtype, device=device)
        return image[(None,) * (self.ndim - 3)] if self.ndim > 3 else image

    def _force(self, *args: Any) -> Any:
        value = super()._force(*args)
        if not torch._C._is_tracing():
            return value
        # Under `torch.jit.trace`, the result must derive from this tensor, or the trace would store the
        # pixels as a constant.
        with torch._C.DisableTorchFunctionSubclass(), torch._C._DisableTorchDispatch():
            return torch.Tensor.as_subclass(self, self._plain_class)

    @storage.uncompiled
    def _set_memory(self, value: Any) -> None:
        with storage.unobserved(self):
            super()._set_memory(
                value if type(value) is self._plain_class else value.as_subclass(self._plain_class)
            )
        storage.mirror(self)

    @storage.uncompiled
    def _holding(self, value: torch.Tensor) -> Any:
        """A computed tensor of this one's class and value type."""
        with torch.inference_mode(value.is_inference()):
            result = storage.without_storage(type(self), (), value.dtype)
        result._value_type = self._value_type
        result._set_memory(value)
        return result

    def _like(self, content: Content) -> Any:
        """A new tensor of other images. As in torch, it keeps this one's class and order in memory."""
        result: Any = make(content, self._value_type, tv_image=self._plain_class is tv_class("Image"))
        result._interleaved = self._root()._interleaved and self._value_type == IMAGES
        return result

    def _layout(self) -> Any:
        """A tensor with the strides that this one's pixels will have."""
        if self._view_of is not None:
            parent, part = self._view_of
            return part.of(parent._layout())
        return self._empty("meta") if self._borrowed is None else self._borrowed

    def _on_gpu(self, content: Content, device: torch.device) -> torch.Tensor:
        batch, pad = as_batch(content), self._value_type.pad
        out = torch.empty(batch.stacked(padded=pad is not None)[0], dtype=self.dtype, device=device)
        _core.stack_into([batch], [out], [pad], torch.cuda.current_stream(out.device), "raise")
        out = self._value_type.present(out)
        return out if self._plain_class is torch.Tensor else out.as_subclass(self._plain_class)

    @classmethod
    def __torch_function__(
        cls, func: Callable[..., Any], types: Any, args: Any = (), kwargs: dict[str, Any] | None = None
    ) -> Any:
        kwargs = kwargs or {}
        first = args[0] if args else None
        if isinstance(first, LazyTensor) and first._memory is None and first._content is not None:
            if func in _METADATA:
                with torch._C.DisableTorchFunctionSubclass():
                    return func(*args, **kwargs)
            if func in _PLACE:
                return _PLACE[func]
            if func in _STRIDES:
                return func(first._layout(), *args[1:], **kwargs)
        if func in _RECORDED and args and kwargs.keys() <= {"dim"}:
            result = _RECORDED[func](*args, **kwargs)
            if result is not None:
                return result
        result = func(*forced(args), **forced(kwargs))
        for target in first, *kwargs.values():
            if isinstance(target, LazyTensor):
                storage.mirror(target)
                result = target._self_if_memory(result)
        return result

    @classmethod
    def __torch_dispatch__(  # type: ignore[override]
        cls, func: Callable[..., Any], types: Any, args: Any = (), kwargs: dict[str, Any] | None = None
    ) -> Any:
        """Catches the calls that bypass `__torch_function__`, such as `torch.tensor(lazy)`."""
        with torch._C.DisableTorchFunctionSubclass():
            if func is storage.ASKS_DEVICE:
                return storage.computed(args[0]).device
            return func(*forced(args), **forced(kwargs or {}))

    def __getitem__(self, index: Any) -> Any:
        if type(index) is torch.Tensor and index.ndim == 1 and index.is_cpu and index.dtype == torch.int64:
            index = index.tolist()
        elif type(index) is torch.Tensor and index.ndim == 1 and index.is_cpu and index.dtype == torch.bool:
            index = index.numpy()
        elif type(index) is tuple and (content := self._recorded_slices()) is not None:
            window = Window.at(index, self.shape)
            if window is not None and min(window.size) > 0:
                return self._view(window.pick(content), window)
        return super().__getitem__(index)

    def __setitem__(self, index: Any, value: Any) -> None:
        if self._borrowed is not None or (content := assigned(self, index, value)) is None:
            self._force()[forced(index)] = forced(value)
            storage.mirror(self)
        else:
            self._write(content)

    def to(self, *args: Any, **kwargs: Any) -> Any:
        """Records a change of type. A device gives a plain tensor, computed there."""
        if "copy" in kwargs or sum(isinstance(each, bool) for each in args) > 1:
            return self._force().to(*args, **kwargs)
        device, dtype, _, memory_format = torch._C._nn._parse_to(*forced(args), **forced(kwargs))
        if (content := self._recorded()) is not None:
            cast = self if dtype in (None, self.dtype) else _cast(content, dtype, self)
            if device is not None and device.type == "cuda":
                source = self if cast is None else cast
                return source._on_gpu(source._content, device).to(*args, **kwargs)
            if device is None and cast is not None and memory_format in (None, torch.preserve_format):
                return cast
        result = self._force().to(*args, **kwargs)
        return self._self_if_memory(result) if device is None else result

    def untyped_storage(self) -> Any:
        """Defined here because a subclass may turn `__torch_function__` off."""
        return self._force().untyped_storage()

    def data_ptr(self) -> Any:
        return self._force().data_ptr()

    def cpu(self, *args: Any, **kwargs: Any) -> Any:
        return self._force().cpu(*args, **kwargs)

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
            if self._layout().is_contiguous():
                return self._untyped()
            return make(in_form(content, "tensor"), self._value_type.plain())
        return self._self_if_memory(self._force().contiguous(memory_format=memory_format))

    def detach(self) -> Any:
        """Keeps the class, which `nn.Parameter` insists on."""
        return self._holding(self._force().detach())

    def pin_memory(self, *args: Any, **kwargs: Any) -> Any:
        """A lazy copy: there are no pixels yet to copy to a GPU."""
        content = self._recorded()
        return self._force().pin_memory(*args, **kwargs) if content is None else self._like(content)

    def as_subclass(self, cls: Any) -> Any:
        """Records the moves between a plain tensor and `tv_tensors.Image` or `tv_tensors.Mask`."""
        content, plain = self._recorded_slices(), getattr(cls, "_plain_class", cls)
        is_one, is_image = isinstance(content, _core.Node), self._value_type == IMAGES
        if content is None:
            return self._force().as_subclass(cls)
        if plain is torch.Tensor:
            part, value_type = Retyped(plain), IMAGES if is_image else LABEL
        elif plain is tv_class("Image") and is_image:
            part, value_type = Retyped(plain, "tv_image"), IMAGES
        elif plain is tv_class("Mask") and (not is_image or (is_one and self.shape[0] == 1)):
            part, value_type = Retyped(plain, to_planes=is_image), getattr(cls, "_value_type", TV_MASK)
        else:
            return self._force().as_subclass(cls)
        return make(part.pick(content), value_type, tv_image=part.form == "tv_image")._as_view_of(self, part)

    def _untyped(self) -> Any:
        """This tensor as a plain `torch.Tensor`, which is what most methods of `tv_tensors` return."""
        if self._plain_class is torch.Tensor:
            return self
        content = self._recorded()
        return _as_tensor(self._force()) if content is None else self._view(content, WHOLE)

    def __reduce_ex__(self, protocol: Any) -> Any:
        is_computed = self._content is None or self._memory is not None
        if protocol < _LAZY_PROTOCOL or (is_computed and self._value_type != MASK):
            value = self._force()
            vars(value).update(self._attributes())
            return value.__reduce_ex__(protocol)
        if self._plain_class is tv_class("Image") and isinstance(self._content, _core.Batch):
            return (
                operator.methodcaller("as_subclass", self._plain_class),
                (self._untyped(),),
                self._attributes() or None,
            )
        return super().__reduce_ex__(protocol)

    def __copy__(self) -> Any:
        """Another tensor on the same memory, as in torch."""
        content = self._recorded()
        result = (
            self._holding(copy.copy(self._force()))
            if content is None
            else self._like(content)._as_view_of(self, WHOLE)
        )
        result.__setstate__(self._attributes())
        return result

    def __deepcopy__(self, memo: dict[int, Any]) -> Any:
        if self._borrowed is not None or (content := self._recorded()) is None:
            result = self._holding(copy.deepcopy(self._force(), memo))
        else:
            # As in torch, deep copies of plain tensors that share memory share it too, but tv_tensors are
            # cloned.
            result = (
                self._copy_with_parents(memo) if self._plain_class is torch.Tensor else self._like(content)
            )
        memo[id(self)] = result
        result.__setstate__(copy.deepcopy(self._attributes(), memo))
        return result

    def _copy_with_parents(self, memo: dict[Any, Any]) -> Any:
        """A copy that is a view of the copy of its parent."""
        key = "twin", id(self)
        if key not in memo:
            twin = self._like(self._recorded())  # type: ignore[arg-type]
            if self._view_of is not None:
                parent, part = self._view_of
                twin._as_view_of(parent._copy_with_parents(memo), part)
            memo[key] = twin, self
        return memo[key][0]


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
    members = {"_plain_class": plain, "_value_type": TV_MASK if name == "Mask" else IMAGES}
    # tv_tensors' own properties bypass `__torch_function__`, so reading `device` would compute the pixels.
    members |= {each: getattr(torch.Tensor, each) for each in ("shape", "ndim", "dtype", "device")}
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
    contents: list[Any] = [
        tensor._recorded_slices() if isinstance(tensor, Lazy) else None for tensor in tensors
    ]
    if None in contents or type(dim) is not int or len({tensor._value_type for tensor in tensors}) != 1:
        return None
    value_type = tensors[0]._value_type
    try:
        if added and dim == 0 and all(type(content) is _core.Node for content in contents):
            joined: Content = _core.Batch(contents)
        else:
            grids = [grid_of(content) for content in contents]
            axis = dim + tensors[0].ndim + added if dim < 0 else dim
            if not 0 <= axis < grids[0].ndim + added:
                return None
            joined = content_of(join(grids, axis))
        return make(joined, value_type.plain())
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
    return tensor._view(stacked._content, Rows((*[slice(None)] * (dim % (tensor.ndim + 1)), None)))


def _squeeze(tensor: LazyTensor, dim: Any = None, *more: int) -> Any:
    content = tensor._recorded_slices()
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
