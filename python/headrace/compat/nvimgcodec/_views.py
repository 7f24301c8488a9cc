"""Parts of a file: one of its images, and a region of that."""

from __future__ import annotations

import operator
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

_MOST = 5
"""Of dimensions, and of values to fill with."""


@dataclass(init=False, slots=True)
class Region:
    """`Region(start_y, start_x, end_y, end_x)` or `Region(start, end)`, in the image as it is stored.

    One more argument fills what lies outside the image: a value, or a list with one for each channel.
    """

    start: tuple[int, ...]
    end: tuple[int, ...]
    out_of_bounds_samples: list[float]

    def __init__(self, *args: Any, **kwargs: Any) -> None:
        by_edges = not hasattr(args[0], "__len__") if args else "start_y" in kwargs
        describe: Any = _of_edges if by_edges else _of_corners
        start, end, fill = describe(*args, **kwargs)
        self.start, self.end = tuple(map(operator.index, start)), tuple(map(operator.index, end))
        if not len(start) == len(end) <= _MOST or not all(map(operator.lt, start, end)):
            raise RuntimeError(
                f"Region: it runs from {self.start} to {self.end}, but must end after it starts, in up to "
                f"{_MOST} dimensions"
            )
        values = list(fill) if hasattr(fill, "__len__") else [fill] * _MOST
        if len(values) > _MOST:
            raise RuntimeError(f"Region: got {len(values)} values to fill with, but takes up to {_MOST}")
        self.out_of_bounds_samples = values + [0] * (_MOST - len(values))

    @property
    def ndim(self) -> int:
        return len(self.start)


def _of_corners(
    start: Sequence[int] = (),
    end: Sequence[int] = (),
    out_of_bounds_sample: Any = 0,
    *,
    out_of_bounds_samples: Any = None,
) -> tuple[Any, ...]:
    return start, end, out_of_bounds_sample if out_of_bounds_samples is None else out_of_bounds_samples


def _of_edges(
    start_y: int, start_x: int, end_y: int, end_x: int, *fill: Any, **named: Any
) -> tuple[Any, ...]:
    return _of_corners((start_y, start_x), (end_y, end_x), *fill, **named)


@dataclass(frozen=True, slots=True)
class CodeStreamView:
    """The arguments of `CodeStream.get_sub_code_stream`."""

    image_idx: int = 0
    region: Region | None = None
    bitstream_offset: int | None = None
    limit_images: int = 0
