"""The torch face of a storage, as a subclass of `torch.Tensor`. Imported only once torch is loaded."""

from __future__ import annotations

import copy
import operator
import sys
from collections.abc import Callable, Sequence
from functools import cache
from typing import Any, ClassVar

import torch
from torch.utils.data._utils.collate import collate_tensor_fn, default_collate_fn_map

from headrace._lazy import _indexing, _stored, _torch_delivery, _views
from headrace._lazy import _torch_mirror as mirroring
from headrace._lazy._content import Role
from headrace._lazy._layout import Layout, dense
from headrace._lazy._library import REFUSALS
from headrace._lazy._numpy_array import LazyArray
from headrace._lazy._pending import pending_of
from headrace._lazy._storage import Storage
from headrace._lazy._tensor import NO_STORAGE, Lazy, forced, of_role
from headrace._lazy._torch_calls import RECORDERS, join
from headrace._lazy._torch_library import CPU, DTYPES, NAMES, TORCH
from headrace._runtime import _forcing
from headrace._runtime._context import this_thread
from headrace._runtime._optional import tv_class

# The first protocol that torch.save does not use. torch.load refuses classes that it does not know.
_LAZY_PROTOCOL = 4
_MADE_ON_GPU = (torch.float32, torch.float16, torch.bfloat16, torch.int32, torch.int64)

# What torch can answer without the pixels.
_PROPERTIES = """shape dtype ndim layout itemsize nbytes requires_grad grad grad_fn is_leaf is_nested
    is_quantized is_sparse"""
_METHODS = """size dim ndimension numel nelement __len__ element_size is_floating_point is_complex stride
    is_contiguous storage_offset"""
_METADATA = frozenset(
    [getattr(torch.Tensor, name).__get__ for name in _PROPERTIES.split()]
    + [getattr(torch.Tensor, name) for name in _METHODS.split()]
    + [torch.numel, torch.is_floating_point, torch.is_complex]
)
_SHAPE, _DTYPE = (getattr(torch.Tensor, name).__get__ for name in ("shape", "dtype"))
_PLACE = {
    getattr(torch.Tensor, name).__get__: answer
    for name, answer in {"device": CPU, "is_cpu": True, "is_cuda": False, "is_meta": False}.items()
} | {torch.Tensor.get_device: -1}


def _may_record() -> bool:
    """A tracer of torch's must see each call, and torchvision may be set to wrap each result."""
    if torch.compiler.is_compiling():
        return False
    helpers = sys.modules.get("torchvision.tv_tensors._torch_function_helpers")
    if helpers is not None and helpers._TORCHFUNCTION_SUBCLASS:
        return False
    return not (torch._C._is_tracing() or torch._C._len_torch_dispatch_stack())


