"""Reading a file object whole, unless its start shows that it is no image."""

import io
import os
from typing import Any

from headrace import _core
from headrace._io import _pillow

# Pieces grow, since each read of a remote file may be a request.
_PIECE, _LARGEST_PIECE = 1 << 16, 1 << 24

opened: list[str] | None = None
"""While a worker learns which files to read ahead, the paths that its Dataset opens."""


def read_image_file(file: Any, name: str) -> bytes:
    """Raises DecodeError for what Pillow cannot identify, which may be a video larger than the memory."""
    if getattr(file, "seekable", lambda: hasattr(file, "seek"))():
        file.seek(0)  # as Pillow does
    elif isinstance(file, io.IOBase):
        file = _Rewindable(file, name)
    else:
        return read_rest(file, name)
    if not isinstance(file, io.BytesIO):
        start = _binary(file.read(16), file)
        if not _core.has_known_signature(start):
            _pillow.identify(file, start, name)
        file.seek(0)
    return read_rest(file, name)


def read_rest(file: Any, name: str) -> bytes:
    """Stops with DecodeError at `settings.max_file_bytes`, since a stream may have no end."""
    if (
        type(file) is io.BufferedReader
        and type(file.raw) is io.FileIO
        and (size := os.fstat(file.fileno()).st_size)
    ):
        _core.check_file_bytes(size, name)
    elif isinstance(file, io.IOBase) and not isinstance(file, io.BytesIO):
        return (file if isinstance(file, _Rewindable) else _Rewindable(file, name)).whole()
    return _binary(file.read(), file)  # Another object's `read` may take no size.


def _binary(data: Any, file: object) -> bytes:
    if isinstance(data, str):
        raise TypeError(f"open: {file!r} gives text; open the file in binary mode, 'rb'")
    return bytes(data)


class _Rewindable(io.BufferedIOBase):
    """Lets Pillow seek in a stream, by keeping what it has asked for so far."""

    def __init__(self, stream: Any, name: str) -> None:
        self._stream, self._name, self._kept, self._position = stream, name, io.BytesIO(), 0

    def whole(self) -> bytes:
        self._keep(None)
        return self._kept.getvalue()

    def _keep(self, end: int | None) -> int:
        """Reads on to `end` or to the stream's end, and says how much is kept."""
        size = self._kept.seek(0, io.SEEK_END)
        while (end is None or size < end) and (
            piece := self._stream.read(max(_PIECE, min(size, _LARGEST_PIECE)))
        ):
            size += self._kept.write(_binary(piece, self._stream))
            _core.check_file_bytes(size, self._name)
        return size

    def read(self, size: int | None = -1, /) -> bytes:
        self._keep(None if size is None or size < 0 else self._position + size)
        self._kept.seek(self._position)
        data = self._kept.read(size)
        self._position += len(data)
        return data

    def seek(self, offset: int, whence: int = io.SEEK_SET, /) -> int:
        base = self._keep(None) if whence == io.SEEK_END else self._position if whence == io.SEEK_CUR else 0
        self._position = base + offset
        return self._position
