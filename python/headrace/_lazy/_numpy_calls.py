"""The recorders of NumPy's functions and of an array's methods. Each gets the function first."""

from __future__ import annotations

import math
import operator
from collections.abc import Callable
from functools import reduce
from typing import Any

import numpy as np

from headrace._lazy import _canvas, _elementwise, _indexing, _joining, _tables, _views
from headrace._lazy._layout import Unrecorded, dense, enlarged
from headrace._lazy._library import NUMPY
from headrace._lazy._tensor import Lazy
from headrace._lazy._tiles import MOST_CHANNELS

Function = Callable[..., Any]
RECORDERS: dict[Any, Function] = {}
_OPERATORS: dict[Any, str] = {
    function: name
    for name, functions in {
        "add": (np.add, operator.add),
        "subtract": (np.subtract, operator.sub),
        "multiply": (np.multiply, operator.mul),
        "divide": (np.divide, operator.truediv),
        "negative": (np.negative, operator.neg),
        "abs": (np.absolute, operator.abs),
        "round": (np.rint, np.round, np.around, np.ndarray.round),
        "floor": (np.floor,),
        "ceil": (np.ceil,),
        "trunc": (np.trunc,),
        "clip": (np.clip,),
        "exact": (np.where,),
    }.items()
    for function in functions
}


def _records(names: str, methods: str = "") -> Callable[[Function], Function]:
    def register(recorder: Function) -> Function:
        for owner, listed in (np, names), (np.ndarray, methods):
            RECORDERS.update(
                {getattr(owner, name): recorder for name in listed.split() if hasattr(owner, name)}
            )
        return recorder

    return register


def _array(value: Any) -> Any:
    if not isinstance(value, Lazy) or value._library is not NUMPY or value._memory is not None:
        raise Unrecorded
    return value


@_records(
    """transpose swapaxes moveaxis rollaxis squeeze expand_dims flip fliplr flipud rot90 split array_split
    hsplit vsplit dsplit unstack matrix_transpose""",
    "transpose swapaxes squeeze",
)
def _view(function: Function, array: Any, /, *args: Any, **kwargs: Any) -> Any:
    return _views.viewed(function, _array(array), *args, **kwargs)


@_records("atleast_1d atleast_2d atleast_3d", "view")
def _view_without_arguments(function: Function, array: Any, /) -> Any:
    return _views.viewed(function, _array(array))


@_records("broadcast_to")
def _broadcast_to(function: Function, array: Any, shape: Any) -> Any:
    view = _views.viewed(function, _array(array), shape)
    view._is_writeable = False
    return view


@_records("reshape", "reshape")
def _reshape(function: Function, array: Any, /, *args: Any) -> Any:
    if function is np.reshape and len(args) > 1:
        raise Unrecorded
    return _views.reshaped(function, _array(array), *args)


@_records("ravel", "ravel flatten")
def _flatten(function: Function, array: Any, /) -> Any:
    if function is not np.ndarray.flatten and _array(array).flags.c_contiguous:
        return _views.viewed(function, array)
    return _views.in_shape(array, (math.prod(_array(array)._layout.shape),))


@_records("copy astype", "copy astype __copy__")
def _copy(function: Function, array: Any, /, *args: Any, **kwargs: Any) -> Any:
    return _views.copied(function, _array(array), *args, **kwargs)


@_records("shape ndim size iscomplexobj isrealobj result_type can_cast")
def _ask(function: Function, *args: Any, **kwargs: Any) -> Any:
    return function(*[_views.stand_in(each) if isinstance(each, Lazy) else each for each in args], **kwargs)


@_records("zeros_like ones_like empty_like full_like")
def _blank_like(function: Function, array: Any, /, *args: Any, **kwargs: Any) -> Any:
    try:
        if "shape" in kwargs or len(args) > 2:
            raise Unrecorded
        layout = enlarged(_views.outcome_of(function, _array(array), *args, **kwargs).layout, array.shape)
        making = np.zeros_like if function is np.empty_like else function
        colour = making(np.ndarray(1, array.dtype), *args, **kwargs)
        return array._plain(_canvas.blank(NUMPY, layout, colour, has_example=True), layout)
    except (TypeError, ValueError):
        return function(_views.stand_in(_array(array)), *args, **kwargs)


@_records("round around nan_to_num", "round")
def elementwise(function: Function, /, *args: Any, out: Any = None, **kwargs: Any) -> Any:
    """Also serves every ufunc and operator."""
    if "where" in kwargs or "copy" in kwargs or (function is np.nan_to_num and len(args) > 1):
        raise Unrecorded
    operands = [np.asarray(each) if type(each) in (list, tuple) else each for each in args]
    call = _elementwise.Call(NUMPY, function, _OPERATORS.get(function), operands, kwargs)
    if out is None:
        return _elementwise.computed(call)
    if not isinstance(function, np.ufunc) and function is not np.clip and function.__module__ != "_operator":
        raise Unrecorded
    casting = kwargs.get("casting", "same_kind")
    return _elementwise.computed_into(call, out, lambda old, new: bool(np.can_cast(old, new, casting)))


