"""The orientation in an image's metadata, as Pillow reads and clears it."""

import functools
import struct
from typing import Any

import PIL.Image
import PIL.ImageOps
from PIL.Image import Transpose

_TAG = 0x0112
TRANSPOSES = {
    2: Transpose.FLIP_LEFT_RIGHT,
    3: Transpose.ROTATE_180,
    4: Transpose.FLIP_TOP_BOTTOM,
    5: Transpose.TRANSPOSE,
    6: Transpose.ROTATE_270,
    7: Transpose.TRANSVERSE,
    8: Transpose.ROTATE_90,
}


def orientation(image: PIL.Image.Image) -> int:
    """2 to 8, or 1 where the tag is missing, unknown or damaged."""
    try:
        tag = image.getexif().get(_TAG, 1)
    except (SyntaxError, ValueError, struct.error):
        return 1
    return int(tag) if tag in TRANSPOSES else 1


def is_pillows(tag: int) -> bool:
    """Whether the orientation that the compiled module has read from a file is sure to be Pillow's."""
    return tag == 1 or _reads_xmp()


@functools.cache
def _reads_xmp() -> bool:
    """Before 11.2, Pillow ignores the XMP data of JPEG and WebP files."""
    image = PIL.Image.Image()
    image.info["xmp"] = b'tiff:Orientation="6"'
    return orientation(image) == 6


def clear_orientation(image: PIL.Image.Image) -> None:
    """Takes the tag out of the `info` and EXIF objects that an image has, as turning it in place does."""
    if orientation(image) != 1:
        pixel = PIL.Image.new("L", (1, 1))
        pixel.info, pixel._exif = image.info, image.getexif()
        PIL.ImageOps.exif_transpose(pixel, in_place=True)


def with_orientation(info: dict[Any, Any], tag: int) -> dict[Any, Any]:
    """A copy of an image's `info` with another orientation."""
    pixel = PIL.Image.new("L", (1, 1))
    pixel.info = info
    upright = PIL.ImageOps.exif_transpose(pixel)
    if tag != 1:
        exif = upright.getexif()
        exif[_TAG] = tag
        upright.info["exif"] = exif.tobytes()
    return upright.info
