"""The pool of NVDEC decoders, on the simulated libnvcuvid."""

import ctypes
import io
import os
import subprocess
import sys
from collections import Counter

import headrace as hr
import numpy as np
import pytest
import simulation
from headrace import _core
from video_files import OPEN_GOP, av, encoded, reference, with_broken_frame

SIZE = (66, 50)


def run(function, threads=2, vp9=True, **switches):
    env = {"HEADRACE_SIM_FFMPEG": av._core.__file__, "HEADRACE_NVDEC_THREADS": str(threads)}
    env |= {"HEADRACE_NVDEC_VP9": "1"} if vp9 else {}
    return simulation.run(function, gpus=1, execute=True, env=env, **switches)


def sim_count(name):
    function = getattr(ctypes.CDLL("libnvcuvid.so.1"), f"headrace_sim_{name}")
    function.restype = ctypes.c_long
    return function()


def counts_of_right(data, index=np.s_[:3]):
    """Checks a clip on the GPU, and gives what that added to the counts."""
    before = Counter(_core.video_counts())
    made = hr.stack(hr.open_video(data)[index], device="cuda:0", layout="NHWC")
    np.testing.assert_array_equal(made.numpy(), reference(data)[index])
    return Counter(_core.video_counts()) - before


def assert_clean():
    assert sim_count("nvdec_mistakes") == 0
    simulation.assert_clean([0])


def decode_each_codec():
    _core.set_routing(_core.Routing.GPU)
    for options in (
        {},
        {"x264": f"{OPEN_GOP}:b-pyramid=0"},
        {"codec": "hevc"},
        {"codec": "vp9", "container": "webm"},
    ):
        data = encoded(size=SIZE, matrix=1, **options)
        for index in np.s_[:], np.s_[13::5], [20, 3, 3]:
            counts = counts_of_right(data, index)
            assert counts["runs on NVDEC"] > 0
            assert set(counts) <= {"runs on NVDEC", "decoders made", "proofs"}, (options, counts)

    data = encoded(size=SIZE)
    clip, stills = hr.open_video(data)[2:12:3], hr.Batch(map(hr.from_array, reference(data)[2:12:3]))
    for change in lambda x: x.crop((3, 5, 40, 22)), lambda x: x.resize((9, 7), box=(11, 9, 50, 40)):
        made = hr.stack(change(clip), device="cuda:0", dtype="float16").numpy()
        np.testing.assert_array_equal(made, hr.stack(change(stills), device="cpu", dtype="float16").numpy())

    # Of the nine packets up to frame 8, only the key frame, two P-frames and a B-frame are referred to.
    before = sim_count("decoded_pictures")
    counts_of_right(data, [8])
    assert sim_count("decoded_pictures") - before == 4

    leading = counts_of_right(encoded(size=SIZE, x264=OPEN_GOP), [17])
    assert leading == {"a reference frame is shown before its key frame": 1, "runs on the host": 1}
    assert not counts_of_right(encoded(size=SIZE, frames=9, pixels="yuv420p10le"), [7, 2, 4])
    assert_clean()


def test_each_codec_gives_the_hosts_frames():
    run(decode_each_codec)


def decode_mixed_sizes():
    _core.set_routing(_core.Routing.GPU)
    files = [encoded(size=size, frames=3) for size in ((96, 64), (64, 96), (64, 64), (80, 48), (48, 80))]
    assert counts_of_right(files[0])["decoders made"] == 1
    assert counts_of_right(files[0]) == {"runs on NVDEC": 1, "proofs": 1}
    assert counts_of_right(files[0]) == {"runs on NVDEC": 1}
    rounds = [sum(map(counts_of_right, files), Counter()) for _ in range(3)]
    assert rounds[-1]["decoders made"] == 0
    assert rounds[-1]["decoders reconfigured"] > 0
    assert rounds[-1]["runs on NVDEC"] == len(files)
    assert sim_count("live_decoders") == 2

    assert counts_of_right(encoded("vp9", "webm", SIZE, 3))["decoders made"] == 1
    assert sim_count("live_decoders") == 2
    small = counts_of_right(encoded(size=(32, 32), frames=3))
    assert small == {"this GPU's NVDEC does not take frames of this size": 1, "runs on the host": 1}
    hr.empty_cache()
    assert sim_count("live_decoders") == 0
    assert counts_of_right(files[0])["runs on NVDEC"] == 1
    assert_clean()


