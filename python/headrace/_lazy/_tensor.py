"""What `ToTensor` gives: images that act as a [..., C, H, W] array and are computed on first use."""

from __future__ import annotations

import sys
import weakref
from collections.abc import Callable, Iterator
from typing import Any, ClassVar

import numpy as np

from headrace import _core
from headrace._lazy import _snapshots
from headrace._lazy._kind import IMAGES, MASK, Kind
from headrace._lazy._parts import Part, Rows, in_form
from headrace._runtime import _forcing, _pickles

# Any other attribute of a lazy tensor is the user's.
_FIELDS = frozenset(
    {"_content", "_kind", "_value", "_view_of", "_picked_from", "_views", "_borrowed"}
    | {"_interleaved", "_mirrored", "_shape", "_dtype"}
)

# One image, or images with leading dimensions.
Content = _core.Node | _core.Batch


class Lazy:
    """The state of a lazy tensor, whichever library it belongs to."""

    # Set by the package, since the classes that it chooses from are built on this one.
    _class_for: ClassVar[Callable[[str, bool, bool], type[Lazy]]]

    _content: Content
    _kind: Kind = IMAGES
    _value: Any = None  # Once this is set it is the truth, since anyone may change it.
    # A view is a part of its parent, and its content follows the parent's. They are computed together, before
    # either can get another shape or memory.
    _view_of: tuple[Lazy, Part] | None = None
    _picked_from: Content | None = None
    _views: weakref.WeakValueDictionary[int, Lazy] | None = None
    # A view of a real tensor keeps torch's view here, and copies it whenever its content is asked for. So it
    # sees every write, and a loader can still make it on a GPU with the rest of its batch.
    _borrowed: Any = None

    @classmethod
    def _make(cls, content: Content, shape: tuple[int, ...], dtype: str) -> Lazy:
        raise NotImplementedError

    def _compute(self) -> Any:
        raise NotImplementedError

    def _pending(self) -> Content | None:
        """The images, unless they have been computed, or are masks or padded."""
        return self._recorded() if self._kind == IMAGES else None

    def _slices(self) -> Content | None:
        """The images or planes, if they are uncomputed and can be rearranged."""
        return self._recorded() if self._kind.is_regular else None

    def _recorded(self) -> Content | None:
        """The images or planes, unless they have been computed."""
        if self._value is not None:
            return None
        if self._view_of is not None:
            parent, part = self._view_of
            whole = parent._recorded()
            if whole is not None and whole is not self._picked_from:
                self._take(part.pick(whole))
                self._picked_from = whole
        elif self._borrowed is not None:
            copy = (_snapshots.images if self._kind == IMAGES else _snapshots.planes)(self._borrowed)
            if copy is None:
                self._force()
                return None
            self._take(copy)
        return self._content

    def _take(self, content: Content) -> None:
        """The form of one image gives a tensor its class, so that stays."""
        if isinstance(self._content, _core.Node):
            content = in_form(content if isinstance(content, _core.Node) else content[0], self._content.form)
        self._content = content

    def _become(self, content: Content) -> None:
        """Changes this tensor in place, for its views and parent too. `content` has its shape and type."""
        if (memory := self._memory()) is not None:
            _snapshots.write(memory, content)
            return
        if self._view_of is not None:
            parent, part = self._view_of
            whole: Any = parent._recorded()
            try:
                changed = part.put(whole, content if as_batch(content).shape else as_batch(content)[0])
            except ValueError:  # No chain can hold so many sources.
                self._force()[...] = make(content, self._kind)._force()
                return
            parent._become(changed)
            self._picked_from = parent._recorded()
        self._take(content)

    def _memory(self) -> Any:
        """The tensor or array that holds its pixels, if one does."""
        return self._borrowed if self._value is None else self._value

    def _force(self) -> Any:
        if self._value is None and self._view_of is not None:
            self._view_of[0]._force()
        elif self._value is None:
            value = self._compute() if self._borrowed is None else self._borrowed
            if self._value is None:  # Another thread may have been faster.
                self._settle(value)
        return self._value

    def _settle(self, value: Any) -> None:
        for view in list(self._views.values()) if self._views else ():
            view._settle(view._view_of[1].of(value))  # type: ignore[index]
        self._value = value

    def _own(self, result: Any) -> Any:
        """A call that returns this tensor's value returns this tensor."""
        return self if result is self._value and result is not None else result

    def _on_host(self, out: Any = None) -> _core.Tensor:
        """The images, with a leading dimension of 1 where there is only one."""
        content = self._content
        batch = _core.Batch([content]) if isinstance(content, _core.Node) else content
        return _forcing.force(batch, "NCHW", self._kind.pad, out)

    def _like(self, content: Content) -> Any:
        """A new tensor of this one's kind, with other images."""
        return make(content, self._kind)

    def _view(self, content: Content, part: Part) -> Lazy:
        """A plain view, given what `part` picks of the recorded content."""
        return self._adopt(make(_untyped(content), self._kind.plain()), part)

    def _adopt(self, view: Lazy, part: Part) -> Lazy:
        """Makes a new tensor a view of this one. It holds what `part` picks now."""
        if (memory := self._memory()) is not None:
            view._borrowed = part.of(memory)
            return view
        view._view_of, view._picked_from = (self, part), self._content
        if self._views is None:
            self._views = weakref.WeakValueDictionary()
        self._views[id(view)] = view
        return view

    def __getitem__(self, index: Any) -> Any:
        content = self._slices()
        rows = None if content is None else Rows.at(index, content)
        if content is None or rows is None:
            return self._force()[forced(index)]
        if isinstance(index, list | np.ndarray):
            return make(rows.pick(content), self._kind.plain())
        return self._view(rows.pick(content), rows)

    def __iter__(self) -> Iterator[Any]:
        if self._borrowed is None and isinstance(content := self._slices(), _core.Batch):
            return (self[index] for index in range(content.shape[0]))
        rows: Iterator[Any] = iter(self._force())
        return rows

    def _attributes(self) -> dict[str, Any]:
        return {name: value for name, value in vars(self).items() if name not in _FIELDS}

    def __reduce_ex__(self, protocol: Any) -> Any:
        content = self._recorded()
        if content is None and self._kind == MASK:
            content = _snapshots.planes(self._force()) if self._force().shape[0] else None
        if content is None:
            return self._force().__reduce_ex__(protocol)
        kind, version = ((), 1) if self._kind == IMAGES else (self._kind, 2)
        return *_pickles.reduced("tensor", content, *kind, version=version), self._attributes() or None

    def __setstate__(self, attributes: dict[str, Any]) -> None:
        vars(self).update(attributes)

    def __repr__(self) -> str:
        return repr(self._force())


