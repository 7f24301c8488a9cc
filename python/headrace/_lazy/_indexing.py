"""Records `x[index]` and `x[index] = value`, in either library."""

from __future__ import annotations

import operator
from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np

from headrace._lazy import _elementwise, _regions, _snapshots, _views
from headrace._lazy._grid import Grid
from headrace._lazy._layout import Layout, Shape, Unrecorded, dense
from headrace._lazy._library import NUMPY, Library
from headrace._lazy._tensor import Lazy

_BASIC = frozenset({int, slice, type(None), type(...)})
_ALL, _NOTHING = slice(None), slice(0, 0)


def _is_basic(part: Any) -> bool:
    if type(part) in _BASIC or isinstance(part, np.integer):
        return True
    return (
        type(part).__name__ == "Tensor" and part.ndim == 0 and "int" in str(part.dtype).replace("uint8", "")
    )


def layout_at(lazy: Lazy, index: Any) -> Layout:
    """The layout of the view that a basic index gives."""
    library, layout = lazy._library, lazy._layout
    if type(index) is int:
        shape, strides, offset = layout
        if not -shape[0] <= index < shape[0]:
            raise Unrecorded
        return Layout(shape[1:], strides[1:], offset + index % shape[0] * strides[0])
    parts = index if type(index) is tuple else (index,)
    if (box := _box(layout, parts)) is not None:
        return box
    if not _BASIC.issuperset(map(type, parts)) and not all(map(_is_basic, parts)):
        raise Unrecorded
    return library.layout_of_view(library.ghost(layout)[index])


def _box(layout: Layout, parts: tuple[Any, ...]) -> Layout | None:
    """A short way for a crop: slices without steps, which may follow an ellipsis."""
    (shape, strides, offset), first = layout, 0
    if parts and parts[0] is ...:
        parts, first = parts[1:], len(shape) - len(parts) + 1
    if first < 0 or first + len(parts) > len(shape):
        return None
    lengths = list(shape)
    for dim, part in enumerate(parts, first):
        if type(part) is not slice or part.step is not None:
            return None
        start, stop, _ = part.indices(shape[dim])
        if stop <= start:
            return None
        lengths[dim], offset = stop - start, offset + start * strides[dim]
    return Layout(tuple(lengths), strides, offset)


def selected(lazy: Lazy, index: Any) -> Any:
    parts = index if type(index) is tuple else (index,)
    lists = [place for place, part in enumerate(parts) if type(part) not in _BASIC and not _is_basic(part)]
    if not lists:
        return lazy._view(layout_at(lazy, index))
    # To NumPy, a number beside a list is a second list.
    has_number = any(isinstance(part, int | np.integer) for part in parts)
    if len(lists) > 1 or (has_number and lazy._library is NUMPY) or 0 in lazy._layout.shape:
        raise Unrecorded
    before, chosen, after = parts[: lists[0]], parts[lists[0]], parts[lists[0] + 1 :]
    source = layout_at(lazy, (*before, _ALL, *after))
    dim = layout_at(lazy, (*before, _NOTHING, *after)).shape.index(0)
    indices = indices_of(chosen, source.shape[dim], lazy)
    outcome = _views.outcome_of(_index_list, lazy._view(source), dim, min(len(indices), 2))
    return _views.taken(lazy, source, dim, indices, outcome)


def _index_list(array: Any, dim: int, count: int) -> Any:
    return array[(*[_ALL] * dim, [0] * count)]


def indices_of(chosen: Any, length: int, lazy: Lazy) -> list[int]:
    """The indices that a list, or a real array of one dimension, holds or marks."""
    if type(chosen) is not list:
        is_array = type(chosen) is np.ndarray or lazy._library.is_real(chosen)
        kinds = ("int32", "int64", "bool")
        if not is_array or chosen.ndim != 1 or str(chosen.dtype).removeprefix("torch.") not in kinds:
            raise Unrecorded
        chosen = chosen.tolist()
    if len(chosen) == length and all(type(each) is bool for each in chosen):
        return [index for index, is_wanted in enumerate(chosen) if is_wanted]
    return [int(each) if isinstance(each, np.integer) else each for each in chosen]