@_records("clip", "clip")
def _clip(function: Function, array: Any, *limits: Any, out: Any = None, **named: Any) -> Any:
    names = ("a_min", "a_max") if function is np.clip else ("min", "max")
    if len(limits) == 3 and out is None:
        *limits, out = limits  # type: ignore[assignment]
    missing = names[len(limits) :]
    if (
        not named.keys() <= set(missing)
        or len(limits) > 2
        or (function is np.clip and len(named) < len(missing))
    ):
        raise Unrecorded
    return elementwise(np.clip, array, *limits, *map(named.get, missing), out=out)


@_records("where")
def _where(function: Function, condition: Any, chosen: Any, other: Any, /) -> Any:
    return elementwise(function, condition, chosen, other)


@_records("all any", "all any")
def _all_or_any(function: Function, array: Any, axis: int) -> Any:
    if _array(array)._dtype != "bool" or array.ndim < 3 or array._layout.order() is not None:
        raise Unrecorded
    if type(axis) is not int or not 1 < array.shape[axis] <= MOST_CHANNELS:
        raise Unrecorded
    count = reduce(operator.add, np.moveaxis(array.astype(np.uint8), axis, 0))
    return count >= (array.shape[axis] if function.__name__ == "all" else 1)


@_records("", "fill")
def _fill(function: Function, array: Any, value: Any, /) -> None:
    colour = np.ndarray((), array.dtype)
    colour.fill(value)
    _indexing.write(array, array._layout, colour)


@_records("copyto")
def _copy_to(function: Function, dst: Any, src: Any, casting: Any = "same_kind") -> None:
    if not isinstance(src, np.ndarray) or not np.can_cast(src.dtype, dst.dtype, casting):
        raise Unrecorded
    _indexing.write(_array(dst), dst._layout, src)


@_records("concatenate stack")
def _join(function: Function, arrays: Any, axis: int = 0) -> Any:
    return _joining.joined(function, NUMPY, arrays, axis, stacks=function is np.stack)


@_records("vstack hstack dstack")
def _join_along_fixed_axis(function: Function, tup: Any) -> Any:
    if type(tup) not in (list, tuple) or any(each.ndim < 2 for each in tup if isinstance(each, np.ndarray)):
        raise Unrecorded
    axis = [np.vstack, np.hstack, np.dstack].index(function)
    return _join(np.concatenate, [np.atleast_3d(each) for each in tup] if axis == 2 else tup, axis)


@_records("take", "take")
def _take(function: Function, array: Any, indices: Any, axis: int | None = None) -> Any:
    chosen = _indexing.indices_of(indices, -1, _array(array))
    return _chosen(function, array, chosen, axis, (0,) * min(len(chosen), 2))


@_records("repeat", "repeat")
def _repeat(function: Function, array: Any, repeats: int, axis: int) -> Any:
    chosen = [index for index in range(_array(array).shape[axis]) for _ in range(repeats)]
    return _chosen(function, array, chosen, axis, min(repeats, 2))


def _chosen(function: Function, array: Any, indices: list[int], axis: Any, example: Any) -> Any:
    outcome = _views.outcome_of(function, array, example, axis)
    return _views.taken(array, array._layout, axis % array.ndim, indices, outcome)


@_records("tile")
def _tile(function: Function, array: Any, reps: Any, /) -> Any:
    if _array(array)._layout.order() is not None:
        raise Unrecorded
    return _views.repeated(array, tuple(reps) if type(reps) in (list, tuple) else (reps,))


@_records("pad")
def _pad(function: Function, array: Any, pad_width: Any, mode: str = "constant", **options: Any) -> Any:
    widths = np.asarray(pad_width)
    if widths.dtype.kind != "i" or options.keys() - ({"constant_values"} if mode == "constant" else set()):
        raise Unrecorded
    border: Any = mode
    if mode == "constant":
        values = np.broadcast_to(options.get("constant_values", 0), (_array(array).ndim, 2))
        if (values != values[0, 0]).any():
            raise Unrecorded
        colour = np.pad(np.ndarray(1, array.dtype), (1, 0), constant_values=values[0, 0])[:1]
        border = _tables.constant_of(colour, array._storage.dtype)
    elif mode not in _joining.BORDERS:
        raise Unrecorded
    order = tuple(range(array.ndim))[::-1] if _array(array).flags.fnc else None
    pairs = np.broadcast_to(widths, (array.ndim, 2)).tolist()
    return _joining.padded(array, pairs, border, lambda shape: dense(shape, order))
