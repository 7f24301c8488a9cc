"""A video's bytes and its index, from which the packets of some frames are read."""

import contextlib
import functools
import io
import os
import stat
from collections.abc import Iterator
from typing import Any

import numpy as np

from headrace import _core
from headrace._io import _mp4, _reading
from headrace._io._video_index import Index, Read, read_index
from headrace._io._video_probe import Format

# Above this size an index takes long enough to be worth keeping.
_LARGE_FILE = 32 << 20
_KEPT_INDEXES = 8


class VideoFile:
    """It holds no open file, so it can be pickled, and used by any thread or forked process."""

    def __init__(self, source: Any, name: str, stream: int | None) -> None:
        self._source, self._stamp = _path_or_bytes(source, name)
        self.name = name or f"<{len(self._source)} bytes>"
        if isinstance(self._source, str) and self._stamp[0] > _LARGE_FILE:
            self.index = _kept_index(self._source, self._stamp, self.name, stream)
        else:
            self.index = _index_of(self._source, self._stamp, self.name, stream)
        if self.index.joined is not None:
            self._source = self.index.joined

    def stored(self) -> dict[str, Any]:
        """Its state in built-in types and arrays, for pickles."""
        formats = {first: tuple(format) for first, format in self.index.formats.items()}
        index = vars(self.index) | {"formats": formats}
        return {"source": self._source, "stamp": self._stamp, "name": self.name, "index": index}

    @classmethod
    def restored(cls, stored: dict[str, Any]) -> "VideoFile":
        file = cls.__new__(cls)
        file._source, file._stamp, file.name = stored["source"], stored["stamp"], stored["name"]
        formats = {first: Format(*fields) for first, fields in stored["index"]["formats"].items()}
        file.index = Index(**stored["index"] | {"formats": formats})
        return file

    def frames(self, numbers: list[int]) -> Iterator[tuple[Format, list[_core.Node]]]:
        """The nodes of the frames with these rising numbers, a run of packets at a time."""
        index, runs = self.index, list[tuple[int, list[int]]]()
        end = -1
        for start, packet in zip(
            index.starts[numbers].tolist(), index.packets[numbers].tolist(), strict=True
        ):
            if start < 0:
                raise _core.DecodeError(self.name, "damage hides the order of these frames")
            if not runs or start > end or start < runs[-1][0]:
                runs.append((start, []))
                end = start
            runs[-1][1].append(packet - runs[-1][0])
            end = max(end, packet)
        with _reader(self._source, self._stamp, self.name) as read:
            for start, wanted in runs:
                format = index.formats[max(first for first in index.formats if first <= start)]
                end = start + max(wanted) + 1
                ranks = index.ranks[start:end]
                leading = np.flatnonzero(ranks[: _first_later(ranks)] < ranks[0]).tolist()
                data, places = self._packets(read, index.places[start:end].copy())
                yield format, _core.video_frames(format, data, places, wanted, leading, self.name)

    def _packets(self, read: Read, places: Any) -> tuple[bytes, list[list[int]]]:
        """Bytes that hold the packets, and their places in those."""
        if isinstance(self._source, bytes):
            return self._source, places.tolist()
        first, sizes = int(places[:, 0].min()), places[:, 1]
        needed, span = int(sizes.sum()), int(places.sum(axis=1).max()) - first
        if span <= 2 * needed + (1 << 18):  # Other streams lie between the packets.
            data, needed, places[:, 0] = read(first, span), span, places[:, 0] - first
        else:
            data, places[:, 0] = b"".join(read(*place) for place in places.tolist()), np.cumsum(sizes) - sizes
        if len(data) != needed:
            raise _core.DecodeError(self.name, "it ends inside a frame")
        return data, places.tolist()


def _first_later(ranks: Any) -> int:
    """The first packet that is shown after the key frame. Those that are shown before it come earlier."""
    return int(np.argmax(ranks > ranks[0])) or len(ranks)


def _stamp_of(status: os.stat_result) -> tuple[int, int]:
    return status.st_size, status.st_mtime_ns


def _path_or_bytes(source: Any, name: str) -> tuple[str | bytes, tuple[int, int]]:
    """A regular file stays where it is, and has a stamp that changes if the file does."""
    if isinstance(source, str | os.PathLike):
        with open(os.fsdecode(source), "rb") as file:
            if stat.S_ISCHR(os.fstat(file.fileno()).st_mode):
                raise _core.DecodeError(os.fsdecode(source), "it is a device, whose data may never end")
            return _path_or_bytes(file, name)
    if type(source) is io.BufferedReader and isinstance(source.name, str):
        with contextlib.suppress(OSError):
            status, path = os.fstat(source.fileno()), os.path.realpath(source.name)
            is_whole_file = stat.S_ISREG(status.st_mode) and source.tell() == 0
            if is_whole_file and os.path.samestat(status, os.stat(path)) and path.isprintable():
                return path, _stamp_of(status)
    try:
        data = (
            _reading.read_rest(source, name or f"<{type(source).__name__}>")
            if hasattr(source, "read")
            else source
        )
        data = data.numpy() if hasattr(data, "numpy") else data
        return data if type(data) is bytes else memoryview(data).tobytes(), (0, 0)
    except (TypeError, UnicodeError):
        raise TypeError(
            f"open_video: got {type(source).__name__}, but a source is a path, bytes or a binary file"
        ) from None


@contextlib.contextmanager
def _reader(source: str | bytes, stamp: tuple[int, int], name: str) -> Iterator[Read]:
    if isinstance(source, bytes):
        yield lambda offset, size: source[offset : offset + size]
        return
    with open(source, "rb") as file:
        if _stamp_of(os.fstat(file.fileno())) != stamp:
            raise _core.DecodeError(name, "it has changed since it was opened; open it again")

        def read(offset: int, size: int) -> bytes:
            file.seek(offset)
            return file.read(size)

        yield read


def _index_of(source: str | bytes, stamp: tuple[int, int], name: str, stream: int | None) -> Index:
    with _reader(source, stamp, name) as read:
        _mp4.check_counts(read, len(source) if isinstance(source, bytes) else stamp[0], name)
        return read_index(source, read, name, stream)


_kept_index = functools.lru_cache(_KEPT_INDEXES)(_index_of)
