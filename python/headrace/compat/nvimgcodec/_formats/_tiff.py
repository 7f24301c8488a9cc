"""TIFF's pixels, through tifffile. A region reads only the strips or tiles that it touches."""

from __future__ import annotations

import io
import itertools
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ...._io import _jpeg2000, _pillow
from .._enums import SUBSAMPLINGS, ColorSpec
from .._raster import CHANNELS, Raster, usual_mode
from . import _jpeg
from ._file import JPEG2K_SIGNATURES, File, Page, Request, Tiles, check_size, extra, has_extra, integer_type
from ._jpeg2k import Jpeg2kPage
from ._pictures import read_with_pillow
from ._tiff_tags import TYPES, Directory

_WIDTH, _HEIGHT, _BITS, _COMPRESSION, _PHOTOMETRIC, _ORIENTATION, _SAMPLES = 256, 257, 258, 259, 262, 274, 277
_COLOUR_MAP, _TILE_WIDTH, _TILE_HEIGHT, _SAMPLE_FORMAT, _SUBSAMPLING = 320, 322, 323, 339, 530
_WHITE_IS_ZERO, _GREY, _RGB, _PALETTE, _MASK, _INKS, _YCBCR = range(7)
_OLD_JPEG = 6
# The compressions whose decoders give RGB for YCbCr: JPEG, and JPEG 2000.
_CONVERTING = 7, 34892, 33003, 33004, 33005, 34712
# Those whose strips and tiles are files with a size of their own. The further ones are PNG and WebP.
_EMBEDDING = *_CONVERTING, 34933, 34927, 50001
_MOST_SAMPLES = 65535


@dataclass(slots=True)
class _Segments:
    """A page's strips or tiles. Any thread may decode one."""

    decode: Callable[..., Any]
    offsets: tuple[int, ...]
    sizes: tuple[int, ...]
    width: int
    height: int
    planes: int
    dtype: np.dtype[Any]


