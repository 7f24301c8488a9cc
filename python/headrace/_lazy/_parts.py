"""The parts that a lazy tensor's views can be: some images, a rectangle of each, or all as another class."""

from __future__ import annotations

import math
from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from headrace import _core

# One image, or images with leading dimensions.
Content = _core.Node | _core.Batch
_ALL = slice(None)


def mapped(function: Callable[..., _core.Node], content: Content, *others: Content) -> Content:
    """Applies `function` to each image, and to those at its place in `others`."""
    if isinstance(content, _core.Node):
        return function(content, *others)
    return _core.Batch(list(map(function, *map(nodes_of, (content, *others)))), content.shape)


def nodes_of(content: Content) -> list[_core.Node]:
    return [content] if isinstance(content, _core.Node) else content.nodes()


def in_form(content: Content, form: Any) -> Content:
    first = content if isinstance(content, _core.Node) else content[0]
    return content if first.form == form else mapped(lambda node: node.as_form(form), content)


def grid_of(content: Content) -> NDArray[np.object_]:
    """The nodes in an array of the leading dimensions, so that NumPy can rearrange them."""
    nodes, shape = ([content], ()) if isinstance(content, _core.Node) else (content.nodes(), content.shape)
    return np.fromiter(nodes, object, len(nodes)).reshape(shape)


def content_of(grid: NDArray[np.object_]) -> Content:
    nodes = grid.ravel().tolist()
    return _core.Batch(nodes, grid.shape) if grid.ndim else nodes[0]


class Rows(NamedTuple):
    """What an index of the leading dimensions selects."""

    parts: tuple[Any, ...]

    @staticmethod
    def at(index: Any, content: Content) -> Rows | None:
        """None if the index also addresses channels or pixels, or selects nothing."""
        leading = () if isinstance(content, _core.Node) else content.shape
        if type(index) is int:
            return Rows((index,)) if leading else None
        parts = index if type(index) is tuple else (index,)
        if isinstance(index, list | np.ndarray):
            if np.ndim(index) != 1 or np.asarray(index).dtype.kind not in "ib":
                return None
        elif not all(map(_is_basic, parts)):
            return None
        if sum(part is not None for part in parts) > len(leading):
            return None
        return Rows(parts) if np.empty(leading, bool)[(*parts, ...)].size else None

    def pick(self, whole: Content) -> Content:
        first = self.parts[0] if len(self.parts) == 1 else None
        if type(first) is int and isinstance(whole, _core.Batch) and 0 <= first < whole.shape[0]:
            rest = whole.shape[1:]
            return whole.take(first * math.prod(rest), rest) if rest else whole[first]
        return content_of(grid_of(whole)[(*self.parts, ...)])

    def put(self, whole: Content, part: Content) -> Content:
        grid = grid_of(whole)
        grid[(*self.parts, ...)] = grid_of(part)
        return content_of(grid)

    def of(self, memory: Any) -> Any:
        return memory[self.parts]


def _is_basic(part: Any) -> bool:
    if isinstance(part, slice):
        return part.step is None or part.step > 0
    return part is None or type(part) is int or isinstance(part, np.integer)


class Window(NamedTuple):
    """What `tensor[..., top:bottom, left:right]` selects."""

    left: int
    top: int
    right: int
    bottom: int

    @staticmethod
    def at(index: Any, shape: tuple[int, ...]) -> Window | None:
        """None where the index selects anything else."""
        if type(index) is not tuple or not all(part is ... or type(part) is slice for part in index):
            return None
        slices = [part for part in index if part is not ...]
        if len(slices) > len(shape) or len(index) - len(slices) > 1:
            return None
        gap = index.index(...) if len(slices) < len(index) else len(slices)
        slices[gap:gap] = [_ALL] * (len(shape) - len(slices))
        try:
            *leading, rows, columns = (range(*part.indices(n)) for part, n in zip(slices, shape, strict=True))
        except (TypeError, ValueError):
            return None
        if leading != [range(n) for n in shape[:-2]] or any(part.step not in (None, 1) for part in slices):
            return None
        return Window(columns.start, rows.start, columns.start + len(columns), rows.start + len(rows))

    @property
    def size(self) -> tuple[int, int]:
        return self.right - self.left, self.bottom - self.top

    def pasted(self, node: _core.Node, patch: _core.Node) -> _core.Node:
        width, height = node.size
        frame = (-self.left, -self.top, width - self.left, height - self.top)
        return node.paste(patch.as_form(node.form).crop(frame), self)

    def pick(self, whole: Content) -> Content:
        return mapped(lambda node: node.as_form("tensor").crop(self), whole)

    def put(self, whole: Content, part: Content) -> Content:
        return mapped(self.pasted, whole, part)

    def of(self, memory: Any) -> Any:
        return memory[..., self.top : self.bottom, self.left : self.right]


class Retyped(NamedTuple):
    """The whole tensor, as torch's `as_subclass` gives it."""

    plain_class: type
    form: Any = "tensor"
    to_planes: bool = False
    """Whether an image of one channel becomes a mask of one plane."""

    def pick(self, whole: Content) -> Content:
        content = mapped(lambda node: node.as_form(self.form), whole)
        return _core.Batch(nodes_of(content)) if self.to_planes else content

    def put(self, whole: Content, part: Content) -> Content:
        return nodes_of(part)[0] if self.to_planes else part

    def of(self, memory: Any) -> Any:
        return memory.as_subclass(self.plain_class)


WHOLE = Rows(())
