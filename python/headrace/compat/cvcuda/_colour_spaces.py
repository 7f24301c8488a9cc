"""The conversions of `cvtcolor`, by OpenCV's formulas."""

import re

import numpy as np
from numpy.typing import ArrayLike

from ..._core import Node, cv
from ._steps import clamped, curve, is_integer, like, plain, require_channels, scaled, white

LUMA = (0.299, 0.587, 0.114)
TORCHVISION_LUMA = (0.2989, 0.587, 0.114)
_ORDERS = ("RGB", "BGR", "RGBA", "BGRA", "GRAY")
_XYZ = np.array(
    [[0.412453, 0.35758, 0.180423], [0.212671, 0.71516, 0.072169], [0.019334, 0.119193, 0.950227]]
)
_RELATIVE_XYZ = _XYZ / _XYZ.sum(axis=1, keepdims=True)
_LAB = np.array([[0, 116, 0], [500, -500, 0], [0, 200, -200]])
_LAB_OFFSET = np.array([-16, 0, 0])
_RED_LESS_LUMA, _, _BLUE_LESS_LUMA = np.eye(3) - LUMA
_FROM_RGB = {
    "XYZ": _XYZ,
    "YUV": np.array([LUMA, 0.492 * _BLUE_LESS_LUMA, 0.877 * _RED_LESS_LUMA]),
    "YCrCb": np.array([LUMA, 0.713 * _RED_LESS_LUMA, 0.564 * _BLUE_LESS_LUMA]),
}
_SPACES = (*_FROM_RGB, "HSV", "Lab")


def combined(node: Node, matrix: ArrayLike, offset: ArrayLike = 0, dtype: str = "float32") -> Node:
    weights = np.asarray(matrix, float)
    rows = np.column_stack([weights, np.broadcast_to(offset, len(weights))])
    return cv.combine_channels(node, rows.tolist(), dtype)


def converted(node: Node, code: str) -> Node:
    """Applies the conversion that has this name in `ColorConversion`."""
    parts = re.fullmatch(r"(L(?=RGB|BGR))?([A-Za-z]+)2(L(?=RGB|BGR))?([A-Za-z]+)(_FULL|_TV)?", code)
    if parts is not None:
        source, target = parts[2], parts[4]
        if {source, target} & {"HSV", "Lab"} and is_integer(node) and node.dtype != "uint8":
            raise ValueError(f"cvtcolor: the image is {node.dtype}, but {code} takes uint8 or floats")
        linear, full = bool(parts[1] or parts[3]), parts[5] == "_FULL"
        if source in _ORDERS and target in _ORDERS:
            return _reordered(node, source, target, TORCHVISION_LUMA if parts[5] else LUMA)
        if source in _ORDERS and target in _SPACES:
            return _from_rgb(_reordered(node, source, "RGB"), target, linear, full)
        if source in _SPACES and target in _ORDERS:
            require_channels("cvtcolor", node, 3)
            return _reordered(like(_to_rgb(node, source, linear, full), node), "RGB", target)
    raise NotImplementedError(
        f"cvtcolor: Headrace lacks {code}, as CV-CUDA does; it converts among {', '.join(_ORDERS)}, "
        f"and to and from {', '.join(_SPACES)}"
    )


def _reordered(node: Node, source: str, target: str, luma: tuple[float, ...] = LUMA) -> Node:
    require_channels("cvtcolor", node, 1 if source == "GRAY" else len(source))
    if source == target:
        return node
    if target == "GRAY":
        weights = dict(zip("RGBA", (*luma, 0), strict=True))
        return combined(node, [[weights[channel] for channel in source]], 0, node.dtype)
    ordered = node.permute([0 if source == "GRAY" else max(source.find(channel), 0) for channel in target])
    if len(target) == 4 and node.channels < 4:
        return scaled(ordered, (1, 1, 1, 0), (0, 0, 0, white(node)), node.dtype)
    return ordered


def _centre(node: Node, space: str) -> list[float]:
    half = 0 if space == "XYZ" else (white(node) + 1) / 2 if is_integer(node) else 0.5
    return [0, half, half]


def _turn(node: Node, full: bool) -> int:
    return (256 if full else 180) if node.dtype == "uint8" else 360


def _from_rgb(node: Node, space: str, linear: bool, full: bool) -> Node:
    in_bytes = node.dtype == "uint8"
    if space == "HSV":
        hsv = plain(node).record("hsv", turn=_turn(node, full), whole_hues=in_bytes)
        return scaled(hsv, (1, white(node), 1), 0, node.dtype)
    if space != "Lab":
        return combined(node, _FROM_RGB[space], _centre(node, space), node.dtype)
    light = clamped(scaled(node, 1 / white(node)))
    if not linear:
        light = curve(light, 0.04045, (1 / 1.055, 0.055 / 1.055, 1, 0), (1 / 12.92, 0), 2.4)
    roots = curve(combined(light, _RELATIVE_XYZ), 0.008856, (1, 0, 1, 0), (7.787, 16 / 116), 1 / 3)
    lab = combined(roots, _LAB, _LAB_OFFSET)
    return scaled(lab, (2.55, 1, 1), (0, 128, 128), "uint8") if in_bytes else like(lab, node)


def _to_rgb(node: Node, space: str, linear: bool, full: bool) -> Node:
    if space == "HSV":
        return scaled(node, (1, 1 / white(node), 1)).record("hsv", to_rgb=True, turn=_turn(node, full))
    if space != "Lab":
        inverse = np.linalg.inv(_FROM_RGB[space])
        return combined(node, inverse, -inverse @ _centre(node, space))
    lab = scaled(node, (1 / 2.55, 1, 1), (0, -128, -128)) if node.dtype == "uint8" else node
    inverse = np.linalg.inv(_LAB)
    roots = combined(lab, inverse, -inverse @ _LAB_OFFSET)
    xyz = curve(roots, 6 / 29, (1, 0, 1, 0), (1 / 7.787, -16 / 116 / 7.787), 3)
    light = clamped(combined(xyz, np.linalg.inv(_RELATIVE_XYZ)))
    if not linear:
        light = curve(light, 0.0031308, (1, 0, 1.055, -0.055), (12.92, 0), 1 / 2.4)
    return scaled(light, white(node))
