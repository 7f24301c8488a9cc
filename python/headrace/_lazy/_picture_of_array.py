"""`Image.fromarray` of a lazy array."""

import weakref
from typing import Any

import PIL.Image

from headrace import _core
from headrace._lazy._arrays import image_node
from headrace._lazy._image import Image
from headrace._lazy._numpy_array import LazyArray

# Pillow does not copy a contiguous array of these modes.
_SHARED_MODES = ("L", "RGBA")


class _SharingImage(Image):
    """A view of an array's storage, until a write to the image makes it a copy."""

    _array: Any
    _first: _core.Node

    def _share(self, memory: Any, owns: bool) -> None:
        if self._content is self._first:
            self._set_memory(PIL.Image.fromarray(self._array._force()).im)
            self._readonly = 1

    def _compute(self) -> Any:
        if self._content is not self._first:
            return super()._compute()
        self._array._force()
        return self._memory


def picture_of(obj: Any, mode: str | None = None) -> Any:
    if type(obj) is not LazyArray or obj._storage.dtype != "uint8" or obj._layout.shape[2:] == (1,):
        return NotImplemented
    node = image_node(obj)
    if node is None or mode not in (None, (node := node.as_form("picture")).mode):
        return NotImplemented
    image: Image
    if node.mode in _SHARED_MODES and obj._is_writeable and obj.flags.c_contiguous:
        image = sharing = _SharingImage._lazy(node)
        sharing._array, sharing._first = obj, node
        obj._storage.share(obj, image)
        obj._storage.pictures += (weakref.ref(image),)
    else:
        image = Image._lazy(node)
    image.info = {}
    return image
