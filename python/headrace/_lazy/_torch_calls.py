"""The recorders of torch's functions and of a tensor's methods. Each gets the function first."""

from __future__ import annotations

import operator
from collections.abc import Callable
from functools import partial
from typing import Any

import torch
from torch.nn import functional

from headrace._lazy import _canvas, _elementwise, _indexing, _joining, _tables, _views
from headrace._lazy import _torch_mirror as mirroring
from headrace._lazy._layout import Layout, Unrecorded, dense, enlarged
from headrace._lazy._tensor import Lazy
from headrace._lazy._torch_library import DTYPES, TORCH
from headrace._runtime._context import this_thread

Function = Callable[..., Any]
RECORDERS: dict[Any, Function] = {}


def _records(names: str) -> Callable[[Function], Function]:
    """Registers a recorder for the functions, methods and properties of these names."""

    def register(recorder: Function) -> Function:
        for name in names.split():
            for found in vars(torch).get(name), getattr(torch.Tensor, name, None):
                if found is not None and not isinstance(found, torch.dtype):
                    RECORDERS[found if callable(found) else found.__get__] = recorder
        return recorder

    return register


def _tensor(value: Any) -> Any:
    if not isinstance(value, Lazy) or not value._is_pending():
        raise Unrecorded
    return value


@_records(
    """permute transpose swapaxes swapdims movedim moveaxis t T mT squeeze unsqueeze expand broadcast_to view
    unflatten unfold narrow select unbind split split_with_sizes chunk tensor_split"""
)
def _view(function: Function, tensor: Any, /, *args: Any, **kwargs: Any) -> Any:
    if "dtype" in kwargs or (args and isinstance(args[0], torch.dtype)):
        raise Unrecorded
    return _views.viewed(function, _tensor(tensor), *args, **kwargs)


@_records("squeeze_ unsqueeze_ transpose_")
def _view_in_place(function: Function, tensor: Any, /, *args: Any, **kwargs: Any) -> Any:
    if _tensor(tensor)._plain_class is not torch.Tensor:
        raise Unrecorded
    layout = _view(getattr(torch.Tensor, function.__name__[:-1]), tensor, *args, **kwargs)._layout
    with mirroring.unobserved(tensor):
        torch.Tensor.as_strided_(tensor, *layout)
    tensor._layout, tensor._read = layout, Lazy._read
    return tensor


@_records("reshape flatten")
def _reshape(function: Function, tensor: Any, /, *args: Any, **kwargs: Any) -> Any:
    return _views.reshaped(function, _tensor(tensor), *args, **kwargs)


@_records("view_as reshape_as expand_as")
def _shaped_as(function: Function, tensor: Any, other: Any) -> Any:
    return getattr(tensor, function.__name__.removesuffix("_as"))(other.shape)


@_records("contiguous float double half bfloat16 long int short char byte bool")
def _copy(function: Function, tensor: Any, /, **kwargs: Any) -> Any:
    return _views.copied(function, _tensor(tensor), **kwargs)


@_records("clone")
def _clone(function: Function, tensor: Any, /, **kwargs: Any) -> Any:
    """The method keeps the class of `tv_tensors`."""
    if function is torch.clone:
        return _copy(function, tensor, **kwargs)
    storage = _views.copy_of(function, _tensor(tensor), **kwargs)
    assert storage is not None
    return tensor._alike(storage, storage.layout)


@_records("type type_as to")
def _as_type(function: Function, tensor: Any, dtype: Any) -> Any:
    """A lazy tensor's own `to` never comes here."""
    if not isinstance(tensor, Lazy):
        return function(tensor, TORCH.empty(dense(()), _tensor(dtype)._dtype))
    if function is torch.Tensor.to:
        raise Unrecorded
    if getattr(dtype, "is_cuda", False):  # A tensor on a GPU, or a class such as `torch.cuda.FloatTensor`.
        return _tensor(tensor).to(dtype.device if isinstance(dtype, torch.Tensor) else "cuda", dtype.dtype)
    if isinstance(dtype, torch.Tensor):
        if not dtype.is_cpu or dtype.layout is not torch.strided:
            raise Unrecorded
        dtype = dtype.dtype
    return _views.copied(torch.Tensor.type, _tensor(tensor), dtype)


