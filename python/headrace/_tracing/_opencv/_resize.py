"""`cv2.resize`."""

import sys
from collections.abc import Callable, Iterator
from typing import Any

import cv2
import PIL.Image

from headrace import _core
from headrace._runtime._proofs import noise
from headrace._tracing._opencv._arguments import (
    BYTES,
    PLAIN,
    delivered,
    integer,
    node_of,
    number,
    pair,
    require,
)
from headrace._tracing._opencv._calls import Function, records
from headrace._tracing._opencv._variants import allow_rounding, exact, exact_or_close

_Size = tuple[int, int]
_Zoom = tuple[float, float]

# The filters of the operations "opencv_resize" and "opencv_resize_pass".
_NEAREST, _FIXED_NEAREST, _LINEAR, _EXACT_LINEAR, _GROWING_AREA = range(5)
_AREA, _SUM, _CUBIC, _LANCZOS = range(4)
_PILLOW_NEAREST = -1
_OWN, _IPP = range(2)

_NEAREST_VARIANTS = {
    cv2.INTER_NEAREST: (_NEAREST,),
    cv2.INTER_NEAREST_EXACT: (_PILLOW_NEAREST, _FIXED_NEAREST),
}
_TWO_TAPS = {cv2.INTER_LINEAR: _LINEAR, cv2.INTER_LINEAR_EXACT: _EXACT_LINEAR, cv2.INTER_AREA: _GROWING_AREA}
_PASSES = {cv2.INTER_AREA: _AREA, cv2.INTER_CUBIC: _CUBIC, cv2.INTER_LANCZOS4: _LANCZOS}


@records(
    "resize",
    says="Every interpolation for uint8, and the nearest ones for float32.",
    rounds="Lanczos and most cubic resizes where OpenCV uses IPP.",
)
def resize(
    _: Function,
    src: Any,
    dsize: Any,
    dst: Any = None,
    fx: Any = 0,
    fy: Any = 0,
    interpolation: Any = cv2.INTER_LINEAR,
) -> Any:
    nearest = _NEAREST_VARIANTS.get(integer(interpolation))
    require(nearest or interpolation in _TWO_TAPS or interpolation in _PASSES)
    node, zoom = node_of(src, PLAIN if nearest else BYTES), (number(fx), number(fy))
    (width, height), size = node.size, (0, 0) if dsize is None else pair(dsize)
    if min(size) > 0:
        zoom = size[0] / width, size[1] / height
    else:
        size = round(width * zoom[0]), round(height * zoom[1])
    if size == node.size:
        return delivered(node, dst, src)
    if nearest:
        variant = exact(_resizes, nearest, node.channels, interpolation, node.dtype)
        if variant == _PILLOW_NEAREST:
            return delivered(node.resize(size, PIL.Image.Resampling.NEAREST), dst, src)
        return delivered(_with_two_taps(node, size, zoom, variant), dst, src)
    variants = (_OWN, _IPP) if interpolation == cv2.INTER_CUBIC else (_OWN,)
    if exact_or_close(_resizes, variants, node.channels, interpolation, node.dtype) == _IPP:
        # IPP has other code for a zoom that does not end on a pixel, and none for the smallest images.
        if zoom == (size[0] / width, size[1] / height) and min(node.size) >= 4:
            for axis in 0, 1:
                step = node.size[axis] / size[axis]
                node = node.record("ipp_cubic_pass", vertical=axis, length=size[axis], step=step)
            return delivered(node, dst, src)
        allow_rounding(node.channels)
    return delivered(_blended(node, size, zoom, interpolation), dst, src)


def _blended(node: _core.Node, size: _Size, zoom: _Zoom, interpolation: int) -> _core.Node:
    across, down = steps = 1 / zoom[0], 1 / zoom[1]
    is_whole = all(abs(step - round(step)) < sys.float_info.epsilon for step in steps)
    halves = is_whole and round(across) == round(down) == 2 and interpolation in _TWO_TAPS
    shrinks_by_area = interpolation == cv2.INTER_AREA and min(steps) >= 1
    if is_whole and (halves or shrinks_by_area):
        # Where `fx` leaves a part of a block at the edge, OpenCV has yet another rule.
        require(size[0] * round(across) <= node.size[0] and size[1] * round(down) <= node.size[1])
        if halves and (node.channels != 2 or interpolation == cv2.INTER_LINEAR_EXACT):
            return _with_two_taps(node, size, zoom, _LINEAR)
        count = round(across) * round(down)
        require(count <= 1 << 16)
        sums = _in_two_passes(node, size, (round(across), round(down)), _SUM)
        return sums.record("arithmetic", operator=2, operand=1 / count, dtype="uint8")
    if interpolation in _TWO_TAPS and not shrinks_by_area:
        return _with_two_taps(node, size, zoom, _TWO_TAPS[interpolation])
    return _in_two_passes(node, size, steps, _PASSES[interpolation])


def _with_two_taps(node: _core.Node, size: _Size, zoom: _Zoom, filter: int) -> _core.Node:
    step = 1 / zoom[0], 1 / zoom[1]
    return node.record("opencv_resize", width=size[0], height=size[1], zoom=zoom, step=step, filter=filter)


def _in_two_passes(node: _core.Node, size: _Size, steps: _Zoom, filter: int) -> _core.Node:
    for axis in 0, 1:
        node = node.record(
            "opencv_resize_pass", vertical=axis, length=size[axis], step=steps[axis], filter=filter
        )
    return node


def _resizes(lazy: Callable[[Any], Any], channels: int, interpolation: int, dtype: str) -> Iterator[Any]:
    image = lazy(noise(42, 66, channels, dtype=dtype))
    # Thirds bring many sums next to a tie, where their order shows.
    for size in (101, 49), (45, 28), (33, 21), (22, 14), (27, 63), (198, 42), (66, 126):
        yield cv2.resize(image, size, interpolation=interpolation)
