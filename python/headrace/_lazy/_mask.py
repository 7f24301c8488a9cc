"""Masks: images of labels, which move with their picture and are never blended."""

from typing import Any

import numpy as np
import PIL.Image

from headrace import _core
from headrace._lazy import _snapshots, _stored, _values
from headrace._lazy._content import Role, as_batch
from headrace._lazy._tensor import Lazy, forced, make
from headrace._runtime._optional import tv_class


class Mask(Lazy):
    """Makes a lazy [H, W] tensor of uint8 from a Pillow image, or an `hr.Image`, of one channel.

    A palette image keeps its indices. Geometric transforms move it with Pillow's nearest filter, and colour
    transforms leave it alone. Where torchvision is loaded, it is also a `tv_tensors.Mask`, and takes that
    type's `fill` unless it has an entry of its own. A `fill` outside 0 to 255 is clamped while it is uint8.
    """

    _role = Role.mask

    def __new__(cls, image: PIL.Image.Image) -> Any:
        if not isinstance(image, PIL.Image.Image):
            raise TypeError(
                f"Mask: got {type(image).__name__}, but takes an image; use hr.open() for a file, "
                "hr.from_array() for pixels, or tv_tensors.Mask for a tensor"
            )
        return make(_labels_of(image).as_form("tensor"), Role.mask)

    def __init__(self, image: PIL.Image.Image) -> None:
        pass


def _labels_of(image: PIL.Image.Image) -> _core.Node:
    if image.mode in ("L", "P"):
        return _values.picture_node("Mask", image)
    if image.mode == "1":
        return _values.picture_node("Mask", image.convert("L").point(lambda level: level // 255))
    if not image.mode.startswith("I"):
        raise ValueError(
            f"Mask: the image has mode {image.mode}, but labels have one channel (P, L, 1 or I); "
            "open the file with hr.open(), not open_rgb(), or convert colours to labels first"
        )
    labels = np.asarray(image)
    if labels.min() < 0 or labels.max() > 255:
        raise ValueError(
            f"Mask: the labels go from {labels.min()} to {labels.max()}, but must be from 0 to 255; "
            "use tv_tensors.Mask for others"
        )
    return _core.from_pixels(labels.astype(np.uint8))


def is_mask(value: object) -> bool:
    """Whether a value is a mask, or a lazy tensor that was made of masks."""
    tv_mask = tv_class("Mask")
    return isinstance(value, tv_mask) or (isinstance(value, Lazy) and value._role is not None)


def planes_of(mask: Any) -> tuple[_core.Batch, Role] | None:
    """A node for each [H, W] plane of a mask, unless no node can hold its values. [0, H, W] gives one."""
    if isinstance(mask, Lazy) and mask._role is not None:
        content = _stored.planes_of_nothing(mask) or mask._recorded_slices()
        if content is not None:
            return as_batch(content), mask._role
    planes = _snapshots.planes(forced(mask))
    return None if planes is None else (planes, Role.mask if isinstance(mask, Mask) else Role.tv_mask)
