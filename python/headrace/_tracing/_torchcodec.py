"""torchcodec's `VideoDecoder`. The real one is still made, and gives the metadata and every error."""

import contextlib
import io
import numbers
import os
import weakref
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

import numpy as np
import torch
from numpy.typing import NDArray
from torchcodec import Frame, FrameBatch
from torchcodec.decoders import VideoDecoder

from headrace import _core
from headrace._io import _ffmpeg
from headrace._io._video_file import VideoFile
from headrace._lazy._pillow_trials import Twin
from headrace._lazy._tensor import make
from headrace._lazy._video import Video
from headrace._runtime import _forcing
from headrace._runtime._proofs import noise, proven
from headrace._tracing._hooks import hook, listed

# Their standards define every bit, so the two libraries' FFmpegs agree.
_EXACT_CODECS = ("h264", "hevc", "vp8", "vp9", "av1", "ffv1")
_PLAIN_OPTIONS = {"transforms": None, "custom_frame_mappings": None, "output_dtype": torch.uint8}
_OTHER_OPTIONS = {"stream_index", "dimension_order", "num_ffmpeg_threads", "device", "seek_mode"}

listed(
    "torchcodec",
    "`VideoDecoder`: indexing, `get_frame_at`, `get_frames_at`, `get_frames_in_range`, their `played` forms, "
    "and the samplers",
    "8-bit 4:2:0 H.264, HEVC, VP8, VP9 and AV1 of even size, on the CPU, with no `transforms` or `fps`. With "
    '`seek_mode="approximate"`, only at a constant frame rate. Not AVI, nor files whose timestamps are out '
    "of order. It needs `headrace[video]`.",
)


class _Twin:
    """What a decoder was made from, and once frames are asked for, our video of that."""

    def __init__(self, source: Any, options: dict[str, Any]) -> None:
        self._source = os.path.abspath(source) if isinstance(source, str | Path) else source
        self._options = options
        self._is_opened = False
        self._video: Video | None = None

    def video(self, decoder: Any) -> Video | None:
        if not self._is_opened:
            with contextlib.suppress(OSError, ImportError, ValueError):
                self._video = self._open(decoder)
            self._is_opened = True
        return self._video

    def _open(self, decoder: Any) -> Video | None:
        source, options = self._source, self._options
        source = source.getvalue() if type(source) is io.BytesIO else source
        is_file = isinstance(source, str) and os.path.isfile(source)
        if not (is_file or type(source) in (bytes, torch.Tensor)) or not _are_plain(options):
            return None
        video = Video._of(VideoFile(source, str(source) if is_file else "", decoder.stream_index))
        index, metadata = video._file.index, decoder.metadata
        format, *later_formats = index.formats.values()
        theirs = len(decoder), (metadata.width, metadata.height), metadata.begin_stream_seconds
        if later_formats or index.durations is None or theirs != (len(video), video.size, index.times[0]):
            return None
        if options.get("seek_mode", "exact") != "exact":
            steady = np.arange(len(video) + 1) / metadata.average_fps
            if not np.allclose(index.times, steady, rtol=0, atol=1e-9):
                return None
        is_plain = format.pixel_format in ("yuv420p", "yuvj420p") and not (format.width | format.height) % 2
        is_exact = is_plain and format.codec in _EXACT_CODECS and np.diff(index.times).all()
        key = format.width, format.matrix, format.is_full_range, format.quarter_turns
        return video if is_exact and proven(_converts, *key) else None

    def tensor(self, nodes: list[_core.Node], shape: tuple[int, ...]) -> Any:
        made = make(_core.Batch([node.as_form("tensor") for node in nodes], shape), channels_last=True)
        if self._options.get("dimension_order") != "NHWC":
            return made
        return made.permute(0, 2, 3, 1) if shape else made.permute(1, 2, 0)


_twins: weakref.WeakKeyDictionary[Any, _Twin] = weakref.WeakKeyDictionary()


def _are_plain(options: dict[str, Any]) -> bool:
    device = options.get("device")
    return str(torch.get_default_device() if device is None else device) == "cpu" and all(
        name in _OTHER_OPTIONS or (name in _PLAIN_OPTIONS and value is _PLAIN_OPTIONS[name])
        for name, value in options.items()
    )


def _converts(lazy: Twin, width: int, matrix: int, is_full_range: bool, turns: int) -> Iterator[Any]:
    """swscale's arithmetic depends on its version, the processor and the width."""
    av, file = _ffmpeg.pyav(), io.BytesIO()
    with av.open(file, "w", "matroska") as output:
        stream = output.add_stream("ffv1", 25)
        stream.width, stream.height, stream.pix_fmt, stream.thread_count = width, 16, "yuv420p", 1
        stream.codec_context.colorspace, stream.codec_context.color_range = matrix, 1 + is_full_range
        stream.set_display_rotation(90 * turns)
        for planes in noise(2, 24, width):
            output.mux(stream.encode(av.VideoFrame.from_ndarray(planes, "yuv420p")))
        output.mux(stream.encode(None))
    decoder = VideoDecoder(file.getvalue())
    # At some widths, a single frame of torchcodec's has FFmpeg's padding after each row.
    yield decoder[1].clone(), tuple(decoder.get_frames_at([1, 0]).data), decoder[:]


