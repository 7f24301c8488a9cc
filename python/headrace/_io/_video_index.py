"""Has PyAV list a video's packets, and works out which of them each frame needs."""

from __future__ import annotations

import contextlib
import dataclasses
import functools
import io
import re
from array import array
from collections.abc import Callable, Iterator
from fractions import Fraction
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import NDArray

from headrace import _core
from headrace._io import _ffmpeg, _video_gaps, _video_order
from headrace._io._video_order import Numbers
from headrace._io._video_probe import Format, Probe

if TYPE_CHECKING:
    import av

# Playlists, which would open other files and addresses, are not among the formats.
_FORMATS = {"format_whitelist": "mov,matroska,avi"}
# With no decoder allowed, opening does not decode frames to guess at what we learn later.
_NO_PROBING = {"codec_whitelist": "none", "probesize": "4096"}
_NO_PARSING = {"fflags": "+noparse+nofillin"}
_LONGEST_BLOCK_HEADER = 32
_LONGEST_PLACEHOLDER = 19
_UNKNOWN = np.iinfo(np.int64).min

Read = Callable[[int, int], bytes]


@dataclasses.dataclass(frozen=True)
class Index:
    """Packets are numbered in decoding order, and frames in the order of showing."""

    places: Numbers
    """The offset and size of each packet."""
    ranks: Numbers
    """For each packet, a number that grows in the order of showing."""
    formats: dict[int, Format]
    """By the packet from which each holds."""
    packets: Numbers
    """The packet of each frame."""
    starts: Numbers
    """The packet at which to start decoding for each frame, or -1 where damage hides which frame it is."""
    times: NDArray[np.float64]
    """When each frame is shown, and then when the last ends."""
    durations: NDArray[np.float64] | None
    """How long the container says that each frame lasts, if it does and its times order the frames."""
    fps: float
    joined: bytes | None
    """All packets, if they do not lie whole in the file. `places` then counts in these bytes."""


def read_index(source: str | bytes, read: Read, name: str, stream: int | None) -> Index:
    """`read(offset, size)` gives bytes of the source, which is a path or a file's contents."""
    av = _ffmpeg.pyav()
    try:
        with _stream_of(source, name, stream) as video:
            scan = _Scan(video, read)
            return scan.index(name, functools.partial(_stream_of, source, name, video.index))
    except av.FFmpegError as error:  # Also its MemoryError, which is its answer to an absurd count or size.
        reason = f"not a readable MP4, MOV, Matroska, WebM or AVI video ({error.strerror})"
        raise _core.DecodeError(name, reason) from None


def _opened(source: str | bytes, options: dict[str, str]) -> Any:
    file = io.BytesIO(source) if isinstance(source, bytes) else f"file:{source}"
    return _ffmpeg.pyav().open(file, container_options=_FORMATS | options, metadata_errors="ignore")


@contextlib.contextmanager
def _stream_of(source: str | bytes, name: str, number: int | None, is_raw: bool = False) -> Iterator[Any]:
    """With `is_raw`, its container gives the packets of all streams, as they lie in the file."""
    av = _ffmpeg.pyav()
    with _opened(source, _NO_PROBING | (_NO_PARSING if is_raw else {})) as container:
        videos = {stream.index: stream for stream in container.streams.video}
        if not videos:
            raise _core.DecodeError(name, "it has no video stream")
        if number is not None and number not in videos:
            raise ValueError(f"open_video: stream is {number}, but those of {name} are {list(videos)}")
        if number is None and len(videos) > 1:
            with _opened(source, {}) as probed:  # FFmpeg's choice depends on what probing finds.
                number = getattr(probed.streams.best("video"), "index", None)
        video = videos.get(min(videos) if number is None else number)
        if video is None or video.codec_context is None:
            raise _core.DecodeError(name, "FFmpeg has no decoder for its codec")
        _core.check_file_size(video.codec_context.width, video.codec_context.height, name)
        for other in container.streams:
            is_wanted = is_raw or other.index == video.index
            other.discard = av.stream.Discard.default if is_wanted else av.stream.Discard.all
        yield video


def _packets_of(video: Any) -> Iterator[av.Packet[Any]]:
    """A file that is cut short or damaged has the packets before that place."""
    with contextlib.suppress(_ffmpeg.pyav().InvalidDataError):
        for packet in video.container.demux(video):
            if packet.is_corrupt:
                return
            if packet.size:
                yield packet


