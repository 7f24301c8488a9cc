"""`hr.open_video`, and the `hr.Video` that gives lazy frames and clips."""

from __future__ import annotations

import itertools
import operator
from collections.abc import Iterator, Sequence
from typing import Any, SupportsIndex, overload

import numpy as np
from numpy.typing import ArrayLike, NDArray
from PIL.Image import Resampling, Transpose

from headrace import _core
from headrace._io import _checking
from headrace._io._video_file import VideoFile
from headrace._lazy import _open
from headrace._lazy._batch import Batch
from headrace._lazy._image import Image
from headrace._runtime import _pickles

_TURNS = {1: Transpose.ROTATE_90, 2: Transpose.ROTATE_180, 3: Transpose.ROTATE_270}


def open_video(source: object, *, stream: int | None = None) -> Video:
    """Reads the index of an MP4, MOV, Matroska, WebM or AVI video, from a path, bytes or a file object.

    A path's packets are read later, as frames are taken. `stream` is the number of a video stream in the
    file, by default FFmpeg's choice. It needs the extra `headrace[video]`.

    - Frames are numbered by their packets' timestamps, so variable rates, B-frames and edit lists give the
      right frame. Where those are missing or wrong, as in AVI, the order is that of playing the file. To find
      it, opening decodes the file once if it has B-frames and is interlaced, damaged, or older than H.264. A
      process remembers the indexes of the last eight files over 32 MiB.
    - Colours are those of FFmpeg's `scale` filter. An untagged file is BT.601 of limited range. If the size
      changes, later frames are resized to the first one's.
    - The CPU helps while clips wait for NVDEC. It also takes H.264 clips that start at an open group with a
      pyramid of B-frames, and clips in which NVDEC reports damage.
    - A file that is no video raises `DecodeError` here. Under a loader's `on_error="zeros"`, it acts as 300
      black frames of 512x512.
    - A truncated file has the frames that are left, except the last few if lost ones may lie between them.
      A file that has lost earlier packets, or its first key frame, raises `DecodeError` here. So does
      taking a frame whose number is in doubt.
    - If FFmpeg refuses a packet, the frames from there to the next key frame raise `DecodeError` when their
      pixels are made. To find that in time, an `IterableDataset`'s workers also decode each clip on the CPU,
      unless `on_error` is "zeros".
    - Under `headrace exec`, torchcodec itself decodes clips whose packets are visibly irregular. Other damage
      raises `DecodeError` where the batch is used.
    """
    try:
        return Video._of(VideoFile(source, _open.name_of(source), stream))
    except OSError as error:
        if not _open.is_standing_in():
            raise
        return _StandIn(_open.stand_in_node(source, error))