@_records("requires_grad_")
def _requires_grad(function: Function, tensor: Any, requires_grad: bool = True) -> Any:
    if requires_grad is not False:
        raise Unrecorded
    return _tensor(tensor)


def _elementwise_recorder(
    name: str | None, function: Function, *args: Any, out: Any = None, **kwargs: Any
) -> Any:
    if kwargs.get("inplace") or "input" in kwargs:
        raise Unrecorded
    if name == "clip":
        function, args, kwargs = torch.clamp, _limits(function, *args, **kwargs), {}
    call = _elementwise.Call(TORCH, function, name, args, kwargs)
    return _elementwise.computed(call) if out is None else _elementwise.computed_into(call, out, _can_cast)


def _limits(function: Function, tensor: Any, min: Any = None, max: Any = None) -> tuple[Any, ...]:
    return (tensor, None, min) if function.__name__ == "clamp_max" and max is None else (tensor, min, max)


def _in_place(
    name: str | None, pure: Function, function: Function, tensor: Any, /, *args: Any, **kwargs: Any
) -> Any:
    return _elementwise_recorder(name, pure, tensor, *args, out=tensor, **kwargs)


def _can_cast(old: str, new: str) -> bool:
    return torch.can_cast(DTYPES[old], DTYPES[new])


_OPERATORS = {
    "add": "add",
    "subtract": "sub subtract",
    "multiply": "mul multiply",
    "divide": "div divide true_divide",
    "negative": "neg negative",
    "clip": "clamp clip clamp_min clamp_max",
    "round": "round",
    "floor": "floor",
    "ceil": "ceil",
    "trunc": "trunc",
    "abs": "abs absolute",
    "exact": """eq ne lt le gt ge greater less greater_equal less_equal not_equal logical_and logical_or
        logical_xor logical_not bitwise_and bitwise_or bitwise_xor bitwise_not bitwise_left_shift
        bitwise_right_shift masked_fill isnan isinf isfinite sign __eq__ __ne__ __and__ __or__ __xor__
        __invert__ __lshift__ __rshift__""",
    None: """pow float_power square sqrt rsqrt reciprocal exp exp2 expm1 log log2 log10 log1p sigmoid logit
        tanh sin cos erf relu frac floor_divide remainder fmod minimum maximum lerp addcmul addcdiv nan_to_num
        rsub __pow__ __rpow__ __floordiv__ __rfloordiv__ __mod__ __rmod__ __rtruediv__""",
}
for _operator, _names in _OPERATORS.items():
    _records(_names)(partial(_elementwise_recorder, _operator))
    for _name in _names.split():
        _inner = f"__i{_name[2:]}" if _name.startswith("__") else f"{_name}_"
        if hasattr(torch.Tensor, _name):
            _records(_inner)(partial(_in_place, _operator, getattr(torch.Tensor, _name)))


@_records("__rsub__")
def _subtract_from(function: Function, tensor: Any, other: Any) -> Any:
    return _elementwise_recorder("subtract", operator.sub, other, tensor)


@_records("where")
def _where(function: Function, first: Any, second: Any, other: Any, /) -> Any:
    return _elementwise_recorder("exact", function, first, second, other)


@_records("__getitem__")
def _look_up(function: Function, table: Any, index: Any) -> Any:
    return _indexing.looked_up(table, _tensor(index))


@_records("copy_")
def _copy_from(function: Function, tensor: Any, source: Any, non_blocking: bool = False) -> Any:
    if not isinstance(source, torch.Tensor) or source.ndim > tensor.ndim:
        raise Unrecorded
    if tensor.is_cuda:
        return tensor.copy_(_tensor(source).to(tensor.device), non_blocking)
    _indexing.write(_tensor(tensor), tensor._layout, source)
    return tensor


