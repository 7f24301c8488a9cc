"""The operators that crop, flip and pad."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

from ... import _core
from ._enums import Border
from ._operator import Images, Source, apply, as_one_tensor, into_form, like, nodes_of, rows, sizes_of, write
from ._sampling import Size, border_of, fill_of, one_each
from ._tensor import Tensor
from ._types import RectI

# Pillow's numbers for CV-CUDA's codes.
_FLIPS = {1: 0, 0: 1, -1: 3}


def flipped(node: _core.Node, code: int) -> _core.Node:
    """Flips by a code from a tensor, where any but 1, 0 and -1 leaves the image as it is."""
    return node.transpose(_FLIPS[code]) if code in _FLIPS else node


def flip(src: Source, flipCode: Any, *, stream: object = None) -> Source:
    """Flips left to right for 1, top to bottom for 0, and both ways for -1."""
    codes = rows("flip", "flipCode", flipCode, src, stream)
    if isinstance(src, Tensor):
        codes = [max(-1, min(code, 1)) for code in codes]
    return apply("flip", src, stream, flipped, codes)


def _cut(name: str, node: _core.Node, x: int, y: int, width: int, height: int) -> _core.Node:
    right, bottom = int(x) + int(width), int(y) + int(height)
    if not (0 <= x < right <= node.size[0] and 0 <= y < bottom <= node.size[1]):
        raise ValueError(
            f"{name}: the crop is {width}x{height} at ({x}, {y}), "
            f"but must lie inside the {node.size[0]}x{node.size[1]} image"
        )
    return node.crop((x, y, right, bottom))


def customcrop(src: Source, rect: RectI, *, stream: object = None) -> Source:
    """Cuts out a rectangle that lies inside the image."""
    name = "customcrop"
    return apply(name, src, stream, lambda node: _cut(name, node, rect.x, rect.y, rect.width, rect.height))


def center_crop(src: Source, crop_size: Size, *, stream: object = None) -> Source:
    """Cuts (width, height) out of the middle. The offset is rounded down."""
    width, height = map(int, crop_size)

    def middle(node: _core.Node) -> _core.Node:
        return _cut(
            "center_crop", node, (node.size[0] - width) // 2, (node.size[1] - height) // 2, width, height
        )

    return apply("center_crop", src, stream, middle)


flip_into = into_form(flip)
customcrop_into = into_form(customcrop, corner=True)
center_crop_into = into_form(center_crop, corner=True)


def bordered(
    name: str, src: Images, mode: Border, value: Any, top: Any, left: Any, sizes: list[Size], stream: object
) -> list[_core.Node]:
    border, fill, nodes = border_of(name, mode), fill_of(name, value), nodes_of(name, src, stream)
    lefts, tops = rows(name, "left", left, src, stream), rows(name, "top", top, src, stream)
    if min(lefts + tops) < 0:
        raise ValueError(f"{name}: top and left hold {min(lefts + tops)}, but must be 0 or more")
    each = zip(nodes, lefts, tops, one_each(name, "dst", sizes, len(nodes)), strict=True)
    return [_core.cv.crop_padded(node, (-x, -y, *size), border, fill) for node, x, y, size in each]


def copymakeborder(
    src: Source,
    border_mode: Border = Border.CONSTANT,
    border_value: Sequence[float] = (),
    *,
    top: Any,
    left: Any,
    bottom: int | None = None,
    right: int | None = None,
    out_heights: Sequence[int] | None = None,
    out_widths: Sequence[int] | None = None,
    stream: object = None,
) -> Source:
    """Pads a tensor on four sides, or each image of a batch to its own size."""
    name = "copymakeborder"
    old = sizes_of(name, src)
    if bottom is not None and right is not None and out_heights is None and out_widths is None:
        sizes = [(width + int(left) + int(right), height + int(top) + int(bottom)) for width, height in old]
    elif bottom is None and right is None and not isinstance(src, Tensor):
        widths = one_each(name, "out_widths", out_widths, len(old))
        sizes = list(zip(widths, one_each(name, "out_heights", out_heights, len(old)), strict=True))
    else:
        raise TypeError(
            f"{name}: give bottom and right for a tensor, or out_heights and out_widths for a batch"
        )
    return like(name, src, bordered(name, src, border_mode, border_value, top, left, sizes, stream))


def copymakeborder_into(
    dst: Source,
    src: Images,
    border_mode: Border = Border.CONSTANT,
    border_value: Sequence[float] = (),
    *,
    top: Any,
    left: Any,
    stream: object = None,
) -> Source:
    """Pads each image to its size in `dst`."""
    name = "copymakeborder_into"
    nodes = bordered(name, src, border_mode, border_value, top, left, sizes_of(name, dst), stream)
    return write(name, dst, like(name, src, nodes), stream)


def copymakeborderstack(
    src: Images,
    border_mode: Border = Border.CONSTANT,
    border_value: Sequence[float] = (),
    *,
    top: Any,
    left: Any,
    out_height: int,
    out_width: int,
    stream: object = None,
) -> Tensor:
    """Pads a batch's images to one size, as a tensor."""
    name = "copymakeborderstack"
    sizes = [(out_width, out_height)] * len(sizes_of(name, src))
    return as_one_tensor(name, src, bordered(name, src, border_mode, border_value, top, left, sizes, stream))


copymakeborderstack_into = copymakeborder_into