def make(content: Content, kind: Kind = IMAGES, typed: bool = False) -> Lazy:
    """A lazy tensor of the kind that suits the libraries which are loaded.

    It is a `tv_tensors.Image` if one image has that form, or if several are `typed`.
    """
    if type(content) is _core.Batch and not content.shape:
        content = content[0]
    has_torchvision = "torchvision" in sys.modules
    if isinstance(content, _core.Node):
        shape, dtype = content.stacked()
        role = "tv_image" if has_torchvision and content.form == "tv_image" else kind.role
    else:
        shape, dtype = content.stacked(padded=kind.pad is not None)
        role = "tv_image" if typed and has_torchvision else kind.role
    lazy_class = Lazy._class_for(role, "torch" in sys.modules, has_torchvision)
    if kind is IMAGES:
        return lazy_class._make(content, shape, dtype)
    lazy = lazy_class._make(content, kind.shape(shape), dtype)
    lazy._kind = kind
    return lazy


def as_batch(content: Content) -> _core.Batch:
    """One image has shape ()."""
    return _core.Batch([content], ()) if isinstance(content, _core.Node) else content


def forced(value: Any) -> Any:
    """Replaces the lazy tensors in a function's arguments with their values."""
    if isinstance(value, Lazy):
        return value._force()
    if type(value) in (list, tuple):
        return type(value)(map(forced, value))
    if isinstance(value, list | tuple) and any(isinstance(item, Lazy) for item in value):
        return forced(list(value) if isinstance(value, list) else tuple(value))
    if type(value) is dict:
        return {key: forced(item) for key, item in value.items()}
    return value


def _untyped(content: Content) -> Content:
    return content.as_form("tensor") if isinstance(content, _core.Node) else content


_pickles.register("tensor", 2, lambda content, *kind: make(content, Kind(*kind)))
