"""`inpaint`, on the host through OpenCV."""

from typing import Any, TypeVar, cast

import numpy as np
from numpy.typing import NDArray

from ._arrays import fill_images, images_on_host, opencv
from ._boxes import blank_like
from ._containers import ImageBatchVarShape
from ._image import image_of
from ._operator import tensors_of
from ._tensor import Tensor

Damaged = TypeVar("Damaged", Tensor, ImageBatchVarShape)


def inpaint(src: Damaged, masks: Damaged, inpaintRadius: float, *, stream: object = None) -> Damaged:
    """Fills the pixels where a mask is not 0 from their surroundings, by Telea's method.

    It runs on the host, through OpenCV, so the filled pixels are like CV-CUDA's but not within one level.
    """
    blanks = [blank_like("inpaint", tensor) for tensor in tensors_of("inpaint", src)]
    dst: Any
    if isinstance(src, Tensor):
        dst = blanks[0]
    else:
        dst = ImageBatchVarShape(src.capacity)
        dst.pushback([image_of(blank, image.format) for blank, image in zip(blanks, src, strict=True)])
    inpaint_into(dst, src, masks, inpaintRadius, stream=stream)
    return cast(Damaged, dst)


def inpaint_into(
    dst: Damaged, src: Damaged, masks: Damaged, inpaintRadius: float, *, stream: object = None
) -> Damaged:
    """`inpaint`, written to `dst`."""
    images, holes = images_on_host("inpaint", src, stream), images_on_host("inpaint", masks, stream)
    needed = [(image.shape[0], image.shape[1], 1) for image in images]
    if needed != [hole.shape for hole in holes]:
        raise ValueError("inpaint: each image needs a mask of its size, with one channel")
    for image, mask in zip(images, holes, strict=True):
        hole = mask[..., 0] != 0
        for c in range(image.shape[2] if hole.any() and not hole.all() else 0):
            image[hole, c] = _filled(np.ascontiguousarray(image[..., c]), hole, float(inpaintRadius))
    fill_images("inpaint", dst, images, stream)
    return dst


def _filled(plane: NDArray[Any], hole: NDArray[np.bool_], radius: float) -> Any:
    """The new values of a channel's hole."""
    cv2 = opencv("inpaint")
    if plane.dtype == np.uint8:
        return cv2.inpaint(plane, hole.view(np.uint8), radius, cv2.INPAINT_TELEA)[hole]
    # The method adds a term of about one level, so other types are given the range for which it is made.
    known = plane[~hole & np.isfinite(plane)].astype(float)
    low, high = (known.min(), known.max()) if known.size else (0, 0)
    level = (high - low) / 255 or 1
    levels = np.where(hole, 0, (plane - low) / level).astype(np.float32)
    values = np.clip(
        cv2.inpaint(levels, hole.view(np.uint8), radius, cv2.INPAINT_TELEA)[hole] * np.float64(level) + low,
        low,
        high,
    )
    return values if plane.dtype.kind == "f" else np.rint(values)
