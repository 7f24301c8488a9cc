"""`warpAffine`, `warpPerspective` and `remap`."""

from collections.abc import Callable, Iterator, Sequence
from typing import Any

import cv2
import numpy as np

from headrace import _core
from headrace._lazy._layout import Unrecorded
from headrace._runtime._proofs import noise
from headrace._tracing._opencv._arguments import (
    BORDERS,
    BYTES,
    PLAIN,
    delivered,
    fill_of,
    integer,
    matrix_of,
    node_of,
    pair,
    require,
)
from headrace._tracing._opencv._calls import Function, records
from headrace._tracing._opencv._variants import allow_rounding, exact, exact_or_close

# The values of `Precision` in C++, and Intel's own code.
_FIXED, _FLOAT, _FUSED, _IPP = range(4)
_OWN = _FUSED, _FIXED, _FLOAT
# OpenCV 4 holds places in 16 bits.
_FARTHEST = 32000
_SAYS = "Nearest, and linear for uint8, with any border but the transparent one."
_ROUNDS = "linear warps where OpenCV uses IPP"

_threads = cv2.getNumThreads


def _sampler(src: Any, interpolation: int, border: Any, fill: Any) -> tuple[_core.Node, dict[str, Any]]:
    linear = {cv2.INTER_NEAREST: False, cv2.INTER_LINEAR: True, cv2.INTER_AREA: True}[interpolation]
    node = node_of(src, BYTES if linear else PLAIN)
    require(max(node.size) < _FARTHEST)
    return node, {"linear": linear, "border": BORDERS[integer(border)], "fill": fill_of(fill, node)}


def _variant(
    trial: Callable[..., Any], variants: Sequence[int], node: _core.Node, linear: int, border: int
) -> int:
    choose = exact_or_close if linear else exact
    return choose(trial, variants, node.channels, node.dtype, linear, int(border))


def _size_within_reach(inverse: Sequence[float], dsize: Any, node: _core.Node) -> tuple[int, int]:
    """The result's size, unless OpenCV's numbers would overflow at one of its corners or between them."""
    size = (0, 0) if dsize is None else pair(dsize)
    width, height = size = size if min(size) > 0 else node.size
    xx, xy, x0, yx, yy, y0, wx, wy, w0 = inverse
    for x, y in (0, 0), (width, 0), (0, height), (width, height):
        reach = _FARTHEST * (wx * x + wy * y + w0) * (1 if w0 > 0 else -1)
        require(abs(xx * x + xy * y + x0) < reach and abs(yx * x + yy * y + y0) < reach)
    return size


@records("warpAffine", says=_SAYS, rounds=f"{_ROUNDS} for `BORDER_REPLICATE` or a few special matrices.")
def warp_affine(
    _: Function,
    src: Any,
    M: Any,
    dsize: Any,
    dst: Any = None,
    flags: Any = cv2.INTER_LINEAR,
    borderMode: Any = cv2.BORDER_CONSTANT,
    borderValue: Any = None,
) -> Any:
    node, sampler = _sampler(src, integer(flags) & ~cv2.WARP_INVERSE_MAP, borderMode, borderValue)
    (xx, xy, x0), (yx, yy, y0) = matrix_of(M).tolist()
    if not flags & cv2.WARP_INVERSE_MAP:
        scale = 1 / (xx * yy - xy * yx)
        xx, xy, yx, yy = yy * scale, xy * -scale, yx * -scale, xx * scale
        x0, y0 = -xx * x0 - xy * y0, -yx * x0 - yy * y0
    inverse = xx, xy, x0, yx, yy, y0
    width, height = size = _size_within_reach((*inverse, 0, 0, 1), dsize, node)
    precision = _variant(_affine_warps, (_IPP, *_OWN), node, sampler["linear"], borderMode)
    if precision == _IPP:
        if (warped := node.ipp_affine(inverse, size, threads=_threads(), **sampler)) is not None:
            return delivered(warped, dst, src)
        require(sampler["linear"])
        allow_rounding(node.channels)
        precision = _FUSED
    fields = {"inverse": inverse, "width": width, "height": height, "precision": precision}
    return delivered(node.record("opencv_warp", None, **fields, **sampler), dst, src)


