"""The pickle of a lazy tensor whose images or planes are nodes."""

from typing import Any

import numpy as np

from headrace import _core
from headrace._lazy import _snapshots, _tiles
from headrace._lazy._content import Content, Role, nodes_of
from headrace._lazy._layout import Shape
from headrace._lazy._tensor import Lazy, make, no_masks
from headrace._runtime import _pickles

_ROLES = {"image": None, "mask": Role.mask, "tv_mask": Role.tv_mask, "label": Role.label}


def planes_of_nothing(lazy: Lazy) -> _core.Batch | None:
    """For a lazy [0, H, W] mask, one blank plane of its size."""
    shape = lazy._layout.shape
    is_empty = lazy._is_pending() and lazy._role is not None and shape[:-2] == (0,)
    return _snapshots.planes(np.ndarray(shape, lazy._storage.dtype)) if is_empty else None


def reduced(lazy: Lazy) -> tuple[Any, ...] | None:
    """What `__reduce__` returns, or None where the real value must be stored. An `hr.Mask` stays one."""
    content: Content | None = planes_of_nothing(lazy)
    pad, is_empty, order = None, content is not None, lazy._layout.order()
    if (grid := lazy._padded()) is not None:
        leading = grid.shape[: grid.roles.count("N")]
        content, pad = _core.Batch([_tiles.node_of(tile) for tile in grid.tiles], leading), grid.pad
    elif content is None:
        content = lazy._recorded_slices()
    if content is None and lazy._role is Role.mask and lazy._force().shape[0]:
        content, order = _snapshots.planes(lazy._force()), None
    if content is None:
        return None
    fields = next(name for name, role in _ROLES.items() if role is lazy._role), pad, is_empty, order
    version = 3 if order else 1 if fields[:3] == ("image", None, False) else 2
    return *_pickles.reduced(
        "tensor", content, *fields[: (0, 3, 4)[version - 1]], version=version
    ), lazy._attributes() or None


def _restored(
    content: Content,
    role: str = "image",
    pad: float | None = None,
    is_empty: bool = False,
    order: Shape | None = None,
) -> Any:
    if is_empty:
        return no_masks(nodes_of(content)[0], _ROLES[role])
    return make(content, _ROLES[role], pad=pad, order=order)


_pickles.register("tensor", 3, _restored)
