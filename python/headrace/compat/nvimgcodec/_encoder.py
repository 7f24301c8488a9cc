"""Images to JPEG, PNG and WebP, on the host."""

from __future__ import annotations

import io
import os
from pathlib import Path
from typing import Any

import numpy as np
import PIL.Image

from .._lacking import lacking
from ..cvcuda._tensor import Tensor
from ._decoder import CodeStream
from ._image import as_image
from ._options import ChromaSubsampling, Codec, ColorSpec, EncodeParams, JpegEncodeParams, QualityType

_FORMATS = {"jpeg": "JPEG", "jpg": "JPEG", "png": "PNG", "webp": "WEBP"}
_QUALITY_TYPES = {"JPEG": "DEFAULT QUALITY", "PNG": "DEFAULT LOSSLESS", "WEBP": "DEFAULT QUALITY LOSSLESS"}
_SUBSAMPLINGS = {"CSS_444": "4:4:4", "CSS_422": "4:2:2", "CSS_420": "4:2:0", "CSS_GRAY": "4:4:4"}
_DEFAULT_QUALITY = 75


class Encoder(Codec):
    """Copies images to the host, and encodes them with Pillow."""

    def encode(
        self,
        image_s: Any,
        codec: str,
        *,
        code_stream_s: None = None,
        params: EncodeParams | None = None,
        cuda_stream: object = 0,
    ) -> Any:
        """A `CodeStream`, which is `bytes`, for an image; or a list for a list, where None stays None."""
        if code_stream_s is not None:
            raise lacking("encode: code_stream_s", "use the result")
        if isinstance(image_s, list | tuple):
            options: dict[str, Any] = {"params": params, "cuda_stream": cuda_stream}
            return [None if one is None else self.encode(one, codec, **options) for one in image_s]
        params = params or EncodeParams()
        options = _options(codec, params)
        picture = _picture(image_s, cuda_stream)
        if params.color_spec == ColorSpec.GRAY or params.chroma_subsampling == ChromaSubsampling.CSS_GRAY:
            picture = picture.convert("L")
        if options["format"] == "JPEG" and picture.mode not in ("L", "RGB"):
            raise ValueError(f"encode: the image is {picture.mode}, but JPEG holds no alpha; use PNG or WebP")
        file = io.BytesIO()
        picture.save(file, **options)
        return CodeStream(file.getvalue())

    def write(
        self,
        file_name: Any,
        image: Any,
        codec: str = "",
        params: EncodeParams | None = None,
        cuda_stream: object = 0,
    ) -> Any:
        """Writes a file, or a list of them, and gives the names. The codec follows the name, or is JPEG."""
        if isinstance(file_name, list | tuple):
            if len(file_name) != len(image):
                raise ValueError(f"write: got {len(file_name)} names for {len(image)} images")
            return [
                self.write(*pair, codec, params, cuda_stream) for pair in zip(file_name, image, strict=True)
            ]
        if image is None:
            return None
        path = Path(file_name)
        path.write_bytes(
            self.encode(image, codec or path.suffix or "jpeg", params=params, cuda_stream=cuda_stream)
        )
        return os.fspath(file_name)


def _picture(source: Any, stream: object) -> PIL.Image.Image:
    tensor = source if isinstance(source, Tensor) and source.layout else as_image(source, stream)._tensor
    if tensor.dtype != np.uint8 or (tensor._images() or [0])[0] != 1:
        raise ValueError(f"encode: got {tensor!r}, but needs one image of uint8")
    pixels = tensor._nhwc("encode", None).numpy()[0]
    return PIL.Image.fromarray(pixels[..., 0] if pixels.shape[2] == 1 else pixels)


def _options(codec: str, params: EncodeParams) -> dict[str, Any]:
    """The arguments of Pillow's `save`."""
    format = _FORMATS.get(codec.lower().lstrip("."))
    if format is None:
        raise lacking(f"encode: the codec {codec!r}", "use jpeg, png or webp")
    kind, chroma = QualityType(params.quality_type), params.chroma_subsampling
    chromas = {"JPEG": tuple(_SUBSAMPLINGS), "PNG": ("CSS_444", "CSS_GRAY"), "WEBP": ("CSS_420", "CSS_GRAY")}
    refused = {
        f"QualityType.{kind.name}": kind.name not in _QUALITY_TYPES[format].split(),
        f"{params.color_spec!r}": params.color_spec
        not in (ColorSpec.UNCHANGED, ColorSpec.SRGB, ColorSpec.GRAY),
        f"{chroma!r}": chroma is not None and chroma.name not in chromas[format],
        "tiling": params.tile_width or params.tile_height,
        "jpeg2k_encode_params": params.jpeg2k_encode_params,
    }
    for what, asked in refused.items():
        if asked:
            raise lacking(f"encode: {what} for {format}")
    if kind != QualityType.QUALITY and params.quality_value:
        raise ValueError("encode: quality_value needs quality_type=QualityType.QUALITY")
    quality = round(params.quality_value) if kind == QualityType.QUALITY else _DEFAULT_QUALITY
    if not 1 <= quality <= 100:
        raise ValueError(f"encode: quality_value is {params.quality_value}, but must be 1 to 100")
    if format != "JPEG":
        return {"format": format, "quality": quality, "lossless": kind == QualityType.LOSSLESS, "exact": True}
    jpeg = params.jpeg_params or JpegEncodeParams()
    return {
        "format": format,
        "quality": quality,
        "subsampling": _SUBSAMPLINGS["CSS_444" if chroma is None else chroma.name],
        "progressive": jpeg.progressive,
        "optimize": jpeg.optimized_huffman,
    }