@records("warpPerspective", says=_SAYS, rounds=f"{_ROUNDS}.")
def warp_perspective(
    _: Function,
    src: Any,
    M: Any,
    dsize: Any,
    dst: Any = None,
    flags: Any = cv2.INTER_LINEAR,
    borderMode: Any = cv2.BORDER_CONSTANT,
    borderValue: Any = None,
) -> Any:
    node, sampler = _sampler(src, integer(flags) & ~cv2.WARP_INVERSE_MAP, borderMode, borderValue)
    matrix = matrix_of(M).astype(np.float64)
    require(matrix.shape == (3, 3))
    inverse = (matrix if flags & cv2.WARP_INVERSE_MAP else cv2.invert(matrix)[1]).ravel().tolist()
    width, height = _size_within_reach(inverse, dsize, node)
    precision = _variant(_perspective_warps, _OWN, node, sampler["linear"], borderMode)
    fields = {"inverse": inverse, "width": width, "height": height, "precision": precision}
    return delivered(node.record("opencv_warp", None, **fields, **sampler), dst, src)


@records("remap", says="As the warps, with maps of float32.")
def remap(
    _: Function,
    src: Any,
    map1: Any,
    map2: Any,
    interpolation: Any,
    dst: Any = None,
    borderMode: Any = cv2.BORDER_CONSTANT,
    borderValue: Any = None,
) -> Any:
    node, sampler = _sampler(src, integer(interpolation), borderMode, borderValue)
    require(type(map1) is np.ndarray and (map2 is None or type(map2) is np.ndarray))
    places = map1 if map2 is None else cv2.merge((map1, map2))
    if not (places.min() > -_FARTHEST and places.max() < _FARTHEST and max(places.shape) < _FARTHEST):
        raise Unrecorded
    precision = _variant(_remaps, _OWN, node, sampler["linear"], borderMode)
    source = node_of(places, ("float32",), copy=True)
    return delivered(node.record("opencv_remap", source, precision=precision, **sampler), dst, src)


# Tenths bring many places and levels next to a tie, where the variants differ.
_TENTHS = np.array([[0.7, 0.3, -5.3 + 1e-7], [-0.3, 0.9, 4.7 + 1e-7], [0, 0, 1]])


def _affine_warps(
    lazy: Callable[[Any], Any], channels: int, dtype: str, linear: int, border: int
) -> Iterator[Any]:
    options: dict[str, Any] = {
        "flags": linear | cv2.WARP_INVERSE_MAP,
        "borderMode": border,
        "borderValue": 99,
    }
    image = lazy(noise(53, 59, channels, dtype=dtype))
    yield cv2.warpAffine(image, _TENTHS[:2], (77, 70), **options)
    yield cv2.warpAffine(image, _TENTHS[:2] * [[1, 0, 1], [0, 1, -1]], (93, 70), **options)
    if linear:
        # Much of these lies on the edge, which IPP blends in another order.
        for matrix in _TENTHS[:2] / [10, 10, 5], _TENTHS[:2] * [[1 / 7, 0, 0.2], [0, 1 / 9, -0.2]]:
            yield cv2.warpAffine(image[:4, :4], matrix, (77, 70), **options)
        # Far from the origin, a place's last bit is worth a good part of a level.
        matrix = np.array([[0.7, 0.3, 8192 + 2**-11], [0.001, 0.001, 0.3]])
        yield cv2.warpAffine(lazy(noise(5, 8300, channels)), matrix, (77, 40), **options)
        # So it is halfway across an edge, if the fraction there is a tie of float32.
        matrix = np.array([[0.05, 0.03, -2.5 - 2**-26], [0.011, 0.1, -1.3001]])
        yield cv2.warpAffine(lazy(np.full((5, 3, channels), 255, np.uint8)), matrix, (97, 60), **options)


def _perspective_warps(
    lazy: Callable[[Any], Any], channels: int, dtype: str, linear: int, border: int
) -> Iterator[Any]:
    image = lazy(noise(53, 59, channels, dtype=dtype))
    for matrix in _TENTHS * 1.1, _TENTHS + 0.001:
        yield cv2.warpPerspective(image, matrix, (77, 70), None, linear | cv2.WARP_INVERSE_MAP, border, (99,))


def _remaps(lazy: Callable[[Any], Any], channels: int, dtype: str, linear: int, border: int) -> Iterator[Any]:
    places = (noise(70, 77, 2, dtype="uint16") % 400 / 10 - 5).astype(np.float32)
    image = lazy(noise(29, 31, channels, dtype=dtype))
    forms: Any = (places, None), cv2.split(places)
    for first, second in forms:
        yield cv2.remap(image, first, second, int(linear), None, border, (99,))
