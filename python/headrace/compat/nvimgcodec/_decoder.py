"""Encoded files to lazy images."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

import numpy as np

from ... import _core
from ..._io import _pillow
from ..._lazy import _open
from ..._runtime._errors import DecodeError
from ..cvcuda._pixels import Family
from ..cvcuda._tensor import Tensor, as_tensor, lazy
from . import _metadata, _reuse
from ._code_stream import CodeStream
from ._enums import ColorSpec, MetadataKind, SampleFormat
from ._formats import _jpeg
from ._formats._file import Request, check_size, naming_failures
from ._image import Image, order_of
from ._memory import moved
from ._options import Codec, DecodeParams, log
from ._raster import CHANNELS, MODES, ORDER_MODES, ORDERS, SPECS, Box, Raster, overlap


class Decoder(Codec):
    """`device_id` takes whatever `hr.Device` does. An 8-bit JPEG is decoded when its pixels are used."""

    def decode(
        self,
        src: Any,
        *,
        params: DecodeParams | None = None,
        cuda_stream: object = 0,
        image: Image | None = None,
        images: Sequence[Image | None] | None = None,
    ) -> Any:
        """An image for a source, or a list for a list. A bad file logs a warning and gives None.

        Whatever uses the pixels, on any stream, finds them ready. With `image` or `images` they are made
        now, in those images' memory. An image from a decoder grows if it must.
        """
        if not isinstance(src, list | tuple):
            if images is not None:
                raise ValueError("decode: got images for one source; give image")
            return self.decode([src], params=params, cuda_stream=cuda_stream, images=[image])[0]
        if image is not None or (images is not None and len(images) != len(src)):
            raise ValueError(f"decode: {len(src)} sources need a list of as many images")
        if not all(isinstance(target, Image | None) for target in images or ()):
            raise TypeError("decode: an image to decode into must come from a decoder or from as_image")
        output = _Output(params or DecodeParams())
        decoded: list[Image | None] = [None] * len(src)
        for index, raster in self._rasters(src, output).items():
            # Pixels that are on the host stay there until it is known where they go.
            has_target = images is not None and images[index] is not None
            decoded[index] = output.image(raster, self._device, not has_target)
        pairs = zip(images or [None] * len(src), decoded, strict=True)
        if reused := {index: (old, new) for index, (old, new) in enumerate(pairs) if old and new}:
            _reuse.fill([*reused.values()], cuda_stream)
        Family([one._tensor._pixels for index, one in enumerate(decoded) if one and index not in reused])
        return [reused[index][0] if index in reused else one for index, one in enumerate(decoded)]

    read = decode

    def get_metadata(
        self, code_stream: Any, *, kind: MetadataKind | None = None, id: int | None = None
    ) -> Any:
        """A list of what the image carries: colour profile, GeoTIFF keys, a slide's description.

        With `id` it gives that TIFF tag or None, and with `TIFF_TAG_LIST` the numbers of all tags.
        """
        return _metadata.read(CodeStream(code_stream), kind, id)

    def _rasters(self, sources: Sequence[Any], output: _Output) -> dict[int, Raster]:
        """The finished pixels of the sources that are sound, by index."""
        rasters: dict[int, Raster] = {}
        others: dict[int, CodeStream] = {}
        for index, source in enumerate(sources):
            try:
                if source is None:
                    raise DecodeError("", "it is None")
                stream = source if isinstance(source, CodeStream) else CodeStream(source)
                if raster := _jpeg.recorded(stream._file, output.mode):
                    rasters[index] = output.finished(raster, stream)
                else:
                    others[index] = stream
            except OSError as error:
                _warn(index, source, error)
        nodes = {index: one.pixels for index, one in rasters.items() if isinstance(one.pixels, _core.Node)}
        for (index, node), certain in zip(nodes.items(), _core.each_decodes([*nodes.values()]), strict=True):
            try:
                # A bad file must give None now, so a doubtful one is decoded on trial, with Pillow as the
                # last decoder.
                if not certain:
                    _core.compute(_core.Batch([node.source()]), "cpu", None, None, "HWC", "raise")
            except DecodeError as error:
                _warn(index, sources[index], error)
                del rasters[index]
        if others:
            threads = max(1, _core.settings.threads // len(others))
            results = _pillow.in_parallel(lambda one: self._read(one, output, threads), [*others.values()])
            for index, result in zip(others, results, strict=True):
                if isinstance(result, Raster):
                    rasters[index] = result
                else:
                    _warn(index, sources[index], result)
        return rasters

    def _read(self, stream: CodeStream, output: _Output, threads: int) -> Raster | OSError:
        try:
            page = stream._page
            whole = (0, 0, page.width, page.height)
            # A region that is all fill still takes its type and channels from a pixel.
            box = overlap(_box(stream) or whole, whole) or (0, 0, 1, 1)
            request = Request(box, output.mode, output.params.allow_any_depth, threads, self._jpeg2k)
            with naming_failures(stream._file):
                raster = page.read(stream._file, request)
            return output.finished(raster, stream)
        except OSError as error:
            return DecodeError("", _reason(error))  # A traceback would hold this frame's pixels.


class _Output:
    """What `DecodeParams` asks of each file."""

    def __init__(self, params: DecodeParams) -> None:
        self.params, sample_format = params, SampleFormat(params.sample_format)
        self.planes, self.order = sample_format.name.startswith("P_"), order_of(sample_format)
        if self.order not in (*ORDER_MODES, "") or params.color_spec not in (*MODES, ColorSpec.UNCHANGED):
            raise ValueError(
                f"decode: cannot make {params.color_spec!r} as {sample_format!r}; the colour specs are SRGB, "
                "GRAY, SYCC, CMYK and UNCHANGED"
            )
        self.mode = ORDER_MODES.get(self.order) or MODES.get(params.color_spec)

    def finished(self, raster: Raster, stream: CodeStream) -> Raster:
        if not self.params.allow_any_depth:
            raster = raster.in_bytes()
        if self.mode is not None:
            raster = raster.converted(self.mode)
        if self.order == "BGR":
            raster = raster.reversed()
        if (region := stream._region) and (box := _box(stream)):
            check_size(
                stream._file, box[2] - box[0], box[3] - box[1], raster.shape[2] * raster.dtype.itemsize
            )
            raster = raster.cropped(box, region.out_of_bounds_samples)
        return raster.upright() if self.params.apply_exif_orientation else raster

    def image(self, raster: Raster, device: _core.Device, uploads: bool) -> Image:
        layout = "CHW" if self.planes else "HWC"
        if node := raster.node():
            tensor = lazy([node], device, layout)
        elif isinstance(raster.pixels, Tensor) and not self.planes:
            tensor = raster.pixels
        else:
            pixels = raster.array().transpose(2, 0, 1) if self.planes else raster.array()
            tensor = as_tensor(np.require(pixels, requirements=["C", "A", "W"]), layout)
            tensor = moved(tensor, device, 0) if uploads else tensor
        order = self.order or (
            ORDERS[raster.mode] if raster.shape[2] == CHANNELS[raster.mode] else "UNCHANGED"
        )
        sample_format = SampleFormat[f"{'P' if self.planes else 'I'}_{order}"]
        return Image(tensor, sample_format, SPECS[raster.mode], raster.precision)


def _box(stream: CodeStream) -> Box | None:
    region = stream._region
    return None if region is None else (region.start[1], region.start[0], region.end[1], region.end[0])


def _reason(error: OSError) -> str:
    return error.reason if isinstance(error, DecodeError) else str(error)


def _warn(index: int, source: object, error: OSError) -> None:
    name = source._file.name if isinstance(source, CodeStream) else _open.name_of(source)
    log.warning("cannot decode image %d (%s): %s", index, name or "bytes", _reason(error))
