"""Finds where a demuxer has passed over damage, from the bytes that none of its packets account for.

FFmpeg flags nothing when it skips to the next sound block. It only logs that, and a log callback would serve
the whole process and take the GIL on decoding threads. Times cannot tell either, since a variable rate has
the same holes. But between two packets, a sound file has only a short header or a part that begins with a
known signature.
"""

from __future__ import annotations

import contextlib
import itertools
import re
from collections.abc import Callable
from typing import Any, NamedTuple

from headrace._io import _ffmpeg

_LONGEST_READ = 1 << 24
_TO_THE_END = 2**63

_CLUSTER = b"\x1f\x43\xb6\x75"
# A cluster, cues, tags, a seek head, chapters, attachments, or the start of a file that was appended.
_MATROSKA_PART = re.compile(
    rb"\x1f\x43\xb6\x75|\x1c\x53\xbb\x6b|\x12\x54\xc3\x67|\x11\x4d\x9b\x74|\x10\x43\xa7\x70|\x19\x41\xa4\x69"
    rb"|\x1a\x45\xdf\xa3"
)
# Not its mention in a seek head. After its size comes its time, its checksum, or damage.
_FIRST_CLUSTER = re.compile(rb"(?s)(?<!\x53\xab\x84)" + _CLUSTER + rb".{1,8}[\xe7\xbf\0\xff]")
# FFmpeg passes these over. They repeat the frame before.
_EMPTY_BLOCK = re.compile(rb"(?s)\xa3\x84[\x81-\xff].{3}")
_VOID = b"\xec"
# What may end a group of blocks: a duration, references, additions or padding, a priority, a codec's state.
_GROUP_ENDS = b"\x9b\xfb\x75\xfa\xa4"
# In bytes. The first is exact, and the others are the most that writers use.
_BLOCK_HEADER, _GROUP_END, _GROUP_START, _CLUSTER_START = 4, 24, 18, 48
_LONG_BOX_SIZE = 8
# Padding, dropped frames and groups, and then a chunk's header, a palette, subtitles, filler or an index.
_AVI_FILLER = re.compile(
    rb"(?s).?(?:\d\d(?:d[bc]|wb)\0{4}|LIST.{4}rec )*"
    rb"(?:\Z|\d\d\w\w.{4}\Z|\d\d(?:pc|ix|tx|sb)|ix\d\d|JUNK|RIFF|idx1)"
)
_MP4_BOX = re.compile(rb"(?s).{4}[a-z]{4}")
_MP4_DATA = re.compile(rb"(?<!\0\0\0\x08)mdat")


class Losses(NamedTuple):
    inside: int | None = None
    """The offset of the first loss that packets follow."""
    at_end: bool = False


class _Block(NamedTuple):
    """The packets that have one position."""

    start: int
    end: int
    slack: int
    """The bytes that side data and the sizes of laced packets may add."""
    tail: bytes
    """Its last bytes. They lie elsewhere than before `end` if it is laced or compressed."""


def losses(video: Any, read: Callable[[int, int], bytes], kind: str) -> Losses:
    """Reads all streams of a video's container, which must be newly opened, and without FFmpeg's parsers."""
    is_filler = {"matroska": _is_matroska_filler, "avi": _is_avi_filler, "mov": _is_mp4_filler}[kind]
    # A table of sizes that is partly zeroed moves the rest of a chunk, and leaves the chunk's end over.
    lists_empty = kind == "mov" and count_empty(video) > 0
    is_filler = _is_box if lists_empty else is_filler

    def is_loss(block: _Block, size: int) -> bool:
        gap = read(block.end - len(block.tail), len(block.tail) + min(size, _LONGEST_READ))
        if gap.startswith(block.tail):
            return not is_filler(gap[len(block.tail) :], block.slack)
        return block.slack + _GROUP_END + _CLUSTER_START + _GROUP_START < size != _TO_THE_END

    blocks = _blocks(video.container, _BLOCK_HEADER if kind == "matroska" else 0)
    if not blocks:
        return Losses()
    if kind == "matroska" and _has_empty_twin(video) and (first := first_entry(video)) and first.timestamp:
        return Losses(inside=0)
    start = _end_of_header(video, read(0, min(blocks[0].start, _LONGEST_READ)), kind)
    blocks.insert(0, _Block(0, blocks[0].start if start is None else start, 0, b""))
    for block, following in itertools.pairwise(blocks):
        if (size := following.start - block.end) > 0 and is_loss(block, size):
            return Losses(inside=block.end)
    at_end = is_loss(blocks[-1], _TO_THE_END)
    return Losses(blocks[-1].end if at_end and lists_empty else None, at_end)


def count_empty(video: Any) -> int:
    """Of the packets that the container's index lists."""
    return sum(not entry.size for entry in video.index_entries)


def _blocks(container: Any, header: int) -> list[_Block]:
    blocks: dict[int, _Block] = {}
    with contextlib.suppress(_ffmpeg.pyav().InvalidDataError):
        for packet in container.demux():
            if (start := packet.pos) is not None and packet.size:
                _, end, slack, _ = blocks.get(start) or (start, start + header, 0, b"")
                slack += sum(side.data_size + _GROUP_END for side in packet.iter_sidedata())
                slack += 4 + packet.size // 128 if start in blocks else 0
                blocks[start] = _Block(start, end + packet.size, slack, bytes(memoryview(packet)[-8:]))
    return sorted(blocks.values())


def _has_empty_twin(video: Any) -> bool:
    """If the first cluster's start is lost, FFmpeg reads the header again, and lists each track twice."""
    empty = (other for other in video.container.streams.video if not len(other.index_entries))
    own = video.codec_context
    return any(
        codec is not None and codec is not own and (codec.name, codec.width) == (own.name, own.width)
        for codec in (other.codec_context for other in empty)
    )


def _end_of_header(video: Any, header: bytes, kind: str) -> int | None:
    if kind == "matroska":
        cluster, cue = _FIRST_CLUSTER.search(header), first_entry(video)
        return min([found for found in (cluster and cluster.start(), cue and cue.pos) if found], default=None)
    return header.rfind(b"movi") + 4 if kind == "avi" else 0


def first_entry(video: Any) -> Any:
    """The start of the container's own index, if it has one. FFmpeg reads Matroska's at the first seek."""
    with contextlib.suppress(_ffmpeg.pyav().FFmpegError):
        video.container.seek(0, stream=video)
    return next(iter(video.index_entries), None)


def _is_matroska_filler(gap: bytes, slack: int) -> bool:
    gap = _EMPTY_BLOCK.sub(b"", gap)
    slack += _GROUP_END if slack or gap[:1] in _GROUP_ENDS else 0
    part = _MATROSKA_PART.search(gap, 0, slack + len(_CLUSTER))
    if part is None:
        return gap.startswith(_VOID) or len(gap) <= slack + _GROUP_START
    return part[0] != _CLUSTER or len(gap) <= part.start() + _CLUSTER_START + _GROUP_START


def _is_avi_filler(gap: bytes, slack: int) -> bool:
    return _AVI_FILLER.match(gap) is not None


def _is_box(gap: bytes, slack: int) -> bool:
    return not gap or _MP4_BOX.match(gap) is not None


def _is_mp4_filler(gap: bytes, slack: int) -> bool:
    """Between fragments there are only boxes, up to the header of the next one's data."""
    if b"moof" not in gap:
        return True
    data = _MP4_DATA.search(gap)
    return _is_box(gap, slack) and (data is None or len(gap) - data.end() <= _LONG_BOX_SIZE)
