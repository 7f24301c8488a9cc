"""`hr.open_video`, against one pass of PyAV over the whole file."""

import io
import itertools
import os
import pickle
import random
import re
import subprocess
import sys

import headrace as hr
import headrace.transforms as T
import numpy as np
import PIL.Image
import pytest
from video_files import (
    OPEN_GOP,
    SMALL,
    VARIABLE,
    av,
    decoded,
    encoded,
    places,
    reference,
    remuxed,
    with_broken_frame,
    with_noise_in_frame,
)

FILES = {
    "h264": {},
    "open GOP": {"x264": OPEN_GOP},
    "refreshed in strips": {"x264": "keyint=8:intra-refresh=1:bframes=0", "size": SMALL},
    "interlaced": {"x264": "keyint=12:interlaced=1", "size": SMALL},
    "hevc": {"codec": "hevc"},
    "hevc in Matroska": {"codec": "hevc", "container": "matroska", "size": (150, 146)},
    "vp9": {"codec": "vp9", "container": "webm"},
    "vp8": {"codec": "vp8", "container": "webm", "size": SMALL},
    "av1": {"codec": "av1", "container": "matroska", "size": (64, 64)},
    "h264 in AVI": {"container": "avi", "size": SMALL},
    "mpeg4 in AVI": {"codec": "mpeg4", "container": "avi", "size": SMALL},
    "mjpeg": {"codec": "mjpeg", "container": "mov", "size": SMALL, "pixels": "yuvj420p", "full_range": True},
    "fragments": {"flags": "frag_keyframe+empty_moov", "size": SMALL},
    "variable rate": {"times": VARIABLE, "size": SMALL},
    "edit list": {"times": tuple(range(-5, 25)), "size": SMALL},
    "10 bits": {"pixels": "yuv420p10le", "size": SMALL},
    "4:4:4": {"pixels": "yuv444p", "size": SMALL},
    "odd size": {"codec": "vp9", "container": "webm", "size": (65, 49)},
    "cropped": {"size": (70, 50)},
    **{f"turned by {angle}": {"rotation": angle, "size": SMALL} for angle in (90, 180, -90)},
}


def pixels(clip, device):
    return hr.stack(clip, device=device, layout="NHWC").numpy()


@pytest.mark.parametrize("kind", FILES)
def test_frames_are_right_in_order_and_after_seeks(kind, device, tmp_path):
    data = encoded(**FILES[kind])
    (tmp_path / "file").write_bytes(data)
    video, expected = hr.open_video(tmp_path / "file"), reference(data)
    assert (len(video), *video.size[::-1], 3) == expected.shape
    np.testing.assert_array_equal(pixels(video[:], device), expected)
    np.testing.assert_array_equal(pixels([video[i] for i in range(len(video))], device), expected)
    chosen = [random.Random(seed).choices(range(len(video)), k=4) for seed in range(6)]
    np.testing.assert_array_equal(pixels([video[numbers] for numbers in chosen], device), expected[chosen])


@pytest.mark.parametrize("full_range", [False, True])
@pytest.mark.parametrize("matrix", [1, 2, 4, 6, 7, 9])
def test_colours_follow_the_tags(matrix, full_range, device):
    data = encoded(size=SMALL, frames=2, matrix=matrix, full_range=full_range)
    np.testing.assert_array_equal(pixels(hr.open_video(data)[:], device), reference(data))


def test_real_files(shared_data, device):
    for path in sorted(set((shared_data / "clips").iterdir()) - {shared_data / "clips/SOURCES.md"}):
        video = hr.open_video(path, stream=0)
        expected = list(itertools.islice(decoded(path.read_bytes()), 5, 22, 4))
        np.testing.assert_array_equal(pixels(video[5:22:4], device), expected, path.name)
    nasa = hr.open_video(shared_data / "clips/nasa_13013.mp4")
    assert (len(nasa), nasa.size) == (390, (480, 270))


