"""An image between a codec and the user, and its changes of depth, colours, extent and orientation.

Bytes with up to four channels become a node, whose changes are recorded. Other types and more channels than a
node holds are changed by NumPy, on the host.
"""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ... import _core
from ..._io._exif import TRANSPOSES
from ..cvcuda._tensor import Tensor
from ._enums import ColorSpec

Box = tuple[int, int, int, int]
"""Left, top, right and bottom."""

CHANNELS = {"L": 1, "LA": 2, "RGB": 3, "RGBA": 4, "YCbCr": 3, "CMYK": 4}
MODES = {ColorSpec.GRAY: "L", ColorSpec.SRGB: "RGB", ColorSpec.SYCC: "YCbCr", ColorSpec.CMYK: "CMYK"}
SPECS = {mode: spec for spec, mode in MODES.items()} | {"LA": ColorSpec.GRAY, "RGBA": ColorSpec.SRGB}
ORDERS = {"L": "Y", "LA": "YA", "RGB": "RGB", "RGBA": "RGBA", "YCbCr": "YUV", "CMYK": "CMYK"}
"""What `SampleFormat` calls each mode."""
ORDER_MODES = {order: mode for mode, order in ORDERS.items()} | {"BGR": "RGB"}

# JFIF's matrix, from RGB to luma and to chroma about zero.
_TO_YCC = np.array([[0.299, 0.587, 0.114], [-0.168736, -0.331264, 0.5], [0.5, -0.418688, -0.081312]])
_FROM_YCC = np.array([[1, 0, 1.402], [1, -0.344136, -0.714136], [1, 1.772, 0]])


def usual_mode(channels: int) -> str:
    return ("L", "LA", "RGB", "RGBA")[channels - 1] if channels <= 4 else "RGB"


