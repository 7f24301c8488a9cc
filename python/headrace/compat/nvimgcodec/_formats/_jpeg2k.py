"""Reading JPEG 2000. The boxes of JP2 are read here, so that every decoder gets the same bare codestream."""

from __future__ import annotations

import struct
from collections.abc import Iterator

import numpy as np

from ...._io._jpeg2000 import check_blocks
from .._enums import SUBSAMPLINGS, ColorSpec
from .._raster import Box, Raster, usual_mode
from ._file import (
    JP2_SIGNATURE,
    JPEG2K_SIGNATURES,
    File,
    Page,
    Request,
    Tiles,
    check_size,
    extra,
    has_extra,
    integer_type,
)
from ._pictures import read_with_pillow

SRGB, GREY, SYCC, _CMYK = 16, 17, 18, 12
# The ends and starts of the image, then the size and start of the tiles, on the codestream's grid.
_GRID = struct.Struct(">8I")
_GRID_AT, _COMPONENTS_AT = 8, 42
_TILE_LENGTHS, _PACKET_LENGTHS, _PACKET_HEADERS, _TILE_PART = 0xFF55, 0xFF57, 0xFF60, 0xFF90
_LEAST_TILE_BYTES = 14
_END = b"\xff\xd9"


class Jpeg2kPage(Page):
    codec = "jpeg2k"

    def __init__(self, file: File) -> None:
        data = memoryview(file.data)
        boxes = {b"jp2c": data} if not file.start.startswith(JP2_SIGNATURE) else dict(_boxes(data))
        boxes |= dict(reversed([*_boxes(boxes.get(b"jp2h", data[:0]))]))
        if (stream := boxes.get(b"jp2c", data[:0]))[:4] != JPEG2K_SIGNATURES[1]:
            raise ValueError("it holds no codestream")
        self._stream, self._grid = stream, _GRID.unpack_from(stream, _GRID_AT)
        right, bottom, left, top, tile_width, tile_height, tiles_left, tiles_top = self._grid
        (count,) = struct.unpack_from(">H", stream, _COMPONENTS_AT - 2)
        components = list(struct.iter_unpack("3B", stream[_COMPONENTS_AT:][: 3 * count]))
        if not components or not (0 <= left - tiles_left < tile_width and 0 <= top - tiles_top < tile_height):
            raise ValueError("its header is bad")
        self.width, self.height, self.channels = right - left, bottom - top, count
        self.tiles = Tiles(tile_width, tile_height, left - tiles_left, top - tiles_top)
        depth = components[0][0]
        self._is_subsampled = any(component[1:] != (1, 1) for component in components)
        self._is_even = all(component[0] == depth for component in components)
        self.subsampling = SUBSAMPLINGS.get(components[min(1, count - 1)][1:])
        if palette := boxes.get(b"pclr"):
            self.channels, depth, self.color_spec = palette[2], palette[3], ColorSpec.PALETTE
        self.precision = depth % 128 + 1
        self.dtype, self.mode = integer_type(self.precision, depth >= 128), usual_mode(max(self.channels, 1))
        colours = bytes(boxes.get(b"colr", b"\0"))
        space, self.profile = (
            (int.from_bytes(colours[3:7], "big"), b"") if colours[0] == 1 else (0, colours[3:])
        )
        if (space == SYCC and self.channels >= 3) or (count == 3 and self._is_subsampled):
            self.mode = "YCbCr"
        elif space == _CMYK and self.channels >= 4:
            self.mode = "CMYK"
        # Each channel has a type, of which colour is 0, and the number of its colour.
        roles = sorted(struct.iter_unpack(">3H", boxes.get(b"cdef", data[:0])[2:]), key=lambda role: role[1:])
        self._order = [role[0] for role in roles]
        if sorted(self._order) != list(range(count)):
            self._order = list(range(count))

    def check_tiles(self) -> None:
        """A decoder allocates kilobytes for each tile and component before it reads any."""
        right, bottom, _, _, width, height, left, top = self._grid
        tiles = -((left - right) // width) * -((top - bottom) // height)
        if tiles * max(len(self._order), _LEAST_TILE_BYTES) > len(self._stream):
            raise ValueError(f"it is truncated: {len(self._stream)} bytes cannot hold its {tiles} tiles")

    def read(self, file: File, request: Request) -> Raster:
        self.check_tiles()
        if self._is_subsampled or self.color_spec == ColorSpec.PALETTE:
            # OpenJPEG looks up palettes and spreads chroma, on its way to RGB.
            check_size(file, self.width, self.height, self.channels * self.dtype.itemsize)
            check_blocks(file.data, file.name)
            return self._read_on_host(file, file.data, "RGB" if self.mode == "YCbCr" else self.mode, request)
        stream, (left, top, right, bottom) = self._tiles_under(request.box)
        shape = (bottom - top, right - left, self.channels)
        check_size(file, shape[1], shape[0], self.channels * self.dtype.itemsize)
        check_blocks(stream, file.name)
        # The GPU's library would fill in what a truncated file lacks. DICOM pads a file with one byte.
        is_whole = _END in stream[-3:]
        # It also garbles or refuses an image that does not start at the origin of its grid.
        is_at_origin = _GRID.unpack_from(stream, _GRID_AT)[2:4] == (0, 0)
        suits_gpu = self._is_even and is_whole and is_at_origin and request.gpu.takes(shape[2], self.dtype)
        if suits_gpu and (tensor := request.gpu.decode(stream, shape, self.dtype)) is not None:
            raster = Raster(tensor, self.mode, self.precision)
        else:
            raster = self._read_on_host(file, stream, self.mode, request)
        if self._order != sorted(self._order):
            raster.pixels = raster.array()[..., self._order]
        raster.origin = (left, top)
        return raster

    def _read_on_host(self, file: File, data: bytes, mode: str, request: Request) -> Raster:
        suits_pillow = (self.precision, self.channels) in ((8, 1), (8, 2), (8, 3), (8, 4), (16, 1))
        # Of these two, only Pillow takes every sampling, and only imagecodecs lets other threads run.
        if suits_pillow and self.dtype.kind == "u" and (self._is_subsampled or not has_extra()):
            raster = read_with_pillow(file, data)
            raster.mode = mode if raster.shape[2] == self.channels else raster.mode
            return raster
        codecs = extra("imagecodecs", f"A JPEG 2000 file of {self.precision} bits")
        pixels = codecs.jpeg2k_decode(data, planar=False, numthreads=request.threads)
        return Raster(np.atleast_3d(pixels), mode, self.precision)

    def _tiles_under(self, box: Box) -> tuple[bytes, Box]:
        """A codestream of only the tiles that `box` touches, and their extent in the image.

        Tiles are coded apart, and keep their places on the grid, so they decode to the same values.
        """
        stream, whole = self._stream, (0, 0, self.width, self.height)
        right, bottom, left, top, width, height, grid_left, grid_top = self._grid
        columns = range((box[0] + left - grid_left) // width, -((grid_left - left - box[2]) // width))
        rows = range((box[1] + top - grid_top) // height, -((grid_top - top - box[3]) // height))
        x, y = grid_left + columns.start * width, grid_top + rows.start * height
        x0, y0 = max(x, left), max(y, top)
        x1, y1 = min(x + len(columns) * width, right), min(y + len(rows) * height, bottom)
        if (extent := (x0 - left, y0 - top, x1 - left, y1 - top)) == whole:
            return bytes(stream), whole
        kept, at, across = bytearray(stream[:2]), 2, -((grid_left - right) // width)
        while (marker := int.from_bytes(stream[at : at + 2], "big")) != _TILE_PART:
            if marker == _PACKET_HEADERS:  # They lie together, for all tiles.
                return bytes(stream), whole
            end = at + 2 + struct.unpack_from(">H", stream, at + 2)[0]
            kept += b"" if marker in (_TILE_LENGTHS, _PACKET_LENGTHS) else stream[at:end]
            at = end
        _GRID.pack_into(kept, _GRID_AT, x1, y1, x0, y0, width, height, x, y)
        while stream[at : at + 2] != _END:
            marker, _, tile, size = struct.unpack_from(">HHHI", stream, at)
            size = size or len(stream) - 2 - at
            if marker != _TILE_PART or size < 12:
                raise ValueError("its tiles are damaged")
            row, column = divmod(tile, across)
            if row in rows and column in columns:
                number = rows.index(row) * len(columns) + columns.index(column)
                kept += b"".join([stream[at : at + 4], number.to_bytes(2, "big"), stream[at + 6 : at + size]])
            at += size
        return bytes(kept + _END), extent


def _boxes(data: memoryview) -> Iterator[tuple[bytes, memoryview]]:
    """Each box's name and contents, up to the first codestream."""
    while len(data) >= 8:
        size, name = struct.unpack_from(">I4s", data)
        start, size = (16, struct.unpack_from(">Q", data, 8)[0]) if size == 1 else (8, size or len(data))
        yield name, data[start:size]
        if name == b"jp2c" or size < start:
            return
        data = data[size:]
