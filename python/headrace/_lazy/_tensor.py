"""A lazy array or tensor: a strided view of a storage whose elements are computed on first use."""

from __future__ import annotations

import math
import sys
from collections.abc import Callable
from functools import lru_cache
from typing import Any, ClassVar

from headrace import _core
from headrace._lazy import _nesting, _regions, _replay, _snapshots, _tiles
from headrace._lazy._content import Content, Role, nodes_of
from headrace._lazy._grid import Grid
from headrace._lazy._layout import Layout, Shape, Unrecorded, dense, order_of
from headrace._lazy._library import NUMPY, Library
from headrace._lazy._storage import Move, Moved, Site, Storage
from headrace._runtime import _forcing

NO_STORAGE = Storage(None, dense(()), "uint8", None)
"""That of an instance which torchvision has made of real memory, to give a result the class of its input."""


class _StorageOnFirstUse:
    """Most tensors are only made and stacked. Those never need more than the nodes that `make` was given."""

    def __get__(self, lazy: Lazy | None, owner: type) -> Storage:
        if lazy is None or (nodes := lazy._untouched) is None:
            return NO_STORAGE if lazy is None else vars(lazy).get("_storage", NO_STORAGE)
        grid = Grid(nodes_of(nodes), lazy._roles(), lazy._layout.shape)
        storage: Storage = vars(lazy).setdefault("_storage", stored(grid, lazy._layout, lazy._dtype))
        lazy._untouched = None
        return storage


