"""What decoders and encoders can be told."""

from __future__ import annotations

from dataclasses import dataclass, field
from enum import IntEnum
from typing import Any

from ... import _core
from .._lacking import Partial, lacking

NVIMGCODEC_DEVICE_CURRENT = -1
NVIMGCODEC_DEVICE_CPU_ONLY = -99999


class ColorSpec(IntEnum):
    UNSUPPORTED = -1
    UNCHANGED = UNKNOWN = 0
    SRGB = RGB = 1
    GRAY = 2
    SYCC = 3
    CMYK = 4
    YCCK = 5
    PALETTE = 6
    ICC_PROFILE = 7


class QualityType(IntEnum):
    DEFAULT = 0
    LOSSLESS = 1
    QUALITY = 2
    QUANTIZATION_STEP = 3
    PSNR = 4
    SIZE_RATIO = 5


class ChromaSubsampling(IntEnum):
    CSS_444 = 0
    CSS_422 = 2
    CSS_420 = 3
    CSS_440 = 4
    CSS_411 = 5
    CSS_410 = 6
    CSS_GRAY = 7
    CSS_410V = 8


class ImageBufferKind(IntEnum):
    STRIDED_DEVICE = 1
    STRIDED_HOST = 2


class SampleFormat(IntEnum, metaclass=Partial):
    P_AUTO_COMPONENTS = P_UNCHANGED = 1
    I_AUTO_COMPONENTS = I_UNCHANGED = 2
    P_Y = 3
    I_Y = 4
    P_RGB = 7
    I_RGB = 8
    P_BGR = 9
    I_BGR = 10
    P_RGBA = 13
    I_RGBA = 14


@dataclass(slots=True)
class DecodeParams:
    apply_exif_orientation: bool = True
    color_spec: ColorSpec = ColorSpec.SRGB
    allow_any_depth: bool = False
    sample_format: SampleFormat = SampleFormat.I_AUTO_COMPONENTS


@dataclass(slots=True)
class JpegEncodeParams:
    progressive: bool = False
    optimized_huffman: bool = False


@dataclass(slots=True)
class EncodeParams:
    quality_type: QualityType = QualityType.DEFAULT
    quality_value: float = 0
    color_spec: ColorSpec = ColorSpec.UNCHANGED
    chroma_subsampling: ChromaSubsampling | None = None
    jpeg_encode_params: JpegEncodeParams | None = field(default_factory=JpegEncodeParams)
    jpeg2k_encode_params: None = None
    tile_width: int | None = None
    tile_height: int | None = None

    @property
    def jpeg_params(self) -> JpegEncodeParams | None:
        return self.jpeg_encode_params

    @jpeg_params.setter
    def jpeg_params(self, value: JpegEncodeParams) -> None:
        self.jpeg_encode_params = value


def device_from(device_id: object) -> _core.Device:
    special: dict[str, Any] = {str(NVIMGCODEC_DEVICE_CURRENT): None, str(NVIMGCODEC_DEVICE_CPU_ONLY): "cpu"}
    return _core.Device(special.get(str(device_id), device_id))


class Codec:
    """What a decoder and an encoder are made from."""

    def __init__(
        self,
        device_id: object = NVIMGCODEC_DEVICE_CURRENT,
        max_num_cpu_threads: int = 0,
        backends: object = None,
        options: str = "",
    ) -> None:
        name = type(self).__name__
        if backends:
            raise lacking(f"{name}: backends", 'leave it out, and give device_id="cpu" for the CPU')
        # Chroma is always upsampled smoothly, so asking for that is no change.
        if set(options.split()) - {":fancy_upsampling=1"}:
            raise lacking(f"{name}: options={options!r}", "leave it out")
        if max_num_cpu_threads > 0:
            _core.settings.threads = max_num_cpu_threads
        self._device = device_from(device_id)

    @property
    def device_id(self) -> int:
        return id_of(self._device)


def id_of(device: _core.Device) -> int:
    return NVIMGCODEC_DEVICE_CPU_ONLY if device.ordinal is None else device.ordinal
