"""The operators that fit a rectangle or a homography to points, on the host through OpenCV."""

from typing import Any, TypeVar, cast

import numpy as np
from numpy.typing import NDArray

from ._arrays import capacity_of, checked, fill, new, opencv, shaped, to_host
from ._containers import TensorBatch
from ._operator import tensors_of
from ._tensor import Tensor

Points = TypeVar("Points", Tensor, TensorBatch)


def _points(name: str, argument: str, points: Tensor, types: str, stream: object) -> NDArray[np.float32]:
    count = capacity_of(name, argument, points)
    memory = shaped(name, argument, points, (points.shape[0], count, 2), types, stream)
    return to_host(memory, stream).astype(np.float32)


def minarearect(
    src: Tensor, numPointsInContour: Tensor, totalContours: int, *, stream: object = None
) -> Tensor:
    """The smallest rectangle around each contour, as four corners (x, y), clockwise from the bottom left.

    It runs on the host, through OpenCV, and is exact where CV-CUDA tries only whole degrees.
    """
    dst = new(checked("minarearect", "src", src), (src.shape[0], 8), np.float32, "NW")
    return minarearect_into(dst, src, numPointsInContour, totalContours, stream=stream)


def minarearect_into(
    dst: Tensor, src: Tensor, numPointsInContour: Tensor, totalContours: int, *, stream: object = None
) -> Tensor:
    """`minarearect`, written to `dst`."""
    name, cv2 = "minarearect", opencv("minarearect")
    contours = _points(name, "src", src, "int16 uint16 int32 float32", stream)
    count, room, _ = contours.shape
    if totalContours != count:
        raise ValueError(f"{name}: totalContours is {totalContours}, but src holds {count}")
    lengths = to_host(
        shaped(name, "numPointsInContour", numPointsInContour, (count,), "int32", stream), stream
    )
    if ((lengths < 0) | (lengths > room)).any():
        raise ValueError(f"{name}: each of numPointsInContour must be 0 to {room}")
    corners = np.zeros((count, 4, 2))
    for i in np.flatnonzero(lengths):
        centre, size, degrees = cv2.minAreaRect(contours[i, : lengths[i]])
        # OpenCV's range of angles changes between its versions. CV-CUDA's is above -90 and at most 0.
        turns = int(np.ceil(degrees / 90))
        corners[i] = cv2.boxPoints((centre, size[::-1] if turns % 2 else size, degrees - 90 * turns))
    fill(shaped(name, "dst", dst, (count, 8), "float32", stream), corners, stream)
    return dst


def findhomography(srcPts: Points, dstPts: Points, stream: object = None) -> Points:
    """For each sample the 3x3 matrix that best sends `srcPts` to `dstPts`, by least squares.

    It runs on the host, through OpenCV. Points that determine no matrix give zeros.
    """
    models = [
        new(one, (one.shape[0], 3, 3), np.float32, "NHW") for one in tensors_of("findhomography", srcPts)
    ]
    dst: Any
    if isinstance(srcPts, Tensor):
        dst = models[0]
    else:
        dst = TensorBatch(srcPts.capacity)
        dst.pushback(models)
    findhomography_into(dst, srcPts, dstPts, stream)
    return cast(Points, dst)


def findhomography_into(models: Points, srcPts: Points, dstPts: Points, stream: object = None) -> Points:
    """`findhomography`, written to `models`."""
    name, cv2 = "findhomography", opencv("findhomography")
    lists = [tensors_of(name, one) for one in (models, srcPts, dstPts)]
    if len({len(one) for one in lists}) > 1:
        raise ValueError(f"{name}: the batches hold {[len(one) for one in lists]} tensors, but must be alike")
    for model, source, target in zip(*lists, strict=True):
        before, after = (
            _points(name, "srcPts", source, "float32", stream),
            _points(name, "dstPts", target, "float32", stream),
        )
        if before.shape != after.shape or before.shape[1] < 4:
            raise ValueError(
                f"{name}: the points are {before.shape} and {after.shape}, but must be 4 or more pairs"
            )
        found = (cv2.findHomography(one, other, 0)[0] for one, other in zip(before, after, strict=True))
        matrices = [np.zeros((3, 3)) if one is None else one for one in found]
        fill(shaped(name, "models", model, (len(before), 3, 3), "float32", stream), matrices, stream)
    return models


def get_findhomography_operator(batch_size: int, num_points: int) -> object:
    """A token for `findhomography_into_with_op`. There is no workspace to keep."""
    return batch_size, num_points


def findhomography_into_with_op(
    models: Tensor, srcPts: Tensor, dstPts: Tensor, operator: Any, stream: object = None
) -> Tensor:
    """The same as `findhomography_into`."""
    return findhomography_into(models, srcPts, dstPts, stream)