def test_times():
    data = encoded(**FILES["variable rate"])
    video = hr.open_video(data)
    np.testing.assert_allclose(video.timestamps, np.array(VARIABLE) / 30)
    assert video.fps == pytest.approx(len(video) / video.duration, rel=0.02)
    np.testing.assert_array_equal(np.asarray(video.at(7.9 / 30)), reference(data)[1])
    np.testing.assert_array_equal(pixels(video.at(video.timestamps), "cpu"), reference(data))
    for outside in -0.1, video.duration, float("nan"):
        with pytest.raises(IndexError, match="must be from 0"):
            video.at(outside)
    steady = hr.open_video(encoded(**FILES["vp9"]))
    assert (steady.fps, steady.duration) == pytest.approx((30, 1), abs=0.001)
    with pytest.raises(ValueError, match="read-only"):
        steady.timestamps[0] = 1


def test_indices():
    data = encoded(**FILES["cropped"])
    video, expected = hr.open_video(data), reference(data)
    assert isinstance(video[17], hr.Image)
    assert (video[17].mode, video[17].info, video[5:5].shape, video[[]].shape) == ("RGB", {}, (0,), (0,))
    for index in -1, np.int8(3):
        np.testing.assert_array_equal(np.asarray(video[index]), expected[index])
    for index in np.s_[::-7], np.s_[20:99:3], [3, 9, 9, -2], np.array([[1, 2], [29, 0]]), range(4):
        np.testing.assert_array_equal(pixels(video[index], "cpu"), expected[index])
    np.testing.assert_array_equal([np.asarray(frame) for frame in video], expected)
    for index in 30, [0, -31], 1 << 70:
        with pytest.raises(IndexError, match="out of range for 30 frames"):
            video[index]
    with pytest.raises(TypeError, match=r"use at\(\)"):
        video[1.5]


def test_a_clip_shares_its_draw_and_takes_the_operations_of_images(device):
    data = encoded()
    video = hr.open_video(data)
    transform = T.Compose([T.RandomResizedCrop(24), T.RandomHorizontalFlip(), T.ToTensor()])
    clips = [video[start : start + 16 : 4] for start in (0, 7, 14)]
    stills = [hr.Batch(map(PIL.Image.fromarray, reference(data)[s : s + 16 : 4])) for s in (0, 7, 14)]
    with hr.seed(1):
        made = hr.stack([transform(clip) for clip in clips], device=device).numpy()
    with hr.seed(1):
        expected = hr.stack([transform(clip) for clip in stills], device="cpu").numpy()
    assert made.shape == (3, 4, 3, 24, 24)
    np.testing.assert_array_equal(made, expected)
    odd = video[3:9].crop((3, 5, 40, 22))
    np.testing.assert_array_equal(pixels(odd, device), reference(data)[3:9, 5:22, 3:40])


@pytest.mark.parametrize("codec", ["h264", "hevc"])
def test_a_clip_carries_only_the_packets_that_it_needs_and_each_once(codec):
    data = encoded(codec)
    video, sizes = hr.open_video(data), {time: size for _, size, time in places(data)}
    key, some = pickle.dumps(video[:1]), pickle.dumps(video[:12:4])
    # Frame 2 is the only other one that frame 8 may refer to.
    assert 0 < len(some) - len(key) - sizes[4] - sizes[8] < sizes[2] + 200
    assert len(pickle.dumps(video[24:25])) - sizes[24] == len(key) - sizes[0]
    np.testing.assert_array_equal(pixels(pickle.loads(some), "cpu"), reference(data)[:12:4])


def test_a_process_that_never_imports_pyav_decodes_a_clip():
    program = """import pickle, sys, headrace as hr
made = hr.stack(pickle.load(sys.stdin.buffer), device="cpu", layout="NHWC")
sys.stdout.buffer.write(made.numpy().tobytes())
assert "av" not in sys.modules"""
    clip = pickle.dumps(hr.open_video(encoded())[10:14])
    made = subprocess.run([sys.executable, "-c", program], input=clip, stdout=subprocess.PIPE, check=True)
    assert made.stdout == reference(encoded())[10:14].tobytes()


