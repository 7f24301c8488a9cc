"""Videos whose timestamps do not give the order of their frames, against the same pictures, well timed."""

import io
import itertools
import re

import headrace as hr
import numpy as np
import pytest
from video_files import OPEN_GOP, SMALL, VARIABLE, assert_frames, av, encoded, reference, rewritten, untimed

PICTURE = b"\0\0\1\xb6"
STREAMS = {
    "h264": {},
    "open GOP": {"x264": OPEN_GOP},
    "interlaced": {"x264": "keyint=12:interlaced=1"},
    "hevc": {"codec": "hevc"},
    "mpeg4": {"codec": "mpeg4"},
    "mpeg2": {"codec": "mpeg2"},
}


@pytest.mark.parametrize("container", ["mp4", "matroska"])
@pytest.mark.parametrize("kind", STREAMS)
def test_a_copied_stream_has_only_the_times_of_decoding(kind, container, device):
    data = encoded(size=SMALL, **STREAMS[kind])
    video = hr.open_video(untimed(data, container))
    assert_frames(video, reference(data), device)
    np.testing.assert_allclose(video.timestamps, np.arange(30) / 30, atol=0.001)


def test_a_raw_streams_delay_hides_no_frame_but_a_cut_does():
    data = encoded(size=SMALL)
    delayed, cut = (hr.open_video(untimed(data, "mp4", first)) for first in (-2, -7))
    assert_frames(delayed, reference(data))
    assert_frames(cut, reference(data)[7:])
    assert delayed.timestamps[0] == cut.timestamps[0] == 0


def test_only_a_part_of_a_file_may_lack_times_of_showing():
    data = encoded(size=SMALL)
    joined = rewritten(data, "mp4", lambda number, time: time if number < 12 else number)
    assert_frames(hr.open_video(joined), reference(data))


@pytest.mark.parametrize("options", [{}, {"codec": "hevc"}, {"codec": "vp9"}])
def test_files_that_are_joined_keep_their_turn(options):
    data = encoded(container="matroska", size=SMALL, **options)
    assert_frames(hr.open_video(data + data), np.concatenate([reference(data)] * 2))


def heading(picture):
    """The first 16 bits of an MPEG-4 picture: 2 give its type, 8 its time, and 1 whether it is coded."""
    return int.from_bytes(picture.partition(PICTURE)[2][:2], "big")


def packed(data):
    """As XviD writes MPEG-4: a B-frame joins the packet before it, and a placeholder follows the last."""
    with av.open(io.BytesIO(data)) as file:
        pictures = [re.sub(rb"Lavc[\d.]+", b"DivX503b1393p", bytes(p)) for p in file.demux() if p.size]
    anchors = [number for number, picture in enumerate(pictures) if heading(picture) >> 14 != 2]
    for first, end in itertools.pairwise([*anchors, len(pictures)]):
        anchor, *others = pictures[first:end]
        placeholder = PICTURE + (heading(anchor) & 0xFFC0 | 0x0F).to_bytes(2, "big")
        yield from [anchor + others[0], *others[1:], placeholder] if others else [anchor]


@pytest.mark.parametrize("container", ["avi", "mp4"])
def test_packed_b_frames(container):
    data, file = encoded("mpeg4", "avi", SMALL), io.BytesIO()
    with av.open(io.BytesIO(data)) as source, av.open(file, "w", container) as output:
        stream = output.add_stream("mpeg4", 30)
        stream.width, stream.height = SMALL
        for number, content in enumerate(packed(data)):
            packet = av.Packet(content)
            packet.stream, packet.time_base = stream, source.streams[0].time_base
            packet.pts = packet.dts = number
            packet.is_keyframe = heading(content) >> 14 == 0
            output.mux(packet)
    assert_frames(hr.open_video(file.getvalue()), reference(data))


@pytest.mark.parametrize("times", [None, VARIABLE], ids=["steady", "variable"])
@pytest.mark.parametrize("table", [b"ctts", b"stts", b"stsz"])
def test_zeros_in_a_table_move_no_frame_to_another_number(table, times):
    data = encoded(size=SMALL, times=times)
    start, expected = data.index(table), reference(data)
    end = start - 4 + int.from_bytes(data[start - 4 : start], "big")
    # With another time for its first frame, the file would be a sound one whose edit list hides that.
    for at in range(start + (20 if table == b"ctts" else 12), end, 4):
        try:
            video = hr.open_video(data[:at] + bytes(4) + data[at + 4 :])
        except hr.DecodeError:
            continue
        assert_frames(video, expected[: len(video)])


def test_a_picture_that_the_decoder_drops_moves_no_other():
    data = encoded("mpeg4", "avi", SMALL)
    # The time in the header of a B-frame of the second group, which then lies outside its neighbours'.
    at = [found.end() for found in re.finditer(PICTURE + rb"(?=[\x80-\xbf])", data)][9]
    video = hr.open_video(data[:at] + b"\x9f\xff" + data[at + 2 :])
    assert len(video) == 30
    np.testing.assert_array_equal(np.asarray(video[29]), reference(data)[29])
    with pytest.raises(hr.DecodeError, match="damage hides the order"):
        video[14]
