"""Stands in for `nvidia.nvimgcodec`. Decoding is recorded, and fused with the operators that follow.

[Migrating](migrating.md#nvimagecodec) lists the formats, and what differs from the original.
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
