"""OpenCV's filters of uint8 images."""

import functools
import math
from collections.abc import Callable, Iterator
from typing import Any

import cv2
import numpy as np

from headrace import _core
from headrace._runtime._forcing import ALREADY_COMPUTED
from headrace._runtime._proofs import noise
from headrace._tracing._opencv._arguments import BORDERS, delivered, integer, node_of, number, pair, require
from headrace._tracing._opencv._calls import Function, records
from headrace._tracing._opencv._variants import allow_rounding, exact, prove

_Weights = tuple[float, ...]
_Lazy = Callable[[Any], Any]

_CENTRE = -1, -1
_EPSILON = float(np.finfo(np.float32).eps)
# OpenCV fuses products in whole blocks of a row's bytes, or with 0 nowhere. These are the blocks of the pass
# across, and of every other.
_FUSING = (32, 4), (1, 1), (0, 0)
# From this many weights on, `filter2D` uses Fourier transforms.
_FOURIER = 130


@functools.lru_cache(256)
def _kernel_node(weights: _Weights, width: int) -> _core.Node:
    return _core.from_pixels(np.array(weights, np.float32).reshape(-1, width), None, ALREADY_COMPUTED)


def _border_of(border: Any) -> int:
    require(integer(border) & ~cv2.BORDER_ISOLATED != cv2.BORDER_WRAP)
    return BORDERS[border & ~cv2.BORDER_ISOLATED]


def _anchor_of(anchor: Any, width: int, height: int) -> tuple[int, int]:
    x, y = _CENTRE if anchor is None else pair(anchor)
    return width // 2 if x == -1 else x, height // 2 if y == -1 else y


def _in_blocks(node: _core.Node, block: int) -> int:
    """How many of a row's bytes fill whole blocks."""
    return block and node.size[0] * node.channels // block * block


def _separable(
    node: _core.Node,
    across: _Weights,
    down: _Weights,
    anchor: Any,
    border: Any,
    fused_across: int = 0,
    **last: Any,
) -> _core.Node:
    """`last` holds the fields that only the pass down has."""
    (x, y), rule = _anchor_of(anchor, len(across), len(down)), _border_of(border)
    first = {"width": len(across), "anchor_x": x, "fused": fused_across, "dtype": "float32"}
    node = node.record("opencv_filter", _kernel_node(across, len(across)), border=rule, **first)
    return node.record(
        "opencv_filter", _kernel_node(down, 1), height=len(down), anchor_y=y, border=rule, **last
    )


def _weights_of(kernel: Any) -> _Weights:
    require(type(kernel) is np.ndarray and kernel.dtype.kind in "fiu" and kernel.ndim in (1, 2))
    weights = tuple(kernel.ravel().tolist())
    require(0 < sum(map(abs, weights)) < 2**12)
    return weights


@records("filter2D", says="For uint8.", rounds=f"kernels of {_FOURIER} weights or more.")
def filter_2d(
    _: Function,
    src: Any,
    ddepth: Any,
    kernel: Any,
    dst: Any = None,
    anchor: Any = None,
    delta: Any = 0,
    borderType: Any = cv2.BORDER_DEFAULT,
) -> Any:
    node, weights = node_of(src), _weights_of(kernel)
    require(integer(ddepth) in (-1, cv2.CV_8U) and kernel.ndim == 2 and abs(number(delta)) < 2**12)
    (height, width), block = kernel.shape, exact(_filters, _FUSING)[1]
    (x, y), border = _anchor_of(anchor, width, height), _border_of(borderType)
    if len(weights) >= (_FOURIER if block else 50):
        allow_rounding(node.channels)
    fields = {
        "anchor_x": x,
        "anchor_y": y,
        "border": border,
        "delta": float(delta),
        "fused": _in_blocks(node, block),
    }
    return delivered(
        node.record("opencv_filter", _kernel_node(weights, width), width=width, height=height, **fields),
        dst,
        src,
    )


@records("sepFilter2D", says="For uint8.")
def sep_filter_2d(
    _: Function,
    src: Any,
    ddepth: Any,
    kernelX: Any,
    kernelY: Any,
    dst: Any = None,
    anchor: Any = None,
    delta: Any = 0,
    borderType: Any = cv2.BORDER_DEFAULT,
) -> Any:
    node, across, down = node_of(src), _weights_of(kernelX), _weights_of(kernelY)
    require(
        integer(ddepth) in (-1, cv2.CV_8U) and abs(number(delta)) < 2**20 and kernelX.dtype == kernelY.dtype
    )
    require(max(kernelX.shape) == len(across) and max(kernelY.shape) == len(down))
    x, y = _anchor_of(anchor, len(across), len(down))
    is_centred = len(down) == 2 * y + 1
    if is_centred and len(across) == 2 * x + 1 and _is_in_256ths(across) and _is_in_256ths(down):
        require(delta == 0 and len(down) > 1)
        across, down = (
            tuple([round(weight * 256) / 256 for weight in weights]) for weights in (across, down)
        )
        even_ties = _in_blocks(node, exact(_smooths, (16, 8, 4)))
        return delivered(_separable(node, across, down, anchor, borderType, even_ties=even_ties), dst, src)
    require(sum(map(abs, across)) * sum(map(abs, down)) < 2**12)
    require(not is_centred or down != tuple([-weight for weight in down[::-1]]))
    fused_across, fused = (_in_blocks(node, block) for block in exact(_filters, _FUSING))
    last = {"fused": fused, "mirrored": int(is_centred and down == down[::-1]), "delta": float(delta)}
    return delivered(_separable(node, across, down, anchor, borderType, fused_across, **last), dst, src)


