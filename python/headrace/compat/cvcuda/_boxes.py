"""The operators that choose, draw and blur boxes. They run at once, on their tensors' device."""

import numpy as np

from ... import _core
from ._arrays import capacity_of, checked, new, run, shaped
from ._elements import BlurBoxesI, BndBoxesI
from ._operator import sizes_of
from ._tensor import Tensor

FRAMES, BLURS = range(2)
_LEAST_SCORE = 2.0**-23


def nms(
    src: Tensor,
    scores: Tensor,
    score_threshold: float = _LEAST_SCORE,
    iou_threshold: float = 1.0,
    *,
    stream: object = None,
) -> Tensor:
    """A mask of the int16 boxes (x, y, width, height) that score enough and that no better box overlaps.

    As in CV-CUDA, and unlike in torchvision, a box that is dropped still suppresses others.
    """
    count = capacity_of("nms", "src", src)
    dst = new(src, (src.shape[0], count), np.uint8, None)
    return nms_into(dst, src, scores, score_threshold, iou_threshold, stream=stream)


def nms_into(
    dst: Tensor,
    src: Tensor,
    scores: Tensor,
    score_threshold: float = _LEAST_SCORE,
    iou_threshold: float = 1.0,
    *,
    stream: object = None,
) -> Tensor:
    """`nms`, written to `dst`."""
    if not 0 < iou_threshold <= 1:
        raise ValueError(f"nms: iou_threshold is {iou_threshold}, but must be above 0 and at most 1")
    count = capacity_of("nms", "src", src)
    boxes = shaped("nms", "src", src, (src.shape[0], count, 4), "int16", stream)
    values = shaped("nms", "scores", scores, (len(boxes), count, 1), "float32", stream)
    kept = shaped("nms", "dst", dst, values.shape, "uint8", stream)
    run(_core.cv.suppress, kept, stream, kept, boxes, values, float(score_threshold), float(iou_threshold))
    return dst


def blank_like(name: str, src: Tensor) -> Tensor:
    return new(checked(name, "src", src), src.shape, src.dtype, src._layout)


def mark(name: str, dst: Tensor, src: Tensor, table: bytes, marking: int, stream: object) -> Tensor:
    source, images = src._nhwc(name, stream), checked(name, "dst", dst)._nhwc(name, stream)
    if (images.shape, images.dtype) != (source.shape, source.dtype):
        raise ValueError(f"{name}: dst is {dst.shape} of {dst.dtype}, but src is {src.shape} of {src.dtype}")
    run(_core.cv.mark_boxes, images, stream, images, source, table, marking)
    return dst


def bndbox(src: Tensor, bboxes: BndBoxesI, *, stream: object = None) -> Tensor:
    """Draws frames and fills on uint8 images of 3 or 4 channels.

    A box that starts left of the image or above it is cut, where CV-CUDA moves it. An opaque pixel stays so.
    """
    return bndbox_into(blank_like("bndbox", src), src, bboxes, stream=stream)


def bndbox_into(dst: Tensor, src: Tensor, bboxes: BndBoxesI, *, stream: object = None) -> Tensor:
    """`bndbox`, written to `dst`, which may be `src`."""
    BndBoxesI._check("bndbox", bboxes, len(sizes_of("bndbox", checked("bndbox", "src", src, "uint8"))))
    return mark("bndbox", dst, src, bboxes._table, FRAMES, stream)


def boxblur(src: Tensor, bboxes: BlurBoxesI, *, stream: object = None) -> Tensor:
    """Blurs boxes of 8-bit images of 3 or 4 channels, and makes them opaque.

    Where boxes overlap, the last shows. They are cut as in `bndbox`.
    """
    return boxblur_into(blank_like("boxblur", src), src, bboxes, stream=stream)


def boxblur_into(dst: Tensor, src: Tensor, bboxes: BlurBoxesI, *, stream: object = None) -> Tensor:
    """`boxblur`, written to `dst`, which may be `src`."""
    BlurBoxesI._check(
        "boxblur", bboxes, len(sizes_of("boxblur", checked("boxblur", "src", src, "uint8 int8")))
    )
    return mark("boxblur", dst, src, bboxes._table, BLURS, stream)
