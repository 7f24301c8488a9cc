"""A lazy array or tensor on its way to a device: its nodes, and plain data that says what to make of them."""

from __future__ import annotations

from typing import NamedTuple

from headrace import _core
from headrace._lazy import _replay
from headrace._lazy._content import Role, as_batch
from headrace._lazy._grid import Grid
from headrace._lazy._layout import Layout, Unrecorded, dense
from headrace._lazy._numpy_array import LazyArray
from headrace._lazy._replay import Stacked
from headrace._lazy._storage import Moved, Storage
from headrace._lazy._tensor import Lazy, of_role, stored


class Form(NamedTuple):
    """All that there is to a lazy value but its nodes."""

    layout: Layout
    """It has no gaps, and the value's order in memory."""
    dtype: str
    steps: _replay.Steps
    role: Role | None = None
    tv_image: bool = False
    is_array: bool = False


class Pending(NamedTuple):
    batch: _core.Batch
    form: Form | None = None
    """None for contiguous [..., C, H, W] images."""

    def full_form(self) -> Form:
        if self.form is not None:
            return self.form
        shape, dtype = self.batch.stacked()
        return Form(dense(shape), dtype, Stacked(0, "CHW".rjust(len(shape), "N"), shape))


def pending_of(lazy: Lazy) -> Pending | None:
    """None for a value that has been computed, or that never held an image."""
    if (untouched := lazy._untouched) is not None:
        whole = Stacked(0, lazy._roles(), lazy._layout.shape)
        return Pending(
            as_batch(untouched), Form(lazy._layout, lazy._dtype, whole, lazy._role, lazy._is_tv_image)
        )
    if not lazy._is_pending() or lazy._storage.blank is not None:
        return None
    layout, dtype = lazy._layout.without_gaps(), lazy._storage.dtype
    content: Grid | Moved | None
    try:
        content = Moved((), 0) if 0 in layout.shape else lazy._padded() or lazy._grid()
    except Unrecorded:
        if lazy._borrowed is not None:
            return None
        is_whole = lazy._layout == lazy._storage.layout == layout and type(lazy._storage.content) is Moved
        content = lazy._storage.content if is_whole else lazy._moved(layout)
    nodes: list[_core.Node] = []
    steps = _replay.split(content, dtype, nodes, {})
    leading = None
    if isinstance(steps, Stacked):
        leading = [length for role, length in zip(steps.roles, steps.shape, strict=True) if role == "N"]
    form = Form(layout, dtype, steps, lazy._role, lazy._is_tv_image, not lazy._is_tensor)
    return Pending(_core.Batch(nodes, leading), form)


def lazy_of(pending: Pending) -> Lazy:
    """A lazy value of the face, class and order in memory that was sent."""
    layout, dtype, steps, role, tv_image, is_array = pending.full_form()
    content = _replay.joined(steps, pending.batch, {})
    storage = (
        stored(content, layout, dtype) if isinstance(content, Grid) else Storage(content, layout, dtype, None)
    )
    lazy: Lazy = LazyArray._new(storage, layout) if is_array else of_role(storage, layout, role, tv_image)
    return lazy