class Lazy:
    """What the faces for NumPy and for torch share."""

    # Set by the package, since the classes that it chooses from are built on this one.
    _class_for: ClassVar[Callable[[Role | None, bool, bool, bool], type[Lazy]]]
    _library: ClassVar[Library] = NUMPY
    # Whether Headrace's transforms take it as [..., C, H, W]. To them a NumPy array is a picture.
    _is_tensor: ClassVar[bool] = True
    _is_tv_image: ClassVar[bool] = False

    _layout: Layout = NO_STORAGE.layout
    _dtype: str
    _untouched: Content | None = None
    _storage: Storage = _StorageOnFirstUse()  # type: ignore[assignment]
    _memory: Any = None
    # Masks, and tensors that were made of masks, have a role, and are [..., H, W].
    _role: Role | None = None
    _is_writeable: bool = True
    _is_detached: bool = False
    _mirrored: object = None
    # The view's grid, and the storage's content from which it was read.
    _read: tuple[Any, Any] = (None, None)
    # A view of real memory copies it whenever its grid is asked for. So it sees every write, and a loader
    # can still make it on a GPU.
    _borrowed: Any = None

    @classmethod
    def _bare(cls, layout: Layout, dtype: str) -> Any:
        """An instance that has only its layout and its type."""
        raise NotImplementedError

    @classmethod
    def _new(cls, storage: Storage, layout: Layout) -> Any:
        lazy = cls._bare(layout, storage.dtype)
        lazy._storage = storage
        return lazy

    def _is_pending(self) -> bool:
        """Whether its pixels are still to be made."""
        if self._untouched is not None:
            return True
        return self._memory is None and (self._storage.content is not None or self._borrowed is not None)

    def _alike(self, storage: Storage, layout: Layout) -> Any:
        """A value of this one's class and role."""
        result = self._new(storage, layout)
        if self._role is Role.label:
            result._role = Role.label
        return result

    def _plain(self, storage: Storage, layout: Layout, is_mask: bool = True) -> Any:
        """What a call on this value gives, which is none of `tv_tensors`. An `hr.Mask` may stay one."""
        role = self._role
        if not self._is_tv_image and (role is None or (role is Role.mask and is_mask)):
            return self._new(storage, layout)
        return of_role(storage, layout, None if role is None else Role.label)

    def _untyped(self) -> Any:
        """What a call gives that would return a plain tensor itself."""
        return self

    def _view(self, layout: Layout, new: Callable[[Storage, Layout], Any] | None = None) -> Any:
        storage = self._storage
        if storage.content is None or not layout.shape:
            raise Unrecorded
        view = (new or self._plain)(storage, layout)
        storage.share(self, view)
        if layout == self._layout:
            view._read = self._read
        if not self._is_writeable and view._library is NUMPY:
            view._is_writeable = False
        return view

    def _grid(self, layout: Layout | None = None) -> Grid:
        """The elements as they are now, or those of another view of the same storage."""
        content, is_own = self._storage.content, layout is None or layout == self._layout
        if self._borrowed is not None and self._memory is None and is_own:
            values = self._library.values(self._borrowed)
            return _snapshots.grid_of(values, self._storage.dtype, self._roles(), values.shape)
        if type(content) is not Grid or self._memory is not None:
            raise Unrecorded
        if not is_own:
            return _regions.read(content, layout)  # type: ignore[arg-type]
        if self._read[0] is not content:
            self._read = content, _regions.read(content, self._layout)
        return self._read[1]  # type: ignore[no-any-return]

    def _padded(self) -> Grid | None:
        """The grid of a stack of unequal sizes, if this is all of one."""
        content = self._storage.content
        is_padded = type(content) is Grid and content.pad is not None and self._layout == dense(content.shape)
        return content if is_padded else None  # type: ignore[return-value]

    def _copy(self, target: Layout, source: Layout | None = None) -> Storage:
        """A new storage in the layout `target`, which has no gaps."""
        storage = self._storage
        family = storage.family_of_copy()
        try:
            copy = stored(self._grid(source), target, storage.dtype, storage.blank)
        except Unrecorded:
            copy = Storage(self._moved(target, source), target, storage.dtype, storage.blank)
        copy.family = family
        return copy

    def _moved(self, target: Layout, source: Layout | None = None) -> Moved:
        if self._storage.content is None or 0 in target.shape:
            raise Unrecorded
        return Moved((Move(self._storage.content, source or self._layout, target),), math.prod(target.shape))

    def _record_write(self, layout: Layout, values: Grid) -> None:
        storage = self._storage
        if type(storage.content) is not Grid or not self._is_writeable:
            raise Unrecorded
        if storage.pictures and any(picture() is not None for picture in storage.pictures):
            raise Unrecorded
        storage.content = _regions.written(storage.content, layout, values)

    def _force(self) -> Any:
        """The real array or tensor. The first call serves every view of the storage."""
        if self._memory is None:
            self._compute()
        return self._memory

    def _compute(self) -> None:
        storage, library = self._storage, self._library
        if self._borrowed is not None:
            self._set_memory(self._borrowed)
        elif 0 in self._layout.shape:
            self._set_memory(library.empty(dense(self._layout.shape), storage.dtype))
        else:
            if (content := storage.content) is not None:
                memory = library.empty(storage.layout, storage.dtype)
                _compute_into(library, content, storage, memory)
                if storage.family is not None:
                    storage.family.computed += 1
                if storage.memory is None:  # Another thread may have been faster.
                    storage.memory, storage.content = memory, None
            # Views get their memory now, before the caller can reshape or replace the first one's.
            for place, view in enumerate(storage.living_views() or [self]):
                if view._memory is None:
                    is_first = place == 0 and view._layout == storage.layout and view._library is library
                    view._share(storage.memory, is_first)

    def _share(self, memory: Any, owns: bool) -> None:
        self._set_memory(memory if owns else self._library.strided(memory, self._layout))

    def _set_memory(self, memory: Any) -> None:
        self._memory, self._read = memory, Lazy._read

    def _self_if_memory(self, result: Any) -> Any:
        """An in-place call on the memory returns that memory, where the caller expects this value."""
        return self if result is self._memory and result is not None else result

    def _roles(self) -> str:
        """Those of [..., C, H, W] images, or of [..., H, W] masks."""
        roles, dims = "CHW" if self._role is None else "HW", len(self._layout.shape)
        if dims < len(roles):
            raise Unrecorded
        return roles.rjust(dims, "N")

    def _recorded_slices(self) -> Content | None:
        """The nodes of a tensor's images or a mask's planes, unless it is computed or no nodes hold it."""
        if self._untouched is not None:
            return self._untouched
        if self._memory is not None or not self._is_tensor:
            return None
        try:
            roles = self._roles()
            nodes = [_tiles.node_of(tile) for tile in self._grid().in_roles(roles).tiles]
        except ValueError:
            return None
        if leading := roles.count("N"):
            return _core.Batch(nodes, self._layout.shape[:leading])
        return nodes[0].as_form("tv_image" if self._is_tv_image else "tensor")

    def _recorded_images(self) -> Content | None:
        return self._recorded_slices() if self._role is None else None

    def _like(self, content: Content) -> Any:
        """A new tensor of other images. As in torch, it keeps this one's class and order in memory."""
        return make(content, self._role, self._is_tv_image, order=self._layout.order())

    def _write(self, content: Content) -> None:
        """Changes the pixels in place."""
        values = make(content, self._role and Role.label)
        try:
            self._record_write(self._layout, values._grid())
        except ValueError:
            memory = self._force()
            with _forcing.unreported():
                memory[...] = values._force()

    def _attributes(self) -> dict[str, Any]:
        """Those that the user has set."""
        return {name: value for name, value in vars(self).items() if name not in Lazy.__annotations__}

    def __setstate__(self, attributes: dict[str, Any]) -> None:
        vars(self).update(attributes)

    def __repr__(self) -> str:
        return repr(self._force())