class _Entries(NamedTuple):
    """`table[index]` as a function that equals every other of the same table."""

    library: Library
    data: bytes
    shape: Shape
    storage_type: str
    dtype: str

    def __call__(self, *index: Any) -> Any:
        values = np.frombuffer(self.data, self.storage_type).reshape(self.shape).copy()
        return self.library.from_values(values, self.dtype)[index]


def looked_up(table: Any, index: Any) -> Any:
    """`table[index]`, for a real table of numbers or of colours, and a lazy index."""
    library = index._library
    if (
        not library.is_real(table)
        or not 1 <= table.ndim <= 2
        or table.shape[1:] > (4,)
        or len(table) > 1 << 16
    ):
        raise Unrecorded
    if index._storage.dtype in ("bool", "uint8" if library is not NUMPY else ""):  # These mark elements.
        raise Unrecorded
    values = library.values(table)
    entries = _Entries(library, values.tobytes(), values.shape, values.dtype.str, library.describe(table)[1])
    operands = [index]
    if table.ndim == 2:
        if index._layout.order() is not None:
            raise Unrecorded
        operands = [index[..., None], library.from_values(np.arange(table.shape[1]), "int64")]
    return _elementwise.computed(_elementwise.Call(library, entries, "exact", operands, {}))


def assign(lazy: Lazy, index: Any, value: Any, where: Callable[..., Any]) -> None:
    """`where(mask, a, b)` is the library's."""
    if not isinstance(index, Lazy) and not (lazy._library.is_real(index) and index.ndim > 1):
        write(lazy, layout_at(lazy, index), value)
        return
    shape, marked = lazy._layout.shape, tuple(index.shape)
    if "bool" not in str(index.dtype) or marked != shape[: len(marked)] or isinstance(value, Lazy):
        raise Unrecorded
    constant = converted(lazy, value)
    if constant.ndim > len(shape) - len(marked):
        raise Unrecorded
    mask = index[(..., *[None] * (len(shape) - len(marked)))] if marked != shape else index
    call = _elementwise.Call(lazy._library, where, "exact", (mask, constant, lazy), {})
    _elementwise.computed_into(call, lazy, operator.eq)


def converted(lazy: Lazy, value: Any) -> Any:
    """A real value in the type of a lazy one, as an assignment converts it."""
    library, dtype = lazy._library, lazy._storage.dtype
    if isinstance(value, Lazy):
        value = value._force()
    if library.is_real(value) and library.describe(value)[1] == dtype:
        return value
    result = library.empty(dense(tuple(value.shape if hasattr(value, "shape") else np.shape(value))), dtype)
    result[...] = value
    if not library.is_real(result):
        raise Unrecorded
    return result


def write(lazy: Lazy, layout: Layout, value: Any) -> None:
    """Assigns a value to a view of the storage of `lazy`."""
    storage, library, shape = lazy._storage, lazy._library, layout.shape
    if type(storage.content) is not Grid or not shape or not lazy._is_writeable:
        raise Unrecorded
    if not isinstance(value, Lazy) or value._memory is not None:
        values = library.values(converted(lazy, value))
        dense(values.shape).broadcast(shape)
        if 0 not in shape:
            values = values.reshape(values.shape[-len(shape) :])
            roles = _regions.roles_of(storage.content, layout)
            lazy._record_write(layout, _snapshots.grid_of(values, storage.dtype, roles, shape))
        return
    source = value._layout.broadcast(shape)
    if library is not NUMPY and value._library is NUMPY:
        raise Unrecorded
    if 0 in shape or (value._storage is storage and source == layout and 0 not in layout.strides):
        return
    _elementwise.refuse_overlap(lazy, layout, value)
    lazy._record_write(
        layout, _elementwise.cast(value._grid(source), value._storage.dtype, storage.dtype, library)
    )
    storage.blank = _elementwise.blank_of([lazy, value])