def test_decoders_are_reused_reconfigured_and_limited():
    run(decode_mixed_sizes, threads=1)


def meet_trouble():
    _core.set_routing(_core.Routing.GPU)
    data = encoded(size=SIZE)
    for switch, value, reason in [
        ("FULL", 1, "NVDEC cannot make a decoder (CUDA_ERROR_OUT_OF_MEMORY)"),
        ("CONCEALS", 2, "NVDEC reports damage"),  # In a picture that is not itself wanted.
        ("INEXACT", 1, "NVDEC's pixels have differed from the host's"),
    ]:
        os.environ[f"HEADRACE_SIM_NVDEC_{switch}"] = str(value)
        counts = counts_of_right(data, [8])
        del os.environ[f"HEADRACE_SIM_NVDEC_{switch}"]
        assert (counts[reason], counts["runs on the host"], counts["runs on NVDEC"]) == (1, 1, 0), counts
    assert "decoders made" not in counts  # The one that met damage was kept.
    assert counts_of_right(data)["runs on NVDEC"] == 0

    assert not counts_of_right(encoded("vp9", "webm", SIZE, 3))
    assert _core.video_support(hr.Device("cuda:0")) == (2, ["H.264", "HEVC"], "")

    data = encoded(size=(64, 48))
    video = hr.open_video(with_broken_frame(data, 16))
    with pytest.raises(hr.DecodeError, match="FFmpeg cannot decode"):
        hr.stack(video[19:21], device="cuda:0")
    made, expected = hr.stack(video[:], device="cuda:0", layout="NHWC", on_error="zeros"), reference(data)
    expected[13:24] = 0
    assert [failure.index for failure in made.failures] == list(range(13, 24))
    np.testing.assert_array_equal(made.numpy(), expected)
    assert_clean()


def test_the_host_takes_what_nvdec_refuses_conceals_or_gets_wrong():
    run(meet_trouble, vp9=False)


def decode_with_lost_bytes():
    _core.set_routing(_core.Routing.GPU)
    data = bytearray(encoded(size=SIZE, frames=3))
    first = next(av.open(io.BytesIO(data)).demux(video=0))
    end = first.pos + first.size
    data[end - 16 : end] = bytes(16)
    clip = hr.open_video(bytes(data))[:]
    made = hr.stack(clip, device="cuda:0").numpy()
    np.testing.assert_array_equal(made, hr.stack(clip, device="cpu").numpy())
    return _core.video_counts()


def test_a_slice_that_ends_in_zeros_never_reaches_nvdec():
    assert run(decode_with_lost_bytes) == {"the packets are irregular": 1, "runs on the host": 1}


def share_with_the_host():
    hr.settings.threads, hr.settings.scratch_bytes = 4, 1 << 20
    data = encoded(size=SIZE)
    video, chosen = hr.open_video(data), [list(range(start, start + 12, 4)) for start in range(18)]
    made = hr.stack([video[numbers] for numbers in chosen], device="cuda:0", layout="NHWC")
    np.testing.assert_array_equal(made.numpy(), reference(data)[chosen])
    return _core.video_counts()


def test_the_host_helps_while_runs_are_queued():
    counts = run(share_with_the_host, threads=1)
    assert counts["runs on NVDEC"] > 0
    assert counts["runs on the host"] > 0


def test_the_host_decodes_all_where_there_is_no_nvdec():
    counts = simulation.run(share_with_the_host, gpus=1, execute=True)
    assert set(counts) == {"this GPU has no NVDEC that the process may use", "runs on the host"}


def test_doctor_says_who_decodes():
    env = simulation.environment(gpus=1, execute=True, env={"HEADRACE_SIM_FFMPEG": av._core.__file__})
    report = subprocess.check_output([sys.executable, "-m", "headrace", "doctor"], env=env, text=True)
    assert "video: cuda:0 decodes 8-bit 4:2:0 H.264, HEVC on 2 NVDEC engines; VP9 needs" in report
    assert "video: the CPU decodes the rest" in report