class _Scan:
    """One pass over a stream's packets."""

    def __init__(self, video: Any, read: Read) -> None:
        self._video, self._read = video, read
        self._codec = codec = video.codec_context.codec.canonical_name
        self._container = video.container.format.name.partition(",")[0]
        self._keys: list[int] = []
        self._cut: list[int] = []
        self._hidden: list[int] = []
        self._extradata: dict[int, bytes] = {}
        self._palettes: dict[int, bytes] = {}
        extradata = video.codec_context.extradata or b""
        # QuickTime adds 32 for grey.
        may_have_palette = 0 < video.codec_context.bits_per_coded_sample % 32 <= 8
        rows, is_exact, is_avi = array("q"), self._container == "mov", self._container == "avi"
        for number, packet in enumerate(_packets_of(video)):
            # The placeholder that follows a packed key frame is marked as one too.
            if packet.is_keyframe and not (codec == "mpeg4" and packet.size <= _LONGEST_PLACEHOLDER):
                is_new = packet.has_sidedata("new_extradata")
                extradata = bytes(packet.get_sidedata("new_extradata")) if is_new else extradata
                if is_new or not self._keys:
                    self._extradata[number] = extradata
                if is_new or not self._keys or _core.starts_cleanly(codec, extradata, bytes(packet)):
                    self._keys.append(number)
            if may_have_palette and packet.has_sidedata("palette"):
                self._palettes[number] = bytes(packet.get_sidedata("palette"))
            if packet.is_discard:
                self._cut.append(number)
            if codec == "vp8" and not memoryview(packet)[0] & 0x10:
                self._hidden.append(number)
            pts, offset = (
                packet.dts if is_avi else packet.pts,
                packet.pos if is_exact else self._offset_of(packet),
            )
            rows.extend((offset or -1, packet.size, _UNKNOWN if pts is None else pts, packet.duration or 0))
        self._rows = np.array(rows, np.int64).reshape(-1, 4)
        if not self._keys:
            self._keys, self._extradata = [0], {0: extradata}

    def _offset_of(self, packet: av.Packet[Any]) -> int | None:
        """Matroska's positions are those of blocks, which may also be laced or compressed."""
        if packet.pos is None:
            return None
        found = self._read(packet.pos, packet.size + _LONGEST_BLOCK_HEADER).find(packet)
        return packet.pos + found if found >= 0 else None

    def index(self, name: str, reopen: Callable[..., contextlib.AbstractContextManager[Any]]) -> Index:
        if not len(self._rows):
            raise _core.DecodeError(name, "it has no frames")
        losses = _video_gaps.Losses()
        if self._may_have_losses():
            with reopen(is_raw=True) as video:
                losses = _video_gaps.losses(video, self._read, self._container)
        self._check_whole(losses, name)
        places, joined = self._rows[:, :2].copy(), None
        if places[:, 0].min() < 0:
            _core.check_file_bytes(int(places[:, 1].sum()), name)
            with reopen() as video:
                joined = b"".join(map(bytes, _packets_of(video)))
            places[:, 0] = np.cumsum(places[:, 1]) - places[:, 1]
            self._read = lambda offset, size: joined[offset : offset + size]
        probe = Probe(self._video, self._read, places, self._extradata)
        self._keys = probe.true_keys(self._keys)
        formats = probe.formats(self._palettes, self._keys, name)
        ranks, ticks, shown, is_doubtful, is_by_timestamps = self._order(probe, formats, name)
        shown[self._hidden] = False

        keys = np.array(self._keys)
        packets = np.flatnonzero(shown)
        packets = packets[np.argsort(ranks[packets], kind="stable")]
        # A frame that is shown before its key frame may refer to the frames before that.
        key = np.searchsorted(keys, packets, "right") - 1
        key -= ranks[packets] < ranks[keys[key]]
        packets, starts = packets[key >= 0], keys[key[key >= 0]]
        starts[is_doubtful[packets] | is_doubtful[starts]] = -1
        if probe.reordered and len(packets) and (losses.at_end or self._is_cut_short()):
            # Frames that are lost would have been shown before some of the last that are left.
            kept = max(len(packets) - probe.reordered, 1)
            packets, starts = packets[:kept], starts[:kept]
        if not len(packets):
            raise _core.DecodeError(name, "it has no frames")
        times = self._times(ticks[packets], int(self._rows[packets[-1], 3]))
        lengths = self._rows[packets, 3]
        durations = self._seconds(lengths) if lengths.min() > 0 and is_by_timestamps else None
        return Index(places, ranks, formats, packets, starts, times, durations, self._fps(times), joined)

    def _may_have_losses(self) -> bool:
        """Spares most files the second pass, which looks for them."""
        ticks, stated = np.sort(self._rows[:, 2]), self._video.frames
        if self._container == "avi":  # Its times only count the packets that the demuxer found.
            return stated != len(ticks) or self._read(max(self._rows[0, 0] - 12, 0), 4) != b"movi"
        if self._container == "mov":  # The header counts all packets but those of fragments.
            return bool(stated < len(ticks) or self._count_empty())
        steps, lengths = np.diff(ticks, prepend=0), self._rows[:, 3]
        shortest = np.concatenate([steps[1:], lengths[lengths > 0]]).min(initial=steps.max())
        return bool(steps.max() > 1.5 * shortest)

    def _count_empty(self) -> int:
        return _video_gaps.count_empty(self._video) if len(self._video.index_entries) > len(self._rows) else 0

    def _check_whole(self, losses: _video_gaps.Losses, name: str) -> None:
        """Raises DecodeError if frames before the last that is left are lost."""
        is_avi, (first_offset, _, first_tick, _) = self._container == "avi", self._rows[0]
        # With all of its frames, an AVI may hold anything between them. A lost first chunk shifts its index.
        is_complete = is_avi and self._video.frames == len(self._rows)
        has_loss = losses.inside is not None and (not is_complete or losses.inside < first_offset)
        if has_loss or (is_avi and self._lacks_listed_packets()):
            raise _core.DecodeError(name, "packets are missing, so its frames cannot be numbered")
        # A sound file may start between key frames too, but then its container says so.
        entry = _video_gaps.first_entry(self._video) if self._keys[0] else None
        if entry is not None and entry.is_keyframe and entry.timestamp <= first_tick:
            raise _core.DecodeError(name, "its first key frame is damaged")

    def _lacks_listed_packets(self) -> bool:
        last = self._rows[:, 0].max()
        listed = sum(entry.size > 0 and entry.pos <= last for entry in self._video.index_entries)
        return bool(listed > len(self._rows))

    def _is_cut_short(self) -> bool:
        """Whether the header promises more than the packets hold."""
        video, (_, _, ticks, lengths) = self._video, self._rows.T
        if self._container == "mov":
            return len(video.index_entries) > len(ticks) + self._count_empty()
        if self._container == "avi":
            return bool(video.frames > max(ticks.max() + 1, len(video.index_entries)))
        stated = (video.container.duration or 0) / 1e6 if len(video.container.streams) == 1 else 0
        if tag := re.fullmatch(r"(\d+):(\d+):(\d+\.?\d*)", video.metadata.get("DURATION", "")):
            stated = 3600 * int(tag[1]) + 60 * int(tag[2]) + float(tag[3])
        return bool(lengths.max() and stated > self._seconds(ticks.max() + 2 * lengths.max()))

    def _order(self, probe: Probe, formats: dict[int, Format], name: str) -> _video_order.Order:
        ticks, is_cut = self._rows[:, 2], np.zeros(len(self._rows), bool)
        is_cut[self._cut], has_ticks = True, _UNKNOWN not in ticks
        stream = _video_order.Stream(
            name,
            ticks if has_ticks else np.arange(len(ticks)),
            np.array(self._keys),
            is_cut,
            probe.reordered,
            has_timestamps=has_ticks and self._container != "avi",
            has_placeholders=self._codec == "mpeg4" and self._rows[:, 1].min() <= _LONGEST_PLACEHOLDER,
            is_interlaced=any(format.is_interlaced for format in formats.values()),
        )
        numbers = functools.cache(functools.partial(probe.picture_numbers, formats))
        return _video_order.order_of(stream, numbers, probe.order)

    def _times(self, ticks: Numbers, last_duration: int) -> NDArray[np.float64]:
        if last_duration <= 0:
            last_duration = max(int(ticks[-1] - ticks[0]) // max(len(ticks) - 1, 1), 1)
        return self._seconds(np.append(ticks, ticks[-1] + last_duration))

    def _seconds(self, ticks: Numbers) -> NDArray[np.float64]:
        base = self._video.time_base or Fraction(1)
        return np.asarray(ticks * float(base.numerator) / base.denominator, np.float64)

    def _fps(self, times: NDArray[np.float64]) -> float:
        """The header's rate is not rounded as the times may be, but it can be wrong."""
        frames, seconds, stated = len(times) - 1, times[-1] - times[0], float(self._video.average_rate or 0)
        return stated if abs(stated * seconds - frames) < 0.5 else float(frames / seconds)
