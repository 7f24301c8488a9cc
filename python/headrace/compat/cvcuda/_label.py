"""`label`, on the host. OpenCV labels only images of two values, and no volumes, so this uses NumPy."""

import itertools
from enum import IntEnum
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ... import _core
from ._arrays import capacity_of, checked, fill, new, shaped, to_host
from ._operator import values_of
from ._tensor import Tensor

Array = NDArray[Any]
Labelled = tuple[Tensor, Tensor | None, Tensor | None]
_COUNTS = "int32 uint32"
_REMOVED, _IN_MASK = 1, 2


class ConnectivityType(IntEnum):
    CONNECTIVITY_4_2D = 0
    CONNECTIVITY_6_3D = 1
    CONNECTIVITY_8_2D = 2
    CONNECTIVITY_26_3D = 3


class LABEL(IntEnum):
    FAST = 0
    SEQUENTIAL = 1


class LabelMaskType(IntEnum):
    REMOVE_ISLANDS_OUTSIDE_MASK_ONLY = 0


CONNECTIVITY_4_2D, CONNECTIVITY_6_3D, CONNECTIVITY_8_2D, CONNECTIVITY_26_3D = ConnectivityType
REMOVE_ISLANDS_OUTSIDE_MASK_ONLY = LabelMaskType.REMOVE_ISLANDS_OUTSIDE_MASK_ONLY


def label(
    src: Tensor,
    connectivity: ConnectivityType = CONNECTIVITY_4_2D,
    assign_labels: LABEL = LABEL.FAST,
    mask_type: LabelMaskType = REMOVE_ISLANDS_OUTSIDE_MASK_ONLY,
    *,
    count: bool = False,
    stats: bool = False,
    max_labels: int = 10000,
    bg_label: Tensor | None = None,
    min_thresh: Tensor | None = None,
    max_thresh: Tensor | None = None,
    min_size: Tensor | None = None,
    mask: Tensor | None = None,
    stream: object = None,
) -> Labelled:
    """Numbers the connected regions of equal value, and gives their count and statistics if asked.

    It runs on the host. Regions are listed in the reading order of their first pixel, whose index is the
    `FAST` label. Those past `max_labels` lack only their statistics. A box bounds its region, where CV-CUDA's
    starts at the first pixel.
    """
    layout = checked("label", "src", src)._layout
    samples = src.shape[0] if layout.startswith("N") else 1
    return label_into(
        new(src, src.shape, np.int32, layout),
        new(src, (samples,), np.int32, "N") if count else None,
        new(src, (samples, max_labels, 9 if "D" in layout else 7), np.int32, "NMA") if stats else None,
        src,
        connectivity,
        assign_labels,
        mask_type,
        bg_label=bg_label,
        min_thresh=min_thresh,
        max_thresh=max_thresh,
        min_size=min_size,
        mask=mask,
        stream=stream,
    )


def label_into(
    dst: Tensor,
    count: Tensor | None = None,
    stats: Tensor | None = None,
    src: Tensor | None = None,
    connectivity: ConnectivityType = CONNECTIVITY_4_2D,
    assign_labels: LABEL = LABEL.FAST,
    mask_type: LabelMaskType = REMOVE_ISLANDS_OUTSIDE_MASK_ONLY,
    *,
    bg_label: Tensor | None = None,
    min_thresh: Tensor | None = None,
    max_thresh: Tensor | None = None,
    min_size: Tensor | None = None,
    mask: Tensor | None = None,
    stream: object = None,
) -> Labelled:
    """`label`, written to the first three arguments."""
    connectivity, assign_labels, _ = (
        ConnectivityType(connectivity),
        LABEL(assign_labels),
        LabelMaskType(mask_type),
    )
    if min_size is not None and bg_label is None:
        raise ValueError("label: min_size needs bg_label, which the small regions become")
    axes = "NDHW" if connectivity.name.endswith("3D") else "NHW"
    images = to_host(_memory("src", src, axes, "uint8 int8 uint16 int16 uint32 int32", stream), stream)
    samples, columns = len(images), 2 * images.ndim + 1
    masks = None if mask is None else to_host(_memory("mask", mask, axes, "uint8 int8", stream), stream)
    if masks is not None and masks.shape not in (images.shape, (1, *images.shape[1:])):
        raise ValueError(f"label: mask has the {axes} shape {masks.shape}, but src {images.shape}")
    room = 0 if stats is None else capacity_of("label", "stats", stats)
    outputs = [
        shaped("label", "dst", dst, images.shape, _COUNTS, stream),
        None if count is None else shaped("label", "count", count, (samples,), _COUNTS, stream),
        None if stats is None else shaped("label", "stats", stats, (samples, room, columns), _COUNTS, stream),
    ]
    given = {"bg_label": bg_label, "min_thresh": min_thresh, "max_thresh": max_thresh, "min_size": min_size}
    each = zip(*(_for_each(key, value, samples, stream) for key, value in given.items()), strict=True)

    labels, counts = np.empty(images.shape, np.int64), np.empty(samples, np.int64)
    tables = np.zeros((samples, room, columns), np.int64)
    for i, (background, low, high, least) in enumerate(each):
        values = images[i]
        if low is not None or high is not None:
            values = (low is None or values >= low) & (high is None or values <= high)
        regions = _Regions(values, corners=connectivity >= CONNECTIVITY_8_2D, background=background)
        table = regions.statistics(None if masks is None else masks[i % len(masks)], least or 0)
        numbers = table[:, 0]
        if assign_labels == LABEL.SEQUENTIAL:
            numbers = np.arange(len(table))
            numbers += background is not None and numbers >= background
        labels[i] = regions.painted(np.where(table[:, -1] == _REMOVED, background or 0, numbers))
        counts[i], tables[i, : len(table)] = len(table), table[:room]
    for memory, values in zip(outputs, (labels, counts, tables), strict=True):
        if memory is not None:
            fill(memory, values, stream)
    return dst, count, stats


