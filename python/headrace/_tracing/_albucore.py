"""Hooks for albucore, the arithmetic of Albumentations, where it hands pixels to StringZilla and SimSIMD."""

from collections.abc import Callable, Iterator
from typing import Any

import numpy as np
from albucore import functions

from headrace._lazy import _tables, _tiles
from headrace._lazy._arrays import array_of, image_node, is_lazy, per_channel
from headrace._lazy._numpy_array import LazyArray
from headrace._runtime._proofs import noise, proven
from headrace._tracing._hooks import hook

# SimSIMD rounds ties up in the bytes that are left over from its vectors, which hold this many.
_VECTORS = 8, 1
_LEVELS = np.arange(256, dtype=np.float32)[None]


def _is_lazy_bytes(array: Any) -> bool:
    return is_lazy(array) and type(array) is LazyArray and array._dtype == "uint8"


@hook(functions, "sz_lut")
def sz_lut(img: Any, lut: Any, inplace: bool = True) -> Any:
    if not _is_lazy_bytes(img) or not img.flags.writeable:
        return NotImplemented
    result = per_channel(img, lambda levels: functions.sz_lut(levels, lut), None)
    if result is None:
        return NotImplemented
    if inplace:
        img[...] = result
    return img if inplace else result


def _lines(lazy: Callable[[Any], Any]) -> Iterator[Any]:
    for factor, value in (1.1, -20.5), (0.3, 7), (-1, 255.0), (0.7, 0.1):
        yield functions.multiply_add_lut(lazy(noise(37, 65, 3)), factor, value, False)


@hook(functions, "multiply_add_lut", proof=_lines)
def multiply_add_lut(img: Any, factor: Any, value: Any, inplace: bool) -> Any:
    """Only for speed. A table that waited would make each later one differ from image to image."""
    if inplace or not all(type(each) in (float, int) and abs(each) < 2**20 for each in (factor, value)):
        return NotImplemented
    node = image_node(img) if _is_lazy_bytes(img) else None
    if node is None:
        return NotImplemented
    rows = np.minimum(np.maximum(_LEVELS * factor + value, 0), 255).astype(np.uint8)
    return array_of(node.record("look_up", _tables.node_of_rows(rows)), img.ndim == 3)


@hook(functions, "normalize_lut")
def normalize_lut(img: Any, mean: Any, denominator: Any) -> Any:
    """Only for speed: the original makes a table for each channel, for every image."""
    if not _is_lazy_bytes(img):
        return NotImplemented
    key = *((type(one), np.shape(one), np.asarray(one).tobytes()) for one in (mean, denominator)), "normalize"
    result = per_channel(img, lambda levels: functions.normalize_lut(levels, mean, denominator), key)
    return NotImplemented if result is None else result


@hook(functions, "add_weighted_simsimd")
def add_weighted(img1: Any, weight1: Any, img2: Any, weight2: Any) -> Any:
    if not (_is_lazy_bytes(img1) or _is_lazy_bytes(img2)) or img1.shape != img2.shape:
        return NotImplemented
    if not all(isinstance(weight, float | int) and abs(weight) < 2**12 for weight in (weight1, weight2)):
        return NotImplemented
    one, other = image_node(img1, copy=True), image_node(img2, copy=True)
    if one is None or other is None or not one.dtype == other.dtype == "uint8":
        return NotImplemented
    for vector in _VECTORS:
        if proven(_weighted_sums, vector):
            fields = {"alpha": float(weight1), "beta": float(weight2), "ties_up": img1.size % vector}
            return array_of(one.record("opencv_add_weighted", other, **fields), img1.ndim == 3)
    if not proven(_weighted_sums, None):
        return NotImplemented
    # On some processors SimSIMD sums in float16. It then treats every byte alike, so it can fill a table.
    table = _tables.cached(("weighted sum", weight1, weight2), lambda: _sums_of_pairs(weight1, weight2))
    return array_of(_tiles.node_of(_tiles.Lookup(_tiles.paired(one, other), table)), img1.ndim == 3)


def _sums_of_pairs(weight1: float, weight2: float) -> _tables.Table:
    first, second = (_tables.of_pair(_tables.IDENTITY, is_first).values for is_first in (True, False))
    return _tables.table_of(functions.add_weighted_simsimd(first, weight1, second, weight2), "uint8")


def _weighted_sums(lazy: Callable[[Any], Any], vector: int | None) -> Iterator[Any]:
    pixels = noise(37, 65, 3)  # 47 bytes more than a multiple of 64.
    for weights in (1.1, -0.1), (0.3, 0), (0, 0.7), (1, 1):
        yield functions.add_weighted_simsimd(lazy(pixels), weights[0], pixels[::-1].copy(), weights[1])
    yield functions.add_weighted_simsimd(lazy(pixels & 252), 0.5, pixels & 252 | 1, 0.5)  # Nothing but ties.