class TiffPage(Page):
    codec = "tiff"
    _segments: _Segments | None = None

    def __init__(self, file: File, offset: int) -> None:
        tags = Directory(file, offset)
        self._offset, self._orientation = tags.offset, tags.number(_ORIENTATION, 1)
        self.width, self.height = tags.number(_WIDTH), tags.number(_HEIGHT)
        self._samples = self.channels = tags.number(_SAMPLES, len(tags.numbers(_BITS)) or 1)
        if self._samples > _MOST_SAMPLES:
            raise ValueError(f"a pixel has {self._samples} samples, but TIFF allows {_MOST_SAMPLES}")
        self._bits = self.precision = max(tags.numbers(_BITS) or [1])
        self._photometric, compression = tags.number(_PHOTOMETRIC, _GREY), tags.number(_COMPRESSION, 1)
        if (kind := tags.number(_SAMPLE_FORMAT, 1)) > 4:
            raise ValueError("its values are complex numbers")
        self.dtype = integer_type(self._bits, kind == 2)
        if kind == 3:
            self.dtype = np.dtype(f"f{self.dtype.itemsize}")
        self.tiles = Tiles(tags.number(_TILE_WIDTH) or self.width, tags.number(_TILE_HEIGHT) or self.height)
        self.mode = usual_mode(max(self.channels, 1))
        # Pillow's libtiff knows the colour spaces and samplings that tifffile leaves alone.
        self._needs_libtiff = self._photometric > _YCBCR and self._bits == 8 and self.channels == 3
        if self._photometric == _PALETTE:
            self.channels, self.mode, self.color_spec = 3, "RGB", ColorSpec.PALETTE
            self.precision, self.dtype = 16, np.dtype(np.uint16)
        elif self._photometric == _INKS and self.channels >= 4:
            self.mode = "CMYK"
        elif self._photometric == _YCBCR and self.channels == 3:
            across, down = tags.numbers(_SUBSAMPLING) or (2, 2)
            self.mode, self.subsampling = "YCbCr", SUBSAMPLINGS.get((across, down))
            self._needs_libtiff = compression not in _CONVERTING and (across, down) != (1, 1)
        self._needs_libtiff |= compression == _OLD_JPEG
        self._embeds_files = compression in _EMBEDDING
        self._gives_rgb = self.mode == "YCbCr" and compression in _CONVERTING

    def read(self, file: File, request: Request) -> Raster:
        is_shallow = self._bits <= 8 and not (request.any_depth and self._photometric == _PALETTE)
        has_two_bytes = self._bits == 16 and (self.channels == 1 or not request.any_depth)
        suits_pillow = self.dtype.kind == "u" and self.channels <= 4 and (is_shallow or has_two_bytes)
        if self._needs_libtiff or (suits_pillow and not has_extra()):
            raster = self._read_with_pillow(file)
        else:
            raster = self._coloured(file, self._read_samples(file, request))
            raster.origin = request.box[:2]
        raster.orientation = self._orientation
        return raster

    def _read_with_pillow(self, file: File) -> Raster:
        """Pillow gets a file that starts with this page, and that it has no reason to turn."""
        check_size(file, self.width, self.height, self.channels)
        tags, data = Directory(file, self._offset), bytearray(file.data)
        tags.pointer.pack_into(data, tags.pointer.size, tags.offset)
        if entry := tags.entries.get(_ORIENTATION):
            upright = np.ones(1, TYPES[entry.type].newbyteorder(tags.order)).tobytes()
            data[entry.start : entry.start + len(upright)] = upright
        return read_with_pillow(file, bytes(data))

    def _coloured(self, file: File, samples: NDArray[Any]) -> Raster:
        if self._photometric == _PALETTE:
            colours = Directory(file, self._offset).values(_COLOUR_MAP).astype(np.uint16).reshape(3, -1).T
            # Some programs store bytes here, and Pillow stores them times 256.
            colours = colours * np.uint16(257) if colours.max() < 256 else colours
            white = 65535 if (colours & 255).any() else 255 * 256
            return Raster(colours[samples[..., 0].astype(np.intp)], "RGB", 16, white=white)
        raster = Raster(samples, "RGB" if self._gives_rgb else self.mode, self.precision)
        if self._bits == 1:
            raster = Raster(samples * np.uint8(255), self.mode)
        if self._photometric == _WHITE_IS_ZERO:
            grey = raster.array()[..., 0]
            np.subtract(sum(raster.levels), grey, grey)
        return raster

    def _read_samples(self, file: File, request: Request) -> NDArray[Any]:
        left, top, right, bottom = request.box
        check_size(file, right - left, bottom - top, max(self._samples, 3) * self.dtype.itemsize)
        parts = self._segments = self._segments or self._find_segments(file)
        across, down = -(-self.width // parts.width), -(-self.height // parts.height)
        if min(len(parts.offsets), len(parts.sizes)) < parts.planes * across * down:
            raise ValueError("some of its strips or tiles are missing")
        samples = np.zeros((bottom - top, right - left, self._samples), parts.dtype)

        def place(job: tuple[int, int, int]) -> None:
            plane, row, column = job
            index, x, y = (plane * down + row) * across + column, column * parts.width, row * parts.height
            if parts.offsets[index] and parts.sizes[index]:  # Sparse files leave out empty tiles.
                data = file.read(parts.offsets[index], parts.sizes[index])
                if self._embeds_files:
                    _check_embedded(data, parts.width * parts.height * self._samples)
                values = parts.decode(data, index)[0][0]
                x0, y0, x1, y1 = (
                    max(x, left),
                    max(y, top),
                    min(x + parts.width, right),
                    min(y + parts.height, bottom),
                )
                part = samples[y0 - top : y1 - top, x0 - left : x1 - left]
                part = part if parts.planes == 1 else part[..., plane : plane + 1]
                part[...] = values[y0 - y : y1 - y, x0 - x : x1 - x].reshape(part.shape)

        rows = range(top // parts.height, -(-bottom // parts.height))
        columns = range(left // parts.width, -(-right // parts.width))
        jobs = list(itertools.product(range(parts.planes), rows, columns))
        # Threads pay only where a library has much to do without the GIL.
        is_shared = request.threads > 1 and samples.nbytes > 1 << 20
        shares = [jobs[first :: request.threads] for first in range(request.threads)] if is_shared else [jobs]
        _pillow.in_parallel(lambda share: [*map(place, share)], shares)
        return samples

    def _find_segments(self, file: File) -> _Segments:
        tifffile, _ = (extra(name, "This TIFF") for name in ("tifffile", "imagecodecs"))
        # These two kinds of file would have all their pages read.
        with file.open() as handle, tifffile.TiffFile(handle, is_lsm=False, is_scanimage=False) as tiff:
            tiff.filehandle.seek(self._offset)
            page = tifffile.TiffPage(tiff, index=0)
            if page.imagedepth > 1 or page.dtype is None:
                raise ValueError("it is a volume, or its type of values is unknown")
            width, height = page.tilewidth or self.width, page.tilelength or page.rowsperstrip or self.height
            check_size(file, width, height, self._samples * self.dtype.itemsize)
            decode = partial(page.decode, jpegtables=page.jpegtables, jpegheader=page.jpegheader)
        dtype = np.dtype(np.uint8) if self._bits == 1 else page.dtype
        return _Segments(decode, page.dataoffsets, page.databytecounts, width, height, page.shaped[0], dtype)


def _check_embedded(data: bytes, values: int) -> None:
    """Its decoder would allocate whatever it says. Writers pad some, so it may have more than `values`."""
    if data.startswith(_jpeg.SIGNATURE):
        height, width, channels = _jpeg.claimed_shape(data)
    elif data.startswith(JPEG2K_SIGNATURES):
        page = Jpeg2kPage(File(data))
        page.check_tiles()
        _jpeg2000.check_blocks(data, "a strip or tile")
        height, width, channels = page.height, page.width, page.channels
    elif data.startswith((b"\x89PNG", b"RIFF")):
        (width, height), channels = _pillow.read_header(data).size, 1
    else:
        return
    if width * height * channels > max(4 * values, 1 << 24):
        raise ValueError(f"a strip or tile holds an image of {width}x{height}, which cannot fit it")


def write(raster: Raster, is_compressed: bool, tile: tuple[int, int] | None) -> bytes:
    tifffile, _ = (extra(name, "Writing a TIFF") for name in ("tifffile", "imagecodecs"))
    pixels, file = raster.array(), io.BytesIO()
    colours, has_alpha = raster.mode.removesuffix("A"), raster.mode.endswith("A")
    others = pixels.shape[2] - CHANNELS[colours]
    tifffile.imwrite(
        file,
        pixels[..., 0] if pixels.shape[2] == 1 else pixels,
        photometric={"L": _GREY, "RGB": _RGB, "YCbCr": _YCBCR, "CMYK": _INKS}[colours],
        planarconfig="contig" if pixels.shape[2] > 1 else None,
        extrasamples=[2 if has_alpha and index == 0 else 0 for index in range(others)] or None,
        compression="lzw" if is_compressed else None,
        predictor=is_compressed and pixels.dtype.kind in "iu" and pixels.itemsize <= 4,
        subsampling=(1, 1) if colours == "YCbCr" else None,
        tile=tile and tile[::-1],
        metadata=None,
    )
    return file.getvalue()