def _memory(argument: str, given: Tensor | None, axes: str, types: str, stream: object) -> _core.Tensor:
    tensor = checked("label", argument, given, types)
    shape, layout = tensor._scalars()
    if layout.removeprefix("N").replace("C", "") != axes[1:] or (
        "C" in layout and shape[layout.index("C")] != 1
    ):
        raise ValueError(
            f"label: {argument} is {tensor.shape} with layout {tensor.layout}, "
            f"but this connectivity needs {axes[1:]} or {axes}, with at most one channel"
        )
    return tensor._as_axes(axes, stream)


def _for_each(argument: str, value: Any, samples: int, stream: object) -> list[Any]:
    if value is None:
        return [None] * samples
    values = values_of(value, stream).ravel()
    if len(values) not in (1, samples):
        raise ValueError(f"label: {argument} has {len(values)} values, but there are {samples} samples")
    return list(np.broadcast_to(values, samples).tolist())


def _roots(count: int, a: Array, b: Array) -> Array:
    """For each of `count` items, the first that the links between `a` and `b` join it with."""
    parents = np.arange(count)
    while len(a):
        np.minimum.at(parents, np.maximum(a, b), np.minimum(a, b))
        while not np.array_equal(parents, further := parents[parents]):
            parents = further
        a, b = parents[a], parents[b]
        a, b = a[a != b], b[a != b]
    return parents


class _Regions:
    """The regions of an image or volume, as sets of runs: the stretches of one value in a row."""

    def __init__(self, values: Array, *, corners: bool, background: int | None) -> None:
        self.shape, self.background = values.shape, background
        opens = np.ones(values.shape, bool)
        opens[..., 1:] = values[..., 1:] != values[..., :-1]
        self.starts = np.flatnonzero(opens)
        self.lengths = np.diff(self.starts, append=values.size)
        runs = np.cumsum(opens).reshape(values.shape) - 1
        links = []
        for step in itertools.product((-1, 0, 1), repeat=values.ndim):
            if step[:-1] > (0,) * (values.ndim - 1) and (corners or np.abs(step).sum() == 1):
                here = tuple(slice(max(-by, 0), -1 if by > 0 else None) for by in step)
                there = tuple(slice(max(by, 0), -1 if by < 0 else None) for by in step)
                # Two runs that touch do so first where one of them opens.
                joined = (values[here] == values[there]) & (opens[here] | opens[there])
                links.append((runs[here][joined], runs[there][joined]))
        roots = _roots(len(self.starts), *map(np.concatenate, zip(*links, strict=True)))
        self.counted = (
            np.full(len(roots), True) if background is None else values.ravel()[self.starts] != background
        )
        self.first_runs, self.region_of = np.unique(roots[self.counted], return_inverse=True)

    def _gathered(self, join: np.ufunc, of_runs: Array, start: int = 0) -> Array:
        result = np.full(len(self.first_runs), start)
        join.at(result, self.region_of, of_runs[self.counted].astype(result.dtype))
        return result

    def statistics(self, mask: Array | None, least_size: int) -> Array:
        """For each region: its label, its box's corner and extent from x on, its size, and a mark."""
        size = int(np.prod(self.shape))
        labels = self.starts[self.first_runs]
        labels[labels == self.background] = size
        firsts = np.unravel_index(self.starts, self.shape)[::-1]
        lows = [self._gathered(np.minimum, places, size) for places in firsts]
        ends = (firsts[0] + self.lengths, *(places + 1 for places in firsts[1:]))
        extents = [self._gathered(np.maximum, end) - low for end, low in zip(ends, lows, strict=True)]
        sizes = self._gathered(np.add, self.lengths)
        marks = np.where(sizes < least_size, _REMOVED, 0)
        if mask is not None:
            marks[self._gathered(np.add, np.logical_or.reduceat(mask.ravel(), self.starts)) > 0] = _IN_MASK
        return np.column_stack([labels, *lows, *extents, sizes, marks])

    def painted(self, numbers: Array) -> Array:
        of_runs = np.full(len(self.starts), self.background or 0)
        of_runs[self.counted] = numbers[self.region_of]
        return np.repeat(of_runs, self.lengths).reshape(self.shape)
