"""What each codec can hold, and which library writes it."""

from __future__ import annotations

from collections.abc import Callable
from functools import partial
from typing import Any, NamedTuple

import numpy as np

from .... import _core
from .._enums import SUBSAMPLINGS, ChromaSubsampling, QualityType
from .._nvjpeg2k import GpuJpeg2k
from .._options import EncodeParams
from .._raster import CHANNELS, Raster
from . import _jpeg2k_writing, _pnm, _tiff
from ._file import extra

Plan = dict[str, Any] | Callable[[], bytes]
"""The options of Pillow's `save`, which are the same for a whole batch, or the work that makes the file."""

_DEFAULT_QUALITY = 75


class _Holds(NamedTuple):
    modes: str
    types: str
    qualities: str
    subsamplings: str = "444"
    side: int = 2**31 - 1


_CODECS = {
    "jpeg": _Holds("L RGB YCbCr CMYK", "uint8", "QUALITY", "444 422 420 440 411", 65500),
    "png": _Holds("L LA RGB RGBA", "uint8 uint16", "LOSSLESS"),
    "webp": _Holds("L LA RGB RGBA", "uint8", "QUALITY LOSSLESS", "420", 16383),
    "bmp": _Holds("L RGB RGBA", "uint8", "LOSSLESS"),
    "pnm": _Holds("L RGB", "uint8 uint16", "LOSSLESS"),
    "tiff": _Holds(
        "L LA RGB RGBA YCbCr CMYK",
        "uint8 int8 uint16 int16 uint32 int32 uint64 int64 float16 float32 float64",
        "LOSSLESS",
    ),
    "jpeg2k": _Holds(
        "L LA RGB RGBA YCbCr", "uint8 int8 uint16 int16", "LOSSLESS QUALITY QUANTIZATION_STEP PSNR SIZE_RATIO"
    ),
}


def plan(codec: str, raster: Raster, params: EncodeParams, gpu: GpuJpeg2k) -> Plan:
    """Raises ValueError for what the codec cannot do."""
    _check(codec, raster, params)
    if codec == "jpeg2k":
        return _jpeg2k_writing.plan(raster, params, gpu)
    is_lossless, value = params.quality_type == QualityType.LOSSLESS, params.quality_value
    if codec == "pnm":
        return partial(_pnm.write, raster)
    if codec == "tiff":
        return partial(_tiff.write, raster, not is_lossless or value != 0, params._tile)
    if codec == "bmp":
        # Pillow's files do not say that their fourth byte is alpha.
        return partial(_with_imagecodecs, "bmp", raster) if raster.mode == "RGBA" else {}
    if codec == "png":
        level = _in_range(value, 0, 9) if is_lossless else 6
        return (
            {"compress_level": level}
            if raster.dtype == np.uint8
            else partial(_with_imagecodecs, "png", raster, level=level)
        )
    quality = _in_range(value, 1, 100) if params.quality_type == QualityType.QUALITY else _DEFAULT_QUALITY
    if codec == "webp":
        return {"quality": quality, "lossless": is_lossless, "exact": True}
    own = params.jpeg_params
    factors = next((key for key, name in SUBSAMPLINGS.items() if name == params.chroma_subsampling), (1, 1))
    if (subsampling := {(1, 1): "4:4:4", (2, 1): "4:2:2", (2, 2): "4:2:0"}.get(factors)) is not None:
        options = {"progressive": own.progressive, "optimize": own.optimized_huffman}
        return {"quality": quality, "subsampling": subsampling, **options}
    if own.progressive or raster.mode != "RGB":
        raise ValueError("CSS_440 and CSS_411 are for baseline files of RGB images")
    return partial(
        _with_imagecodecs, "jpeg8", raster, level=quality, subsampling=factors, optimize=own.optimized_huffman
    )


def _check(codec: str, raster: Raster, params: EncodeParams) -> None:
    holds, kind, channels = _CODECS[codec], QualityType(params.quality_type), raster.shape[2]
    if channels != CHANNELS[raster.mode] and codec not in ("tiff", "jpeg2k"):
        raise ValueError(f"it has {channels} channels, which only tiff and jpeg2k hold")
    chroma = params.chroma_subsampling
    subsamplings = "444" if kind == QualityType.LOSSLESS else holds.subsamplings
    for what, asked, known in [
        ("the colours are", raster.mode, holds.modes),
        ("the type is", raster.dtype.name, holds.types),
        ("quality_type is", kind.name, f"DEFAULT {holds.qualities}"),
        (
            "the chroma is",
            "GRAY" if chroma is None else ChromaSubsampling(chroma).name[4:],
            f"GRAY {subsamplings}",
        ),
    ]:
        if asked not in known.split():
            raise ValueError(f"{what} {asked}, but must be one of {known.replace(' ', ', ')}")
    if kind == QualityType.DEFAULT and params.quality_value:
        raise ValueError("quality_value needs a quality_type")
    if max(raster.shape[:2]) > holds.side:
        raise ValueError(f"its sides may have up to {holds.side} pixels")
    if (tile := params._tile) and not (
        codec == "jpeg2k" or (codec == "tiff" and tile[0] % 16 == tile[1] % 16 == 0)
    ):
        raise ValueError("tiles are for jpeg2k, and for tiff in multiples of 16")
    if tile and min(tile) < 0:
        raise ValueError(f"the tiles are {tile[0]}x{tile[1]}")
    if tile and codec == "tiff" and tile[0] * tile[1] > _core.settings.max_pixels:  # Each is stored whole.
        raise ValueError(f"the tiles are {tile[0]}x{tile[1]}, which is more than settings.max_pixels")


def _in_range(value: float, least: int, most: int) -> int:
    if not least <= value <= most:
        raise ValueError(f"quality_value is {value}, but must be {least} to {most}")
    return round(value)


def _with_imagecodecs(name: str, raster: Raster, **options: Any) -> bytes:
    encode = getattr(extra("imagecodecs", "Writing this file"), f"{name}_encode")
    return bytes(encode(np.ascontiguousarray(raster.array()), **options))
