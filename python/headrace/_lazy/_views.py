"""Records views and copies, in either library."""

from __future__ import annotations

from collections.abc import Callable
from functools import lru_cache
from typing import Any

from headrace._lazy import _elementwise, _tables, _tiles
from headrace._lazy._layout import Layout, Shape, Unrecorded, dense, enlarged, miniature
from headrace._lazy._library import Library, Outcome
from headrace._lazy._storage import Storage
from headrace._lazy._tensor import Lazy, stored

Function = Callable[..., Any]


def viewed(function: Function, lazy: Lazy, /, *args: Any, **kwargs: Any) -> Any:
    """For a function that gives a view, or several, and reads no element."""
    library, layout = lazy._library, lazy._layout
    if kwargs or not _are_numbers(args):
        found = _layouts(library, function, layout, *args, **kwargs)
    else:
        found = _remembered_layouts(library, function, layout, *args)
    if found is None:
        return lazy._untyped()
    return lazy._view(found) if type(found) is Layout else type(found)(map(lazy._view, found))


def _layouts(library: Library, function: Function, layout: Layout, /, *args: Any, **kwargs: Any) -> Any:
    """Those of the views that a function gives, or None if it returns its input."""
    ghost = library.ghost(layout)
    result = function(ghost, *args, **kwargs)
    if type(result) in (list, tuple):
        return type(result)([library.layout_of_view(each) for each in result])
    return None if result is ghost else library.layout_of_view(result)


_remembered_layouts = lru_cache(512)(_layouts)


def _are_numbers(args: tuple[Any, ...]) -> bool:
    return all(type(each) is int or (type(each) is tuple and _are_numbers(each)) for each in args)


def reshaped(function: Function, lazy: Lazy, /, *args: Any, **kwargs: Any) -> Any:
    """For a function that gives a view in another shape where it can, and else a copy."""
    contiguous = dense(lazy._layout.shape)
    if lazy._layout.strides != contiguous.strides:
        shape = tuple(function(lazy._library.ghost(contiguous), *args, **kwargs).shape)
        if not lazy._layout.has_view_of(shape):
            return in_shape(lazy, shape)
    return viewed(function, lazy, *args, **kwargs)


def in_shape(lazy: Lazy, shape: Shape, source: Layout | None = None) -> Any:
    """A contiguous copy in another shape."""
    storage = lazy._copy(dense((source or lazy._layout).shape), source)
    storage.layout = dense(shape)
    return lazy._plain(storage, storage.layout)


def outcome_of(function: Function, lazy: Lazy, /, *args: Any, **kwargs: Any) -> Outcome:
    """What a function gives for the miniature of a lazy value. The other arguments must be hashable."""
    library, (shape, strides, _), dtype = lazy._library, lazy._layout, lazy._storage.dtype
    key = function, miniature(shape, strides), dtype, library.mode(), args, *kwargs.items()
    outcome: Outcome = _tables.cached(
        key, lambda: library.outcome(lambda small: function(*small, *args, **kwargs), [(lazy._layout, dtype)])
    )
    return outcome


def copy_of(function: Function, lazy: Lazy, /, *args: Any, **kwargs: Any) -> Storage | None:
    """For a function that changes at most the type and the order in memory. None if it returns its input."""
    small, dtype, is_input = outcome_of(function, lazy, *args, **kwargs)
    if is_input:
        return None
    if len(small.shape) != len(lazy._layout.shape):
        raise Unrecorded
    layout = enlarged(small, lazy._layout.shape)
    if (grid := lazy._padded()) is not None and dtype in (*_tables.FLOATS, "int64"):  # These hold any pad.
        return stored(
            grid._replace(tiles=[_tiles.node_of(tile).cast(dtype) for tile in grid.tiles]), layout, dtype
        )
    return _elementwise.converted(lazy._copy(layout), dtype, lazy._library)


def copied(function: Function, lazy: Lazy, /, *args: Any, **kwargs: Any) -> Any:
    if 0 in lazy._layout.shape:
        raise Unrecorded
    storage = copy_of(function, lazy, *args, **kwargs)
    return lazy._untyped() if storage is None else lazy._plain(storage, storage.layout)


def rearranged(lazy: Lazy, source: Layout, outcome: Outcome) -> Any:
    """A copy of another view of the same storage, laid out as a call on the miniature was."""
    storage = lazy._copy(enlarged(outcome.layout, source.shape), source)
    return lazy._plain(storage, storage.layout)


def taken(lazy: Lazy, source: Layout, dim: int, indices: list[int], outcome: Outcome) -> Any:
    """A copy of what a list of indices selects along one dimension of a view of the same storage."""
    length = source.shape[dim]
    if not indices or not all(type(index) is int and -length <= index < length for index in indices):
        raise Unrecorded
    grid = lazy._grid(source).taken(dim, [index % length for index in indices])
    layout = enlarged(outcome.layout, grid.shape)
    return lazy._plain(stored(grid, layout, lazy._storage.dtype, lazy._storage.blank), layout)


def stand_in(lazy: Lazy) -> Any:
    """Real memory for a function that reads only the shape, the type and the order in memory."""
    return lazy._library.empty(lazy._layout.without_gaps(), lazy._storage.dtype)


def repeated(lazy: Lazy, counts: Shape) -> Any:
    """A contiguous copy that holds the whole value so many times along each dimension."""
    layout = lazy._layout
    if not all(type(count) is int and count > 0 for count in counts):
        raise Unrecorded
    while len(layout.shape) < len(counts):
        layout = layout.with_axis(0)
    counts = (1,) * (len(layout.shape) - len(counts)) + counts
    shape = tuple([length * count for length, count in zip(layout.shape, counts, strict=True)])
    for dim in reversed(range(len(counts))):
        layout = layout.with_axis(dim, counts[dim])
    return in_shape(lazy, shape, layout)
