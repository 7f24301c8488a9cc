"""The operators that measure images. They run at once, on the images' device."""

from collections.abc import Sequence
from typing import cast

import numpy as np

from ... import _core
from ._arrays import capacity_of, fill, grey_images, new, require_room, run, shaped
from ._operator import Images, sizes_of, tensors_of
from ._stream import queue_for
from ._tensor import Tensor, owning
from ._types import DTYPES

Extreme = tuple[Tensor, Tensor, Tensor]


def histogram(src: Tensor, mask: Tensor | None = None, *, stream: object = None) -> Tensor:
    """Counts the 256 levels of each grey uint8 image, where `mask` is not 0."""
    images, masks = _counted(src, mask, stream)
    require_room(shape := (len(images), 256, 1), np.int32)
    counts = _core.empty(shape, "int32", device := src._pixels.device)
    _core.cv.count_levels(_core.with_axes(counts, (0, 2, 1)), images, masks, queue_for(stream, device))
    return owning(counts, "HWC", device)


def histogram_into(
    histogram: Tensor, src: Tensor, mask: Tensor | None = None, *, stream: object = None
) -> Tensor:
    """`histogram`, written to its first argument."""
    images, masks = _counted(src, mask, stream)
    counts = shaped("histogram", "histogram", histogram, (len(images), 1, 256), "int32 uint32", stream)
    run(_core.cv.count_levels, counts, stream, counts, images, masks)
    return histogram


def _counted(src: Tensor, mask: Tensor | None, stream: object) -> tuple[_core.Tensor, _core.Tensor | None]:
    images = grey_images("histogram", "src", src, "uint8", stream)
    return images, None if mask is None else shaped(
        "histogram", "mask", mask, images.shape, "uint8 int8", stream
    )


def image_area(src: Images, *, stream: object = None) -> Tensor:
    """Each image's width times its height."""
    dst = new(tensors_of("image_area", src)[0], (len(sizes_of("image_area", src)),), np.int32, "N")
    return image_area_into(dst, src, stream=stream)


def image_area_into(dst: Tensor, src: Images, *, stream: object = None) -> Tensor:
    """`image_area`, written to `dst`."""
    areas = [width * height for width, height in sizes_of("image_area", src)]
    if max(areas, default=0) >= 2**31:
        raise ValueError(f"image_area: an image has {max(areas)} pixels, which int32 cannot hold")
    fill(shaped("image_area", "dst", dst, (len(areas),), "int32", stream), areas, stream)
    return dst


def _searched(name: str, src: Images, stream: object) -> list[_core.Tensor]:
    images = [grey_images(name, "src", tensor, "", stream) for tensor in tensors_of(name, src)]
    if len(types := {memory.dtype for memory in images}) > 1:
        raise ValueError(f"{name}: the images are of {len(types)} types, but must be of one")
    return images


def _new_extremes(
    name: str, least: bool, greatest: bool, src: Images, max_locations: int, stream: object
) -> tuple[Tensor, ...]:
    if max_locations < 0:
        raise ValueError(f"{name}: max_locations is {max_locations}, but must not be negative")
    images = _searched(name, src, stream)
    counts, heights, widths = zip(*[memory.shape for memory in images], strict=True)
    room, device = max_locations or max(max(widths) * max(heights) // 100, 1), images[0].device
    require_room((sum(counts), room, 2), np.int32)
    made = _core.cv.new_extremes(least, greatest, images, room, queue_for(stream, device))
    return tuple(map(owning, made, ("NC", "NMC", "NC") * 2, [device] * len(made)))


def _find(
    name: str, least: Sequence[Tensor], greatest: Sequence[Tensor], src: Images, stream: object
) -> None:
    images = _searched(name, src, stream)
    count, dtype = sum(map(len, images)), images[0].dtype
    value_type = {"u": "uint32", "i": "int32"}.get(DTYPES[dtype].kind, dtype)

    def memories(side: str, value: Tensor, places: Tensor, number: Tensor) -> tuple[_core.Tensor, ...]:
        room = capacity_of(name, f"{side}_loc", places)
        return (
            shaped(name, f"{side}_val", value, (count, 1, 1), value_type, stream),
            shaped(name, f"{side}_loc", places, (count, room, 2), "int32", stream),
            shaped(name, f"num_{side}", number, (count, 1, 1), "int32", stream),
        )

    low, high = memories("min", *least) if least else (), memories("max", *greatest) if greatest else ()
    run(_core.cv.find_extremes, (low or high)[0], stream, low or None, high or None, images)


def min_loc(src: Images, max_locations: int = 0, *, stream: object = None) -> Extreme:
    """The first three results of `min_max_loc`."""
    return cast(Extreme, _new_extremes("min_loc", True, False, src, max_locations, stream))


def max_loc(src: Images, max_locations: int = 0, *, stream: object = None) -> Extreme:
    """The last three results of `min_max_loc`."""
    return cast(Extreme, _new_extremes("max_loc", False, True, src, max_locations, stream))


def min_max_loc(src: Images, max_locations: int = 0, *, stream: object = None) -> tuple[Tensor, ...]:
    """Each grey image's least value, its places as (x, y) and their number; then the same for the greatest.

    The places are the first in reading order, and zeros follow them. NaN is ignored.
    """
    return _new_extremes("min_max_loc", True, True, src, max_locations, stream)


def min_loc_into(
    min_val: Tensor, min_loc: Tensor, num_min: Tensor, src: Images, *, stream: object = None
) -> Extreme:
    """`min_loc`, written to the first three arguments."""
    _find("min_loc", (min_val, min_loc, num_min), (), src, stream)
    return min_val, min_loc, num_min


def max_loc_into(
    max_val: Tensor, max_loc: Tensor, num_max: Tensor, src: Images, *, stream: object = None
) -> Extreme:
    """`max_loc`, written to the first three arguments."""
    _find("max_loc", (), (max_val, max_loc, num_max), src, stream)
    return max_val, max_loc, num_max


def min_max_loc_into(
    min_val: Tensor,
    min_loc: Tensor,
    num_min: Tensor,
    max_val: Tensor,
    max_loc: Tensor,
    num_max: Tensor,
    src: Images,
    *,
    stream: object = None,
) -> tuple[Tensor, ...]:
    """`min_max_loc`, written to the first six arguments."""
    least, greatest = (min_val, min_loc, num_min), (max_val, max_loc, num_max)
    _find("min_max_loc", least, greatest, src, stream)
    return least + greatest
