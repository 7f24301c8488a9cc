"""The directories (IFDs) of TIFF and BigTIFF files. A tag's values are read only when they are asked for."""

from __future__ import annotations

import struct
from typing import Any, Literal, NamedTuple

import numpy as np
from numpy.typing import NDArray

from ._file import TIFF_SIGNATURES, File

TYPES: dict[int, np.dtype[Any]] = {
    number: np.dtype(code)
    for number, code in enumerate("- u1 u1 u2 u4 2u4 i1 u1 i2 i4 2i4 f4 f8 u4 - - u8 i8 u8".split())  # noqa: SIM905
    if code != "-"
}
"""By their number in a file."""


class Entry(NamedTuple):
    type: int
    length: int
    start: int
    """Where its values are in the file."""


def is_tiff(file: File) -> bool:
    return file.start.startswith(TIFF_SIGNATURES)


class Directory:
    """The one at `offset`, or the first for 0."""

    def __init__(self, file: File, offset: int) -> None:
        self._file = file
        self.order: Literal["<", ">"] = "<" if file.start.startswith(b"II") else ">"
        is_big = b"+" in file.start[:4]
        self.pointer = struct.Struct(self.order + ("Q" if is_big else "I"))
        counter, word = struct.Struct(self.order + ("Q" if is_big else "H")), self.pointer.size
        entry = struct.Struct(self.order + ("HHQQ" if is_big else "HHII"))
        self.offset = offset or self.pointer.unpack(file.read(word, word))[0]
        (count,) = counter.unpack(file.read(self.offset, counter.size))
        if not 1 <= count <= 4096:
            raise ValueError(f"there is no directory at offset {self.offset}")
        first = self.offset + counter.size
        table = file.read(first, count * entry.size)
        self.entries: dict[int, Entry] = {}
        for index, (tag, kind, length, start) in enumerate(entry.iter_unpack(table)):
            if kind in TYPES:
                is_inline = length * TYPES[kind].itemsize <= word
                start = first + (index + 1) * entry.size - word if is_inline else start
                self.entries.setdefault(tag, Entry(kind, length, start))
        end = first + len(table)
        self.next: int = self.pointer.unpack(file.read(end, word))[0] if end + word <= file.size else 0

    def values(self, tag: int) -> NDArray[Any]:
        """In this machine's byte order. Empty if the tag is missing."""
        kind, length, start = self.entries.get(tag, (1, 0, 0))
        stored = self._file.read(start, length * TYPES[kind].itemsize)
        return np.frombuffer(stored, TYPES[kind].newbyteorder(self.order)).astype(TYPES[kind].base)

    def numbers(self, tag: int) -> list[Any]:
        return list(self.values(tag).tolist())

    def number(self, tag: int, default: int = 0) -> int:
        return int([*self.numbers(tag), default][0])

    def text(self, tag: int) -> bytes:
        return self.values(tag).tobytes().rstrip(b"\0")


def chain(file: File, first: int, most: int) -> list[int]:
    """The offsets of the directory at `first` and of those that follow it: up to `most`, or all for 0."""
    # The links are kept, so that visiting every page in turn reads each directory once.
    links, most = dict(file.chains.get(first, {})), most or file.size
    offset = next(reversed(links.values())) if links else first or Directory(file, 0).offset
    while offset and offset not in links and len(links) < most:
        links[offset] = Directory(file, offset).next
        offset = links[offset]
    file.chains[first] = links
    return list(links)[:most]
