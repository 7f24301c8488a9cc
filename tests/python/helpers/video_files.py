"""Makes small videos with PyAV, and decodes them from start to end as the reference."""

import functools
import io
import itertools
from fractions import Fraction

import headrace as hr
import numpy as np
import pytest

av = pytest.importorskip("av")

SMALL = (64, 48)
VARIABLE = tuple(itertools.accumulate([0, *[1, 7, 2, 1, 30] * 5]))
GOP = "keyint=12:scenecut=0:b-adapt=0:bframes=3"
OPEN_GOP = f"{GOP}:open-gop=1"
ENCODERS = {
    "h264": ("libx264", {"preset": "veryfast", "x264-params": GOP}),
    "hevc": (
        "libx265",
        {
            "preset": "ultrafast",
            "x265-params": f"{GOP}:log-level=none:pools=none:frame-threads=1",
        },
    ),
    "vp9": ("libvpx-vp9", {"g": "12", "deadline": "realtime", "cpu-used": "8"}),
    "vp8": ("libvpx", {"g": "12", "deadline": "realtime", "cpu-used": "8"}),
    "mpeg4": ("mpeg4", {"g": "12", "bf": "2"}),
    "mpeg2": ("mpeg2video", {"g": "12", "bf": "2"}),
    "msmpeg4": ("msmpeg4", {"g": "12"}),
    "qtrle": ("qtrle", {"g": "12"}),
    "mjpeg": ("mjpeg", {}),
    "prores": ("prores", {}),
    "av1": ("libsvtav1", {"g": "12", "preset": "12", "svtav1-params": "lp=1"}),
}


def scene(number, width, height):
    """A colourful pattern that pans, and differs in every frame."""
    y, x = np.mgrid[:height, :width]
    x = x + 3 * number
    return np.dstack([x * 5 + y, (x // 8 + y // 8) % 2 * 200 + number, y * 7 + number * 9]).astype(np.uint8)


@functools.cache
def encoded(
    codec="h264",
    container="mp4",
    size=(160, 144),
    frames=30,
    *,
    pixels="yuv420p",
    times=None,
    rotation=0,
    matrix=2,
    full_range=False,
    x264=None,
    flags=None,
):
    """A file's bytes. `times` are in 30ths of a second."""
    file, (encoder, options) = io.BytesIO(), ENCODERS[codec]
    with av.open(file, "w", container, container_options={"movflags": flags} if flags else {}) as output:
        stream = output.add_stream(encoder, 30, options | ({"x264-params": x264} if x264 else {}))
        (stream.width, stream.height), stream.pix_fmt, stream.thread_count = size, pixels, 1
        stream.codec_context.colorspace, stream.codec_context.color_range = matrix, 1 + full_range
        if rotation:
            stream.set_display_rotation(rotation)
        for number, time in enumerate(times or range(frames)):
            frame = av.VideoFrame.from_ndarray(scene(number, *size)).reformat(format=pixels, threads=1)
            frame.pts, frame.time_base = time, Fraction(1, 30)
            output.mux(stream.encode(frame))
        output.mux(stream.encode(None))
    return file.getvalue()


@functools.cache
def remuxed(data, container, sound=None, first=0, **options):
    """The packets from `first` on in another container, beside a stream of sound in the codec `sound`."""
    file = io.BytesIO()
    with (
        av.open(io.BytesIO(data)) as source,
        av.open(file, "w", container, container_options=options) as output,
    ):
        video = output.add_stream_from_template(source.streams[0])
        audio = sound and output.add_stream(sound, 8000, layout="mono")
        for packet in itertools.islice(source.demux(), first, None):
            if packet.size:
                packet.stream = video
                output.mux(packet)
        if audio:
            frame = av.AudioFrame.from_ndarray(np.arange(8000, dtype=np.int16)[None] * 99, "s16", "mono")
            frame.rate, frame.pts = 8000, 0
            output.mux(audio.encode(frame) + audio.encode(None))
    return file.getvalue()


def rewritten(data, container, time_of):
    """The packets with other times. `time_of(number, time)` gives each one's, in 30ths of a second."""
    file = io.BytesIO()
    with av.open(io.BytesIO(data)) as source, av.open(file, "w", container) as output:
        stream = output.add_stream_from_template(source.streams[0])
        packets = [packet for packet in source.demux() if packet.size]
        times = [time_of(number, round(p.pts * p.time_base * 30)) for number, p in enumerate(packets)]
        start = min(time - number for number, time in enumerate(times))
        for number, (packet, time) in enumerate(zip(packets, times, strict=True)):
            packet.stream, packet.time_base = stream, Fraction(1, 30)
            packet.pts, packet.dts, packet.duration = time, start + number, 1
            output.mux(packet)
    return file.getvalue()


def untimed(data, container, first=0):
    """What `ffmpeg -c copy` makes of an AVI or a raw stream: each packet is timed as it is decoded."""
    return rewritten(data, container, lambda number, _: first + number)


def decoded(data):
    """The first stream's upright frames, from one pass of PyAV with no seek, and FFmpeg's scale filter."""
    with av.open(io.BytesIO(data)) as file:
        video, graph = file.streams[0], av.filter.Graph()
        video.thread_count = graph.threads = 1
        filters = graph.add("scale", "flags=bicubic"), graph.add("format", "rgb24"), graph.add("buffersink")
        graph.link_nodes(graph.add_buffer(template=video), *filters).configure()
        for frame in file.decode(video):
            graph.push(frame)
            yield np.rot90(graph.pull().to_ndarray(), round(frame.rotation / 90))


@functools.cache
def reference(data):
    return np.stack(list(decoded(data)))


def assert_frames(video, expected, device="cpu"):
    """In one clip, and each after a seek of its own."""
    assert len(video) == len(expected)
    for frames in video[:], [video[i] for i in range(len(video))]:
        np.testing.assert_array_equal(hr.stack(frames, device=device, layout="NHWC").numpy(), expected)


def places(data):
    """The offset, size and time of each packet. In Matroska, the offset is that of its block."""
    with av.open(io.BytesIO(data)) as file:
        return [(p.pos, p.size, round(p.pts * p.time_base * 30)) for p in file.demux(video=0) if p.size]


def with_broken_frame(data, number):
    """The packet of this frame claims more bytes than it has."""
    offset = next(offset for offset, _, time in places(data) if time == number)
    return data[:offset] + b"\x7f\xff\xff\xff" + data[offset + 4 :]


def with_noise_in_frame(data, number):
    offset, size = next((offset, size) for offset, size, time in places(data) if time == number)
    return data[: offset + size // 2] + b"\xff" * (size - size // 2) + data[offset + size :]