def test_sources(tmp_path, monkeypatch):
    data, path = encoded(**FILES["cropped"]), tmp_path / "concat:a b.mp4"
    path.write_bytes(data)
    monkeypatch.chdir(tmp_path)
    with path.open("rb") as file:
        sources = path.name, path, file, io.BytesIO(data), bytearray(data), np.frombuffer(data, np.uint8)
        videos = [hr.open_video(source) for source in sources]
    monkeypatch.chdir("/")
    for video in *videos, pickle.loads(pickle.dumps(videos[0])):
        np.testing.assert_array_equal(np.asarray(video[13]), reference(data)[13])
    clip = videos[0][:3]
    os.truncate(path, 100)
    np.testing.assert_array_equal(pixels(clip, "cpu"), reference(data)[:3])
    with pytest.raises(hr.DecodeError, match="has changed since it was opened"):
        videos[0][0]
    with pytest.raises(FileNotFoundError):
        hr.open_video(tmp_path / "missing.mp4")
    with pytest.raises(TypeError, match="a source is a path"):
        hr.open_video(3)
    with pytest.raises(ValueError, match="stream is 1"):
        hr.open_video(data, stream=1)


def test_files_that_are_no_videos_are_refused(tmp_path):
    (tmp_path / "a.mp4").write_bytes(encoded())
    sound = io.BytesIO()
    with av.open(sound, "w", "matroska") as file:
        stream = file.add_stream("flac", 8000)
        frame = av.AudioFrame.from_ndarray(np.zeros((1, 200), np.int16), "s16", "stereo")
        frame.rate = 8000
        file.mux(stream.encode(frame) + stream.encode(None))
    playlist = b"ffconcat version 1.0\nfile a.mp4\n"
    for data in b"", b"junk" * 99, encoded()[:2000], playlist, sound.getvalue():
        (tmp_path / "bad.mp4").write_bytes(data)
        with pytest.raises(hr.DecodeError, match=r"bad\.mp4"):
            hr.open_video(tmp_path / "bad.mp4")


def test_frames_past_the_limit_on_pixels_are_refused(monkeypatch):
    monkeypatch.setattr(hr.settings, "max_pixels", 1000)
    with pytest.raises(hr.DecodeError, match="max_pixels"):
        hr.open_video(encoded())


