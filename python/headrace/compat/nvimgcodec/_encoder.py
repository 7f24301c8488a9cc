"""Images to encoded files."""

from __future__ import annotations

import itertools
import os
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any

import numpy as np
import PIL.Image

from ... import _core
from ..._io import _pillow
from ..._lazy._encode import encode
from ..._lazy._image import Image as LazyPicture
from ..cvcuda._stream import queue_for
from ..cvcuda._tensor import Tensor, as_tensor
from ._code_stream import CodeStream
from ._enums import ChromaSubsampling, ColorSpec
from ._formats import _writing
from ._image import Image, as_image, order_of
from ._options import Codec, EncodeParams, log
from ._raster import CHANNELS, MODES, ORDER_MODES, Raster, usual_mode

_NAMES = {
    "jpeg": "jpg",
    "png": "",
    "webp": "",
    "bmp": "",
    "tiff": "tif",
    "jpeg2k": "jp2 j2k j2c",
    "pnm": "ppm pgm pbm",
}
_CODECS = {name: codec for codec, others in _NAMES.items() for name in (codec, *others.split())}


class Encoder(Codec):
    """JPEG, PNG and WebP of bytes are the files of `hr.encode`, so baseline JPEG is made on the GPU."""

    def encode(
        self,
        image_s: Any,
        codec: str,
        *,
        code_stream_s: CodeStream | Sequence[CodeStream] | None = None,
        params: EncodeParams | None = None,
        cuda_stream: object = 0,
    ) -> Any:
        """A `CodeStream` for an image, or a list for a list. It fills those in `code_stream_s`.

        An image that the codec cannot hold as `params` ask logs a warning and gives None.
        """
        is_list = isinstance(image_s, list | tuple)
        images = image_s if is_list else [image_s]
        streams: Any = code_stream_s if is_list else [code_stream_s]
        if code_stream_s is None:
            streams = [CodeStream() for _ in images]
        elif not isinstance(streams, list | tuple) or [*map(type, streams)] != [CodeStream] * len(images):
            raise ValueError(
                "encode: code_stream_s must be a CodeStream for an image, or as long a list of them"
            )
        files = self._files(dict(enumerate(images)), codec, params, cuda_stream)
        results = [
            one._replace(files[place]) if place in files else None for place, one in enumerate(streams)
        ]
        return results if is_list else results[0]

    def write(
        self,
        file_name: Any,
        image: Any,
        codec: str = "",
        params: EncodeParams | None = None,
        cuda_stream: object = 0,
    ) -> Any:
        """Writes one file or several, and gives each name or None. The codec follows the name, or is JPEG."""
        if not isinstance(file_name, list | tuple):
            return self.write([file_name], [image], codec, params, cuda_stream)[0]
        if len(file_name) != len(image):
            raise ValueError(f"write: got {len(file_name)} names for {len(image)} images")
        paths, files = [*map(Path, file_name)], {}
        for kind, places in itertools.groupby(
            range(len(paths)), lambda at: codec or paths[at].suffix or "jpeg"
        ):
            files.update(self._files({place: image[place] for place in places}, kind, params, cuda_stream))
        for place, data in files.items():
            paths[place].write_bytes(data)
        return [os.fspath(name) if place in files else None for place, name in enumerate(file_name)]

    def _files(
        self, images: dict[int, Any], name: str, params: EncodeParams | None, stream: object
    ) -> dict[int, bytes]:
        codec, params = _CODECS.get(name.lower().lstrip(".")), params or EncodeParams()
        if codec is None:
            problem = f"encode: the codec is {name!r}, but must be one of {', '.join(_NAMES)}"
            if name[:1] in ("", "."):
                raise ValueError(problem)
            log.warning(problem)
            return {}
        pictures: dict[_core.Device, dict[int, PIL.Image.Image]] = {}
        jobs: dict[int, Callable[[], bytes]] = {}
        options: dict[str, Any] = {}
        for place, image in images.items():
            try:
                if image is None:
                    continue
                raster = _as_asked(_raster(image, stream), codec, params)
                way = _writing.plan(codec, raster, params, self._jpeg2k)
                if callable(way):
                    jobs[place] = way
                    continue
                # An image that is on a GPU is encoded there.
                picture, device = _picture(raster)
                pictures.setdefault(device or self._device, {})[place], options = picture, way
            except (TypeError, ValueError) as error:
                _warn(place, codec, error)
        files: dict[int, bytes] = {}

        def run(place: int) -> None:
            try:
                files[place] = jobs[place]()
            except ValueError as error:
                _warn(place, codec, error)

        _pillow.in_parallel(run, [*jobs])
        for device, group in pictures.items():
            made = encode(group.values(), codec, device=device, stream=queue_for(stream, device), **options)
            files.update(zip(group, made, strict=True))
        return files


