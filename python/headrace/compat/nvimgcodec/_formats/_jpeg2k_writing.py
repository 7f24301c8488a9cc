"""Writing JPEG 2000. nvJPEG2000, OpenJPEG or OpenJPH makes the codestream, and JP2's boxes are added here."""

from __future__ import annotations

import math
import struct
from collections.abc import Callable
from functools import partial

import numpy as np

from ...._io import _pillow, _saving
from ...cvcuda._tensor import Tensor, as_tensor
from .._enums import Jpeg2kBitstreamType, Jpeg2kProgOrder, QualityType
from .._memory import strides_of
from .._nvjpeg2k import Coding, GpuJpeg2k
from .._options import EncodeParams
from .._raster import Raster
from ._file import JP2_SIGNATURE, extra
from ._jpeg2k import GREY, SRGB, SYCC

_MOST_TILES = 65535
_DEFAULT_PSNR = 50.0


def plan(raster: Raster, params: EncodeParams, gpu: GpuJpeg2k) -> Callable[[], bytes]:
    """The work that makes the file. It, or this, raises ValueError for what cannot be done."""
    own, (height, width, _) = params.jpeg2k_params, raster.shape
    if own.mct_mode not in (0, 1) or (own.mct_mode and not raster.mode.startswith("RGB")):
        raise ValueError(f"mct_mode is {own.mct_mode}, but must be 0, or 1 for an image that stays RGB")
    block = (own.code_block_size[0], own.code_block_size[1])
    if any(side < 4 or side.bit_count() != 1 for side in block) or math.prod(block) > 4096:
        raise ValueError(
            f"code_block_size is {block}, but needs powers of two from 4, and an area up to 4096"
        )
    tile = params._tile and (min(params._tile[0], width), min(params._tile[1], height))
    if tile and -(-width // tile[0]) * -(-height // tile[1]) > _MOST_TILES:
        raise ValueError(f"a file holds up to {_MOST_TILES} tiles; make them larger")
    if not 1 <= own.num_resolutions <= 33:
        raise ValueError(f"num_resolutions is {own.num_resolutions}, but must be 1 to 33")
    coding = Coding(
        raster.precision,
        *_quality(params, raster.precision),
        tile=None if tile == (width, height) else tile,
        block=block,
        resolutions=min(own.num_resolutions, min(tile or (width, height)).bit_length()),
        order=Jpeg2kProgOrder(own.prog_order),
        mixes_colours=bool(own.mct_mode),
        is_high_throughput=own.ht,
    )
    return partial(_write, raster, coding, own.bitstream_type == Jpeg2kBitstreamType.JP2, gpu)


def _quality(params: EncodeParams, precision: int) -> tuple[float | None, float | None]:
    """A PSNR or a ratio of sizes, since every encoder can aim for the first."""
    kind, value = params.quality_type, params.quality_value
    if kind in (QualityType.DEFAULT, QualityType.LOSSLESS):
        return _DEFAULT_PSNR if kind == QualityType.DEFAULT else None, None
    if kind == QualityType.QUALITY and 1 <= value <= 100:
        # The error grows with JPEG's scale for its quantisers, from 37 dB at quality 50.
        return 37 - 10 * math.log10(50 / value if value < 50 else max(2 - value / 50, 0.01)), None
    if kind == QualityType.QUANTIZATION_STEP and 0 < value <= 2**precision:
        return 20 * math.log10(2**precision * 12**0.5 / value), None
    if kind == QualityType.PSNR and 0 < value < 1000:
        return value, None
    if kind == QualityType.SIZE_RATIO and 0 < value < 1:
        return None, value
    raise ValueError(f"quality_value is {value}, which is out of range for {QualityType(kind).name}")


def _write(raster: Raster, coding: Coding, has_boxes: bool, gpu: GpuJpeg2k) -> bytes:
    stream = None
    if coding.ratio is None and gpu.takes(raster.shape[2], raster.dtype):
        stream = gpu.encode(_packed(raster), coding)
    stream = stream or _on_host(raster, coding)
    return _in_boxes(stream, raster) if has_boxes else stream


def _packed(raster: Raster) -> Tensor:
    pixels, size = as_tensor(raster.memory(), "HWC"), raster.dtype.itemsize
    down, *steps = strides_of(pixels)
    if down > 0 and steps == [raster.shape[2] * size, size]:
        return pixels
    return as_tensor(np.array(pixels, order="C"), "HWC")


def _on_host(raster: Raster, coding: Coding) -> bytes:
    pixels, channels = np.ascontiguousarray(raster.array()), raster.shape[2]
    is_lossless, is_full = (
        coding.psnr is None and coding.ratio is None,
        coding.precision == 8 * pixels.itemsize,
    )
    # Pillow has all of OpenJPEG's options, but few types, and garbles 16-bit tiles.
    has_bytes, has_grey = (
        pixels.dtype == np.uint8 and channels <= 4,
        pixels.dtype == np.uint16 and channels == 1,
    )
    if is_full and not coding.is_high_throughput and (has_bytes or (has_grey and not coding.tile)):
        layers = [1 / coding.ratio] if coding.ratio else [coding.psnr] if coding.psnr else None
        return _saving.saved(
            _pillow.to_image(pixels, ("L", "LA", "RGB", "RGBA")[channels - 1] if has_bytes else "I;16"),
            "JPEG2000",
            no_jp2=True,
            irreversible=not is_lossless,
            quality_mode="rates" if coding.ratio else "dB",
            quality_layers=layers,
            tile_size=coding.tile,
            codeblock_size=coding.block,
            num_resolutions=coding.resolutions,
            progression=Jpeg2kProgOrder(coding.order).name,
            mct=int(coding.mixes_colours),
        )
    if coding.ratio or (not is_full if coding.is_high_throughput else coding.tile):
        raise ValueError(
            "on the host, SIZE_RATIO is for 8-bit images and 16-bit grey without ht, tiles of deeper "
            "images need ht, and ht needs a precision that fills the type"
        )
    codecs = extra("imagecodecs", "Writing this JPEG 2000 file")
    pixels = pixels[..., 0] if channels == 1 else pixels
    if coding.is_high_throughput:
        options = {"tile": coding.tile, "rgb": coding.mixes_colours, "resolutions": coding.resolutions - 1}
        return bytes(
            codecs.htj2k_encode(pixels, coding.step or None, planar=False, reversible=is_lossless, **options)
        )
    options = {
        "mct": coding.mixes_colours,
        "resolutions": coding.resolutions,
        "bitspersample": coding.precision,
    }
    level = coding.psnr and math.ceil(coding.psnr)
    return bytes(
        codecs.jpeg2k_encode(
            pixels, level, codecformat="j2k", planar=False, reversible=is_lossless, **options
        )
    )


def _in_boxes(stream: bytes, raster: Raster) -> bytes:
    def box(name: bytes, contents: bytes) -> bytes:
        return struct.pack(">I4s", 8 + len(contents), name) + contents

    height, width, channels = raster.shape
    depth = raster.precision - 1 + 128 * (raster.dtype.kind == "i")
    space = SYCC if raster.mode == "YCbCr" else SRGB if channels >= 3 else GREY
    header = box(b"ihdr", struct.pack(">IIH4B", height, width, channels, depth, 7, 0, 0))
    header += box(b"colr", struct.pack(">3BI", 1, 0, 0, space))
    if raster.mode.endswith("A"):
        roles = [(index, 0, index + 1) for index in range(channels - 1)] + [(channels - 1, 1, 0)]
        header += box(b"cdef", struct.pack(">H", channels) + np.array(roles, ">u2").tobytes())
    return JP2_SIGNATURE + box(b"ftyp", b"jp2 \0\0\0\0jp2 ") + box(b"jp2h", header) + box(b"jp2c", stream)