@dataclass(slots=True)
class Raster:
    pixels: _core.Node | NDArray[Any] | Tensor
    """HWC. A tensor may be on a GPU."""
    mode: str
    """Pillow's name for the first channels. There may be more."""
    precision: int = 8
    orientation: int = 1
    origin: tuple[int, int] = (0, 0)
    """The left and top of these pixels, where a codec has read only a part."""
    white: int | None = None
    """Where the file names another than the precision's."""

    @property
    def shape(self) -> tuple[int, ...]:
        pixels = self.pixels
        return (*pixels.size[::-1], pixels.channels) if isinstance(pixels, _core.Node) else pixels.shape

    @property
    def dtype(self) -> np.dtype[Any]:
        return np.dtype(self.pixels.dtype)

    @property
    def levels(self) -> tuple[float, float]:
        """Black and white."""
        if self.dtype.kind == "f":
            return 0, 1
        black = -(1 << self.precision - 1) if self.dtype.kind == "i" else 0
        return black, self.white or black + (1 << self.precision) - 1

    def memory(self) -> Any:
        """The pixels as an array, on the device where they are."""
        if not isinstance(node := self.pixels, _core.Node):
            return self.pixels
        return _core.compute(_core.Batch([node]), node.device or "cpu", None, None, "HWC", "raise")[0]

    def array(self) -> NDArray[Any]:
        return np.asarray(self.memory())

    def node(self) -> _core.Node | None:
        """The pixels as a node, if they are bytes that one can hold."""
        if isinstance(pixels := self.pixels, _core.Node):
            return pixels
        if self.dtype != np.uint8 or self.levels[1] != 255 or self.shape[2] != CHANNELS[self.mode]:
            return None
        if self.mode == "CMYK" or isinstance(pixels, np.ndarray):
            return _core.from_pixels(pixels, "RGB" if self.mode == "YCbCr" else self.mode)
        return _core.borrow_images([pixels._nhwc("decode", None)], True, True, None)[0]

    def in_bytes(self) -> Raster:
        """Scaled from black and white to 0 and 255."""
        if isinstance(self.pixels, _core.Node) or (self.dtype == np.uint8 and self.levels[1] == 255):
            return self
        black, white = self.levels
        scaled = (self.array().astype(np.float64) - black) * (255 / (white - black))
        pixels = np.rint(np.nan_to_num(scaled, copy=False).clip(0, 255, scaled), scaled).astype(np.uint8)
        return replace(self, pixels=pixels, precision=8, white=None)

    def converted(self, mode: str) -> Raster:
        """With exactly the channels of `mode`."""
        if self.mode == mode and self.shape[2] == CHANNELS[mode]:
            return self
        if (self.mode, mode) == ("YCbCr", "L") and (node := self.node()):
            return replace(self, pixels=node.permute([0]), mode=mode)
        if "YCbCr" not in (self.mode, mode) and (node := self.node()):
            return replace(self, pixels=node.convert(mode), mode=mode)
        return replace(self, pixels=self._converted_array(mode), mode=mode)

    def reversed(self) -> Raster:
        """RGB to BGR, and back."""
        node = self.node()
        return replace(self, pixels=node.permute([2, 1, 0]) if node else self.array()[..., ::-1])

    def cropped(self, box: Box, fill: Sequence[float]) -> Raster:
        """`box` may reach outside the pixels. The last value of `fill` also serves all later channels."""
        height, width, channels = self.shape
        left, top, right, bottom = (edge - start for edge, start in zip(box, self.origin * 2, strict=True))
        values = [fill[min(channel, len(fill) - 1)] for channel in range(max(channels, 4))]
        if self.dtype.kind != "f":
            limits = np.iinfo(self.dtype)
            values = [min(max(round(value), limits.min), limits.max) for value in values]
        if node := self.node():
            return replace(self, pixels=node.crop((left, top, right, bottom), values), origin=box[:2])
        pixels = np.full((bottom - top, right - left, channels), values[:channels], self.dtype)
        if inside := overlap((left, top, right, bottom), (0, 0, width, height)):
            x0, y0, x1, y1 = inside
            pixels[y0 - top : y1 - top, x0 - left : x1 - left] = self.array()[y0:y1, x0:x1]
        return replace(self, pixels=pixels, origin=box[:2])

    def upright(self) -> Raster:
        if self.orientation not in TRANSPOSES:
            return self
        if node := self.node():
            return replace(self, pixels=node.transpose(TRANSPOSES[self.orientation]), orientation=1)
        pixels = self.array().swapaxes(0, 1) if self.orientation >= 5 else self.array()
        down, across = (
            -1 if self.orientation in (3, 4, 7, 8) else 1,
            -1 if self.orientation in (2, 3, 6, 7) else 1,
        )
        return replace(self, pixels=pixels[::down, ::across], orientation=1)

    def _converted_array(self, mode: str) -> NDArray[Any]:
        pixels, (black, white) = self.array(), self.levels
        source, target = self.mode.removesuffix("A"), mode.removesuffix("A")
        colours = pixels[..., : CHANNELS[source]]
        if (source, target) == ("YCbCr", "L"):
            colours = colours[..., :1]
        elif (source, target) == ("L", "RGB"):
            colours = colours.repeat(3, 2)
        elif source != target:
            is_float = self.dtype.kind == "f"
            zero = np.array([0, 1, 1]) * (0.5 if is_float else (white - black + 1) // 2)
            mixed = _mixed(colours.astype(np.float64) - black, source, target, white - black, zero) + black
            colours = (mixed if is_float else np.rint(mixed).clip(black, white)).astype(self.dtype)
        if target == mode:
            return colours
        opaque = np.full(pixels.shape[:2], white, self.dtype)
        return np.dstack([colours, opaque if source == self.mode else pixels[..., CHANNELS[source]]])


def _mixed(values: NDArray[Any], source: str, target: str, white: float, zero: NDArray[Any]) -> Any:
    """From one colour space to another, by way of RGB. Black is 0, and no chroma is `zero`."""
    if source == "L":
        values = values.repeat(3, 2)
    elif source == "YCbCr":
        values = (values - zero) @ _FROM_YCC.T
    elif source == "CMYK":
        values = (white - values[..., :3]) * (white - values[..., 3:]) / white
    if target == "L":
        return values @ _TO_YCC[:1].T
    if target == "YCbCr":
        return values @ _TO_YCC.T + zero
    return np.dstack([white - values, np.zeros(values.shape[:2])]) if target == "CMYK" else values


def overlap(one: Box, other: Box) -> Box | None:
    left, top = max(one[0], other[0]), max(one[1], other[1])
    right, bottom = min(one[2], other[2]), min(one[3], other[3])
    return (left, top, right, bottom) if left < right and top < bottom else None
