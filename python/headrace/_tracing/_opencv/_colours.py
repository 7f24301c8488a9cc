"""`cv2.cvtColor`."""

import functools
from collections.abc import Callable, Iterator, Sequence
from typing import Any

import cv2
import numpy as np

from headrace import _core
from headrace._lazy import _tiles
from headrace._lazy._arrays import array_of, array_of_tile
from headrace._runtime._forcing import ALREADY_COMPUTED
from headrace._runtime._proofs import noise
from headrace._tracing._opencv._arguments import (
    PLAIN,
    channels_of,
    delivered,
    integer,
    node_of,
    require,
    tile_to_move,
)
from headrace._tracing._opencv._calls import Function, records
from headrace._tracing._opencv._variants import exact, prove

# A function, or the conversion of "opencv_hues".
_Convert = Callable[[_core.Node], _core.Node] | int
# Whether that operation is fused, and its lanes.
_HUE_VARIANTS = (1, 32), (1, 64), (1, 8), (1, 16), (0, 16), (0, 4), (1, 4)

_OPAQUE = -1
_REORDERS: dict[int, tuple[int, tuple[int, ...]]] = {
    cv2.COLOR_BGR2RGB: (3, (2, 1, 0)),
    cv2.COLOR_BGRA2RGBA: (4, (2, 1, 0, 3)),
    cv2.COLOR_BGRA2BGR: (4, (0, 1, 2)),
    cv2.COLOR_BGRA2RGB: (4, (2, 1, 0)),
    cv2.COLOR_GRAY2BGR: (1, (0, 0, 0)),
    cv2.COLOR_BGR2BGRA: (3, (0, 1, 2, _OPAQUE)),
    cv2.COLOR_BGR2RGBA: (3, (2, 1, 0, _OPAQUE)),
    cv2.COLOR_GRAY2BGRA: (1, (0, 0, 0, _OPAQUE)),
}
"""For each code, the input's channels, and which of them makes each of the result's."""


def weighted(node: _core.Node, bits: int, *rows: Sequence[int]) -> _core.Node:
    """Each row holds three weights and an offset, with `bits` after the point. Sums round with ties up."""
    scale = 2.0**-bits
    fields = [value * scale for *weights, offset in rows for value in (*weights, 0, offset + 0.5)]
    return node.record("linear", rows=fields, mode="L" if len(rows) == 1 else "RGB", dtype="uint8")


def _to_grey(rgb: _core.Node) -> _core.Node:
    return weighted(rgb, 15, [9798, 19235, 3735, 0])


def _to_differences(rgb: _core.Node, red: int, blue: int, is_yuv: bool) -> _core.Node:
    """The luma is rounded before it is taken from red and blue."""
    luma_red_blue = weighted(rgb, 14, [4899, 9617, 1868, 0], [1 << 14, 0, 0, 0], [0, 0, 1 << 14, 0])
    differences = [[-red, red, 0, 128 << 14], [-blue, 0, blue, 128 << 14]]
    return weighted(luma_red_blue, 14, [1 << 14, 0, 0, 0], *differences[:: -1 if is_yuv else 1])


def _from_differences(image: _core.Node, *weights: tuple[int, int]) -> _core.Node:
    return weighted(image, 14, *([1 << 14, a, b, -128 * (a + b)] for a, b in weights))


@functools.cache
def _lab_curves(to_rgb: bool) -> _core.Node:
    """The second input of "opencv_lab"."""
    if to_rgb:
        lightness, light = np.arange(256) * 100 / 255, np.arange(4096) / 4096
        root = (lightness + 16) / 116
        level = np.where(light <= 0.0031308, light * 12.92, 1.055 * light ** (1 / 2.4) - 0.055)
        curves = [
            16384 * np.where(lightness <= 8, lightness * 27 / 24389, root**3),
            16384 * root,
            255 * level,
        ]
    else:
        level, light = np.arange(256) / 255, np.arange(2041) / 2040
        root = 32768 * np.where(light < 216 / 24389, light * 841 / 108 + 16 / 116, np.cbrt(light))
        root[[49, 628]] = (
            9454,
            22126,
        )  # These lie next to a tie, and OpenCV's float32 falls on its other side.
        curves = [2040 * np.where(level <= 0.04045, level / 12.92, ((level + 0.055) / 1.055) ** 2.4), root]
    return _core.from_pixels(np.rint(np.concatenate(curves)).astype(np.float32)[None], None, ALREADY_COMPUTED)


