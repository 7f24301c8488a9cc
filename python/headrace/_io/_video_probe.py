"""Asks FFmpeg's decoder what a video's container does not tell, or may tell wrongly."""

from __future__ import annotations

import contextlib
import itertools
from collections.abc import Callable, Iterator
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np

from headrace import _core
from headrace._io import _ffmpeg
from headrace._io._video_order import NO_NUMBER, Numbers

if TYPE_CHECKING:
    import av

_FULL_RANGE = 2
_PALETTE_MARK = b"Palette!"
_TRIED_KEYS = 4
_NEVER_REORDERED = "vp8", "vp9", "av1"
_NUMBERED = "h264", "hevc", "mpeg1video", "mpeg2video", "mpeg4"


class Format(NamedTuple):
    """What a decoder must know. C++ reads these fields by name."""

    codec: str
    extradata: bytes
    """If the container has a palette, that and `_PALETTE_MARK` follow."""
    tag: int
    coded_bits: int
    pixel_format: str
    width: int
    height: int
    matrix: int
    is_full_range: bool
    is_interlaced: bool
    quarter_turns: int
    """Counter-clockwise, to stand upright."""


class Probe:
    """`extradata` has that of the first key frame, and of each packet at which it changes."""

    def __init__(
        self, video: Any, read: Callable[[int, int], bytes], places: Numbers, extradata: dict[int, bytes]
    ) -> None:
        self._context, self._read, self._places, self._extradata = (
            video.codec_context,
            read,
            places,
            extradata,
        )
        self._codec, self._first = self._context.codec.canonical_name, min(extradata)
        self._refused: list[int] = []
        self.reordered = 0
        """How many frames may be decoded before a frame and shown after it. `formats` finds it."""

    def true_keys(self, keys: list[int]) -> list[int]:
        """Without its list of key frames, a container calls every packet one."""
        is_checked = self._codec in ("h264", "hevc") or self._context.codec.intra_only
        if is_checked or len(keys) < len(self._places):
            return keys
        if all(frame.key_frame for frame in itertools.islice(self._decoded(0), _TRIED_KEYS)):
            return keys
        return sorted({0, *(frame.pts or 0 for frame in self._decoded(0) if frame.key_frame)})

    def formats(self, palettes: dict[int, bytes], keys: list[int], name: str) -> dict[int, Format]:
        """By the packet from which each holds."""
        formats = {first: self._format_at(first, name) for first in self._extradata}
        plain, starts = formats[self._first], {*range(self._first), *keys} if palettes else set()
        for number, palette in palettes.items():
            format = plain._replace(extradata=plain.extradata + palette + _PALETTE_MARK)
            if number in starts:
                formats[max(number, self._first)] = format
            elif format != formats[max(formats)]:
                raise _core.DecodeError(name, "its palette changes between key frames")
        return formats

    def picture_numbers(self, formats: dict[int, Format]) -> Numbers:
        if self._codec in _NEVER_REORDERED or self._context.codec.intra_only:
            return np.arange(len(self._places))
        numbers = np.full(len(self._places), NO_NUMBER)
        if self._codec in _NUMBERED:
            for first, end in itertools.pairwise([*formats, len(numbers)]):
                packets = itertools.starmap(self._read, self._places[first:end].tolist())
                numbers[first:end] = _core.picture_numbers(formats[first], packets)
        return numbers

    def order(self) -> tuple[list[int], list[int]]:
        """The packets as they are shown, and those that were refused."""
        self._refused.clear()
        return [frame.pts for frame in self._decoded(self._first) if frame.pts is not None], self._refused

    def _format_at(self, first: int, name: str) -> Format:
        """Only a frame tells its colours and its rotation."""
        context, extradata = self._context, self._extradata[first]
        frame = next(self._decoded(first, only_heading=True), None) or next(self._decoded(first), None)
        if frame is None:
            raise _core.DecodeError(name, "none of its frames can be decoded")
        self.reordered = max(self.reordered, context.reorder_depth)
        _core.check_file_size(frame.width, frame.height, name)
        return Format(
            self._codec,
            extradata,
            int.from_bytes(context.codec_tag.encode("latin-1"), "little"),
            context.bits_per_coded_sample,
            frame.format.name,
            frame.width,
            frame.height,
            frame.colorspace,
            frame.color_range == _FULL_RANGE or frame.format.name.startswith("yuvj"),
            frame.interlaced_frame,
            round(frame.rotation / 90) % 4,
        )

    def _decoded(self, first: int, only_heading: bool = False) -> Iterator[av.VideoFrame]:
        """Rough frames from a key frame on. Their `pts` are their packets' numbers."""
        av, context = _ffmpeg.pyav(), self._context
        if context.is_open:
            context.flush_buffers()
        else:
            context.thread_count = 1
            context.options = {"skip_loop_filter": "all", "ec": "0"} | (
                {"strict": "strict"} if self._codec == "h264" else {}
            )
        for number in range(first, first + 1 if only_heading else len(self._places)):
            data, extradata = self._read(*self._places[number].tolist()), self._extradata.get(number)
            if only_heading:
                data = _core.heading_of_packet(self._codec, extradata or b"", data)
            packet = av.Packet(len(data))
            packet.update(data)
            packet.pts = number
            if extradata and number != self._first:
                kind = av.packet.packet_sidedata_type_from_literal("new_extradata")
                side = av.packet.PacketSideData(kind, len(extradata))
                side.update(extradata)
                packet.set_sidedata(side)
            try:
                yield from context.decode(packet)
            except av.FFmpegError:
                self._refused.append(number)
        with contextlib.suppress(av.InvalidDataError):
            yield from context.decode(None)
