"""Stands in for `nvidia.nvimgcodec`. Decoding is recorded, and fused with the operators that follow.

- Chroma is upsampled smoothly, as in Pillow. nvImageCodec repeats it by default, so sharp colour edges
  differ.
- A bad or truncated file gives None, and a warning to the logger `headrace.compat`. To know that at once,
  `decode` reads the markers of a baseline JPEG, and decodes any other JPEG on trial.
- Results are uint8, in SRGB, GRAY or UNCHANGED. 16-bit grey is scaled, and `allow_any_depth` refuses deeper
  files.
- `max_num_cpu_threads` sets `hr.settings.threads`. `backends`, `options`, regions, metadata and decoding into
  an existing image are refused.
- Pillow encodes JPEG, PNG and WebP on the CPU, JPEG by default at quality 75 and 4:4:4.
"""

from typing import TYPE_CHECKING

from .._lacking import module_getattr
from ._decoder import CodeStream as CodeStream
from ._decoder import Decoder as Decoder
from ._encoder import Encoder as Encoder
from ._image import Image as Image
from ._image import as_image as as_image
from ._image import as_images as as_images
from ._image import from_dlpack as from_dlpack
from ._options import NVIMGCODEC_DEVICE_CPU_ONLY as NVIMGCODEC_DEVICE_CPU_ONLY
from ._options import NVIMGCODEC_DEVICE_CURRENT as NVIMGCODEC_DEVICE_CURRENT
from ._options import ChromaSubsampling as ChromaSubsampling
from ._options import ColorSpec as ColorSpec
from ._options import DecodeParams as DecodeParams
from ._options import EncodeParams as EncodeParams
from ._options import ImageBufferKind as ImageBufferKind
from ._options import JpegEncodeParams as JpegEncodeParams
from ._options import QualityType as QualityType
from ._options import SampleFormat as SampleFormat

_OTHER_NAMES = """
Backend BackendKind CodeStreamView Jpeg2kBitstreamType Jpeg2kEncodeParams Jpeg2kProgOrder LoadHintPolicy
Metadata MetadataFormat MetadataKind MetadataType Region
"""

if not TYPE_CHECKING:
    _missing = module_getattr("nvimgcodec", _OTHER_NAMES)

    def __getattr__(name: str) -> object:
        # nvImageCodec also has its enums' members at the top level.
        for enum in ColorSpec, ChromaSubsampling, QualityType, SampleFormat, ImageBufferKind:
            if name in enum.__members__:
                return enum[name]
        return _missing(name)

    del TYPE_CHECKING, module_getattr
