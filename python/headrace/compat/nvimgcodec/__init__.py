"""Stands in for `nvidia.nvimgcodec`. Decoding is recorded, and fused with the operators that follow.

It has these formats, and reads all others that Pillow knows. Where "codecs" is noted, that extra is needed,
and `ImportError` is raised without it.

- JPEG: 8 bits. 12-bit and lossless files are only read. Codecs: other depths than 8; writing 4:4:0 and 4:1:1.
- PNG: 8 or 16 bits, 1 to 4 channels. Codecs: keeping 16-bit colours; writing 16 bits.
- JPEG 2000: up to 16 bits, signed or not, any number of channels, tiles and HTJ2K. Codecs: anything but 8
  bits and 16-bit grey; writing HTJ2K.
- TIFF: integers and floats, any number of channels, pages, tiles and BigTIFF. Codecs: writing; keeping 16-bit
  colours; other types; over 4 channels; regions of large files.
- PNM: up to 16 bits, grey or RGB.
- BMP and WebP: 8 bits. Codecs: writing BMP with alpha.

With nvJPEG2000, the CPU still takes palettes, subsampled chroma, images with an offset, regions that leave
out the first tile, and whatever that library refuses. These things differ from nvImageCodec:

- `backends` with only `CPU_ONLY` decodes into host memory. Any other list uses the GPU where it can, and the
  CPU for the rest. Load hints, `options` and `pin_memory` have no effect. `max_num_cpu_threads` sets
  `hr.settings.threads`, for the whole process.
- Every file can be decoded as `SYCC` or `CMYK`. `UNCHANGED` keeps the values of CMYK files and of sYCC JPEG
  2000 files, and the image's `color_spec` says so. Grey WebP is reported as RGB.
- An image's `precision` is never 0, but its number of bits. Only JPEG 2000 and PNM record it; other formats
  store the values unscaled.
- JPEG cannot be written as 4:1:0, nor JPEG 2000 with subsampled chroma.
- Lossy JPEG 2000 aims for a PSNR: 50 dB by default, 37 dB at quality 50 and 47 dB at quality 95. So the
  file's size differs.
- On the CPU, JPEG 2000 has all its options for 8-bit images, and all but tiles for 16-bit grey. Other images,
  and HTJ2K, ignore `prog_order` and `code_block_size`, have no `SIZE_RATIO`, and have tiles only with `ht`.
"""

from typing import TYPE_CHECKING

from ... import _core
from . import _enums
from ._code_stream import CodeStream as CodeStream
from ._decoder import Decoder as Decoder
from ._encoder import Encoder as Encoder
from ._enums import BackendKind as BackendKind
from ._enums import ChromaSubsampling as ChromaSubsampling
from ._enums import ColorSpec as ColorSpec
from ._enums import ImageBufferKind as ImageBufferKind
from ._enums import Jpeg2kBitstreamType as Jpeg2kBitstreamType
from ._enums import Jpeg2kProgOrder as Jpeg2kProgOrder
from ._enums import LoadHintPolicy as LoadHintPolicy
from ._enums import MetadataFormat as MetadataFormat
from ._enums import MetadataKind as MetadataKind
from ._enums import MetadataType as MetadataType
from ._enums import QualityType as QualityType
from ._enums import SampleFormat as SampleFormat
from ._image import Image as Image
from ._image import as_image as as_image
from ._image import as_images as as_images
from ._image import from_dlpack as from_dlpack
from ._metadata import Metadata as Metadata
from ._options import NVIMGCODEC_DEVICE_CPU_ONLY as NVIMGCODEC_DEVICE_CPU_ONLY
from ._options import NVIMGCODEC_DEVICE_CURRENT as NVIMGCODEC_DEVICE_CURRENT
from ._options import Backend as Backend
from ._options import DecodeParams as DecodeParams
from ._options import EncodeParams as EncodeParams
from ._options import Jpeg2kEncodeParams as Jpeg2kEncodeParams
from ._options import JpegEncodeParams as JpegEncodeParams
from ._views import CodeStreamView as CodeStreamView
from ._views import Region as Region

__version__ = "0.9.0"
"""The version of nvImageCodec that this follows."""

if not TYPE_CHECKING:

    def __getattr__(name: str) -> object:
        if name == "__cuda_version__":
            return _core.driver_cuda_version() or 0
        # nvImageCodec also has its enums' members at the top level.
        for enum in vars(_enums).values():
            if name in getattr(enum, "__members__", ()):
                return enum[name]
        raise AttributeError(f"module 'nvimgcodec' has no attribute {name!r}")

    del TYPE_CHECKING
