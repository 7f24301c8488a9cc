"""The state behind every lazy value: recorded content until someone sees the pixels, and memory from then on.

A face is a subclass that acts as one library's type: `hr.Image`, a lazy array or tensor, or the contents of a
CV-CUDA tensor. It inherits the state and does not point to it, so a lazy value costs one allocation.
"""

from __future__ import annotations

import weakref
from typing import Any, Generic, Protocol, TypeVar

_Content = TypeVar("_Content")
_CellT = TypeVar("_CellT", bound="Cell[Any]")


class Part(Protocol):
    """What a view is of its parent. The two may have different faces."""

    def pick(self, whole: Any) -> Any:
        """This part of the parent's content."""

    def put(self, whole: Any, part: Any) -> Any:
        """The parent's content with this part replaced. Raises ValueError if that cannot be recorded."""

    def of(self, memory: Any) -> Any:
        """This part of the parent's memory, as the view's library would share it."""


class Cell(Generic[_Content]):
    """Holds recorded content or memory. A write shows through its parent and all its views.

    Every face implements `_compute`. One that has views also implements `_snapshot` and `_store`.
    """

    _content: _Content
    # Once there is memory, anyone may have changed it, so `_content` is out of date.
    _memory: Any = None
    _view_of: tuple[Any, Part] | None = None
    _picked_from: Any = None  # the parent's content when `_content` was last picked from it
    _views: weakref.WeakValueDictionary[int, Any] | None = None
    # A view of something that already has memory keeps its part of that memory here, and copies it whenever
    # its content is asked for. So it sees every write, and a loader can still make it on a GPU.
    _borrowed: Any = None

    def _compute(self, *args: Any, **kwargs: Any) -> Any:
        """New memory with the pixels of `_content`."""
        raise NotImplementedError

    def _snapshot(self, memory: Any) -> _Content | None:
        """Content with a copy of the memory, unless no node can hold it."""
        raise NotImplementedError

    def _store(self, memory: Any, content: _Content) -> None:
        """Computes content into memory of its shape and type."""
        raise NotImplementedError

    def _set_content(self, content: _Content) -> None:
        """A face extends this to keep what it derives from its content up to date."""
        self._content = content

    def _set_memory(self, memory: Any) -> None:
        """Views get their memory now, before the caller can reshape or replace the parent's."""
        for view in list(self._views.values()) if self._views else ():
            view._set_memory(view._view_of[1].of(memory))
        self._memory = memory

    def _recorded(self) -> _Content | None:
        """The content as it is now, unless the pixels have been computed."""
        if self._memory is not None:
            return None
        if self._view_of is not None:
            parent, part = self._view_of
            whole = parent._recorded()
            if whole is not None and whole is not self._picked_from:
                self._set_content(part.pick(whole))
                self._picked_from = whole
        elif self._borrowed is not None:
            if (copy := self._snapshot(self._borrowed)) is None:
                self._force()
                return None
            self._set_content(copy)
        return self._content

    def _force(self, *args: Any) -> Any:
        """The memory. The first call passes `args` to `_compute`, and serves the parent and its views too."""
        if self._memory is None and self._view_of is not None:
            self._view_of[0]._force(*args)
        elif self._memory is None:
            memory = self._compute(*args) if self._borrowed is None else self._borrowed
            if self._memory is None:  # Another thread may have been faster.
                self._set_memory(memory)
        return self._memory

    def _write(self, content: _Content) -> None:
        """Changes the pixels in place."""
        if (memory := self._existing_memory()) is not None:
            self._store(memory, content)
            return
        self._set_content(content)
        if self._view_of is not None:
            parent, part = self._view_of
            try:
                whole = part.put(parent._recorded(), self._content)
            except ValueError:
                self._store(self._force(), content)
                return
            parent._write(whole)
            self._picked_from = parent._recorded()

    def _as_view_of(self: _CellT, parent: Any, part: Part) -> _CellT:
        """Makes a new cell a view of another cell, or of memory. It must already hold what `part` picks."""
        memory = parent._existing_memory() if isinstance(parent, Cell) else parent
        if memory is not None:
            self._borrowed = part.of(memory)
            return self
        self._view_of, self._picked_from = (parent, part), parent._content
        if parent._views is None:
            parent._views = weakref.WeakValueDictionary()
        parent._views[id(self)] = self
        return self

    def _existing_memory(self) -> Any:
        return self._borrowed if self._memory is None else self._memory

    def _root(self) -> Any:
        """The cell that this one is a view of, through any number of views."""
        return self if self._view_of is None else self._view_of[0]._root()