_SPACES: dict[str, tuple[_Convert, _Convert | None]] = {
    "GRAY": (_to_grey, None),
    "YCrCb": (
        lambda rgb: _to_differences(rgb, 11682, 9241, is_yuv=False),
        lambda image: _from_differences(image, (22987, 0), (-11698, -5636), (0, 29049)),
    ),
    "YUV": (
        lambda rgb: _to_differences(rgb, 14369, 8061, is_yuv=True),
        lambda image: _from_differences(image, (0, 18678), (-6472, -9519), (33292, 0)),
    ),
    "HSV": (0, 1),
    "HLS": (2, 3),
    "Lab": (
        lambda rgb: rgb.record("opencv_lab", _lab_curves(False)),
        lambda lab: lab.record("opencv_lab", _lab_curves(True), to_rgb=1),
    ),
}
"""For each space, the conversions from RGB and to it."""

_ORDERS = {"RGB": (0, 1, 2), "BGR": (2, 1, 0)}
_FROM_COLOURS = {
    getattr(cv2, f"COLOR_{name}2{space}"): (order, convert)
    for space, (convert, _) in _SPACES.items()
    for name, order in _ORDERS.items()
} | {cv2.COLOR_RGBA2GRAY: (_ORDERS["RGB"], _to_grey), cv2.COLOR_BGRA2GRAY: (_ORDERS["BGR"], _to_grey)}
_TO_COLOURS = {
    getattr(cv2, f"COLOR_{space}2{name}"): (order, convert)
    for space, (_, convert) in _SPACES.items()
    for name, order in _ORDERS.items()
    if convert is not None
}


@records("cvtColor", says="Orders of channels. For uint8 also grey, HSV, HLS, Lab, YCrCb and YUV.")
def cvt_color(_: Function, src: Any, code: Any, dst: Any = None) -> Any:
    channels = channels_of(src)
    if integer(code) in _REORDERS:
        return delivered(_reordered(src, channels, code), dst, src)
    return delivered(converted(node_of(src), code), dst, src)


def converted(node: _core.Node, code: int) -> _core.Node:
    """A uint8 image in another space of colours."""
    channels = node.channels
    if code in _FROM_COLOURS:
        order, convert = _FROM_COLOURS[code]
        require(channels >= 3)
        node = node if channels == 3 and order[0] == 0 else node.permute(order)
    else:
        order, convert = _TO_COLOURS[code]
        require(channels == 3)
    if isinstance(convert, int):
        fused, lanes = exact(_converts, _HUE_VARIANTS, int(code), channels)
        node = node.record("opencv_hues", conversion=convert, fused=fused, lanes=lanes)
    else:
        prove(_converts, int(code), channels)
        node = convert(node)
    return node.permute(order) if code in _TO_COLOURS and order[0] else node


def _reordered(src: Any, channels: int, code: int) -> Any:
    """A table of the levels stays one."""
    wanted, order = _REORDERS[code]
    # Between three channels and four, OpenCV goes by the image and not by the code.
    require(channels == wanted or (len(order) == 3 and {channels, wanted} == {3, 4}))
    require(src._dtype in PLAIN)
    if _OPAQUE not in order and (tile := tile_to_move(src)) is not None:
        return array_of_tile(_tiles.channels_of(tile, order))
    planes = [src if src.ndim == 2 else src[..., channel] for channel in order if channel != _OPAQUE]
    if _OPAQUE in order:
        opaque = _core.constant(src.shape[1::-1], 255 if src.dtype == np.uint8 else 1, "L", src.dtype.name)
        planes.append(array_of(opaque))
    return np.dstack(planes).copy()


# Colours on which fusing, or the code for the rest of a row, changes the result. Each fills a row, in both
# orders.
_TELLING = [[6, 221, 150], [65, 204, 174], [49, 51, 75], [117, 85, 85], [214, 222, 190], [116, 190, 167]]


def _converts(lazy: Callable[[Any], Any], code: int, channels: int) -> Iterator[Any]:
    pixels = noise(40, 127, channels)
    pixels[: 2 * len(_TELLING), :, :3] = np.array(_TELLING + [colour[::-1] for colour in _TELLING])[:, None]
    yield cv2.cvtColor(lazy(pixels), code)
