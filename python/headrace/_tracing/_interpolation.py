"""torch's `interpolate`, on which torchvision's resizes of tensors are built."""

import math
from typing import Any

import PIL.Image
import torch

from headrace import _core
from headrace._tracing._hooks import listed
from headrace._tracing._kernels import Plan, Step, kernel, with_example

_BYTE_FILTERS = {
    "bilinear": PIL.Image.Resampling.BILINEAR,
    "bicubic": PIL.Image.Resampling.BICUBIC,
    "lanczos": PIL.Image.Resampling.LANCZOS,
}
_NEAREST = ("nearest", "nearest-exact")
# Up to this sum of the result's sides, torch has other kernels.
_SMALL = 128
_MULTIPLY = 2

listed(
    "torch",
    "`nn.functional.interpolate`",
    "Nearest, bilinear and bicubic on uint8 and float32, and Lanczos on uint8. Not with `align_corners`, "
    "nor bicubic on uint8 without `antialias`.",
    "some bilinear resizes of floats without `antialias`, depending on torch's version and threads.",
)


def resizing(node: _core.Node, size: Any, mode: str, antialias: bool, in_floats: bool) -> Plan | None:
    """The plan for a height and width. Its example is the size alone, to which the caller adds the rest.

    With `in_floats` the image goes through float32, and integers are rounded and clamped afterwards.
    """
    if len(size) != 2 or not all(type(side) is int and side > 0 for side in size):
        return None
    height, width = size
    # Some versions of torch go wrong for a single column.
    if height * width > _core.settings.max_pixels or (antialias and width == 1):
        return None
    is_small = height + width <= _SMALL
    example = ((11, 71) if is_small else (113, 19),)
    if mode in _NEAREST:
        # With its channels last, an image of four has the kernel for small results.
        is_exact = mode == "nearest" or node.channels < 4 or is_small
        return Plan(
            lambda image: image.resize_nearest((width, height), mode != "nearest"), example, is_exact, True
        )
    step: Step | None = None
    if node.dtype == "uint8" and not in_floats:
        step = _of_bytes(width, height, mode, antialias)
    elif mode in ("bilinear", "bicubic") and node.dtype != "int64" and node.dtype != "int32":
        step = _of_floats(width, height, mode == "bicubic", antialias, is_small)
    return step and Plan(step, example, in_floats=in_floats)


def _of_bytes(width: int, height: int, mode: str, antialias: bool) -> Step | None:
    if antialias and mode in _BYTE_FILTERS:
        return lambda node: node.resize_bytes((width, height), _BYTE_FILTERS[mode])
    if mode != "bilinear":
        return None
    fields = {"width": width, "height": height, "filter": _BYTE_FILTERS[mode], "antialias": 0}
    return lambda node: node.record("resize", None, box=(0, 0, *node.size), **fields)


def _of_floats(width: int, height: int, cubic: bool, antialias: bool, is_small: bool) -> Step:
    def step(node: _core.Node) -> _core.Node:
        result = node if node.dtype == "uint8" else node.cast("float32")
        is_vectorised = is_small or (node.channels == 3 and torch.get_num_threads() == 1)
        if is_vectorised and not cubic and not antialias:
            result = result.cast("float32").record("resize_bilinear", width=width, height=height)
        for vertical, length in enumerate((width, height)):
            if result.size[vertical] != length:
                fields = {
                    "length": length,
                    "vertical": vertical,
                    "cubic": int(cubic),
                    "antialias": int(antialias),
                }
                result = result.record("resize_pass", None, **fields)
        if node.dtype == "uint8":
            return result.record("arithmetic", operator=_MULTIPLY, operand=1, dtype="uint8")
        return result.cast(node.dtype)

    return step


@kernel(torch.nn.functional, "interpolate")
def _interpolate(
    node: _core.Node,
    size: Any = None,
    scale_factor: Any = None,
    mode: str = "nearest",
    align_corners: bool | None = None,
    recompute_scale_factor: bool | None = None,
    antialias: bool = False,
) -> Plan | None:
    if (size is None) == (scale_factor is None) or align_corners or node.dtype not in ("uint8", "float32"):
        return None
    if size is None:
        size = _scaled(node.size[::-1], scale_factor, bool(recompute_scale_factor))
    elif recompute_scale_factor:
        return None
    plan = resizing(node, size if isinstance(size, tuple | list) else (size, size), mode, antialias, False)
    return with_example(plan, (), (None, mode, align_corners, None, antialias))


def _scaled(sides: tuple[int, ...], factor: Any, recomputes: bool) -> list[int]:
    """The new sides. None are given where torch would sample by the factor, and that is not their ratio."""
    factors = factor if isinstance(factor, tuple | list) else (factor, factor)
    if len(factors) != 2 or not all(isinstance(each, int | float) and 0 < each < 2**20 for each in factors):
        return []
    exact = [side * each for side, each in zip(sides, factors, strict=True)]
    is_ratio = all(side % 1 == 0 for side in exact) and all(math.frexp(each)[0] == 0.5 for each in factors)
    return [int(side) for side in exact] if recomputes or is_ratio else []