def stored(grid: Grid, layout: Layout, dtype: str, blank: Site | None = None) -> Storage:
    """A storage with the grid's elements in a layout without gaps."""
    is_in_order = layout == dense(layout.shape)
    return Storage(grid if is_in_order else grid.transposed(order_of(layout.strides)), layout, dtype, blank)


def _compute_into(library: Library, content: Grid | Moved, storage: Storage, memory: Any) -> None:
    nodes: list[_core.Node] = []
    steps, replay = _replay.split(content, storage.dtype, nodes, {}), _replay.Replay()
    result = library.strided(memory, dense(content.shape)) if isinstance(content, Grid) else memory
    replay.add(library, _core.Batch(nodes), steps, storage.dtype, result)
    for batch, out, pad in zip(replay.batches, replay.outs, replay.pads, strict=True):
        made = _forcing.force(batch, "NCHW", pad, out, quiet=storage.blank is not None)
        if any(node.device is not None for node in batch.nodes()):  # A GPU has made them, elsewhere.
            out[...] = library.from_values(made.numpy(), made.dtype)
    replay.finish()


def of_role(storage: Storage, layout: Layout, role: Role | None, tv_image: bool = False) -> Any:
    """A lazy tensor of the class that suits the libraries which are loaded."""
    lazy_class = Lazy._class_for(role, tv_image, "torch" in sys.modules, "torchvision" in sys.modules)
    lazy = lazy_class._new(storage, layout)
    if role is Role.label:
        lazy._role = role
    return lazy


def make(
    content: Content,
    role: Role | None = None,
    tv_image: bool = False,
    *,
    channels_last: bool = False,
    order: Shape | None = None,
    pad: float | None = None,
) -> Any:
    """A lazy tensor of [..., C, H, W] images, or with a role of [..., H, W] planes.

    It is a `tv_tensors.Image` if one image has that form, or for several if `tv_image` says so. `order`
    lists its dimensions as they lie in memory. `pad` allows unequal sizes.
    """
    if type(content) is _core.Batch and not content.shape:
        content = content[0]
    if isinstance(content, _core.Node):
        (shape, dtype), tv_image = content.stacked(), content.form == "tv_image"
    else:
        shape, dtype = content.stacked(padded=pad is not None)
    lazy_class = Lazy._class_for(role, tv_image, "torch" in sys.modules, "torchvision" in sys.modules)
    lazy = lazy_class._bare(_layout_of(shape, role is not None, channels_last, order), dtype)
    if role is not None:
        lazy._role = role
    if pad is None:
        lazy._untouched = content
    else:
        grid = Grid(nodes_of(content), lazy._roles(), lazy._layout.shape, pad)
        lazy._storage = stored(grid, lazy._layout, dtype)
    return lazy


@lru_cache(1024)
def _layout_of(shape: Shape, is_mask: bool, channels_last: bool, order: Shape | None) -> Layout:
    """That of a tensor whose nodes stack to this shape."""
    leading = len(shape) - 3
    Site.has_masks |= shape[-3] == 1
    if is_mask:
        shape = *shape[:-3], *shape[-2:]
    elif channels_last:
        order = *range(leading), leading + 1, leading + 2, leading
    return dense(shape, order) if order is not None and len(order) == len(shape) else dense(shape)


def no_masks(like: _core.Node, role: Role | None) -> Any:
    """A lazy [0, H, W] tensor."""
    layout = dense((0, *like.size[::-1]))
    return of_role(Storage(Moved((), 0), layout, like.dtype, None), layout, role)


def borrowing(like: Lazy, memory: Any) -> Any:
    """A lazy tensor of the class of `like` that is a view of real memory."""
    layout, dtype = like._library.describe(memory)
    lazy = like._alike(Storage(None, layout, dtype, None), layout)
    lazy._borrowed = memory
    return lazy


def forced(value: Any) -> Any:
    """Replaces the lazy arrays and tensors in a function's arguments with their memory."""
    return _nesting.in_arguments(value, lambda leaf: leaf._force() if isinstance(leaf, Lazy) else leaf)
