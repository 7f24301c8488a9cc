"""PNG, BMP, WebP, and every other format that Pillow knows."""

from __future__ import annotations

import numpy as np
import PIL.Image
import PIL.ImageMode

from ...._io import _exif, _pillow
from .._enums import ChromaSubsampling, ColorSpec
from .._raster import CHANNELS, Raster
from ._file import File, Page, Request, check_size, extra


class PillowPage(Page):
    def __init__(self, file: File) -> None:
        picture = _pillow.read_header(file.data)
        self.codec, (self.width, self.height) = str(picture.format).lower(), picture.size
        self.mode = _mode_of(picture)
        if picture.mode.startswith(("I", "F")):
            self.dtype = np.dtype(PIL.ImageMode.getmode(picture.mode).typestr).newbyteorder("=")
        self.precision = 8 * self.dtype.itemsize
        if self.codec == "png":
            depth, colour_type = file.data[24:26]
            self.mode = "LA" if colour_type == 4 else self.mode  # Pillow makes RGBA of it at 16 bits.
            self.color_spec = ColorSpec.PALETTE if picture.mode == "P" else None
            if picture.mode != "P":
                self.precision, self.dtype = depth, np.dtype(np.uint16 if depth == 16 else np.uint8)
        if self.codec == "webp" and b"VP8 " in file.data[12:16]:
            self.subsampling = ChromaSubsampling.CSS_420
        self.channels = CHANNELS[self.mode]

    def read(self, file: File, request: Request) -> Raster:
        # Pillow keeps 16 bits only of grey.
        if not (self.codec == "png" and self.precision == 16 and self.channels > 1 and request.any_depth):
            return read_with_pillow(file, file.data, self.mode)
        check_size(file, self.width, self.height, 2 * self.channels)
        pixels = extra("imagecodecs", "A PNG with 16-bit colours").png_decode(file.data)
        holder = PIL.Image.new("L", (1, 1))  # A PNG's own `getexif` may load its pixels.
        holder.info = _pillow.read_metadata(file.data).info
        return Raster(pixels[..., : self.channels], self.mode, 16, _exif.orientation(holder))


def read_with_pillow(file: File, data: bytes, mode: str | None = None) -> Raster:
    picture: PIL.Image.Image = _pillow.decode(data, file.name)
    orientation, mode = _exif.orientation(picture), mode or _mode_of(picture)
    if picture.mode != mode and not picture.mode.startswith(("I", "F")):
        picture = picture.convert(mode)
    pixels = _pillow.to_array(picture)
    return Raster(
        pixels.astype(pixels.dtype.newbyteorder("="), copy=False), mode, 8 * pixels.itemsize, orientation
    )


def _mode_of(picture: PIL.Image.Image) -> str:
    if picture.mode in CHANNELS:
        return picture.mode
    if picture.mode == "1" or picture.mode.startswith(("I", "F")):
        return "L"
    return "RGBA" if picture.has_transparency_data else "RGB"
