"""Encoded files to lazy images."""

from __future__ import annotations

import io
import logging
import os
from typing import Any

import numpy as np
import PIL.Image

from headrace import _core
from headrace._io import _exif, _pillow
from headrace._lazy import _open
from headrace._runtime._errors import DecodeError

from .._lacking import lacking, lacks
from ..cvcuda._pixels import Family
from ..cvcuda._tensor import lazy
from ._image import Image
from ._options import Codec, ColorSpec, DecodeParams

_log = logging.getLogger("headrace.compat")
_MODES = {ColorSpec.SRGB: "RGB", ColorSpec.GRAY: "L", ColorSpec.UNCHANGED: None}


class CodeStream(bytes):
    """An encoded file, from bytes, a uint8 array or a path, and what its header says."""

    def __new__(cls, source: object) -> CodeStream:
        return super().__new__(cls, _contents(source))

    def _header(self) -> PIL.Image.Image:
        return PIL.Image.open(io.BytesIO(self))

    @property
    def width(self) -> int:
        return self._header().width

    @property
    def height(self) -> int:
        return self._header().height

    @property
    def num_channels(self) -> int:
        return PIL.Image.getmodebands(_unchanged_mode(self._header()))

    @property
    def codec_name(self) -> str:
        return str(self._header().format).lower().replace("mpo", "jpeg")

    @property
    def size(self) -> int:
        return len(self)


class Decoder(Codec):
    """`device_id` takes whatever `hr.Device` does. A baseline JPEG is decoded when its pixels are used."""

    def decode(
        self,
        src: Any,
        *,
        params: DecodeParams | None = None,
        cuda_stream: object = 0,
        image: None = None,
        images: None = None,
    ) -> Any:
        """An image for a source, or a list for a list. A bad file logs a warning and gives None.

        Nothing is queued here, so whatever uses the pixels, on any stream, finds them ready.
        """
        if image is not None or images is not None:
            raise lacking("decode: reusing an image", "leave it out, since memory is reused anyway")
        if not isinstance(src, list | tuple):
            return self.decode([src], params=params)[0]
        reading = _Reading(params or DecodeParams())
        nodes: dict[int, _core.Node] = {}
        for index, source in enumerate(src):
            try:
                nodes[index] = reading.node(source)
            except (OSError, PIL.Image.DecompressionBombError) as error:
                _warn(index, source, error)
        decoded: list[Image | None] = [None] * len(src)
        for (index, node), certain in zip(nodes.items(), _core.each_decodes([*nodes.values()]), strict=True):
            try:
                # A bad file must give None now, so a doubtful one is decoded on trial, with Pillow as the
                # last decoder.
                if not certain:
                    _core.compute(_core.Batch([node.source()]), "cpu", None, None, "HWC", "raise")
            except DecodeError as error:
                _warn(index, src[index], error)
            else:
                decoded[index] = Image(lazy([node], self._device, reading.layout))
        Family([one._tensor._pixels for one in decoded if one is not None])
        return decoded

    read = decode


lacks(Decoder, "get_metadata")
lacks(
    CodeStream,
    "capacity chroma_subsampling color_spec dtype get_sub_code_stream ifd_offset next_ifd_offset num_images "
    "num_tiles_x num_tiles_y pin_memory precision sample_format subifd_offsets tile_height tile_offset_x "
    "tile_offset_y tile_width view",
)


class _Reading:
    """What `DecodeParams` asks of each file."""

    def __init__(self, params: DecodeParams) -> None:
        if params.color_spec not in _MODES:
            raise lacking(f"decode: color_spec={params.color_spec!r}", "use SRGB, GRAY or UNCHANGED")
        planes, _, order = params.sample_format.name.partition("_")
        self.layout = "CHW" if planes == "P" else "HWC"
        self.mode = {"Y": "L", "RGB": "RGB", "BGR": "RGB", "RGBA": "RGBA"}.get(
            order, _MODES[params.color_spec]
        )
        self.reverse = order == "BGR"
        self.params = params

    def node(self, source: object) -> _core.Node:
        data = source if type(source) is bytes else _contents(source)
        node = _core.open_bytes(data) if data.startswith(b"\xff") else None  # JPEG
        if node is None:
            node = self._from_pillow(data)
        if self.mode is not None and node.mode != self.mode:
            node = node.convert(self.mode)
        if self.params.apply_exif_orientation and node.orientation != 1:
            node = node.exif_transpose()
        return node.permute([2, 1, 0]) if self.reverse else node

    def _from_pillow(self, data: bytes) -> _core.Node:
        picture: PIL.Image.Image = _pillow.decode(data, "")
        orientation = _exif.orientation(picture)
        if picture.mode.startswith(("I", "F")):
            if self.params.allow_any_depth or not picture.mode.startswith("I;16"):
                raise lacking(f"decode: keeping the depth of mode {picture.mode}", "images are uint8")
            picture = PIL.Image.fromarray(np.rint(np.asarray(picture) / 257).astype(np.uint8))
        pixels = np.asarray(picture.convert(self.mode or _unchanged_mode(picture)))
        return _core.from_pixels(pixels).with_orientation(orientation)


def _warn(index: int, source: object, error: Exception) -> None:
    reason = error.reason if isinstance(error, DecodeError) else error
    _log.warning("cannot decode image %d (%s): %s", index, _open.name_of(source) or "bytes", reason)


def _unchanged_mode(picture: PIL.Image.Image) -> str:
    if picture.mode == "P":
        return "RGBA" if "transparency" in picture.info else "RGB"
    return "L" if picture.mode == "1" else picture.mode


def _contents(source: object) -> bytes:
    if isinstance(source, str | os.PathLike):
        with open(source, "rb") as file:
            return _open._bytes_of(file)
    return _open._bytes_of(source)
