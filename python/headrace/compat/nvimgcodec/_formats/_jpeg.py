"""JPEG. Headrace's own decoders take 8-bit files, and libjpeg-turbo those of other depths."""

from __future__ import annotations

import struct
from collections.abc import Iterator
from dataclasses import replace

from .... import _core
from .._enums import SUBSAMPLINGS, ColorSpec
from .._raster import Raster
from ._file import File, Page, Request, check_size, extra, integer_type, naming_failures
from ._pictures import read_with_pillow

SIGNATURE = b"\xff\xd8\xff"
_FRAMES = set(range(0xC0, 0xD0)) - {0xC4, 0xC8, 0xCC}
_SCAN, _JFIF, _ADOBE = 0xDA, 0xE0, 0xEE
# Adobe's segment, with no transform of the colours.
_SAYS_RGB = b"\xff\xee\0\x0eAdobe\0\x64\0\0\0\0\0"


class JpegPage(Page):
    codec = "jpeg"

    def __init__(self, file: File) -> None:
        data, frame, transform, is_lossless = file.data, b"", None, False
        self._jfifs: list[int] = []
        for marker, start, end in _segments(data):
            if marker in _FRAMES:
                frame, is_lossless = data[start:end], marker % 4 == 3
            elif marker == _JFIF and data.startswith(b"JFIF\0", start) and end - start >= 14:
                self._jfifs.append(start)
            elif marker == _ADOBE and data.startswith(b"Adobe", start) and end - start >= 12:
                transform = data[start + 11]
            self._scan = start - 4
        if len(frame) < 9 or frame[5] not in (1, 3, 4) or len(frame) != 6 + 3 * frame[5]:
            raise ValueError("its frame header is missing or bad")
        self.precision, self.height, self.width, self.channels = struct.unpack_from(">BHHB", frame)
        self.dtype, self.mode = integer_type(self.precision), {1: "L", 3: "RGB", 4: "CMYK"}[self.channels]
        # These are libjpeg's rules.
        says_rgb = frame[6::3] == b"RGB" or is_lossless if transform is None else transform == 0
        if self.channels == 3 and (self._jfifs or not says_rgb):
            self.mode = "YCbCr"
        if self.channels == 4 and transform == 2:
            self.color_spec = ColorSpec.YCCK
        if self.channels > 1:
            (across, down), (chroma_across, chroma_down) = (divmod(byte, 16) for byte in frame[7:11:3])
            self.subsampling = SUBSAMPLINGS.get((across // (chroma_across or 1), down // (chroma_down or 1)))

    def read(self, file: File, request: Request) -> Raster:
        if self.precision == 8:
            if self.mode == "YCbCr" and request.mode in ("L", "YCbCr"):
                return replace(read_with_pillow(file, self.unconverted(file)), mode="YCbCr")
            return read_with_pillow(file, file.data)
        check_size(file, self.width, self.height, self.channels * self.dtype.itemsize)
        _core.check_scans(file.data, file.name)
        if file.data.rfind(b"\xff\xd9") < self._scan:  # libjpeg would fill in the rest.
            raise ValueError("the file is truncated")
        pixels = extra("imagecodecs", f"A JPEG of {self.precision} bits").jpeg8_decode(file.data)
        mode = "RGB" if self.mode == "YCbCr" else self.mode
        return Raster(pixels.reshape(self.height, self.width, self.channels), mode, self.precision)

    def unconverted(self, file: File) -> bytes:
        """The file, relabelled as RGB, so that any decoder gives its Y, Cb and Cr as they are stored."""
        header = bytearray(file.data[: self._scan])
        for start in self._jfifs:
            header[start : start + 4] = b"none"
        return b"".join([header, _SAYS_RGB, memoryview(file.data)[self._scan :]])


def recorded(file: File, mode: str | None) -> Raster | None:
    """The file as a node, if it is a JPEG that Headrace can decode later, on its way to `mode`."""
    if not file.start.startswith(SIGNATURE):
        return None
    data, is_ycc = file.data, False
    if mode in ("L", "YCbCr"):
        with naming_failures(file):
            page = JpegPage(file)
        if is_ycc := page.mode == "YCbCr":
            data = page.unconverted(file)
    node = _core.open_bytes(data, file.name)
    return None if node is None else Raster(node, "YCbCr" if is_ycc else node.mode, 8, node.orientation)


def claimed_shape(data: bytes) -> tuple[int, ...]:
    """The height, width and channels in the first frame header, whatever else is wrong. Zeros without one."""
    starts = (start for marker, start, _ in _segments(data) if marker in _FRAMES)
    return next((struct.unpack_from(">xHHB", data, start) for start in starts), (0, 0, 0))


def _segments(data: bytes) -> Iterator[tuple[int, int, int]]:
    """The marker and the extent of each segment's body, up to the first scan's."""
    at = 2
    while 0 <= (at := data.find(b"\xff", at)) <= len(data) - 4:
        marker = data[at + 1]
        if marker in (0, 1, 0xFF) or 0xD0 <= marker <= 0xD9:
            at += 1
            continue
        start, at = at + 4, at + 2 + max(2, int.from_bytes(data[at + 2 : at + 4], "big"))
        yield marker, start, at
        if marker == _SCAN:
            return
    raise ValueError("the file ends before its first scan")
