"""What `ToTensor` gives: images that act as a [..., C, H, W] array and are computed on first use."""

from __future__ import annotations

import math
import sys
import weakref
from collections.abc import Iterator
from functools import cache
from typing import Any

import numpy as np
from numpy.lib.mixins import NDArrayOperatorsMixin
from numpy.typing import NDArray

from . import _core, _forcing, _pickles
from ._kind import IMAGES, MASK, TV_MASK, Kind
from ._lazy_parts import Part

_PICKLE_VERSION = 2

# One image, or images with leading dimensions.
Content = _core.Node | _core.Batch


class Lazy:
    """The state of a lazy tensor, whichever library it belongs to."""

    _content: Content
    _kind: Kind = IMAGES
    _value: Any = None  # Once this is set it is the truth, since anyone may change it.
    # A view such as `batch[0]` is its parent at an index of the leading dimensions, or a `Part` of it. Its
    # content follows the parent's. They are computed together, before either gets another shape or memory.
    _view_of: tuple[Lazy, Any] | None = None
    _picked_from: Content | None = None
    _views: weakref.WeakValueDictionary[int, Lazy] | None = None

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
            parent, index = self._view_of
            whole = parent._recorded()
            if whole is not None and whole is not self._picked_from:
                self._content, self._picked_from = _picked(whole, index), whole
        return self._content

    def _become(self, content: Content) -> None:
        """Changes this tensor in place, for its views and parent too. `content` has its shape and type."""
        old = self._recorded()
        if old is None:
            self._value[...] = make(content, self._kind.plain())._force()
        elif self._view_of is None:
            is_one = isinstance(old, _core.Node)
            self._content = as_batch(content)[0].as_form(old.form) if is_one else content  # type: ignore[union-attr]
        elif isinstance(self._view_of[1], Part):
            parent, part = self._view_of
            parent._become(part.put(parent._content, content))
        else:
            parent, index = self._view_of
            grid = grid_of(parent._content)
            _at(grid, index)[...] = grid_of(content)
            parent._become(content_of(grid))

    def _force(self) -> Any:
        if self._value is None:
            if self._view_of is None:
                self._settle(self._compute())
            else:
                self._view_of[0]._force()
        return self._value

    def _settle(self, value: Any) -> None:
        self._value = value
        for view in list(self._views.values()) if self._views else ():
            index = view._view_of[1]  # type: ignore[index]
            view._settle(index.of(value) if isinstance(index, Part) else value[index])

    def _on_host(self) -> _core.Tensor:
        """The images, with a leading dimension of 1 where there is only one."""
        content = self._content
        batch = _core.Batch([content]) if isinstance(content, _core.Node) else content
        return _forcing.force(batch, "NCHW", self._kind.pad)

    def _view(self, content: Content, index: Any) -> Lazy:
        """`self[index]`, given what that selects of the recorded content."""
        return self._adopt(make(_untyped(content), self._kind.plain()), index)

    def _adopt(self, view: Lazy, index: Any) -> Lazy:
        view._view_of, view._picked_from = (self, index), self._content
        if self._views is None:
            self._views = weakref.WeakValueDictionary()
        self._views[id(view)] = view
        return view

    def __getitem__(self, index: Any) -> Any:
        content = self._slices()
        picked = None if content is None else _pick(content, index)
        if picked is None:
            return self._force()[index]
        if isinstance(index, list | np.ndarray):
            return make(picked, self._kind.plain())
        return self._view(picked, index)

    def __iter__(self) -> Iterator[Any]:
        content = self._slices()
        if isinstance(content, _core.Batch):
            return (self[index] for index in range(content.shape[0]))
        rows: Iterator[Any] = iter(self._force())
        return rows

    def __reduce_ex__(self, protocol: Any) -> Any:
        content = self._recorded()
        if content is None:
            return self._force().__reduce_ex__(protocol)
        return _unpickle, (1, content) if self._kind == IMAGES else (_PICKLE_VERSION, content, *self._kind)

    def __repr__(self) -> str:
        return repr(self._force())


