"""Checks the counts in an MP4 or MOV header, since FFmpeg allocates its index before it reads a packet."""

from collections.abc import Callable, Iterator

from headrace import _core

_WAY_TO_COUNT = b"moov", b"trak", b"mdia", b"minf", b"stbl", b"stsz"
_HARMLESS_COUNT = 1 << 20


def check_counts(read: Callable[[int, int], bytes], size: int, name: str) -> None:
    """Raises DecodeError if a track lists more frames than the file of `size` bytes could hold."""

    def boxes(start: int, end: int, way: tuple[bytes, ...]) -> Iterator[int]:
        """Where the contents of each box at the end of `way` start."""
        while start + 8 <= end:
            head = read(start, 16)
            length, body = int.from_bytes(head[:4], "big") or end - start, start + 8
            if length == 1:
                length, body = int.from_bytes(head[8:], "big"), body + 8
            # The samples of raw sound are counted one by one, but indexed by the chunk.
            if length < 8 or head[4:8] == b"smhd":
                return
            if head[4:8] == way[0]:
                yield from boxes(body, min(start + length, end), way[1:]) if way[1:] else [body]
                if way == _WAY_TO_COUNT:
                    return
            start += length

    for body in boxes(0, size, _WAY_TO_COUNT):
        if (count := int.from_bytes(read(body + 8, 4), "big")) > max(size, _HARMLESS_COUNT):
            raise _core.DecodeError(name, f"its header lists {count} frames, but it has only {size} bytes")
