"""YUV by the television standards, and the layouts in which its pixels share their chroma."""

import functools
import re
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from ..._core import Node, cv
from . import _steps as steps
from ._arrays import frames, new
from ._stream import queue_for
from ._tensor import Tensor

# In the order of C++'s YuvLayout.
_LAYOUTS = ("NV12", "NV21", "I420", "YV12", "UYVY", "YUY2", "YVYU", "444")
_SAME_LAYOUT = {"IYUV": "I420", "420": "NV12"}
UNSHARED = _LAYOUTS.index("444")
_ONE = 2**20
# Each standard's share of red and of blue in the luma.
_SHARES = {"BT601": (0.299, 0.114), "BT709": (0.2126, 0.0722), "BT2020": (0.2627, 0.0593)}


@dataclass(frozen=True, eq=False)
class Standard:
    from_rgb: NDArray[Any]
    to_rgb: NDArray[Any]
    black: int
    averages: bool
    """Shared chroma is the mean of its pixels', and not the first pixel's."""


def _full_range(red: float, blue: float) -> Standard:
    luma = np.array([red, 1 - red - blue, blue])
    matrix = np.array([luma, ((0, 0, 1) - luma) / (2 - 2 * blue), ((1, 0, 0) - luma) / (2 - 2 * red)])
    return Standard(matrix, np.linalg.inv(matrix), 0, True)


FULL_RANGE = {name: _full_range(*shares) for name, shares in _SHARES.items()}
# BT.601 with luma from 16 to 235, in the three decimals that OpenCV keeps, and its fixed point.
VIDEO = Standard(
    np.array([[269484, 528482, 102760], [-155188, -305135, 460324], [460324, -385875, -74448]]) / _ONE,
    np.array([[1220542, 0, 1673527], [1220542, -409993, -852492], [1220542, 2116026, 0]]) / _ONE,
    16,
    False,
)


class Conversion(NamedTuple):
    """Between YUV and `order`, such as "BGRA" or "GRAY"."""

    to_yuv: bool
    order: str
    layout: int

    @staticmethod
    @functools.cache
    def named(code: str) -> "Conversion | None":
        """For the first name that a code has in `ColorConversion`."""
        found = re.fullmatch(r"(?:YUV2([A-Z]+)|([A-Z]+)2YUV)(?:_(\w+))?", code)
        if found is None:
            return None
        layout = _LAYOUTS.index(_SAME_LAYOUT.get(found[3], found[3] or "444"))
        return Conversion(bool(found[2]), found[1] or found[2], layout)

    def recorded(self, name: str, node: Node, standard: Standard) -> Node:
        steps.require_bytes(name, node)
        if self.order == "GRAY":
            return node.record("from_yuv", layout=self.layout, weights=[_ONE], channels=1)
        if self.layout == UNSHARED:
            steps.require_channels(name, node, 3)
        fields: dict[str, Any] = {
            "layout": self.layout,
            "black": standard.black,
            "weights": _weights(self, standard),
        }
        if self.to_yuv:
            return node.record("to_yuv", averages=standard.averages, **fields)
        return node.record("from_yuv", channels=len(self.order), **fields)

    def in_one_pass(self, dst: object, src: object, standard: Standard, stream: object) -> Tensor | None:
        """Fills `dst`, or a new tensor for None, if the memory suits that."""
        if self.order == "GRAY" or (source := frames("cvtcolor", src, stream)) is None:
            return None
        if dst is None and isinstance(src, Tensor):
            dst = new(src, src.shape[:-3] + self._result(*source.shape[1:]), np.uint8, src._layout)
        if not isinstance(dst, Tensor) or (to := frames("cvtcolor", dst, stream)) is None:
            return None
        channels = (source if self.to_yuv else to).shape[3]
        if channels != len(self.order) and (channels < 4 or self.layout == UNSHARED):
            return None
        fields = self.layout, standard.black, _weights(self, standard), standard.averages
        return dst if cv.convert_yuv(to, source, self.to_yuv, *fields, queue_for(stream, to.device)) else None

    def _result(self, height: int, width: int, channels: int) -> tuple[int, int, int]:
        if self.layout == UNSHARED:
            return height, width, 3
        if self.to_yuv:
            return height // 2 * 3, width, 1
        if self.layout < _LAYOUTS.index("UYVY"):
            return height // 3 * 2, width, len(self.order)
        return height, width * channels // 2, len(self.order)


@functools.cache
def _weights(conversion: Conversion, standard: Standard) -> tuple[int, ...]:
    order = slice(None, None, -1 if conversion.order.startswith("BGR") else 1)
    matrix = standard.from_rgb[:, order] if conversion.to_yuv else standard.to_rgb[order]
    return tuple(np.rint(matrix * _ONE).astype(int).ravel().tolist())


def one_under_another(luma: Node, chroma: Node) -> Node:
    """Two planes of one width as a single image."""
    width, height = luma.size
    room = cv.crop_padded(luma, (0, 0, width, height + chroma.size[1]), steps.CONSTANT, steps.four(0))
    return room.record("paste", chroma, x=0, y=height, width=width, height=chroma.size[1], left=0, top=height)
