"""What decoders and encoders can be told."""

from __future__ import annotations

import logging
import re
from collections.abc import Iterable
from dataclasses import dataclass, field
from typing import Any, TypeVar

from ... import _core
from ._enums import (
    BackendKind,
    ChromaSubsampling,
    ColorSpec,
    Jpeg2kBitstreamType,
    Jpeg2kProgOrder,
    LoadHintPolicy,
    QualityType,
    SampleFormat,
)
from ._nvjpeg2k import GpuJpeg2k

NVIMGCODEC_DEVICE_CURRENT = -1
NVIMGCODEC_DEVICE_CPU_ONLY = -99999

log = logging.getLogger("headrace.compat")
_Codec = TypeVar("_Codec", bound="Codec")


@dataclass(frozen=True, slots=True)
class Backend:
    backend_kind: BackendKind = BackendKind.GPU_ONLY
    load_hint: float = 1.0
    load_hint_policy: LoadHintPolicy = LoadHintPolicy.FIXED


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
class Jpeg2kEncodeParams:
    code_block_size: tuple[int, int] = (64, 64)
    num_resolutions: int = 6
    bitstream_type: Jpeg2kBitstreamType = Jpeg2kBitstreamType.JP2
    prog_order: Jpeg2kProgOrder = Jpeg2kProgOrder.RPCL
    mct_mode: int = 0
    ht: bool = False


@dataclass(slots=True)
class EncodeParams:
    quality_type: QualityType = QualityType.DEFAULT
    quality_value: float = 0
    color_spec: ColorSpec = ColorSpec.UNCHANGED
    chroma_subsampling: ChromaSubsampling | None = None
    jpeg_encode_params: JpegEncodeParams | None = field(default_factory=JpegEncodeParams)
    jpeg2k_encode_params: Jpeg2kEncodeParams | None = None
    tile_width: int | None = None
    tile_height: int | None = None

    def __post_init__(self) -> None:
        if (self.tile_width is None) != (self.tile_height is None):
            raise ValueError("EncodeParams: give both tile_width and tile_height, or neither")
        self.tile_width, self.tile_height = self.tile_width or 0, self.tile_height or 0

    @property
    def jpeg_params(self) -> JpegEncodeParams:
        self.jpeg_encode_params = self.jpeg_encode_params or JpegEncodeParams()
        return self.jpeg_encode_params

    @jpeg_params.setter
    def jpeg_params(self, value: JpegEncodeParams) -> None:
        self.jpeg_encode_params = value

    @property
    def jpeg2k_params(self) -> Jpeg2kEncodeParams:
        self.jpeg2k_encode_params = self.jpeg2k_encode_params or Jpeg2kEncodeParams()
        return self.jpeg2k_encode_params

    @jpeg2k_params.setter
    def jpeg2k_params(self, value: Jpeg2kEncodeParams) -> None:
        self.jpeg2k_encode_params = value

    @property
    def _tile(self) -> tuple[int, int] | None:
        return (self.tile_width, self.tile_height) if self.tile_width and self.tile_height else None


def device_from(device_id: object) -> _core.Device:
    special: dict[str, Any] = {str(NVIMGCODEC_DEVICE_CURRENT): None, str(NVIMGCODEC_DEVICE_CPU_ONLY): "cpu"}
    return _core.Device(special.get(str(device_id), device_id))


def id_of(device: _core.Device) -> int:
    return NVIMGCODEC_DEVICE_CPU_ONLY if device.ordinal is None else device.ordinal


class Codec:
    """What a decoder and an encoder are made from."""

    def __init__(
        self,
        device_id: object = NVIMGCODEC_DEVICE_CURRENT,
        max_num_cpu_threads: int = 0,
        backends: Iterable[Backend | BackendKind] | None = None,
        options: str = "",
    ) -> None:
        for option in options.split():
            if not re.fullmatch(r"\w*:\w+=\S+", option):
                raise ValueError(
                    f"{type(self).__name__}: an option is {option!r}, but must be :name=value or "
                    "plugin:name=value"
                )
        kinds = {BackendKind(one.backend_kind if isinstance(one, Backend) else one) for one in backends or ()}
        if max_num_cpu_threads > 0:
            _core.settings.threads = max_num_cpu_threads
        self._device = device_from("cpu" if kinds == {BackendKind.CPU_ONLY} else device_id)
        self._jpeg2k = GpuJpeg2k(self._device)

    @property
    def device_id(self) -> int:
        return id_of(self._device)

    def __enter__(self: _Codec) -> _Codec:
        return self

    def __exit__(self, *error: object) -> None:
        self._jpeg2k.release()
