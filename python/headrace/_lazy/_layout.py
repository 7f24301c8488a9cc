"""Where the elements of an array lie in its storage."""

from __future__ import annotations

import math
from collections.abc import Iterable, Sequence
from functools import lru_cache
from typing import NamedTuple

Shape = tuple[int, ...]


class Unrecorded(ValueError):
    """No node expresses a call. The pixels are then made, and the library does the work or complains."""


class Layout(NamedTuple):
    """A shape, with strides and an offset that count elements."""

    shape: Shape
    strides: Shape
    offset: int = 0

    def permuted(self, order: Sequence[int]) -> Layout:
        shape, strides, offset = self
        return Layout(tuple([shape[dim] for dim in order]), tuple([strides[dim] for dim in order]), offset)

    def narrowed(self, dim: int, start: int, length: int) -> Layout:
        shape, strides, offset = self
        return Layout(replaced(shape, dim, length), strides, offset + start * strides[dim])

    def flipped(self, dims: Iterable[int]) -> Layout:
        shape, strides, offset = self
        for dim in dims:
            offset += (shape[dim] - 1) * strides[dim]
            strides = replaced(strides, dim, -strides[dim])
        return Layout(shape, strides, offset)

    def with_axis(self, dim: int, length: int = 1) -> Layout:
        """With a new dimension that repeats the elements."""
        shape, strides, offset = self
        return Layout((*shape[:dim], length, *shape[dim:]), (*strides[:dim], 0, *strides[dim:]), offset)

    def broadcast(self, shape: Shape) -> Layout:
        if shape == self.shape:
            return self
        strides = [0] * len(shape)
        for dim in range(-len(self.shape), 0):
            if self.shape[dim] != 1:
                if dim < -len(shape) or self.shape[dim] != shape[dim]:
                    raise Unrecorded
                strides[dim] = self.strides[dim]
        return Layout(shape, tuple(strides), self.offset)

    def order(self) -> Shape | None:
        """The dimensions from the slowest in memory to the fastest, or None if that is the usual order."""
        return _unusual_order(self.shape, self.strides)

    def without_gaps(self) -> Layout:
        """That of a copy in the same order."""
        return _without_gaps(self.shape, self.strides)

    def has_view_of(self, shape: Shape) -> bool:
        """Whether it can take another shape of its size without a copy."""
        starts = {math.prod(shape[:dim]) for dim in range(len(shape))}
        before, outer_stride = 1, None
        for length, stride in zip(self.shape, self.strides, strict=True):
            if length != 1:
                if outer_stride not in (None, length * stride) and before not in starts:
                    return False
                before, outer_stride = before * length, stride
        return True


def replaced(values: Shape, dim: int, value: int) -> Shape:
    return (*values[:dim], value, *values[dim:][1:])


@lru_cache(1024)
def dense(shape: Shape, order: Shape | None = None) -> Layout:
    """The layout without gaps whose dimensions have this order in memory, from the slowest."""
    strides, step = [0] * len(shape), 1
    for dim in reversed(order or range(len(shape))):
        strides[dim] = step
        step *= max(shape[dim], 1)
    return Layout(shape, tuple(strides))


@lru_cache(1024)
def order_of(strides: Shape) -> Shape:
    """The dimensions from the slowest in memory to the fastest."""
    return tuple(sorted(range(len(strides)), key=lambda dim: -abs(strides[dim])))


@lru_cache(1024)
def _unusual_order(shape: Shape, strides: Shape) -> Shape | None:
    steps = [abs(stride) for length, stride in zip(shape, strides, strict=True) if length > 1 and stride]
    return None if steps == sorted(steps, reverse=True) else order_of(strides)


@lru_cache(1024)
def _without_gaps(shape: Shape, strides: Shape) -> Layout:
    layout = dense(shape, _unusual_order(shape, strides))
    is_same = all(length == 1 or a == b for length, a, b in zip(shape, strides, layout.strides, strict=True))
    return Layout(shape, strides) if is_same and strides != layout.strides and min(strides) > 0 else layout


@lru_cache(1024)
def miniature(shape: Shape, strides: Shape) -> Layout:
    """A layout of at most two elements a side, with the same order, gaps and directions.

    A library lays out a result by those alone, so a call on miniatures shows the strides that it would give.
    """
    small = [0] * len(shape)
    extent = small_extent = small_stride = 1
    for dim in reversed(order_of(strides)):
        stride = abs(strides[dim])
        if stride == 0:
            continue
        if shape[dim] == 1:
            small[dim] = small_stride if stride < extent else small_extent + (stride > extent)
            continue
        small_stride = small_extent + (stride != extent)
        small[dim] = small_stride if strides[dim] > 0 else -small_stride
        extent, small_extent = stride * shape[dim], small_stride * 2
    offset = sum(-stride for stride in small if stride < 0)
    return Layout(tuple([min(length, 2) for length in shape]), tuple(small), offset)


@lru_cache(1024)
def enlarged(small: Layout, shape: Shape) -> Layout:
    """The layout of `shape` that a result without gaps is a miniature of."""
    strides, small_step, step = {0: 0, 1: 1}, 1, 1
    for dim in reversed(order_of(small.strides)):
        small_step, step = small_step * small.shape[dim], step * shape[dim]
        strides[small_step] = step
    return Layout(shape, tuple([strides.get(stride, step) for stride in small.strides]))