class LazyArray(Lazy, NDArrayOperatorsMixin):
    """A lazy tensor in a process without torch. It acts as a NumPy array."""

    shape: tuple[int, ...]
    dtype: Any

    @classmethod
    def _make(cls, content: Content, shape: tuple[int, ...], dtype: str) -> Lazy:
        array = object.__new__(cls)
        array._content, array.shape = content, shape
        array.dtype = dtype if dtype == "bfloat16" else np.dtype(dtype)
        return array

    def _compute(self) -> NDArray[Any]:
        if self._kind.empty:
            return np.zeros(self.shape, self.dtype)
        return self._on_host().numpy().reshape(self.shape)

    @property
    def ndim(self) -> int:
        return len(self.shape)

    def numpy(self) -> Any:
        return self._force()

    def __len__(self) -> int:
        return self.shape[0]

    def __setitem__(self, index: Any, value: Any) -> None:
        self._force()[index] = value

    def __getattr__(self, name: str) -> Any:
        if name.startswith("_") or not hasattr(np.ndarray, name):
            return object.__getattribute__(self, name)
        return getattr(self._force(), name)

    def __array__(self, dtype: Any = None, copy: bool | None = None) -> NDArray[Any]:
        return np.array(self._force(), dtype) if copy else np.asarray(self._force(), dtype)

    def __array_ufunc__(self, ufunc: np.ufunc, method: str, *inputs: Any, **kwargs: Any) -> Any:
        return getattr(ufunc, method)(*forced(inputs), **forced(kwargs))

    def __dlpack__(self, **kwargs: Any) -> Any:
        return self._force().__dlpack__(**kwargs)

    def __dlpack_device__(self) -> Any:
        return self._force().__dlpack_device__()


def make(content: Content, kind: Kind = IMAGES) -> Lazy:
    """A lazy tensor of the kind that suits the libraries which are loaded."""
    if isinstance(content, _core.Batch) and not content.shape:
        content = content[0]
    has_torchvision = "torchvision" in sys.modules
    if isinstance(content, _core.Node):
        shape, dtype = content.stacked()
        role = "tv_image" if has_torchvision and content.form == "tv_image" else kind.role
    else:
        (shape, dtype), role = content.stacked(padded=kind.pad is not None), kind.role
    lazy_class = _class_for(role, "torch" in sys.modules, has_torchvision)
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
    if type(value) is dict:
        return {key: forced(item) for key, item in value.items()}
    return value


def grid_of(content: Content) -> NDArray[np.object_]:
    """The nodes in an array of the leading dimensions, so that NumPy can rearrange them."""
    nodes, shape = ([content], ()) if isinstance(content, _core.Node) else (content.nodes(), content.shape)
    return np.fromiter(nodes, object, len(nodes)).reshape(shape)


def content_of(grid: NDArray[np.object_]) -> Content:
    nodes = grid.ravel().tolist()
    return _core.Batch(nodes, grid.shape) if grid.ndim else nodes[0]


def _untyped(content: Content) -> Content:
    return content.as_form("tensor") if isinstance(content, _core.Node) else content


def _picked(whole: Content, index: Any) -> Content:
    return index.pick(whole) if isinstance(index, Part) else _untyped(content_of(_at(grid_of(whole), index)))


def _at(grid: NDArray[np.object_], index: Any) -> NDArray[np.object_]:
    """An array even where the index selects one node."""
    return grid[(*index, ...) if type(index) is tuple else (index, ...)]


def _pick(content: Content, index: Any) -> Content | None:
    """The images that an index selects, or None where it reaches into them or selects none."""
    leading = () if isinstance(content, _core.Node) else content.shape
    if isinstance(content, _core.Batch) and type(index) is int and 0 <= index < leading[0]:
        rest = leading[1:]
        return content.take(index * math.prod(rest), rest) if rest else content[index]
    parts = index if type(index) is tuple else (index,)
    if isinstance(index, list | np.ndarray):
        if np.ndim(index) != 1 or np.asarray(index).dtype.kind not in "ib":
            return None
    elif not all(map(_is_basic, parts)):
        return None
    if sum(part is not None for part in parts) > len(leading):
        return None
    grid = _at(grid_of(content), index)
    return content_of(grid) if grid.size else None


def _is_basic(part: Any) -> bool:
    if isinstance(part, slice):
        return part.step is None or part.step > 0
    return part is None or type(part) is int or isinstance(part, np.integer)


@cache
def _class_for(role: str, has_torch: bool, has_torchvision: bool) -> type[Lazy]:
    from ._mask import Mask

    base: type[Lazy] = LazyArray
    if has_torch:
        from . import _lazy_torch

        base = _lazy_torch.LazyTensor
        if role in ("tv_image", TV_MASK.role) or (role == MASK.role and has_torchvision):
            base = _lazy_torch.tv_subclass("Image" if role == "tv_image" else "Mask")
    if role == MASK.role:
        base = type("Mask", (Mask, base), {})
    if has_torch:
        _lazy_torch.register(base)
    return base


def _unpickle(version: int, content: Content, *kind: Any) -> Lazy:
    """Stored pickles name this function, so it keeps its name and place."""
    _pickles.check_version("tensor", version, _PICKLE_VERSION)
    return make(content, Kind(*kind))
