"""NumPy's functions that have no protocol, and Pillow's way back from an array."""

import contextlib
import operator
from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np
import PIL.Image

from headrace import _core
from headrace._lazy import _canvas, _indexing, _views
from headrace._lazy._arrays import array_of, is_lazy, twin
from headrace._lazy._image import Image
from headrace._lazy._layout import Unrecorded, dense
from headrace._lazy._library import NUMPY, REFUSALS
from headrace._lazy._nesting import in_arguments
from headrace._lazy._numpy_array import LazyArray
from headrace._lazy._picture_of_array import picture_of
from headrace._lazy._tensor import Lazy
from headrace._runtime import _proofs
from headrace._runtime._callee import callee
from headrace._runtime._context import this_thread
from headrace._tracing._hooks import hook, listed

_ARRAY_MODES = ("L", "LA", "P", "RGB", "RGBA", "CMYK", "I;16")
_TAKE_PICTURES = frozenset(
    {
        "concatenate",
        "stack",
        "hstack",
        "vstack",
        "dstack",
        "expand_dims",
        "atleast_3d",
        "flip",
        "fliplr",
        "pad",
    }
    | {f"{kind}_like" for kind in ("zeros", "ones", "full", "empty")}
)
_proofs.twins[np.ndarray] = twin


def _holds_lazy_value(value: Any) -> bool:
    """Only the first item of a list is looked at, so that a list of labels costs nothing."""
    while type(value) in (list, tuple) and value:
        value = value[0]
    return issubclass(type(value), (Lazy, Image)) and value._memory is None


def _viewed_as_array(value: Any) -> Any:
    """What `np.asarray` gives."""
    if type(value) in (list, tuple):
        arrays = [_viewed_as_array(each) if _holds_lazy_value(each) else each for each in value]
        return np.stack(arrays).copy("C")
    if isinstance(value, Lazy):
        return value if value._library is NUMPY else value.numpy()  # type: ignore[attr-defined]
    node = value._current_node() if value._memory is None and value.mode in _ARRAY_MODES else None
    if node is None or node.dtype not in ("uint8", "uint16"):
        raise Unrecorded
    array = array_of(node)
    array._is_writeable = False  # Pillow gives bytes.
    return array


def _require_direct_call(name: str) -> None:
    if callee(_canvas.caller()) is not getattr(np, name):
        raise Unrecorded


def _converting(function: Callable[..., Any], value: Any = None, /, *args: Any, **kwargs: Any) -> Any:
    if not _holds_lazy_value(value) or not this_thread.lazy_arrays:
        return NotImplemented
    try:
        _require_direct_call(function.__name__)
        array = _viewed_as_array(value)
        return _views.copied(function, array, *args, **kwargs) if is_lazy(array) else NotImplemented
    except REFUSALS:
        return NotImplemented


@hook(np, "require")
def _required(a: Any, dtype: Any = None, requirements: Any = None, *, like: Any = None) -> Any:
    """A list could not be part of a key."""
    if like is not None or not _holds_lazy_value(a):
        return NotImplemented
    return _converting(np.require, a, dtype, None if requirements is None else tuple(requirements))


def _making(name: str, function: Callable[..., Any], /, shape: Any = (), *args: Any, **kwargs: Any) -> Any:
    if (
        not isinstance(shape, (tuple, list))
        or not _canvas.has_large_sides(shape)
        or not this_thread.lazy_arrays
    ):
        return NotImplemented
    try:
        _require_direct_call(name)
        shape = tuple(map(operator.index, shape))
        fill = kwargs.get("fill_value", args[0] if args and name == "full" else 0)
        if isinstance(fill, Lazy) or (dims := 0 if type(fill) in (int, float) else np.ndim(fill)) > 1:
            raise Unrecorded
        colour = function((2, shape[-1] if dims else 2), *args, **kwargs)
        if not colour.flags.c_contiguous:
            raise Unrecorded
        layout = dense(shape)
        return LazyArray._new(_canvas.blank(NUMPY, layout, colour[0, : None if dims else 1]), layout)
    except REFUSALS:
        return NotImplemented


def _looked_up(table: Any, index: Any) -> Any:
    if this_thread.redirected and is_lazy(index):
        with contextlib.suppress(*REFUSALS):
            return _indexing.looked_up(table, index)
    return table[index._force()]


def _cast(kind: Any, value: Any) -> Any:
    """`np.uint8(array)`, which returns an array of that type as it is."""
    if not this_thread.redirected or not this_thread.lazy_arrays or not _holds_lazy_value(value):
        return NotImplemented
    try:
        _require_direct_call(kind.__name__)
        return _views.copied(kind, _viewed_as_array(value))
    except REFUSALS:
        return NotImplemented


def _with_pictures(image: Image, func: Any, types: Any, args: Any, kwargs: Any) -> Any:
    """Pillow's images are arrays to NumPy's functions, as in `np.concatenate(frames, axis=2)`."""
    if not all(issubclass(kind, (Image, Lazy)) or kind is np.ndarray for kind in types):
        return NotImplemented
    if this_thread.redirected and this_thread.lazy_arrays and func.__name__ in _TAKE_PICTURES and args:
        with contextlib.suppress(Unrecorded):
            first = in_arguments(
                args[0], lambda leaf: _viewed_as_array(leaf) if isinstance(leaf, Image) else leaf
            )
            return func(first, *args[1:], **kwargs)
    return func._implementation(*args, **kwargs)


Image.__array_function__ = _with_pictures  # type: ignore[attr-defined]
for _type in np.uint8, np.int32, np.int64, np.float16, np.float32, np.float64:
    _core.hook_constructor(_type, (LazyArray, Image), _cast)
_core.hook_indexing(np.ndarray, LazyArray, _looked_up)
for _name in "array", "asarray", "asanyarray", "ascontiguousarray", "asfortranarray":
    hook(np, _name)(partial(_converting, getattr(np, _name)))
_zeros = np.zeros
for _name in "zeros", "empty", "ones", "full":
    hook(np, _name)(partial(_making, _name, _zeros if _name == "empty" else getattr(np, _name)))
hook(PIL.Image, "fromarray", says="Of uint8.")(picture_of)

listed(
    "numpy",
    "`array`, `asarray`, `ascontiguousarray`, `require`, `uint8`, `float32` and the like",
    "Of a lazy image, array or tensor, or a list of them.",
)
listed("numpy", "`zeros`, `ones`, `full`, `empty`, and their `_like` forms", "As a canvas for lazy images.")
listed(
    "numpy",
    "Indexing and assignment",
    "With slices. Reading also takes one list, and assigning a number also takes a mask.",
)
listed(
    "numpy",
    "`transpose`, `moveaxis`, `flip`, `rot90`, `squeeze`, `expand_dims`, `reshape`, `split` and other views",
)
listed(
    "numpy",
    "`copy`, `astype`, `concatenate`, `stack`, `dstack`, `hstack`, `vstack`, `take`, `repeat`, `tile`",
)
listed("numpy", "`all`, `any`", "Of truth values along channels, as in `np.all(mask == colour, axis=-1)`.")
listed("numpy", "`table[image]`", "For a table of numbers or of colours that has an entry for every level.")
listed("numpy", "`pad`", "With one constant, or in the modes edge, reflect, symmetric and wrap.")
listed("numpy", "Operators, ufuncs, `clip`, `round`, `where`", "As in [Arithmetic](#arithmetic).")