class LazyTensor(Lazy, torch.Tensor):  # type: ignore[misc]
    """A tensor without memory, which hands all that it cannot record to its computed value."""

    mover: ClassVar[Callable[[LazyTensor, torch.device, Any, Any], torch.Tensor] | None] = None
    """Takes the place of `_on_gpu`, for a loader that makes batches ahead."""
    _library = TORCH
    _plain_class: type[torch.Tensor] = torch.Tensor

    @classmethod
    def _bare(cls, layout: Layout, dtype: str) -> Any:
        tensor = mirroring.without_memory(cls, layout, DTYPES[dtype])
        tensor._layout, tensor._dtype = layout, dtype
        return tensor

    # These are read so often that the way through `__torch_function__` would double a recipe's time.
    @property
    def shape(self) -> Any:  # type: ignore[override]
        is_known = self._is_pending() and not torch._C._is_tracing()
        return torch.Size(self._layout.shape) if is_known else _SHAPE(self)

    @property
    def dtype(self) -> Any:  # type: ignore[override]
        return DTYPES[self._dtype] if self._is_pending() else _DTYPE(self)

    @property
    def ndim(self) -> Any:  # type: ignore[override]
        return len(self.shape)

    def _view(self, layout: Layout, new: Callable[[Storage, Layout], Any] | None = None) -> Any:
        view = super()._view(layout, new)
        if self._is_detached:
            view._is_detached = True
        return view

    @mirroring.uncompiled
    def _compute(self) -> None:
        with mirroring.unobserved(self):
            if self._storage is not NO_STORAGE:
                return super()._compute()
            self._mirrored = mirroring.OWN_MEMORY
            self._set_memory(torch.Tensor.as_subclass(self, self._plain_class))

    def _force(self) -> Any:
        value = super()._force()
        if not torch._C._is_tracing():
            return value
        # Under `torch.jit.trace`, the result must derive from this tensor, or the trace would store the
        # pixels as a constant.
        with torch._C.DisableTorchFunctionSubclass(), torch._C._DisableTorchDispatch():
            return torch.Tensor.as_subclass(self, self._plain_class)

    @mirroring.uncompiled
    def _set_memory(self, value: Any) -> None:
        with mirroring.unobserved(self):
            value = value.detach() if self._is_detached else value
            super()._set_memory(
                value if type(value) is self._plain_class else value.as_subclass(self._plain_class)
            )
        mirroring.mirror(self)

    @mirroring.uncompiled
    def _holding(self, value: torch.Tensor) -> Any:
        """A computed tensor of this one's class and role."""
        with torch.inference_mode(value.is_inference()):
            result = mirroring.without_memory(type(self), dense(()), value.dtype)
        result._role = self._role
        result._set_memory(value)
        return result

    def _untyped(self) -> Any:
        """This tensor as a plain `torch.Tensor`, which is what most methods of `tv_tensors` return."""
        if self._plain_class is torch.Tensor:
            return self
        if self._memory is None and self._storage.content is not None:
            return self._view(self._layout)
        return self._force().as_subclass(torch.Tensor)

    def _converted(self, **options: Any) -> Any:
        """`to`, with no device."""
        storage = _views.copy_of(torch.Tensor.to, self, **options)
        return self if storage is None else self._alike(storage, storage.layout)

    def _on_gpu(self, device: torch.device, dtype: Any, memory_format: Any) -> torch.Tensor:
        """The pixels, made on a GPU. The caller sees to a type or a format that this did not give them."""
        try:
            source = self._converted(dtype=dtype) if dtype in _MADE_ON_GPU else self
        except REFUSALS:
            source = self
        if (pending := pending_of(source)) is None:
            return self._force()  # type: ignore[no-any-return]
        form = pending.full_form()
        out: torch.Tensor = TORCH.empty(form.layout, form.dtype, device)
        with torch.cuda.device(out.device):
            _torch_delivery.fill([pending], [out], out.device, torch.cuda.current_stream(out.device), "raise")
        return out if self._plain_class is torch.Tensor else out.as_subclass(self._plain_class)

    @classmethod
    def __torch_function__(
        cls, func: Callable[..., Any], types: Any, args: Any = (), kwargs: dict[str, Any] | None = None
    ) -> Any:
        kwargs = kwargs or {}
        first = args[0] if args else None
        if isinstance(first, LazyTensor) and first._is_pending():
            if func in _METADATA:
                with torch._C.DisableTorchFunctionSubclass():
                    return func(*args, **kwargs)
            if func in _PLACE:
                return _PLACE[func]
        elif isinstance(first, LazyTensor):
            first._force()
        if (recorder := RECORDERS.get(func)) is not None and _may_record():
            try:
                result = recorder(func, *args, **kwargs)
            except REFUSALS:
                pass
            else:
                is_argument = result is first or result is kwargs.get("out")
                is_retyped = is_argument and isinstance(result, Lazy)
                return result._untyped() if is_retyped and func is not torch.Tensor.requires_grad_ else result
        result = func(*forced(args), **forced(kwargs))
        for target in first, *kwargs.values():
            if isinstance(target, LazyTensor):
                mirroring.mirror(target)
                result = target._self_if_memory(result)
        return result

    @classmethod
    def __torch_dispatch__(  # type: ignore[override]
        cls, func: Callable[..., Any], types: Any, args: Any = (), kwargs: dict[str, Any] | None = None
    ) -> Any:
        """Catches the calls that bypass `__torch_function__`, such as `torch.tensor(lazy)`."""
        with torch._C.DisableTorchFunctionSubclass():
            if func is mirroring.ASKS_DEVICE:
                return mirroring.computed(args[0]).device
            return func(*forced(args), **forced(kwargs or {}))

    def __getitem__(self, index: Any) -> Any:
        if self._is_pending() and _may_record():
            try:
                return _indexing.selected(self, index)
            except REFUSALS:
                pass
        return self._force()[forced(index)]

    def __setitem__(self, index: Any, value: Any) -> None:
        if self._is_pending() and _may_record():
            try:
                return _indexing.assign(self, index, value, torch.where)
            except REFUSALS:
                pass
        self._force()[forced(index)] = forced(value)
        mirroring.mirror(self)

    def to(self, *args: Any, copy: bool = False, **kwargs: Any) -> Any:
        """Records a change of type or format. Outside a fetch, a device gives a plain tensor."""
        args = tuple(
            TORCH.empty(dense(()), NAMES[each.dtype]) if _is_pending(each) else each for each in args
        )
        if sum(isinstance(each, bool) for each in args) > 1:
            *args, copy = args  # type: ignore[assignment]
        device, dtype, _, memory_format = torch._C._nn._parse_to(*forced(args), **forced(kwargs))
        if self._is_pending() and device is not None and device.type == "cuda":
            return (LazyTensor.mover or LazyTensor._on_gpu)(self, device, dtype, memory_format).to(
                *args, **kwargs
            )
        if (
            self._is_pending()
            and (device is None or (device == CPU and this_thread.redirected))
            and _may_record()
        ):
            options = {"dtype": dtype or self.dtype, "memory_format": memory_format, "copy": copy or None}
            try:
                return self._converted(
                    **{name: value for name, value in options.items() if value is not None}
                )
            except REFUSALS:
                pass
        result = self._force().to(*args, copy=copy, **kwargs)
        return self._self_if_memory(result) if device is None else result

    def cpu(self, *args: Any, **kwargs: Any) -> Any:
        if this_thread.redirected and self._is_pending() and not args and not kwargs:
            return self._untyped()
        return self._force().cpu(*args, **kwargs)

    def cuda(self, device: Any = None, non_blocking: bool = False, **kwargs: Any) -> Any:  # type: ignore[override]
        return self.to("cuda" if device is None else device, non_blocking=non_blocking, **kwargs)

    def numpy(self, *, force: bool = False) -> Any:
        storage = self._storage
        may_be_lazy = this_thread.redirected and this_thread.lazy_arrays
        if (
            may_be_lazy
            and self._memory is None
            and storage.content is not None
            and storage.dtype != "bfloat16"
        ):
            return self._view(self._layout, LazyArray._new)
        return self._force().numpy(force=force)

    def untyped_storage(self) -> Any:
        """Defined here because a subclass may turn `__torch_function__` off."""
        return self._force().untyped_storage()

    def data_ptr(self) -> Any:
        return self._force().data_ptr()

    def detach(self) -> Any:
        """Keeps the class, which `nn.Parameter` insists on."""
        if self._memory is not None or self._storage.content is None or not _may_record():
            return self._holding(self._force().detach())
        view = self._view(self._layout, self._alike)
        view._is_detached = True
        return view

    def pin_memory(self, *args: Any, **kwargs: Any) -> Any:
        """A lazy copy: there are no pixels yet to copy to a GPU."""
        storage = self._storage
        if self._memory is not None or storage.content is None:
            return self._force().pin_memory(*args, **kwargs)
        pinned = Storage(storage.content, storage.layout, storage.dtype, storage.blank)
        pinned.is_pinned = True
        return self._alike(pinned, self._layout)

    def is_pinned(self, *args: Any, **kwargs: Any) -> Any:
        return self._storage.is_pinned or (
            not self._is_pending() and self._force().is_pinned(*args, **kwargs)
        )

    def as_subclass(self, cls: Any) -> Any:
        """Records the moves between a plain tensor and `tv_tensors.Image` or `tv_tensors.Mask`."""
        plain = getattr(cls, "_plain_class", cls)
        if self._memory is not None or self._storage.content is None:
            return self._force().as_subclass(cls)
        if plain is torch.Tensor:
            role = None if self._role is None else Role.label
        elif plain is tv_class("Image"):
            role = None
        elif plain is tv_class("Mask"):
            role = getattr(cls, "_role", Role.tv_mask)
        else:
            return self._force().as_subclass(cls)
        is_image = plain is tv_class("Image")
        return self._view(self._layout, lambda storage, layout: of_role(storage, layout, role, is_image))

    def __reduce_ex__(self, protocol: Any) -> Any:
        if (real := _forcing.watcher().stored_as(self)) is not None:
            return real.__reduce_ex__(protocol)
        if protocol >= _LAZY_PROTOCOL and self._is_tv_image and self._is_pending() and self.ndim != 3:
            as_image = operator.methodcaller("as_subclass", self._plain_class)
            return as_image, (self._untyped(),), self._attributes() or None
        if protocol >= _LAZY_PROTOCOL and (reduced := _stored.reduced(self)) is not None:
            return reduced
        value = self._force()
        vars(value).update(self._attributes())
        return value.__reduce_ex__(protocol)

    def __copy__(self) -> Any:
        """Another tensor on the same memory, as in torch."""
        if self._memory is not None or self._storage.content is None:
            result = self._holding(copy.copy(self._force()))
        else:
            result = self._view(self._layout, self._alike)
        result.__setstate__(self._attributes())
        return result

    def __deepcopy__(self, memo: dict[Any, Any]) -> Any:
        """As in torch, copies of plain tensors that share memory share it too, but tv_tensors are cloned."""
        storage = self._storage
        if self._memory is not None or storage.content is None:
            result = self._holding(copy.deepcopy(self._force(), memo))
        elif self._plain_class is not torch.Tensor:
            result = self.clone()
        elif (first := memo.get(id(storage))) is not None:
            result = first._view(self._layout, self._alike)
        else:
            twin = Storage(storage.content, storage.layout, storage.dtype, storage.blank)
            result = memo[id(storage)] = self._alike(twin, self._layout)
        memo[id(self)] = result
        result.__setstate__(copy.deepcopy(self._attributes(), memo))
        return result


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
    members: dict[str, Any] = {"_plain_class": plain, "_role": Role.tv_mask if name == "Mask" else None}
    members["_is_tv_image"] = name == "Image"
    # tv_tensors' own properties bypass `__torch_function__`, so reading `device` would compute the pixels.
    members["device"] = torch.Tensor.device
    return _KeyedAsPlain(f"Lazy{name}", (LazyTensor, plain), {**members, "__module__": __name__})


def register(lazy_class: type) -> None:
    """Has torch's default collation keep this class lazy."""
    default_collate_fn_map.setdefault(lazy_class, collate)


def _is_pending(value: object) -> bool:
    return isinstance(value, LazyTensor) and value._is_pending()


def collate(batch: Sequence[Any], *, collate_fn_map: Any = None) -> Any:
    """Takes the place of torch's rule for tensors, which in a worker would ask for shared storage."""
    try:
        return join(torch.stack, batch)
    except REFUSALS:
        return collate_tensor_fn(forced(list(batch)))


register(LazyTensor)