def _warn(place: int, codec: str, error: Exception) -> None:
    log.warning("cannot encode image %d as %s: %s", place, codec, str(error))


def _raster(source: Any, stream: object) -> Raster:
    """An image, an array or a tensor of CV-CUDA, with its colours in the usual order."""
    if isinstance(source, Tensor) and source.layout:
        if (sizes := source._images()) is None or sizes[0] != 1:
            raise ValueError(f"{source!r} is not one image")
        _, height, width, channels, is_planar = sizes
        if source.dtype.shape:  # A vector type, whose parts are the channels.
            source, (channels,) = as_tensor(source.cuda()), source.dtype.shape
        shape = (channels, height, width) if is_planar else (height, width, channels)
        source = Image(source.reshape(shape, "CHW" if is_planar else "HWC"))
    image = as_image(source, stream)
    tensor, spec = image._tensor, image._color_spec
    order = "" if image._sample_format is None else order_of(image._sample_format)
    if order == "YCCK" or spec == ColorSpec.YCCK:
        raise ValueError("no codec here takes YCCK")
    channels = len(order) or image.num_channels
    mode = ORDER_MODES.get(order) or usual_mode(channels)
    if spec in (ColorSpec.SYCC, ColorSpec.CMYK) and CHANNELS[MODES[spec]] == channels:
        mode = MODES[spec]
    pixels: Any
    if image.dtype != np.uint8 or channels != image.num_channels or channels > 4 or mode == "CMYK":
        pixels = tensor if tensor._layout == "HWC" else np.asarray(tensor).transpose(1, 2, 0)
        pixels = pixels if channels == image.num_channels else np.asarray(pixels)[..., :channels]
    elif recorded := tensor._pixels._recorded():
        pixels = recorded[0].as_form("tensor").as_form("picture")
    else:
        pixels = _core.borrow_images([tensor._nhwc("encode", stream)], True, True, None)[0]
    raster = Raster(pixels, mode, image.precision)
    return raster.reversed() if order == "BGR" else raster


def _as_asked(raster: Raster, codec: str, params: EncodeParams) -> Raster:
    """In the colours that the file is to have."""
    spec, mode = params.color_spec, raster.mode
    if spec not in (*MODES, ColorSpec.UNCHANGED):
        raise ValueError(f"color_spec is {spec!r}, but must be SRGB, GRAY, SYCC, CMYK or UNCHANGED")
    if spec == ColorSpec.GRAY or params.chroma_subsampling == ChromaSubsampling.CSS_GRAY:
        return raster if mode == "LA" and codec != "jpeg" else raster.converted("L")
    if spec == ColorSpec.CMYK or (spec == ColorSpec.SYCC and codec != "jpeg"):  # A JPEG is YCbCr anyway.
        return raster.converted(MODES[spec])
    keeps = {"YCbCr": ("jpeg", "jpeg2k", "tiff"), "CMYK": ("jpeg", "tiff")}
    if mode in keeps and (codec not in keeps[mode] or spec not in (ColorSpec.UNCHANGED, ColorSpec.SYCC)):
        return raster.converted("RGB")
    return raster


def _picture(raster: Raster) -> tuple[PIL.Image.Image, _core.Device | None]:
    node = None if raster.mode == "YCbCr" else raster.node()
    if node is None:
        return _pillow.to_image(raster.array(), raster.mode), None
    picture = LazyPicture._lazy(node)
    picture.info = {}
    return picture, node.device
