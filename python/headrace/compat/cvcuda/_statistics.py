"""The operators that measure images. They run at once, on the images' device."""

from collections.abc import Sequence

import numpy as np

from ... import _core
from ._arrays import capacity_of, checked, fill, grey_images, new, run, shaped
from ._operator import Images, sizes_of, tensors_of
from ._tensor import Tensor
from ._types import NAMES

Extreme = tuple[Tensor, Tensor, Tensor]


def histogram(src: Tensor, mask: Tensor | None = None, *, stream: object = None) -> Tensor:
    """Counts the 256 levels of each grey uint8 image, where `mask` is not 0."""
    count = len(sizes_of("histogram", checked("histogram", "src", src)))
    return histogram_into(new(src, (count, 256, 1), np.int32, "HWC"), src, mask, stream=stream)


def histogram_into(
    histogram: Tensor, src: Tensor, mask: Tensor | None = None, *, stream: object = None
) -> Tensor:
    """`histogram`, written to its first argument."""
    name = "histogram"
    images = grey_images(name, "src", src, "uint8", stream)
    masks = None if mask is None else shaped(name, "mask", mask, images.shape, "uint8 int8", stream)
    counts = shaped(name, "histogram", histogram, (len(images), 1, 256), "int32 uint32", stream)
    run(_core.cv.count_levels, counts, stream, counts, images, masks)
    return histogram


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


def _value_type(name: str, src: Images) -> str:
    types = {tensor.dtype.base for tensor in tensors_of(name, src)}
    if len(types) > 1:
        raise ValueError(f"{name}: the images are of {len(types)} types, but must be of one")
    dtype = types.pop()
    return {"u": "uint32", "i": "int32"}.get(dtype.kind) or NAMES[dtype]


def _new_extreme(name: str, src: Images, max_locations: int) -> Extreme:
    if max_locations < 0:
        raise ValueError(f"{name}: max_locations is {max_locations}, but must not be negative")
    sizes, first = sizes_of(name, src), tensors_of(name, src)[0]
    width, height = map(max, zip(*sizes, strict=True))
    return (
        new(first, (len(sizes), 1), _value_type(name, src), "NC"),
        new(first, (len(sizes), max_locations or max(width * height // 100, 1), 2), np.int32, "NMC"),
        new(first, (len(sizes), 1), np.int32, "NC"),
    )


def _find(
    name: str, least: Sequence[Tensor], greatest: Sequence[Tensor], src: Images, stream: object
) -> None:
    images = [grey_images(name, "src", tensor, "", stream) for tensor in tensors_of(name, src)]
    count, value_type = sum(map(len, images)), _value_type(name, src)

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
    return min_loc_into(*_new_extreme("min_loc", src, max_locations), src, stream=stream)


def max_loc(src: Images, max_locations: int = 0, *, stream: object = None) -> Extreme:
    """The last three results of `min_max_loc`."""
    return max_loc_into(*_new_extreme("max_loc", src, max_locations), src, stream=stream)


def min_max_loc(src: Images, max_locations: int = 0, *, stream: object = None) -> tuple[Tensor, ...]:
    """Each grey image's least value, its places as (x, y) and their number; then the same for the greatest.

    The places are the first in reading order, and zeros follow them. NaN is ignored.
    """
    least, greatest = (_new_extreme("min_max_loc", src, max_locations) for _ in range(2))
    return min_max_loc_into(*least, *greatest, src, stream=stream)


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
