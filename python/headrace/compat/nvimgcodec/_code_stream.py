"""Encoded files, and what their headers say."""

from __future__ import annotations

import operator
from dataclasses import replace
from typing import Any

import numpy as np

from ... import _core
from ._enums import ChromaSubsampling, ColorSpec, SampleFormat
from ._formats import open_page
from ._formats._file import File, Page, naming_failures
from ._formats._tiff_tags import Directory, chain, is_tiff
from ._raster import CHANNELS, ORDERS, SPECS
from ._views import CodeStreamView, Region


class CodeStream(_core.BufferExporter):
    """An encoded file, from bytes, a uint8 array or a path. It is bytes-like, and `bytes(stream)` copies it.

    - `bitstream_offset` names one directory (IFD) of a TIFF, and `limit_images` counts pages from there.
    - `CodeStream(size, pin_memory)` is empty, for `Encoder.encode` to fill.
    - A property raises `hr.DecodeError`, which here is a `RuntimeError` too, if the header is bad.
    """

    _view: CodeStreamView | None = None
    _reserved = 0
    _is_pinned = False
    # The directory of the first page, or 0 for the file's first; and how many pages, or 0 for all.
    _first = _limit = 0

    def __init__(
        self,
        source: Any = 0,
        bitstream_offset: int | None = None,
        limit_images: int = 0,
        *,
        pin_memory: bool = True,
        **named: Any,
    ) -> None:
        if named:
            if len(named) > 1 or not named.keys() <= {"bytes", "array", "filename", "pre_allocated_size"}:
                raise TypeError(f"CodeStream: got the unexpected arguments {', '.join(named)}")
            (source,) = named.values()
        if isinstance(source, int | np.integer):
            self._file, self._reserved = File(b""), _count("the size", source)
            self._is_pinned = pin_memory if bitstream_offset is None else bool(bitstream_offset)
            return
        if isinstance(source, CodeStream):
            vars(self).update(vars(source))
        else:
            self._file = File(source)
        if bitstream_offset or limit_images:
            vars(self).update(vars(self.get_sub_code_stream(0, None, bitstream_offset, limit_images)))

    def get_sub_code_stream(
        self,
        image_idx: int | CodeStreamView = 0,
        region: Region | None = None,
        bitstream_offset: int | None = None,
        limit_images: int = 0,
        *,
        view: CodeStreamView | None = None,
    ) -> CodeStream:
        """One image of the file, or a region of it. With `limit_images`, that many pages of a TIFF."""
        if isinstance(image_idx, CodeStreamView):
            view = image_idx
        elif view is None:
            view = CodeStreamView(image_idx, region, bitstream_offset, limit_images)
        index, offset = _count("image_idx", view.image_idx), _count("the offset", view.bitstream_offset or 0)
        if view.region is None or view.region.ndim == 0:
            view = replace(view, region=self._region)
        elif self._region is not None:
            raise RuntimeError("get_sub_code_stream: this stream is a region already; use the whole stream")
        elif view.region.ndim != 2:
            raise ValueError(f"get_sub_code_stream: a region has 2 dimensions, but got {view.region}")
        part = CodeStream(self)
        if offset:
            if not is_tiff(self._file):
                raise ValueError("get_sub_code_stream: bitstream_offset is only for TIFF files")
            part._first, part._limit = offset, 0
        pages = part._pages(index + 1)
        if index >= len(pages):
            raise RuntimeError(f"get_sub_code_stream: image {index} is out of range; there are {len(pages)}")
        part._first, part._limit, part._view = pages[index], _count("the limit", view.limit_images) or 1, view
        return part

    @property
    def view(self) -> CodeStreamView | None:
        return self._view

    @property
    def codec_name(self) -> str:
        return self._page.codec

    @property
    def width(self) -> int:
        """Of the whole image as it is stored, whatever the region and the orientation."""
        return self._page.width

    @property
    def height(self) -> int:
        return self._page.height

    @property
    def num_channels(self) -> int:
        return self._page.channels

    @property
    def dtype(self) -> np.dtype[Any]:
        return self._page.dtype

    @property
    def precision(self) -> int:
        return self._page.precision

    @property
    def color_spec(self) -> ColorSpec:
        return SPECS[self._page.mode] if self._page.color_spec is None else self._page.color_spec

    @property
    def sample_format(self) -> SampleFormat:
        page = self._page
        order = ORDERS[page.mode] if page.channels == CHANNELS[page.mode] else "UNCHANGED"
        return SampleFormat[f"I_{'YCCK' if page.color_spec == ColorSpec.YCCK else order}"]

    @property
    def chroma_subsampling(self) -> ChromaSubsampling | None:
        """None for a sampling that has no name."""
        return ChromaSubsampling.CSS_GRAY if self._page.channels < 3 else self._page.subsampling

    @property
    def tile_width(self) -> int | None:
        """This and the other properties of tiles are None unless the format is TIFF or JPEG 2000."""
        return (tiles := self._page.tiles) and tiles.width

    @property
    def tile_height(self) -> int | None:
        return (tiles := self._page.tiles) and tiles.height

    @property
    def tile_offset_x(self) -> int | None:
        return (tiles := self._page.tiles) and tiles.left

    @property
    def tile_offset_y(self) -> int | None:
        return (tiles := self._page.tiles) and tiles.top

    @property
    def num_tiles_x(self) -> int | None:
        return (tiles := self._page.tiles) and -(-(self.width + tiles.left) // tiles.width)

    @property
    def num_tiles_y(self) -> int | None:
        return (tiles := self._page.tiles) and -(-(self.height + tiles.top) // tiles.height)

    @property
    def num_images(self) -> int:
        return len(self._pages())

    @property
    def ifd_offset(self) -> int | None:
        return directory.offset if (directory := self._directory) else None

    @property
    def next_ifd_offset(self) -> int | None:
        return (directory.next or None) if (directory := self._directory) else None

    @property
    def next_bitstream_offset(self) -> int | None:
        """The directory that follows this stream's last page."""
        return CodeStream(self, self._pages()[-1]).next_ifd_offset

    @property
    def subifd_offsets(self) -> list[int]:
        with naming_failures(self._file):
            return directory.numbers(330) if (directory := self._directory) else []

    @property
    def size(self) -> int:
        """The bytes of the file, or those of its pixels for one page of a TIFF."""
        if self._limit != 1 or not (directory := self._directory):
            return self._file.size
        with naming_failures(self._file):
            return sum(directory.numbers(325) or directory.numbers(279))

    @property
    def capacity(self) -> int:
        return max(self._reserved, self._file.size)

    @property
    def pin_memory(self) -> bool:
        """What the stream was made with. It changes nothing."""
        return self._is_pinned

    def __bytes__(self) -> bytes:
        return self._file.data

    def __len__(self) -> int:
        return self._file.size

    def __getitem__(self, index: Any) -> Any:
        return self._file.data[index]

    def __eq__(self, other: object) -> bool:
        if isinstance(other, CodeStream):
            return self._view == other._view and self._file.data == other._file.data
        return self._file.data == other if isinstance(other, bytes | bytearray) else NotImplemented

    def __repr__(self) -> str:
        try:
            about = f"{self.codec_name} {self.width}x{self.height}x{self.num_channels} {self.dtype}"
        except _core.DecodeError as error:
            about = error.reason
        return f"<nvimgcodec.CodeStream of {self._file.size} bytes: {about}>"

    def _force(self) -> bytes:
        """For the buffer protocol."""
        return self._file.data

    def _replace(self, data: bytes) -> CodeStream:
        self._reserved, self._file, self._view, self._first, self._limit = (
            self.capacity,
            File(data),
            None,
            0,
            0,
        )
        return self

    @property
    def _region(self) -> Region | None:
        return None if self._view is None else self._view.region

    @property
    def _page(self) -> Page:
        return open_page(self._file, self._first)

    @property
    def _directory(self) -> Directory | None:
        with naming_failures(self._file):
            return Directory(self._file, self._first) if is_tiff(self._file) else None

    def _pages(self, most: int = 0) -> list[int]:
        if not is_tiff(self._file):
            return [0]
        with naming_failures(self._file):
            return chain(self._file, self._first, min(most or self._limit, self._limit or most))


def _count(name: str, value: Any) -> int:
    if (number := operator.index(value)) < 0:
        raise ValueError(f"CodeStream: {name} is {value}, but must not be negative")
    return number