def _is_in_256ths(weights: _Weights) -> bool:
    """Whether OpenCV takes a kernel for one that smooths and that integers can hold."""
    total = sum(weights)
    return (
        all(weight >= 0 and abs(weight - round(weight * 256) / 256) <= 10 * _EPSILON for weight in weights)
        and weights == weights[::-1]
        and abs(total - 1) <= _EPSILON * (total + 1)
    )


def _filters(lazy: _Lazy) -> Iterator[Any]:
    """Tenths bring many sums next to a tie. The rows end in 31 bytes that fill no block."""
    image, tenths = lazy(noise(400, 63)), np.array([0.1, 0.2, 0.4, 0.2, 0.1])
    yield cv2.filter2D(image, -1, np.array([[0.3, -0.2, 0.1], [0.5, 0.4, -0.1]]))
    yield cv2.sepFilter2D(image, -1, tenths[1:], tenths)


def _smooths(lazy: _Lazy) -> Iterator[Any]:
    quarters = np.array([0.25, 0.5, 0.25])
    yield cv2.sepFilter2D(lazy(noise(200, 31)), -1, quarters, quarters)


@functools.lru_cache(256)
def _gaussian(count: int, sigma: float) -> _Weights:
    """In 256ths, rounded from the outside in. Each passes its error on, and the middle takes the rest."""
    count = count if count > 0 else round(sigma * 6 + 1) | 1
    require(count % 2 == 1)
    side, error = [], 0.0
    for weight in cv2.getGaussianKernel(count, sigma).ravel()[: count // 2].tolist():
        side.append(round(weight * 256 + error))
        error = weight * 256 + error - side[-1]
    weights = [*side, 256 - 2 * sum(side), *side[::-1]]
    require(min(weights) >= 0)
    return tuple([weight / 256 for weight in weights])


@records("GaussianBlur", says="For uint8.")
def gaussian_blur(
    _: Function,
    src: Any,
    ksize: Any,
    sigmaX: Any,
    dst: Any = None,
    sigmaY: Any = 0,
    borderType: Any = cv2.BORDER_DEFAULT,
) -> Any:
    node, size = node_of(src), (0, 0) if ksize is None else pair(ksize)
    sigmas = number(sigmaX), sigmaY if number(sigmaY) > 0 else sigmaX
    require(all(count > 0 or sigma > 0 for count, sigma in zip(size, sigmas, strict=True)))
    prove(_blurs, "GaussianBlur")
    across, down = _gaussian(size[0], float(sigmas[0])), _gaussian(size[1], float(sigmas[1]))
    return delivered(_separable(node, across, down, None, borderType, even_ties=0), dst, src)


@records("blur", says="For uint8.")
def blur(
    _: Function,
    src: Any,
    ksize: Any,
    dst: Any = None,
    anchor: Any = None,
    borderType: Any = cv2.BORDER_DEFAULT,
) -> Any:
    node, (width, height) = node_of(src), pair(ksize)
    count = width * height
    # Past 256 pixels OpenCV multiplies in float32, which only agrees with a division away from ties.
    require(min(width, height) > 0 and (count <= 256 or (count % 2 and count < 10000)))
    require(not integer(borderType) & cv2.BORDER_ISOLATED)
    prove(_blurs, "blur")
    # Its reciprocal of a power of two leads to rounding up a step early.
    half = count // 2 + (count > 1 and math.log2(count).is_integer())
    sums = _separable(node, (1,) * width, (1,) * height, anchor, borderType, delta=half, dtype="float32")
    return delivered(
        sums.record("arithmetic", operator=3, operand=count, dtype="uint8", rounding=1), dst, src
    )


def _blurs(lazy: _Lazy, name: str) -> Iterator[Any]:
    image = lazy(noise(23, 37, 3))
    for size in ((3, 3), (5, 9), (17, 17)) + ((4, 2), (3, 2)) * (name == "blur"):
        yield cv2.blur(image, size) if name == "blur" else cv2.GaussianBlur(image, size, size[1] // 4)


@records("medianBlur", says="For uint8.")
def median_blur(_: Function, src: Any, ksize: Any, dst: Any = None) -> Any:
    node, margin = node_of(src), integer(ksize) // 2
    require(ksize % 2 == 1 and 0 < ksize < 256 and (ksize <= 5 or node.channels != 2))
    (width, height), edge = node.size, BORDERS[cv2.BORDER_REPLICATE]
    node = node.record(
        "pad", x=-margin, y=-margin, width=width + 2 * margin, height=height + 2 * margin, border=edge
    )
    node = node.record("window_rank", width=int(ksize), height=int(ksize), rank=2)
    return delivered(node.record("arithmetic", dtype="uint8"), dst, src)
