"""Notices images that another decoder has read, of which Headrace would otherwise say nothing."""

from collections.abc import Iterable
from typing import Any

import PIL.Image

from headrace._runtime._forcing import ALREADY_COMPUTED
from headrace._runtime._optional import dtype_name
from headrace.torch._structure import lazy_values

UNSEEN = "a batch holds images that never passed through Headrace, so they were decoded on the CPU"
_LEAST_SIDE = 8


def is_any_lazy(batch: Any) -> bool:
    """Copies of pixels that the dataset had computed do not count."""
    return any(node.name != ALREADY_COMPUTED for images, _ in lazy_values(batch) for node in images.nodes())


def holds_images(pictures: Iterable[Any], samples: int) -> bool:
    """Whether any of a batch's tensors, arrays and images looks like an image, or like a stack of them."""
    return any(isinstance(each, PIL.Image.Image) or _has_image_shape(each, samples) for each in pictures)


def _has_image_shape(array: Any, samples: int) -> bool:
    dtype = dtype_name(getattr(array, "dtype", ""))
    if not (dtype == "uint8" or "float" in dtype) or getattr(array, "is_nested", False) or array.ndim < 3:
        return False
    first, middle, last = map(int, array.shape[-3:])
    if array.ndim == 3 and first == samples:  # A stack of sequences or of points.
        return False
    # A spectrogram has one channel too, but is seldom square.
    is_planar = first in (3, 4) or (first == 1 and (dtype == "uint8" or middle == last))
    return middle >= _LEAST_SIDE and (
        (is_planar and last >= _LEAST_SIDE) or (last == 3 and first >= _LEAST_SIDE)
    )
