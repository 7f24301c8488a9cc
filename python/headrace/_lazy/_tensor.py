"""What `ToTensor` gives: images that act as a [..., C, H, W] array and are computed on first use."""

from __future__ import annotations

import sys
from collections.abc import Callable, Iterator
from typing import Any, ClassVar

import numpy as np

from headrace import _core
from headrace._lazy import _nesting, _snapshots
from headrace._lazy._cell import Cell, Part
from headrace._lazy._parts import Content, Rows, in_form, nodes_of
from headrace._lazy._value_type import IMAGES, MASK, Role, ValueType
from headrace._runtime import _forcing, _pickles

# Any other attribute of a lazy tensor is the user's.
_FIELDS = frozenset({*Cell.__annotations__, "_value_type", "_interleaved", "_mirrored", "_shape", "_dtype"})


class Lazy(Cell[Content]):
    """What the faces for NumPy and for torch share."""

    # Set by the package, since the classes that it chooses from are built on this one.
    _class_for: ClassVar[Callable[[Role | None, bool, bool, bool], type[Lazy]]]

    _value_type: ValueType = IMAGES

    @classmethod
    def _make(cls, content: Content, shape: tuple[int, ...], dtype: str) -> Lazy:
        raise NotImplementedError

    def _recorded_images(self) -> Content | None:
        """The content, unless it has been computed, or is masks or a padded stack."""
        return self._recorded() if self._value_type == IMAGES else None

    def _recorded_slices(self) -> Content | None:
        """The content, unless it has been computed, or its nodes are not plain slices of the tensor."""
        return self._recorded() if self._value_type.is_regular else None

    def _set_content(self, content: Content) -> None:
        """One image keeps its form, which chose the tensor's class."""
        if isinstance(self._content, _core.Node):
            content = in_form(content if isinstance(content, _core.Node) else content[0], self._content.form)
        self._content = content

    def _snapshot(self, memory: Any) -> Content | None:
        return _snapshots.images(memory) if self._value_type == IMAGES else _snapshots.planes(memory)

    def _store(self, memory: Any, content: Content) -> None:
        pixels = _forcing.force(_with_rows(content), "NCHW", quiet=True)
        values = (
            pixels.numpy() if isinstance(memory, np.ndarray) else sys.modules["torch"].from_dlpack(pixels)
        )
        memory[...] = values.reshape(memory.shape)

    def _self_if_memory(self, result: Any) -> Any:
        """An in-place call on the memory returns that memory, where the caller expects this tensor."""
        return self if result is self._memory and result is not None else result

    def _on_host(self, out: Any = None) -> _core.Tensor:
        """Computes the content as NCHW. One image gets N = 1."""
        return _forcing.force(_with_rows(self._content), "NCHW", self._value_type.pad, out)

    def _like(self, content: Content) -> Any:
        """A new tensor of this one's value type, with other images."""
        return make(content, self._value_type)

    def _view(self, content: Content, part: Part) -> Lazy:
        """A view that is none of `tv_tensors`. `content` is what `part` picks of this tensor's content."""
        content = content.as_form("tensor") if isinstance(content, _core.Node) else content
        return make(content, self._value_type.plain())._as_view_of(self, part)

    def __getitem__(self, index: Any) -> Any:
        content = self._recorded_slices()
        rows = None if content is None else Rows.at(index, content)
        if content is None or rows is None:
            return self._force()[forced(index)]
        if isinstance(index, list | np.ndarray):
            return make(rows.pick(content), self._value_type.plain())
        return self._view(rows.pick(content), rows)

    def __iter__(self) -> Iterator[Any]:
        if self._borrowed is None and isinstance(content := self._recorded_slices(), _core.Batch):
            return (self[index] for index in range(content.shape[0]))
        rows: Iterator[Any] = iter(self._force())
        return rows

    def _attributes(self) -> dict[str, Any]:
        return {name: value for name, value in vars(self).items() if name not in _FIELDS}

    def __reduce_ex__(self, protocol: Any) -> Any:
        content = self._recorded()
        if content is None and self._value_type == MASK:
            content = _snapshots.planes(self._force()) if self._force().shape[0] else None
        if content is None:
            return self._force().__reduce_ex__(protocol)
        fields, version = ((), 1) if self._value_type == IMAGES else (self._value_type.stored(), 2)
        return *_pickles.reduced("tensor", content, *fields, version=version), self._attributes() or None

    def __setstate__(self, attributes: dict[str, Any]) -> None:
        vars(self).update(attributes)

    def __repr__(self) -> str:
        return repr(self._force())


def make(content: Content, value_type: ValueType = IMAGES, tv_image: bool = False) -> Lazy:
    """A lazy tensor of the class that suits the libraries which are loaded.

    It is a `tv_tensors.Image` if one image has that form, or for several if `tv_image` says so.
    """
    if type(content) is _core.Batch and not content.shape:
        content = content[0]
    has_torchvision = "torchvision" in sys.modules
    if isinstance(content, _core.Node):
        shape, dtype = content.stacked()
        tv_image = has_torchvision and content.form == "tv_image"
    else:
        shape, dtype = content.stacked(padded=value_type.pad is not None)
    lazy_class = Lazy._class_for(value_type.role, tv_image, "torch" in sys.modules, has_torchvision)
    if value_type is IMAGES:
        return lazy_class._make(content, shape, dtype)
    lazy = lazy_class._make(content, value_type.shape(shape), dtype)
    lazy._value_type = value_type
    return lazy


def as_batch(content: Content) -> _core.Batch:
    """One image has shape ()."""
    return _core.Batch([content], ()) if isinstance(content, _core.Node) else content


def _with_rows(content: Content) -> _core.Batch:
    """One image has shape (1,)."""
    return content if isinstance(content, _core.Batch) and content.shape else _core.Batch(nodes_of(content))


def forced(value: Any) -> Any:
    """Replaces the lazy tensors in a function's arguments with their memory."""
    return _nesting.in_arguments(value, lambda leaf: leaf._force() if isinstance(leaf, Lazy) else leaf)


_pickles.register("tensor", 2, lambda content, *fields: make(content, ValueType.restored(*fields)))