@_records("fill_ zero_")
def _fill(function: Function, tensor: Any, /, *args: Any) -> Any:
    colour = function(TORCH.empty(dense(()), _tensor(tensor)._storage.dtype), *args)
    _indexing.write(tensor, tensor._layout, colour)
    return tensor


@_records("stack cat concat concatenate")
def join(function: Function, tensors: Any, dim: int = 0, *, axis: int | None = None) -> Any:
    return _joining.joined(function, TORCH, tensors, dim if axis is None else axis, function is torch.stack)


@_records("vstack hstack dstack")
def _join_along_fixed_dim(function: Function, tensors: Any) -> Any:
    dim = [torch.vstack, torch.hstack, torch.dstack].index(function)
    if any(each.ndim < 2 for each in tensors):
        raise Unrecorded
    return join(torch.cat, [each.unsqueeze(2) if dim == each.ndim == 2 else each for each in tensors], dim)


@_records("flip")
def _flip(function: Function, tensor: Any, *args: Any, **kwargs: Any) -> Any:
    args = (*args, *kwargs.values())
    dims = tuple(args[0]) if type(args[0]) in (list, tuple) and len(args) == 1 else args
    outcome = _views.outcome_of(torch.flip, _tensor(tensor), dims)
    return _views.rearranged(tensor, tensor._layout.flipped(dims), outcome)


@_records("fliplr flipud")
def _flip_fixed_dim(function: Function, tensor: Any, /) -> Any:
    return _flip(function, tensor, 1 if function.__name__ == "fliplr" else 0)


@_records("rot90")
def _rot90(function: Function, tensor: Any, k: int = 1, dims: Any = (0, 1)) -> Any:
    first, second = (range(tensor.ndim)[dim] for dim in dims)
    if first == second:
        raise Unrecorded
    if k % 4 == 0:
        return _copy(torch.clone, tensor, memory_format=torch.contiguous_format)
    if k % 4 == 2:
        return _flip(function, tensor, first, second)
    return _flip(function, tensor, second if k % 4 == 1 else first).transpose(first, second)


@_records("index_select")
def _index_select(function: Function, tensor: Any, dim: int, index: Any) -> Any:
    indices = _indexing.indices_of(index, -1, _tensor(tensor))
    if not isinstance(index, torch.Tensor) or min(indices) < 0:
        raise Unrecorded
    return _chosen(_select_first, tensor, indices, min(len(indices), 2), dim)


def _select_first(tensor: Any, count: int, dim: int) -> Any:
    return tensor.index_select(dim, torch.tensor([0] * count, device="cpu"))


@_records("roll")
def _roll(function: Function, tensor: Any, shifts: int, dims: int) -> Any:
    length = _tensor(tensor)._layout.shape[dims]
    return _chosen(function, tensor, [(index - shifts) % length for index in range(length)], 1, dims)


@_records("repeat_interleave")
def _repeat_interleave(function: Function, tensor: Any, repeats: int, dim: int) -> Any:
    indices = [index for index in range(_tensor(tensor)._layout.shape[dim]) for _ in range(repeats)]
    return _chosen(function, tensor, indices, min(repeats, 2), dim)


def _chosen(function: Function, tensor: Any, indices: list[int], example: int, dim: int) -> Any:
    outcome = _views.outcome_of(function, tensor, example, dim)
    return _views.taken(tensor, tensor._layout, dim % len(tensor._layout.shape), indices, outcome)


@_records("repeat tile")
def _repeat(function: Function, tensor: Any, *args: Any) -> Any:
    counts = tuple(args[0]) if len(args) == 1 and isinstance(args[0], list | tuple) else args
    if function is torch.Tensor.repeat and len(counts) < tensor.ndim:
        raise Unrecorded
    return _views.repeated(_tensor(tensor), counts)


