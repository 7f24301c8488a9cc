"""Reads OpenCV's arguments, and delivers its results. What OpenCV would refuse raises `Unrecorded`."""

from typing import Any

import cv2
import numpy as np

from headrace import _core
from headrace._lazy._arrays import array_of, image_node, tile_of
from headrace._lazy._layout import Unrecorded
from headrace._lazy._numpy_array import LazyArray
from headrace._lazy._tiles import Tile

# Each of OpenCV's borders as the number of `Border` in C++.
BORDERS = {
    cv2.BORDER_CONSTANT: 0,
    cv2.BORDER_REPLICATE: 1,
    cv2.BORDER_REFLECT_101: 2,
    cv2.BORDER_REFLECT: 3,
    cv2.BORDER_WRAP: 4,
}
BYTES = ("uint8",)
PLAIN = ("uint8", "float32")
# Pixels of these types are only moved. OpenCV's versions differ in what they make of the others.
_MOVABLE = frozenset({"uint8", "uint16", "int32", "float32", "float64"})


def require(condition: object) -> None:
    if not condition:
        raise Unrecorded


def integer(value: Any) -> int:
    if type(value) is not int and not isinstance(value, np.integer):
        raise Unrecorded
    return int(value)


def number(value: Any) -> float:
    if type(value) not in (float, int) and not isinstance(value, np.floating | np.integer):
        raise Unrecorded
    return float(value)


def pair(value: Any) -> tuple[int, int]:
    require(type(value) in (tuple, list, np.ndarray))
    first, second = value
    return integer(first), integer(second)


def fill_of(value: Any, node: _core.Node) -> list[float]:
    """OpenCV's `Scalar` in the image's type. Channels that it leaves out get 0."""
    given = value if type(value) in (tuple, list, np.ndarray) else () if value is None else (value,)
    values = [number(one) for one in given]
    require(len(values) <= 4 and all(abs(one) < 2**24 for one in values))
    return [round(one) if node.dtype == "uint8" else one for one in values] + [0] * (4 - len(values))


def matrix_of(value: Any) -> Any:
    require(type(value) is np.ndarray and value.dtype in (np.float32, np.float64))
    return value


def channels_of(array: Any) -> int:
    """Those of a lazy image whose pixels can be moved."""
    if type(array) is not LazyArray or not array._is_pending():
        raise Unrecorded
    shape = array._layout.shape
    if array._dtype not in _MOVABLE or len(shape) not in (2, 3) or 0 in shape:
        raise Unrecorded
    return shape[2] if len(shape) == 3 else 1


def tile_to_move(array: Any) -> Tile | None:
    """A short way past NumPy's views and copies. A blank array takes those, which keep it blank."""
    return tile_of(array) if type(array) is LazyArray and array._storage.blank is None else None


def node_of(array: Any, dtypes: tuple[str, ...] = BYTES, copy: bool = False) -> _core.Node:
    """With `copy`, it may also be a real array."""
    node = image_node(array, copy) if type(array) in (LazyArray, np.ndarray) else None
    if node is None or node.dtype not in dtypes or 0 in node.size:
        raise Unrecorded
    return node


def delivered(result: Any, dst: Any, *sources: Any) -> Any:
    """A node or a new lazy array as the call's result, which is `dst` if there is one."""
    if type(result) is _core.Node:
        result = array_of(result)
    elif result.shape[2:] == (1,):
        result = result[..., 0]
    if dst is None:
        return result
    channels, size = channels_of(dst), dst.itemsize
    require(dst.shape[:2] == result.shape[:2] and dst.size == result.size and dst.dtype == result.dtype)
    # OpenCV writes only to rows without gaps, and what it makes of an overlap depends on its loops.
    down, *within = dst.strides
    require(
        within[0] == channels * size
        and down >= dst.shape[1] * within[0]
        and (channels == 1 or within[1] == size)
    )
    require(not any(one is not dst and getattr(one, "_storage", None) is dst._storage for one in sources))
    dst[...] = result if dst.ndim == result.ndim else result[..., None]
    return dst
