"""Pixels on their way through a replay."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import PIL.Image
from numpy.typing import NDArray

from headrace._io import _pillow

Array = NDArray[Any]


@dataclass(frozen=True)
class Picture:
    pixels: Array  # HWC, of uint16, or else uint8 for every integer type and float32 for every float type
    mode: str
    dtype: str

    def with_pixels(self, pixels: Array) -> "Picture":
        return replace(self, pixels=rounded(pixels, self.dtype))

    def per_channel(self, step: Callable[[PIL.Image.Image], PIL.Image.Image]) -> "Picture":
        planes = [PIL.Image.fromarray(plane) for plane in self.pixels.transpose(2, 0, 1)]
        return self.with_pixels(np.dstack([np.asarray(step(plane)) for plane in planes]))

    def converted(self, old: str, new: str) -> "Picture":
        return self.with_pixels(_pillow.to_array(_pillow.to_image(self.pixels, old).convert(new)))

    def in_colours(self, step: Callable[[PIL.Image.Image], PIL.Image.Image]) -> "Picture":
        """Has Pillow change the L or RGB part, and keeps alpha."""
        count = 3 if self.pixels.shape[2] > 2 else 1
        colours = step(_pillow.to_image(self.pixels[..., :count], "RGB" if count == 3 else "L"))
        return self.with_pixels(np.dstack([_pillow.to_array(colours), self.pixels[..., count:]]))

    def colour(self, fill: Any) -> Array:
        """A fill as one of this picture's pixels."""
        values = np.array(fill[: self.pixels.shape[2]], np.float32)
        return rounded(values if self.real else values.clip(0, np.iinfo(self.pixels.dtype).max), self.dtype)

    @property
    def real(self) -> bool:
        return "float" in self.dtype


def rounded(values: Array, dtype: str) -> Array:
    if "float" not in dtype:
        return values.astype(np.uint16 if dtype == "uint16" else np.uint8)
    if dtype != "bfloat16":
        return values.astype(dtype).astype(np.float32)
    bits = values.astype(np.float32).view(np.uint32)
    nearest_even: Array = (bits + 0x7FFF + (bits >> 16 & 1)) >> 16 << 16
    return nearest_even.view(np.float32)
