"""The state of a lazy value without views: recorded content until someone sees the pixels, then memory.

A face is a subclass that acts as one library's type, such as `hr.Image`. It inherits the state and does not
point to it, so a lazy image costs one allocation. Arrays and tensors have views, and share a `Storage`.
"""

from typing import Any, Generic, TypeVar

_Content = TypeVar("_Content")


class Cell(Generic[_Content]):
    """Holds recorded content or memory. Every face implements `_compute`."""

    _content: _Content
    # Once there is memory, anyone may have changed it, so `_content` is out of date.
    _memory: Any = None

    def _compute(self, *args: Any, **kwargs: Any) -> Any:
        """New memory with the pixels of `_content`."""
        raise NotImplementedError

    def _set_memory(self, memory: Any) -> None:
        self._memory = memory

    def _recorded(self) -> _Content | None:
        """The content, unless the pixels have been computed."""
        return self._content if self._memory is None else None

    def _force(self, *args: Any) -> Any:
        """The memory. The first call passes `args` to `_compute`."""
        if self._memory is None:
            memory = self._compute(*args)
            if self._memory is None:  # Another thread may have been faster.
                self._set_memory(memory)
        return self._memory
