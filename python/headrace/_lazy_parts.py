"""Views of a lazy tensor that reach into its images: a rectangle of each, or all of it as another class."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any, NamedTuple

from . import _core

_Content = _core.Node | _core.Batch
_WHOLE = slice(None)


def mapped(function: Callable[..., _core.Node], content: _Content, *others: _Content) -> _Content:
    """Applies `function` to each image, and to those at its place in `others`."""
    if isinstance(content, _core.Node):
        return function(content, *others)
    return _core.Batch(list(map(function, *map(_nodes, (content, *others)))), content.shape)


def _nodes(content: _Content) -> list[_core.Node]:
    return [content] if isinstance(content, _core.Node) else content.nodes()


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
        slices[gap:gap] = [_WHOLE] * (len(shape) - len(slices))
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

    def pick(self, whole: _Content) -> _Content:
        return mapped(lambda node: node.as_form("tensor").crop(self), whole)

    def put(self, whole: _Content, part: _Content) -> _Content:
        return mapped(self.pasted, whole, part)

    def of(self, value: Any) -> Any:
        return value[..., self.top : self.bottom, self.left : self.right]


class Retyped(NamedTuple):
    """The whole tensor, as torch's `as_subclass` gives it."""

    plain_class: type
    form: Any = "tensor"
    to_planes: bool = False
    """Whether an image of one channel becomes a mask of one plane."""

    def pick(self, whole: _Content) -> _Content:
        content = mapped(lambda node: node.as_form(self.form), whole)
        return _core.Batch(_nodes(content)) if self.to_planes else content

    def put(self, whole: _Content, part: _Content) -> _Content:
        return _nodes(part)[0] if self.to_planes else part

    def of(self, value: Any) -> Any:
        return value.as_subclass(self.plain_class)


Part = Window | Retyped