def test_packets_that_matroska_stores_shorter_are_held_within_the_limit(monkeypatch, tmp_path):
    data = encoded("prores", "matroska", SMALL, pixels="yuv422p10le", times=VARIABLE)
    (tmp_path / "file").write_bytes(data)
    np.testing.assert_array_equal(pixels(hr.open_video(tmp_path / "file")[:], "cpu"), reference(data))
    monkeypatch.setattr(hr.settings, "max_file_bytes", len(data) // 2)
    with pytest.raises(hr.DecodeError, match="max_file_bytes"):
        hr.open_video(tmp_path / "file")


@pytest.mark.parametrize("kind", ["fragments", "vp9", "hevc in Matroska", "h264 in AVI"])
def test_a_file_that_is_cut_short_has_only_right_frames(kind):
    data = encoded(**FILES[kind])
    for share in 0.6, 0.7, 0.8, 0.9:
        video = hr.open_video(data[: int(len(data) * share)])
        assert 0 < len(video) <= 30
        np.testing.assert_array_equal(pixels(video[:], "cpu"), reference(data)[: len(video)])


def test_damage_fails_the_frames_that_follow_it_and_no_others(device, tmp_path):
    data = encoded()
    (tmp_path / "bad.mp4").write_bytes(with_broken_frame(data, 16))
    video = hr.open_video(tmp_path / "bad.mp4")
    with pytest.raises(hr.DecodeError, match=r"bad\.mp4.*FFmpeg cannot decode") as error:
        hr.stack([video[0:2], video[19:21]], device=device)
    assert error.value.index == 2
    made = hr.stack(video[:], device=device, layout="NHWC", on_error="zeros")
    assert [failure.index for failure in made.failures] == list(range(13, 24))
    expected = reference(data).copy()
    expected[13:24] = 0
    np.testing.assert_array_equal(made.numpy(), expected)


@pytest.mark.parametrize("packet", [1, 13, 15])
def test_damage_in_avi_moves_no_frame_to_another_number(packet):
    data = encoded(**FILES["h264 in AVI"])
    offset, size, _ = places(data)[packet]
    video = hr.open_video(data[:offset] + bytes(size) + data[offset + size :])
    lost = range(packet // 12 * 12, packet // 12 * 12 + 12)
    kept = [number for number in range(30) if number not in lost]
    assert len(video) == 30
    np.testing.assert_array_equal(pixels(video[kept], "cpu"), reference(data)[kept])
    for number in lost:
        with pytest.raises(hr.DecodeError, match="damage hides the order"):
            video[number]
    with pytest.raises(hr.DecodeError, match="packets are missing"):
        hr.open_video(data[: offset - 8] + bytes(8) + data[offset:])


CLUSTER = b"\x1f\x43\xb6\x75"
MJPEG = {"codec": "mjpeg", "pixels": "yuvj420p", "full_range": True}
# What is encoded, how it is stored, and how each part starts of which a demuxer may lose some.
PARTS = {
    "Matroska": ({}, {"container": "matroska", "cluster_time_limit": "300"}, CLUSTER),
    "with sound": ({}, {"container": "matroska", "sound": "aac", "cluster_time_limit": "300"}, CLUSTER),
    "live WebM": (
        {"codec": "vp9", "container": "webm"},
        {"container": "webm", "sound": "libopus", "live": "1", "cluster_time_limit": "300"},
        CLUSTER,
    ),
    "fragments": ({}, {"container": "mp4", "movflags": "frag_keyframe+empty_moov"}, b"moof"),
    "fragments with sound": (
        {},
        {"container": "mp4", "sound": "aac", "movflags": "frag_keyframe+dash"},
        b"traf",
    ),
    "AVI": (MJPEG | {"container": "avi"}, {"container": "avi", "sound": "pcm_s16le"}, b"00dc"),
}


def pixels_by_frame(video):
    """Each frame's pixels, or None where they are refused."""
    made = hr.stack(video[:], device="cpu", layout="NHWC", on_error="zeros")
    failed = {failure.index for failure in made.failures}
    return [None if number in failed else frame for number, frame in enumerate(made.numpy())]


@pytest.mark.parametrize("times", [None, VARIABLE], ids=["steady", "variable"])
@pytest.mark.parametrize("kind", [*PARTS, "AVI without its index"])
def test_lost_blocks_move_no_frame_to_another_number(kind, times, tmp_path):
    encoding, storing, mark = PARTS[kind.removesuffix(" without its index")]
    data = remuxed(encoded(size=SMALL, times=times, **encoding), **storing)
    data = data[: data.rindex(b"idx1")] if kind.endswith("index") else data
    expected, path, refusals = reference(data), tmp_path / "holed", set()
    np.testing.assert_array_equal(pixels(hr.open_video(data)[:], "cpu"), expected)

    starts = [found.start() for found in re.finditer(mark, data)]
    blocks = [offset for offset, _, _ in places(data)] if mark == CLUSTER else []
    middle = len(starts) // 2
    holes = [(start, start + 4) for start in starts[:40] + blocks] + [(starts[middle - 1], starts[middle])]
    for start, end in holes:
        path.write_bytes(data[:start] + bytes(end - start) + data[end:])
        try:
            frames = pixels_by_frame(hr.open_video(path))
        except hr.DecodeError as error:
            refusals.add((error.source, error.reason))
            continue
        for number, frame in enumerate(frames):
            assert frame is None or np.array_equal(frame, expected[number]), (start, number)
    assert (str(path), "packets are missing, so its frames cannot be numbered") in refusals


@pytest.mark.parametrize("container", ["mp4", "matroska", "avi"])
def test_a_damaged_first_key_frame_is_not_passed_over(container):
    data = encoded(container=container, size=SMALL)
    offset, size, _ = places(data)[0]
    offset += 4 * (container == "matroska")
    with pytest.raises(hr.DecodeError, match=r"first key frame|not a readable"):
        hr.open_video(data[:offset] + bytes(size) + data[offset + size :])


@pytest.mark.parametrize("container", ["mp4", "matroska"])
def test_a_sound_file_may_start_between_key_frames(container):
    data = encoded(size=SMALL)
    video = hr.open_video(remuxed(data, container, first=5))
    np.testing.assert_array_equal(pixels(video[:], "cpu"), reference(data)[12:])


def test_an_absurd_count_in_the_header_is_damage():
    data = encoded(size=SMALL)
    count = data.index(b"stsz") + 12
    with pytest.raises(hr.DecodeError):
        hr.open_video(data[:count] + b"\x7f\xff\xff\xff" + data[count + 4 :])


def test_a_header_may_not_list_more_frames_than_the_file_has_bytes():
    data = bytearray(encoded(size=SMALL))
    for box, offset, number in (b"stsz", 8, 1), (b"stsz", 12, 2_000_000), (b"stsc", 16, 2_000_000):
        at = data.index(box) + offset
        data[at : at + 4] = number.to_bytes(4, "big")
    with pytest.raises(hr.DecodeError, match="lists 2000000 frames"):
        hr.open_video(data)


def test_a_device_is_not_read():
    with pytest.raises(hr.DecodeError, match="device"):
        hr.open_video("/dev/zero")


def test_a_late_clip_of_a_long_file_needs_none_of_the_earlier_packets(tmp_path):
    data, repeats, path = encoded(size=SMALL), 20, tmp_path / "long.mp4"
    with av.open(io.BytesIO(data)) as short, av.open(path, "w") as long:
        source = short.streams.video[0]
        stream, packets = long.add_stream_from_template(source), list(short.demux(source))[:-1]
        for repeat, packet in itertools.product(range(repeats), packets):
            copy, shift = av.Packet(bytes(packet)), repeat * source.duration
            copy.pts, copy.dts, copy.time_base = packet.pts + shift, packet.dts + shift, packet.time_base
            copy.stream, copy.is_keyframe, copy.duration = stream, packet.is_keyframe, packet.duration
            long.mux(copy)
    video = hr.open_video(path)
    # With all but its last packets blanked, the file still gives the clip.
    status, end = path.stat(), places(path.read_bytes())[-30][0]
    with path.open("r+b") as file:
        file.write(bytes(end))
    os.utime(path, ns=(status.st_atime_ns, status.st_mtime_ns))
    clip = video[-28::4]
    assert len(video) == 30 * repeats
    np.testing.assert_array_equal(pixels(clip, "cpu"), reference(data)[-28::4])


def test_concealed_damage_gives_the_frames_of_ffmpeg(device):
    data = with_noise_in_frame(encoded(), 12)
    assert (reference(data) != reference(encoded())).any()
    np.testing.assert_array_equal(pixels(hr.open_video(data)[:], device), reference(data))


def test_a_damaged_pickle_is_refused_or_decodes():
    state = pickle.dumps(hr.open_video(encoded(**FILES["cropped"]))[1:3])
    start, refused = state.index(b"HRB"), 0
    for place in range(start, start + 300):
        try:
            pixels(pickle.loads(state[:place] + bytes([state[place] ^ 0x81]) + state[place + 1 :]), "cpu")
        except (ValueError, hr.DecodeError):
            refused += 1
    assert refused > 100
