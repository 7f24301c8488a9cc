"""Videos whose containers hold what a decoder needs, or say too little about where it can start."""

import io
import re
from fractions import Fraction

import headrace as hr
import numpy as np
import pytest
from video_files import SMALL, assert_frames, av, encoded, reference


def with_palettes(container, codec, indices, palettes):
    file = io.BytesIO()
    with av.open(file, "w", container) as output:
        stream = output.add_stream(codec, 30)
        (stream.width, stream.height), stream.pix_fmt = SMALL, "pal8"
        for plane, palette in zip(indices, palettes, strict=True):
            argb = np.column_stack([np.full(256, 255, np.uint8), palette])
            output.mux(stream.encode(av.VideoFrame.from_ndarray((plane, argb), "pal8")))
        output.mux(stream.encode(None))
    return file.getvalue()


@pytest.mark.parametrize(
    ("container", "codec", "changes"),
    [("avi", "rawvideo", False), ("avi", "rawvideo", True), ("mov", "rawvideo", False), ("mov", "png", True)],
)
def test_a_palette_gives_the_colours(container, codec, changes, device):
    rng = np.random.default_rng(0)
    indices = rng.integers(256, size=(6, *SMALL[::-1]), dtype=np.uint8)
    palettes = rng.integers(256, size=(3, 256, 3), dtype=np.uint8)[np.arange(6) // 2 * changes]
    video = hr.open_video(with_palettes(container, codec, indices, palettes))
    assert_frames(video, [palette[plane] for plane, palette in zip(indices, palettes, strict=True)], device)


@pytest.mark.parametrize(
    ("codec", "container", "pixels"),
    [
        ("msmpeg4", "avi", "yuv420p"),
        ("mpeg4", "mp4", "yuv420p"),
        ("mpeg2", "mp4", "yuv420p"),
        ("qtrle", "mov", "gray"),
    ],
)
def test_a_file_may_lack_its_list_of_key_frames(codec, container, pixels):
    data = encoded(codec, container, SMALL, pixels=pixels)
    unlisted = data[: data.rindex(b"idx1")] if container == "avi" else data.replace(b"stss", b"free")
    assert unlisted != data
    assert_frames(hr.open_video(unlisted), reference(data))


def test_only_the_first_key_frame_may_have_the_parameters(device):
    data = encoded(container="avi", size=SMALL)
    _, *later = [found.end() for found in re.finditer(rb"\0\0\x01(?=\x67)", data[data.index(b"movi") :])]
    assert len(later) == 2
    # As units of an unspecified type, the later ones are passed over.
    once = bytearray(data)
    for at in later:
        start = data.index(b"movi") + at
        once[start] = once[data.index(b"\0\0\1\x68", start) + 3] = 0x1F
    assert_frames(hr.open_video(bytes(once)), reference(data), device)


def test_matroskas_empty_blocks_are_no_loss():
    data, file = encoded("mjpeg", "mov", SMALL, 4, pixels="yuvj420p", full_range=True), io.BytesIO()
    with av.open(io.BytesIO(data)) as source, av.open(file, "w", "matroska") as output:
        stream = output.add_stream_from_template(source.streams[0])
        pictures = dict(zip((0, 10, 12, 30), map(bytes, source.demux()), strict=False))
        for number in range(31):
            packet = av.Packet(pictures.get(number, b""))
            packet.stream, packet.time_base, packet.is_keyframe = stream, Fraction(1, 30), True
            packet.pts = packet.dts = number
            output.mux(packet)
    assert len(re.findall(rb"\xa3\x84\x81", file.getvalue())) == 27
    assert_frames(hr.open_video(file.getvalue()), reference(data))