class Video:
    """The frames of a video, upright, as RGB, and in the order in which they are shown.

    An index gives a lazy `Image`. A slice or a list of indices gives a clip: a `Batch` whose frames share a
    transform's draw, and which carries only the packets that they need. A pickled video refers to its path.
    """

    _file: VideoFile

    def __init__(self) -> None:
        raise TypeError("Video: use hr.open_video() to make one")

    @classmethod
    def _of(cls, file: VideoFile) -> Video:
        video = cls.__new__(cls)
        video._file = file
        return video

    @property
    def size(self) -> tuple[int, int]:
        """The width and height of the upright frames."""
        format = next(iter(self._file.index.formats.values()))
        return (format.height, format.width) if format.quarter_turns % 2 else (format.width, format.height)

    @property
    def fps(self) -> float:
        """The mean number of frames in a second."""
        return self._file.index.fps

    @property
    def duration(self) -> float:
        """The seconds from the start of the first frame to the end of the last."""
        return float(self._times[-1] - self._times[0])

    @property
    def timestamps(self) -> NDArray[np.float64]:
        """When each frame is shown, in seconds. The first need not be at 0."""
        timestamps = self._times[:-1]
        timestamps.flags.writeable = False
        return timestamps

    @property
    def _times(self) -> NDArray[np.float64]:
        return self._file.index.times

    @overload
    def at(self, seconds: float) -> Image: ...
    @overload
    def at(self, seconds: Sequence[float] | NDArray[Any]) -> Batch: ...
    def at(self, seconds: ArrayLike) -> Image | Batch:
        """The frame that is shown at a time, or the clip of those at a list of times."""
        shown: Image | Batch = self[self._numbers_at(np.asarray(seconds, np.float64))]
        return shown

    def _numbers_at(self, seconds: NDArray[np.float64]) -> Any:
        first, end = min(self._times[0], 0), self._times[-1]
        if (outside := seconds[~((seconds >= first) & (seconds < end))]).size:
            raise IndexError(f"Video.at: the time is {outside[0]}, but must be from {first} to before {end}")
        return np.maximum(np.searchsorted(self._times, seconds, "right") - 1, 0)

    def __len__(self) -> int:
        return len(self._times) - 1

    @overload
    def __getitem__(self, index: SupportsIndex) -> Image: ...
    @overload
    def __getitem__(self, index: slice | Sequence[Any]) -> Batch: ...
    def __getitem__(self, index: Any) -> Image | Batch:
        numbers, shape = self._numbers(index)
        nodes = self._checked_nodes(numbers)
        return Batch._of(_core.Batch(nodes, shape)) if shape else Image._lazy(nodes[0])

    def __iter__(self) -> Iterator[Image]:
        """Frames with one key frame share their packets, so that reading all in turn decodes each once."""
        for first, end in self._groups():
            yield from self[first:end]

    def _groups(self) -> Iterator[tuple[int, int]]:
        """The ranges of frames whose decoding starts at the same key frame."""
        starts = self._file.index.starts
        return itertools.pairwise([0, *(np.flatnonzero(np.diff(starts)) + 1).tolist(), len(starts)])

    def _numbers(self, index: Any) -> tuple[list[int], tuple[int, ...]]:
        """The frames that an index selects, and how they nest."""
        length = len(self)
        if isinstance(index, slice):
            selected = list(range(length)[index])
            return selected, (len(selected),)
        numbers = _integers(index)
        if (outside := numbers[(numbers < -length) | (numbers >= length)]).size:
            raise IndexError(f"Video: index {outside[0]} is out of range for {length} frames")
        return (numbers.astype(np.int64).ravel() % length).tolist(), numbers.shape

    def _nodes(self, numbers: list[int]) -> list[_core.Node]:
        distinct, nodes = sorted(set(numbers)), list[_core.Node]()
        for format, run in self._file.frames(distinct):
            frames = Batch._of(_core.Batch(run))
            if format.quarter_turns:
                frames = frames.transpose(_TURNS[format.quarter_turns])
            if frames._batch[0].size != self.size:
                frames = frames.resize(self.size, Resampling.BILINEAR)
            nodes += frames._batch.nodes()
        by_number = dict(zip(distinct, nodes, strict=True))
        return [by_number[number] for number in numbers]

    def _checked_nodes(self, numbers: list[int]) -> list[_core.Node]:
        """In a loader, damage that is known raises inside the Dataset, as that of an image does."""
        if (reading := _checking.current.get()) is not None:
            reading.files += 1
        try:
            nodes = self._nodes(numbers)
            if reading is not None and reading.is_thorough:
                for node in nodes:
                    _core.check_frame(node)
        except OSError as error:
            if not _open.is_standing_in():
                raise
            return [_open.stand_in_node(self._file.name, error)] * len(numbers)
        return nodes

    def __repr__(self) -> str:
        return f"<headrace.Video of {len(self)} frames, {self.size[0]}x{self.size[1]}, {self.fps:.4g} fps>"

    def __reduce__(self) -> tuple[Any, ...]:
        return _pickles.reduced("video", self._file.stored())


_pickles.register("video", 1, lambda stored: Video._of(VideoFile.restored(stored)))


def _integers(index: Any) -> NDArray[Any]:
    numbers = np.asarray(operator.index(index) if isinstance(index, int) else index)
    if numbers.dtype.kind not in "iu" and numbers.size and not isinstance(index, int):
        raise TypeError(
            f"Video: got indices of type {numbers.dtype}, but takes integers or a slice; for times use at()"
        )
    return numbers


class _StandIn(Video):
    """Takes the place of a bad file, whose frames become zeros. It has any frame that is asked for."""

    size, fps, _times = (512, 512), 30.0, np.arange(301) / 30

    def __init__(self, node: _core.Node) -> None:
        self._node = node

    def _numbers_at(self, seconds: NDArray[np.float64]) -> Any:
        return np.zeros(seconds.shape, int)

    def _numbers(self, index: Any) -> tuple[list[int], tuple[int, ...]]:
        if isinstance(index, slice):
            shape: tuple[int, ...] = (len(range(max(len(self), index.stop or 0))[index]),)
        else:
            shape = _integers(index).shape
        return [0] * int(np.prod(shape)), shape

    def _nodes(self, numbers: list[int]) -> list[_core.Node]:
        return [self._node] * len(numbers)

    def __iter__(self) -> Iterator[Image]:
        return iter(self[:])

    def __reduce__(self) -> tuple[Any, ...]:
        return _StandIn, (self._node,)
