"""Compares traced calls of torchcodec with plain ones. test_torchcodec.py runs it in a process of its own."""

import io
import itertools
import sys
from pathlib import Path

import headrace as hr
import torch
from headrace._lazy._tensor import Lazy
from headrace._runtime import _forcing
from headrace._runtime._context import redirected
from headrace._tracing import _hooks
from torchcodec import samplers
from torchcodec.decoders import VideoDecoder
from video_files import OPEN_GOP, encoded, untimed, with_broken_frame

SMALL = (64, 48)
CALLS = [
    lambda d: d[17],
    lambda d: d[-2],
    lambda d: d[3:20:4],
    lambda d: d.get_frame_at(13),
    lambda d: d.get_frames_at([25, 3, 3, -1]),
    lambda d: d.get_frames_at(torch.tensor([4, 14])),
    lambda d: d.get_frames_in_range(-10, 99, 3),
    lambda d: samplers.clips_at_random_indices(d, num_clips=2, num_frames_per_clip=3),
]
TIMED_CALLS = [
    lambda d: d.get_frame_played_at(0.51),
    lambda d: d.get_frames_played_at([0.81, 0.0, 0.12]),
    lambda d: d.get_frames_played_at([i / 30 for i in range(30)]),
    lambda d: d.get_frames_played_in_range(0.21, 0.5),
    lambda d: samplers.clips_at_regular_timestamps(d, seconds_between_clip_starts=0.4, num_frames_per_clip=2),
]
OTHER_CALLS = [
    lambda d: d[30],
    lambda d: d[::-1],
    lambda d: d[5:5],
    lambda d: d["a"],
    lambda d: d.get_frames_at([-31]),
    lambda d: d.get_frame_played_at(99),
    lambda d: d.get_frames_played_in_range(0, 0.5, fps=10),
]


def outcome(call, source, options, traced):
    torch.manual_seed(0)
    if isinstance(source, io.BytesIO):
        source.seek(0)
    with redirected(traced):
        try:
            result = call(VideoDecoder(source, **options))
        except (RuntimeError, IndexError, TypeError, ValueError) as error:
            return False, (type(error), str(error))
    data, *times = [result] if isinstance(result, torch.Tensor) else vars(result).values()
    is_lazy = (isinstance(data, Lazy) and data._recorded_images() is not None) or (traced and forced == [])
    times = [torch.as_tensor(time, dtype=torch.float64).tolist() for time in times]
    return is_lazy, (
        type(result).__name__ if times else "",
        data.shape,
        data.clone().stride(),  # Without FFmpeg's padding of a single frame's rows.
        data.numpy().tobytes(),
        times,
    )


forced = []


def compare(calls, source, lazy, **options):
    for call in calls:
        _, expected = outcome(call, source, options, False)
        forced.clear()
        with _forcing.on_forced(lambda *line: forced.append(line)):
            is_lazy, result = outcome(call, source, options, True)
        where = f"line {call.__code__.co_firstlineno}, {options}"
        assert result == expected, (where, result[:3], expected[:3], result[4:], expected[4:])
        assert lazy in (None, is_lazy), where


def compare_frames(data, device):
    video, decoder = hr.open_video(data), VideoDecoder(data)
    for numbers in list(range(len(decoder))), [len(decoder) - 1, 13, 1]:
        made = torch.from_dlpack(hr.stack(video[numbers], device=device)).cpu()
        assert torch.equal(made, decoder.get_frames_at(numbers).data)


def main(folder, device):
    _hooks.install()
    plain, path = encoded(size=SMALL), Path(folder, "a.mp4")
    path.write_bytes(plain)
    for source in path, str(path), io.BytesIO(plain), torch.frombuffer(bytearray(plain), dtype=torch.uint8):
        compare(CALLS[:1], source, True)
    compare(CALLS + TIMED_CALLS, plain, True)
    compare(CALLS + TIMED_CALLS, plain, True, dimension_order="NHWC", seek_mode="approximate")
    compare(OTHER_CALLS, plain, False)
    compare(CALLS[:1], plain, False, output_dtype=torch.float32)
    compare(CALLS[:1], with_broken_frame(plain, 16), False)
    compare(CALLS[:1], encoded(size=SMALL, pixels="yuv420p10le"), False)
    compare(CALLS[:1], untimed(plain, "mp4"), False)
    variable = encoded(size=SMALL, times=tuple(itertools.accumulate([0, *[1, 7, 2, 1, 30] * 5])))
    compare(CALLS[:1], variable, False, seek_mode="approximate")
    for data in (
        variable,
        encoded(size=(70, 50), x264=OPEN_GOP, rotation=90, matrix=1),
        encoded(size=SMALL, times=tuple(range(-3, 27)), full_range=True),
        encoded("hevc", "matroska"),
        encoded("vp9", "webm"),
    ):
        compare_frames(data, device)
        compare(CALLS, data, True)
        compare(TIMED_CALLS, data, None)


if __name__ == "__main__":
    main(*sys.argv[1:])
