"""Blank arrays that may receive images, as a mosaic's and a padding collate's do.

Only one that is shaped like images is lazy. A line of the program whose arrays keep going without an image
gets real ones from then on, so labels that happen to look like images stay ordinary.
"""

from __future__ import annotations

import os
import sys
from typing import Any

import numpy as np

from headrace._lazy import _tables
from headrace._lazy._grid import filled, tiles_in, usual_roles
from headrace._lazy._layout import Layout, Shape, Unrecorded
from headrace._lazy._library import Library
from headrace._lazy._storage import Site, Storage
from headrace._lazy._tensor import stored

LEAST_SIDE = 16
_INTEGERS = int, np.integer
_MOST_ASPECT = 8
_MOST_TILES = 4096
# A line gets this many lazy arrays on trust, and as many more for each one that receives an image.
_TRIES = 4
_PACKAGE = os.path.dirname(os.path.dirname(__file__))
_ON_THE_WAY = tuple(
    f"{_PACKAGE}/{name}" for name in ("_tracing/", "_lazy/_canvas", "_lazy/_torch_", "_lazy/_numpy_")
)
# These hand their arrays to C code.
_WANT_REAL_ARRAYS = frozenset({"headrace", "numpy", "scipy", "skimage", "PIL", "cv2", "numba", "pycocotools"})
_sites: dict[tuple[str, int, str], Site] = {}


def caller() -> Any:
    """The frame that called a hooked function. Raises if that belongs to a library that needs real arrays."""
    frame: Any = sys._getframe(1)
    while frame.f_back and frame.f_code.co_filename.startswith(_ON_THE_WAY):
        frame = frame.f_back
    if frame.f_globals.get("__name__", "").partition(".")[0] in _WANT_REAL_ARRAYS:
        raise Unrecorded
    return frame


def has_large_sides(shape: Any) -> bool:
    """A quick test that most arrays of labels fail."""
    if len(shape) < 2 or not isinstance(shape[-2], _INTEGERS) or shape[-2] < LEAST_SIDE:
        return False
    return len(shape) > 2 or (isinstance(shape[-1], _INTEGERS) and bool(shape[-1] >= LEAST_SIDE))


def _is_of_images(shape: Shape, roles: str, dtype: str, has_example: bool) -> bool:
    """Colour images always count. Planes count once the process has had a lazy mask."""
    height, width = shape[roles.index("H")], shape[roles.index("W")]
    if min(height, width) < LEAST_SIDE or not 0 < tiles_in(roles, shape) <= _MOST_TILES or 0 in shape:
        return False
    if has_example:
        return True
    if max(height, width) > _MOST_ASPECT * min(height, width) or dtype == "bool":
        return False
    if "C" in roles and shape[roles.index("C")] == 3:
        return dtype == "uint8" or "float" in dtype
    return Site.has_masks and ("int" in dtype or len(shape) == 2)


def blank(library: Library, layout: Layout, colour: Any, has_example: bool = False) -> Storage:
    """A storage full of a real array's one value, or its value for each channel at the end.

    With an example, the program has asked for something like a lazy image, as with `image.new_zeros`.
    """
    shape, roles = layout.shape, usual_roles(layout.shape)
    if not library.is_real(colour):
        raise Unrecorded
    values, dtype = library.values(colour), library.describe(colour)[1]
    if not _is_of_images(shape, roles, dtype, has_example) or (values.size > 1 and roles[-1] != "C"):
        raise Unrecorded
    frame = caller()
    site = _sites.get(key := (frame.f_code.co_filename, frame.f_lineno, dtype)) or _sites.setdefault(
        key, Site()
    )
    if site.made >= _TRIES * (site.met + 1):
        raise Unrecorded
    site.made += 1
    return stored(filled(roles, shape, _tables.constant_of(values, dtype)), layout, dtype, site)
