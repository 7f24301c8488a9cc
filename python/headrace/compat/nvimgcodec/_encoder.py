"""Images to JPEG, PNG and WebP."""

from __future__ import annotations

import itertools
import os
from pathlib import Path
from typing import Any

import numpy as np

from ... import _core
from ..._lazy._encode import encode
from ..._lazy._image import Image
from .._lacking import lacking
from ..cvcuda._stream import queue_for
from ..cvcuda._tensor import Tensor
from ._decoder import CodeStream
from ._image import as_image
from ._options import ChromaSubsampling, Codec, ColorSpec, EncodeParams, JpegEncodeParams, QualityType

_FORMATS = {"jpeg": "JPEG", "jpg": "JPEG", "png": "PNG", "webp": "WEBP"}
_QUALITY_TYPES = {"JPEG": "DEFAULT QUALITY", "PNG": "DEFAULT LOSSLESS", "WEBP": "DEFAULT QUALITY LOSSLESS"}
_SUBSAMPLINGS = {"CSS_444": "4:4:4", "CSS_422": "4:2:2", "CSS_420": "4:2:0", "CSS_GRAY": "4:4:4"}
_DEFAULT_QUALITY = 75


class Encoder(Codec):
    """Writes the files that Pillow would, as `hr.encode` does: baseline JPEG on the GPU."""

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
        if not isinstance(image_s, list | tuple):
            return self.encode([image_s], codec, params=params, cuda_stream=cuda_stream)[0]
        params = params or EncodeParams()
        options = _options(codec, params)
        is_grey = (
            params.color_spec == ColorSpec.GRAY or params.chroma_subsampling == ChromaSubsampling.CSS_GRAY
        )
        # An image that is on a GPU is encoded there.
        by_device: dict[_core.Device, dict[int, Image]] = {}
        for place, source in enumerate(image_s):
            if source is not None:
                node = _node(source, cuda_stream)
                picture = Image._lazy(node.convert("L") if is_grey else node)
                picture.info = {}
                if options["format"] == "JPEG" and picture.mode not in ("L", "RGB"):
                    raise ValueError(
                        f"encode: the image is {picture.mode}, but JPEG holds no alpha; use PNG or WebP"
                    )
                by_device.setdefault(node.device or self._device, {})[place] = picture
        files: dict[int, CodeStream] = {}
        for device, pictures in by_device.items():
            made = encode(pictures.values(), device=device, stream=queue_for(cuda_stream, device), **options)
            files.update(zip(pictures, map(CodeStream, made), strict=True))
        return [files.get(place) for place in range(len(image_s))]

    def write(
        self,
        file_name: Any,
        image: Any,
        codec: str = "",
        params: EncodeParams | None = None,
        cuda_stream: object = 0,
    ) -> Any:
        """Writes a file, or a list of them, and gives the names. The codec follows the name, or is JPEG."""
        if not isinstance(file_name, list | tuple):
            return self.write([file_name], [image], codec, params, cuda_stream)[0]
        if len(file_name) != len(image):
            raise ValueError(f"write: got {len(file_name)} names for {len(image)} images")
        paths = {place: Path(name) for place, name in enumerate(file_name) if image[place] is not None}
        for kind, group in itertools.groupby(paths, lambda place: codec or paths[place].suffix or "jpeg"):
            places = list(group)
            files = self.encode(
                [image[place] for place in places], kind, params=params, cuda_stream=cuda_stream
            )
            for place, file in zip(places, files, strict=True):
                paths[place].write_bytes(file)
        return [os.fspath(name) if place in paths else None for place, name in enumerate(file_name)]


def _node(source: Any, stream: object) -> _core.Node:
    tensor = source if isinstance(source, Tensor) and source.layout else as_image(source, stream)._tensor
    if tensor.dtype != np.uint8 or (tensor._images() or [0])[0] != 1:
        raise ValueError(f"encode: got {tensor!r}, but needs one image of uint8")
    if recorded := tensor._pixels._recorded():
        return recorded[0].as_form("tensor").as_form("picture")
    return _core.borrow_images([tensor._nhwc("encode", stream)], True, True, None)[0]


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
