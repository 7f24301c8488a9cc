"""OpenCV's functions that flatten the histogram of a grey image."""

from collections.abc import Callable, Iterator
from typing import Any

import cv2

from headrace._runtime._proofs import noise
from headrace._tracing._opencv._arguments import BORDERS, delivered, node_of, require
from headrace._tracing._opencv._calls import Function, records
from headrace._tracing._opencv._variants import prove


@records("equalizeHist")
def equalize_hist(_: Function, src: Any, dst: Any = None) -> Any:
    node = node_of(src)
    require(node.channels == 1)
    prove(_equalizes)
    return delivered(node.record("look_up", node.record("cv_levels")), dst, src)


@records("CLAHE.apply", says="For uint8.")
def clahe(_: Function, self: Any, src: Any, dst: Any = None) -> Any:
    node, (across, down), clip = node_of(src), self.getTilesGridSize(), self.getClipLimit()
    require(not hasattr(self, "getBitShift") or self.getBitShift() == 0)
    prove(_equalizes_tiles)
    padded, (width, height) = node, node.size
    if width % across or height % down:
        # OpenCV then also pads an axis that does divide.
        width, height = width + across - width % across, height + down - height % down
        padded = node.record("pad", width=width, height=height, border=BORDERS[cv2.BORDER_REFLECT_101])
    tile = width // across, height // down
    area = tile[0] * tile[1]
    limit = max(int(clip * area / 256), 1) if clip > 0 else area
    require(limit < 2**31)
    tables = padded.record("opencv_clahe_levels", across=across, down=down, limit=limit)
    return delivered(node.record("opencv_clahe", tables, across=across, down=down, tile=tile), dst, src)


def _equalizes(lazy: Callable[[Any], Any]) -> Iterator[Any]:
    yield cv2.equalizeHist(lazy(noise(23, 37) // 3 + 9))


def _equalizes_tiles(lazy: Callable[[Any], Any]) -> Iterator[Any]:
    yield cv2.createCLAHE(3.0, (3, 2)).apply(lazy(noise(60, 89) // 3))