def _pad(function: Function, tensor: Any, pad: Any, mode: str = "constant", value: Any = None) -> Any:
    """Of the other modes than constant, only those that keep the sides of an image in order."""
    dtype, ones = (
        _tensor(tensor)._storage.dtype,
        tuple([int(width > 0 and mode == "constant") for width in pad]),
    )
    outcome = _views.outcome_of(function, tensor, ones, mode, None if value is None else bool(value))
    border: Any = {"reflect": "reflect", "replicate": "edge", "circular": "wrap"}.get(mode)
    if border is None:
        colour = function(TORCH.empty(dense((1,)), dtype), (1, 0), mode, value)[:1]
        border = _tables.constant_of(TORCH.values(colour), dtype)
    widths = [(0, 0)] * (tensor.ndim - len(pad) // 2) + list(zip(pad[-2::-2], pad[::-2], strict=True))
    for dim, (before, after) in enumerate(widths):
        if min(before, after) < 0 and mode == "constant" and max(pad) > 0:
            start, widths[dim] = max(-before, 0), (max(before, 0), max(after, 0))
            tensor = tensor.narrow(dim, start, tensor.shape[dim] - start + min(after, 0))
    return _joining.padded(tensor, widths, border, partial(enlarged, outcome.layout))


def _pad_sequence(
    function: Function, sequences: Any, batch_first: bool, padding_value: float, padding_side: str = "right"
) -> Any:
    if padding_side != "right" or len({(each.shape[1:], each.dtype) for each in sequences}) > 1:
        raise Unrecorded
    longest, inner = max(map(len, sequences)), [0, 0] * (sequences[0].ndim - 1)
    rows = [functional.pad(each, [*inner, 0, longest - len(each)], value=padding_value) for each in sequences]
    return torch.stack(rows, 0 if batch_first else 1).contiguous()


RECORDERS[functional.pad] = _pad
RECORDERS[torch._C._nn.pad_sequence] = _pad_sequence


@_records("rand_like randn_like randint_like new_tensor")
def _without_pixels(function: Function, tensor: Any, /, *args: Any, **kwargs: Any) -> Any:
    small = _views.outcome_of(torch.empty_like, _tensor(tensor)).layout
    return function(
        TORCH.empty(enlarged(small, tensor._layout.shape), tensor._storage.dtype), *args, **kwargs
    )


@_records("zeros_like ones_like empty_like full_like")
def _blank_like(function: Function, tensor: Any, /, *args: Any, **kwargs: Any) -> Any:
    try:
        layout = enlarged(
            _views.outcome_of(function, _tensor(tensor), *args, **kwargs).layout, tensor._layout.shape
        )
        making = torch.zeros_like if function is torch.empty_like else function
        plain = {name: value for name, value in kwargs.items() if name != "memory_format"}
        return _canvas_like(
            tensor, layout, making(TORCH.empty(dense((1,)), tensor._storage.dtype), *args, **plain)
        )
    except ValueError:
        return _without_pixels(function, tensor, *args, **kwargs)


@_records("new new_zeros new_ones new_empty new_full")
def _new(function: Function, tensor: Any, /, *args: Any, **kwargs: Any) -> Any:
    example = TORCH.empty(dense((1,)), _tensor(tensor)._storage.dtype)
    try:
        if function is torch.Tensor.new and not all(isinstance(each, int | torch.Size) for each in args):
            raise Unrecorded
        shape, rest = split_size(args)
        making = torch.Tensor.new_zeros if function.__name__ in ("new", "new_empty") else function
        return _canvas_like(tensor, dense(shape), making(example, (1,), *rest, **kwargs))
    except (LookupError, TypeError, ValueError):
        return function(example, *args, **kwargs)


def split_size(args: tuple[Any, ...]) -> tuple[tuple[int, ...], tuple[Any, ...]]:
    """A shape that is given as a sequence or as numbers, and the arguments after it."""
    shape, rest = (args[0], args[1:]) if isinstance(args[0], tuple | list) else (args, ())
    return tuple(map(operator.index, shape)), rest


def _canvas_like(tensor: Any, layout: Layout, colour: Any) -> Any:
    if not this_thread.redirected:
        raise Unrecorded
    return tensor._plain(_canvas.blank(TORCH, layout, colour, has_example=True), layout, is_mask=False)
