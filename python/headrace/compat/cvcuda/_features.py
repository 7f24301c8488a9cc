"""The operators that find and match features, on the host through OpenCV."""

from enum import IntEnum
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ._arrays import capacity_of, checked, fill, grey_images, new, opencv, shaped, to_host
from ._operator import sizes_of
from ._tensor import Tensor

Features = tuple[Tensor, Tensor, Tensor, Tensor]
Matches = tuple[Tensor, Tensor | None, Tensor | None]
_DESCRIPTOR_BYTES = 128
_MOST_SIGMA = 100


class SIFT(IntEnum):
    USE_ORIGINAL_INPUT = 0
    USE_EXPANDED_INPUT = 1


class Norm(IntEnum):
    HAMMING = 0
    L1 = 1
    L2 = 2


class Matcher(IntEnum):
    BRUTE_FORCE = 0


def sift(
    src: Tensor,
    max_features: int = 0,
    num_octave_layers: int = 3,
    contrast_threshold: float = 0.03,
    edge_threshold: float = 10.0,
    init_sigma: float = 1.6,
    flags: SIFT = SIFT.USE_EXPANDED_INPUT,
    *,
    stream: object = None,
) -> Features:
    """A grey image's features: (x, y, octave, layer), (angle, response, size), descriptors and a count.

    It runs on the host, through OpenCV. The strongest come first, and the number also counts those that do
    not fit. OpenCV always doubles the image, so `USE_ORIGINAL_INPUT` only leaves out that octave's features.
    """
    sizes = sizes_of("sift", checked("sift", "src", src))
    count, room = len(sizes), max_features or max(sizes[0][0] * sizes[0][1] // 20, 1)
    return sift_into(
        new(src, (count, room, 4), np.float32, "NMC"),
        new(src, (count, room, 3), np.float32, "NMC"),
        new(src, (count, room, _DESCRIPTOR_BYTES), np.uint8, "NMD"),
        new(src, (count, 1), np.int32, "NC"),
        src,
        num_octave_layers,
        contrast_threshold,
        edge_threshold,
        init_sigma,
        flags,
        stream=stream,
    )


def sift_into(
    feat_coords: Tensor,
    feat_metadata: Tensor,
    feat_descriptors: Tensor,
    num_features: Tensor,
    src: Tensor,
    num_octave_layers: int = 3,
    contrast_threshold: float = 0.03,
    edge_threshold: float = 10.0,
    init_sigma: float = 1.6,
    flags: SIFT = SIFT.USE_EXPANDED_INPUT,
    *,
    stream: object = None,
) -> Features:
    """`sift`, written to the first four arguments."""
    cv2, settings = opencv("sift"), (float(contrast_threshold), float(edge_threshold), float(init_sigma))
    if not (1 <= num_octave_layers <= 16 and all(0 < one < np.inf for one in settings)):
        raise ValueError(
            "sift: num_octave_layers must be 1 to 16, and the thresholds and init_sigma positive"
        )
    if init_sigma > _MOST_SIGMA:
        raise ValueError(f"sift: init_sigma is {init_sigma}, but must be at most {_MOST_SIGMA}")
    first_octave = -1 if SIFT(flags) == SIFT.USE_EXPANDED_INPUT else 0
    images = to_host(grey_images("sift", "src", src, "uint8", stream), stream)
    count, room = len(images), capacity_of("sift", "feat_coords", feat_coords)
    outputs = (
        shaped("sift", "feat_coords", feat_coords, (count, room, 4), "float32", stream),
        shaped("sift", "feat_metadata", feat_metadata, (count, room, 3), "float32", stream),
        shaped(
            "sift", "feat_descriptors", feat_descriptors, (count, room, _DESCRIPTOR_BYTES), "uint8", stream
        ),
        shaped("sift", "num_features", num_features, (count,), "int32", stream),
    )
    results = coords, metadata, descriptors, numbers = [np.zeros(one.shape, one.dtype) for one in outputs]
    detector = cv2.SIFT_create(0, int(num_octave_layers), *settings, cv2.CV_8U)
    for i, image in enumerate(images):
        points, described = detector.detectAndCompute(image, None)
        # OpenCV packs the octave, as a signed byte, and the layer into one number.
        octaves = [(point.octave & 255 ^ 128) - 128 for point in points]
        chosen = [k for k, octave in enumerate(octaves) if octave >= first_octave]
        numbers[i] = len(chosen)
        for row, k in enumerate(sorted(chosen, key=lambda k: -points[k].response)[:room]):
            coords[i, row] = *points[k].pt, octaves[k], points[k].octave >> 8 & 255
            metadata[i, row] = points[k].angle, points[k].response, points[k].size
            descriptors[i, row] = described[k]
    for memory, values in zip(outputs, results, strict=True):
        fill(memory, values, stream)
    return feat_coords, feat_metadata, feat_descriptors, num_features


def match(
    set1: Tensor,
    set2: Tensor,
    num_set1: Tensor | None = None,
    num_set2: Tensor | None = None,
    num_matches: bool | None = None,
    distances: bool = False,
    cross_check: bool = False,
    matches_per_point: int = 1,
    norm_type: Norm | None = None,
    algo_choice: Matcher = Matcher.BRUTE_FORCE,
    *,
    stream: object = None,
) -> Matches:
    """For each point of `set1` the nearest of `set2`, as pairs of indices; and their number and distances.

    It runs on the host, through OpenCV. Matches are in the order of `set1`, and a place without one holds -1
    and an infinite distance.
    """
    points = max(capacity_of("match", "set1", set1), capacity_of("match", "set2", set2))
    count, room = set1.shape[0], points * max(matches_per_point, 1)
    return match_into(
        new(set1, (count, room, 2), np.int32, "NMA"),
        new(set1, (count,), np.int32, "N") if (cross_check if num_matches is None else num_matches) else None,
        new(set1, (count, room), np.float32, "NM") if distances else None,
        set1,
        set2,
        num_set1,
        num_set2,
        cross_check,
        matches_per_point,
        norm_type,
        algo_choice,
        stream=stream,
    )


def match_into(
    matches: Tensor,
    num_matches: Tensor | None = None,
    distances: Tensor | None = None,
    set1: Tensor | None = None,
    set2: Tensor | None = None,
    num_set1: Tensor | None = None,
    num_set2: Tensor | None = None,
    cross_check: bool = False,
    matches_per_point: int = 1,
    norm_type: Norm | None = None,
    algo_choice: Matcher = Matcher.BRUTE_FORCE,
    *,
    stream: object = None,
) -> Matches:
    """`match`, written to the first three arguments."""
    norm, _ = Norm(Norm.L2 if norm_type is None else norm_type), Matcher(algo_choice)
    if matches_per_point < 1 or (cross_check and matches_per_point > 1):
        raise ValueError(
            f"match: matches_per_point is {matches_per_point}, but must be positive, and 1 with cross_check"
        )
    types = "uint8 uint32" if norm == Norm.HAMMING else "uint8 uint32 float32"
    set1, set2 = checked("match", "set1", set1, types), checked("match", "set2", set2, types)
    if (set1.ndim, set2.ndim, set1.shape[::2], set1.dtype) != (3, 3, set2.shape[::2], set2.dtype):
        raise ValueError(
            f"match: the sets are {set1.shape} of {set1.dtype} and {set2.shape} of {set2.dtype}, "
            "but must be (samples, points, depth) and differ only in their points"
        )
    count, room = set1.shape[0], capacity_of("match", "matches", matches)
    outputs = (
        shaped("match", "matches", matches, (count, room, 2), "int32", stream),
        None
        if num_matches is None
        else shaped("match", "num_matches", num_matches, (count,), "int32", stream),
        None
        if distances is None
        else shaped("match", "distances", distances, (count, room), "float32", stream),
    )
    results = pairs, numbers, lengths = (
        np.full((count, room, 2), -1),
        np.zeros(count),
        np.full((count, room), np.inf),
    )
    sets = _points("num_set1", set1, num_set1, stream), _points("num_set2", set2, num_set2, stream)
    for i, (first, second) in enumerate(zip(*sets, strict=True)):
        apart, nearest = _nearest(first, second, norm, int(matches_per_point))
        own = np.arange(len(first)).repeat(matches_per_point)
        kept = np.full(len(own), True)
        if cross_check:
            kept = np.append(_nearest(second, first, norm, 1)[1], -1)[nearest] == own
        found = np.column_stack([own, nearest])[kept][:room]
        numbers[i], pairs[i, : len(found)], lengths[i, : len(found)] = kept.sum(), found, apart[kept][:room]
    for memory, values in zip(outputs, results, strict=True):
        if memory is not None:
            fill(memory, values, stream)
    return matches, num_matches, distances


def _points(argument: str, points: Tensor, numbers: Tensor | None, stream: object) -> list[NDArray[Any]]:
    """Each sample's valid points."""
    samples = to_host(points._memory(stream), stream)
    if numbers is None:
        return list(samples)
    counts = to_host(shaped("match", argument, numbers, (len(samples),), "int32", stream), stream)
    return [sample[: max(count, 0)] for sample, count in zip(samples, counts, strict=True)]


def _nearest(
    first: NDArray[Any], second: NDArray[Any], norm: Norm, each: int
) -> tuple[NDArray[Any], NDArray[Any]]:
    """The distances and indices of the `each` nearest in `second`, for one point of `first` after another."""
    cv2, shape = opencv("match"), (len(first), each)
    distances, indices = np.full(shape, np.inf), np.full(shape, -1)
    if first.size and second.size:
        in_bits, found = norm == Norm.HAMMING, min(each, len(second))
        sets = (one.view(np.uint8) if in_bits else one.astype(np.float32) for one in (first, second))
        distances[:, :found], indices[:, :found] = cv2.batchDistance(
            *sets, cv2.CV_32S if in_bits else cv2.CV_32F, normType=getattr(cv2, f"NORM_{norm.name}"), K=found
        )
    return np.where(indices < 0, np.inf, distances).ravel(), indices.ravel()