@hook(VideoDecoder, "__init__", always=True)
def _note_source(self: Any, source: Any, *args: Any, **options: Any) -> Any:
    with contextlib.suppress(TypeError):  # A subclass may not be hashable.
        _twins[self] = _Twin(source, options)
    return NotImplemented


def _frames(decoder: Any, select: Callable[[Video], Any]) -> Any:
    """A Frame or a FrameBatch. `select` gives frames' numbers, or None for what torchcodec must answer."""
    twin = _twins.get(decoder) if type(decoder).__hash__ is not None else None
    video = None if twin is None else twin.video(decoder)
    chosen: Any = None if video is None else select(video)
    nodes = []
    if video is not None and chosen is not None and np.size(chosen):
        chosen = np.asarray(chosen)
        with contextlib.suppress(OSError, IndexError):
            nodes = video._nodes(video._numbers(chosen)[0])
    if twin is None or video is None or not nodes or not all(node.looks_whole for node in nodes):
        _forcing.announce()
        return NotImplemented
    _forcing.watcher().opened(is_lazy=True)
    index, data = video._file.index, twin.tensor(nodes, np.shape(chosen))
    assert index.durations is not None
    times = video.timestamps[chosen], index.durations[chosen]
    return FrameBatch(data, *map(torch.from_numpy, times)) if np.ndim(chosen) else Frame(data, *times)


def _list_of(values: Any, kinds: str) -> NDArray[Any] | None:
    is_plain = isinstance(values, list) or (type(values) is torch.Tensor and values.is_cpu)
    with contextlib.suppress(TypeError, ValueError, RuntimeError):
        if is_plain and (array := np.asarray(values)).ndim == 1 and array.dtype.kind in kinds:
            return array
    return None


def _in_slice(video: Video, *bounds: Any) -> range | None:
    if not all(bound is None or isinstance(bound, numbers.Integral) for bound in bounds):
        return None
    return range(len(video))[slice(*bounds)] if bounds[2] is None or bounds[2] > 0 else None


def _shown_at(video: Video, seconds: Any) -> Any:
    """Between the end of one frame and the start of the next, torchcodec's methods disagree."""
    index, seconds = video._file.index, np.asarray(seconds, np.float64)
    if not seconds.size or not (index.times[0] <= seconds.min() and seconds.max() < index.times[-1]):
        return None
    assert index.durations is not None
    shown = video._numbers_at(seconds)
    return shown if np.allclose(np.diff(index.times)[shown], index.durations[shown], 0, 1e-9) else None


@hook(VideoDecoder, "__getitem__")
def _getitem(self: Any, key: Any) -> Any:
    if isinstance(key, slice):
        frames = _frames(self, lambda video: _in_slice(video, key.start, key.stop, key.step))
    else:
        frames = _frames(self, lambda _: int(key) if isinstance(key, numbers.Integral) else None)
    return frames if frames is NotImplemented else frames.data


@hook(VideoDecoder, "get_frame_at")
def _get_frame_at(self: Any, index: Any) -> Any:
    return _frames(self, lambda _: int(index) if isinstance(index, numbers.Integral) else None)


@hook(VideoDecoder, "get_frames_at")
def _get_frames_at(self: Any, indices: Any) -> Any:
    return _frames(self, lambda _: _list_of(indices, "i"))


@hook(VideoDecoder, "get_frames_in_range")
def _get_frames_in_range(self: Any, start: Any, stop: Any, step: Any = 1) -> Any:
    return _frames(self, lambda video: _in_slice(video, start, stop, step))


@hook(VideoDecoder, "get_frame_played_at")
def _get_frame_played_at(self: Any, seconds: Any) -> Any:
    return _frames(self, lambda video: _shown_at(video, seconds) if type(seconds) in (int, float) else None)


@hook(VideoDecoder, "get_frames_played_at")
def _get_frames_played_at(self: Any, seconds: Any) -> Any:
    times = _list_of(seconds, "f")
    return _frames(self, lambda video: None if times is None else _shown_at(video, times))


@hook(VideoDecoder, "get_frames_played_in_range")
def _get_frames_played_in_range(self: Any, start_seconds: Any, stop_seconds: Any, fps: Any = None) -> Any:
    def select(video: Video) -> range | None:
        if fps is not None or not {type(start_seconds), type(stop_seconds)} <= {int, float}:
            return None
        first = _shown_at(video, start_seconds)
        if first is None or not start_seconds < stop_seconds <= self.metadata.end_stream_seconds:
            return None
        return range(int(first), int(np.searchsorted(video.timestamps, stop_seconds)))

    return _frames(self, select)
