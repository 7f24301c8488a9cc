"""The operators that read between pixels. Pixel centres are at whole numbers."""

from __future__ import annotations

from typing import Any

from ... import _core
from ._enums import Border, Interp, Remap
from ._operator import Source, apply, into_form, nodes_of, rows, sizes_of, write, write_now
from ._sampling import SAMPLERS, Size, border_of, fill_of, kernel_of, result_sizes
from ._tensor import Tensor, lazy


def rotate(
    src: Source, angle_deg: Any, shift: Any, interpolation: Interp, *, stream: object = None
) -> Source:
    """Turns anticlockwise about the first pixel, then shifts. What that uncovers is zero.

    It writes zero where CV-CUDA leaves pixels unwritten.
    """
    kernel, turn = kernel_of("rotate", interpolation, SAMPLERS), _core.cv.turn
    if isinstance(src, Tensor):  # Scripts call this for each frame, so it takes the shortest way.
        x, y = shift
        nodes = [turn(node, angle_deg, x, y, kernel) for node in src._nodes("rotate", stream)]
        result: Any = lazy(nodes, src._pixels.device, src._layout, src._dtype.ndim > 0)
        return result  # type: ignore[no-any-return]
    angles, shifts = (
        rows("rotate", "angle_deg", angle_deg, src, stream),
        rows("rotate", "shift", shift, src, stream, 2),
    )
    return apply(
        "rotate", src, stream, lambda node, angle, by: turn(node, angle, by[0], by[1], kernel), angles, shifts
    )


rotate_into = into_form(rotate)


def _warp(
    name: str,
    dst: Source | None,
    src: Source,
    xform: Any,
    flags: int,
    border: Border,
    value: Any,
    stream: object,
) -> Source:
    inverse = Interp.WARP_INVERSE_MAP
    sampler = kernel_of(name, flags & ~inverse, SAMPLERS), border_of(name, border), fill_of(name, value)
    last_row = [0, 0, 1] if "affine" in name else []

    def warped(node: _core.Node, size: Size, matrix: list[float]) -> _core.Node:
        return _core.cv.project(node, size, matrix + last_row, bool(flags & inverse), *sampler)

    matrices = rows(name, "xform", xform, src, stream, 9 - len(last_row))
    result = apply(name, src, stream, warped, result_sizes(name, src, src if dst is None else dst), matrices)
    return result if dst is None else write(name, dst, result, stream)


def warp_affine(
    src: Source,
    xform: Any,
    flags: int,
    *,
    border_mode: Border = Border.CONSTANT,
    border_value: Any = 0,
    stream: object = None,
) -> Source:
    """Warps by a 2x3 matrix, which goes from `src` to the result unless `flags` has WARP_INVERSE_MAP."""
    return _warp("warp_affine", None, src, xform, flags, border_mode, border_value, stream)


def warp_affine_into(
    dst: Source,
    src: Source,
    xform: Any,
    flags: int,
    *,
    border_mode: Border = Border.CONSTANT,
    border_value: Any = 0,
    stream: object = None,
) -> Source:
    """`warp_affine`, written to `dst`, which may have any size."""
    return _warp("warp_affine_into", dst, src, xform, flags, border_mode, border_value, stream)


def warp_perspective(
    src: Source, xform: Any, flags: int, *, border_mode: Border, border_value: Any, stream: object = None
) -> Source:
    """As `warp_affine`, with a 3x3 matrix."""
    return _warp("warp_perspective", None, src, xform, flags, border_mode, border_value, stream)


def warp_perspective_into(
    dst: Source,
    src: Source,
    xform: Any,
    flags: int,
    *,
    border_mode: Border,
    border_value: Any,
    stream: object = None,
) -> Source:
    """`warp_perspective`, written to `dst`, which may have any size."""
    return _warp("warp_perspective_into", dst, src, xform, flags, border_mode, border_value, stream)


def _remap(
    name: str, src: Source, map: Tensor, sizes: list[Size], options: tuple[Any, ...], stream: object
) -> Source:
    interp, map_interp, kind, align, border, value = options
    sampler = kernel_of(name, interp, SAMPLERS), border_of(name, border), fill_of(name, value)
    reading = kernel_of(name, map_interp, SAMPLERS), int(Remap(kind)), bool(align)
    maps = nodes_of(name, map, stream)
    if len(maps) not in (1, len(sizes)):
        raise ValueError(f"{name}: map holds {len(maps)} maps, but must hold 1 or {len(sizes)}")

    def remapped(node: _core.Node, table: _core.Node, size: Size) -> _core.Node:
        return _core.cv.remap(node, table, size, *sampler, *reading)

    return apply(name, src, stream, remapped, maps * (len(sizes) // len(maps)), sizes)


def remap(
    src: Source,
    map: Tensor,
    src_interp: Interp = Interp.NEAREST,
    map_interp: Interp = Interp.NEAREST,
    map_type: Remap = Remap.ABSOLUTE,
    align_corners: bool = False,
    border: Border = Border.CONSTANT,
    border_value: Any = None,
    *,
    stream: object = None,
) -> Source:
    """Reads each pixel at the (x, y) that `map` gives. An absolute map sets the result's size.

    The whole input is decoded.
    """
    sizes = sizes_of("remap", src)
    if map_type != Remap.RELATIVE_NORMALIZED:
        sizes = sizes_of("remap", map)[:1] * len(sizes)
    options = src_interp, map_interp, map_type, align_corners, border, border_value
    return _remap("remap", src, map, sizes, options, stream)


def remap_into(
    dst: Source,
    src: Source,
    map: Tensor,
    src_interp: Interp = Interp.NEAREST,
    map_interp: Interp = Interp.NEAREST,
    map_type: Remap = Remap.ABSOLUTE,
    align_corners: bool = False,
    border: Border = Border.CONSTANT,
    border_value: Any = None,
    *,
    stream: object = None,
) -> Source:
    """`remap`, written to `dst`, over which the map is stretched."""
    name, options = "remap_into", (src_interp, map_interp, map_type, align_corners, border, border_value)
    return write_now(
        name, dst, lambda: _remap(name, src, map, result_sizes(name, src, dst), options, stream), stream
    )
