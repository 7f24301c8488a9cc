"""PBM, PGM and PPM, whose pixels are plain numbers. Pillow would scale them, and drop 8 bits of colours."""

from __future__ import annotations

import re

import numpy as np

from .._raster import Raster, usual_mode
from ._file import File, Page, Request, check_size, integer_type

SIGNATURE = re.compile(rb"P[1-6][\s#]")
_NUMBER = re.compile(rb"(?:\s|#[^\r\n]*[\r\n])+(\d{1,10})(?=\D)")
_LONGEST_HEADER = 1 << 18
_COMMENT = re.compile(rb"#[^\r\n]*")


class PnmPage(Page):
    codec = "pnm"

    def __init__(self, file: File) -> None:
        kind, at, numbers = int(file.start[1:2]), 2, []
        self._is_text, self._is_bitmap = kind <= 3, kind in (1, 4)
        for _ in range(2 if self._is_bitmap else 3):
            if not (found := _NUMBER.match(file.data, at, _LONGEST_HEADER)):
                raise ValueError(f"its header is bad, or longer than {_LONGEST_HEADER} bytes")
            numbers.append(int(found[1]))
            at = found.end()
        self.width, self.height, self._white = (*numbers, 1)[:3]
        if not 1 <= self._white <= 65535:
            raise ValueError(f"its largest value is {self._white}, but must be 1 to 65535")
        self.channels, self.precision = 3 if kind in (3, 6) else 1, self._white.bit_length()
        self.mode, self.dtype, self._first = usual_mode(self.channels), integer_type(self.precision), at + 1

    def read(self, file: File, request: Request) -> Raster:
        check_size(file, self.width, self.height, self.channels * self.dtype.itemsize)
        count = self.height * self.width * self.channels
        if self._is_text:
            text = _COMMENT.sub(b"", file.data[self._first - 1 :])
            # The digits of a bitmap need no spaces between them.
            words = re.findall(rb"\d", text) if self._is_bitmap else text.split()
            if len(words) < count:
                raise ValueError("the file is truncated")
            values = np.fromiter(map(int, words), self.dtype, count)
        elif self._is_bitmap:
            rows = np.frombuffer(file.read(self._first, self.height * -(-self.width // 8)), np.uint8)
            values = np.unpackbits(rows.reshape(self.height, -1), 1, self.width)
        else:
            stored = file.read(self._first, count * self.dtype.itemsize)
            values = np.frombuffer(stored, self.dtype.newbyteorder(">")).astype(self.dtype)
        pixels = values.reshape(self.height, self.width, self.channels)
        if self._is_bitmap:
            return Raster((pixels == 0) * np.uint8(255), "L")
        return Raster(pixels, self.mode, self.precision, white=self._white)


def write(raster: Raster) -> bytes:
    (height, width, channels), pixels = raster.shape, raster.array()
    white = max(int(raster.levels[1]), int(pixels.max()))
    header = f"P{5 if channels == 1 else 6}\n{width} {height}\n{white}\n"
    return header.encode() + pixels.astype(">u2" if white > 255 else "u1").tobytes()
