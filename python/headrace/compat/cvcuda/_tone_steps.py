"""What each colour operator records for one image."""

import math
from collections.abc import Sequence

import numpy as np

from ..._core import Node
from . import _steps as steps
from ._colour_spaces import TORCHVISION_LUMA, combined
from ._enums import Round
from ._steps import added, in_range, like, multiplied, scaled, split, white


def twist(node: Node, matrix: Sequence[float]) -> Node:
    steps.require_channels("color_twist", node, 3, 4)
    rows = np.reshape(matrix, (3, 4))
    weights = np.eye(node.channels)
    weights[:3, :3] = rows[:, :3]
    return combined(node, weights, [*rows[:, 3], 0][: node.channels], node.dtype)


def gamma(node: Node, power: steps.Values, gain: float = 1, rounding: int = 0) -> Node:
    # Zero is above the knee, so that it too goes to the power.
    raised = steps.curve(node, -math.inf, (1 / white(node), 0, gain * white(node), 0), (0, 0), power)
    return in_range(raised, node, rounding)


def hue(node: Node, turns: float) -> Node:
    steps.require_channels("adjust_hue", node, 1, 3)
    if node.channels == 1 or turns == 0:
        return node
    turned = scaled(steps.plain(node).record("hsv", turn=1), 1, (turns, 0, 0))
    return like(turned.record("hsv", to_rgb=True, turn=1), node)


def saturation(node: Node, factor: float) -> Node:
    steps.require_channels("adjust_saturation", node, 1, 3)
    if node.channels == 1:
        return node
    return in_range(combined(node, factor * np.eye(3) + (1 - factor) * np.array(TORCHVISION_LUMA)), node)


def contrast(node: Node, factor: float, rounding: int) -> Node:
    steps.require_channels("adjust_contrast", node, 1, 3)
    grey = node if node.channels == 1 else like(combined(node, [TORCHVISION_LUMA]), node, Round.TRUNCATE)
    mean = steps.spread(steps.mean(grey, node.size), node.size, node.channels)
    return in_range(added(node, mean, (factor, 1 - factor)), node, rounding)


def sharpness(node: Node, factor: float) -> Node:
    width, height = node.size
    if min(width, height) < 3:
        return node
    kernel = np.full((3, 3), (1 - factor) / 13)
    kernel[1, 1] = 5 * kernel[1, 1] + factor
    return node.paste_at(in_range(steps.correlated(node, kernel.tolist()), node), 1, 1)


def autocontrast(node: Node) -> Node:
    if node.dtype == "uint8" and node.channels in (1, 3):
        return node.autocontrast()
    # Values that are not finite become NaN, which the extremes pass over.
    finite = added(node, scaled(node, 0))
    low, high = (steps.extreme(finite, node.size, rank) for rank in (steps.LEAST, steps.GREATEST))
    span = added(high, low, (1, -1))
    start = multiplied(low, split(span, 0, (0, 1), (0, 0)))
    step = split(span, 0, (1 / white(node), 0), (0, 1))
    start, step = (steps.spread(values, node.size, node.channels) for values in (start, step))
    return like(multiplied(added(node, start, (1, -1)), step, divides=True), node)


def solarize(node: Node, threshold: float) -> Node:
    steps.require_exact_floats("solarize", node)
    knee = float(np.nextafter(np.float32(threshold), np.float32(-np.inf)))
    return like(split(node, knee, (-1, white(node)), (1, 0)), node)


def posterize(node: Node, bits: int) -> Node:
    most = int(white(node)).bit_length() if steps.is_integer(node) else 8
    if not 0 <= bits <= most:
        raise ValueError(f"posterize: bits is {bits}, but must be from 0 to {most}")
    levels = 1 << bits
    step = (white(node) + 1 if steps.is_integer(node) else 1) / levels
    if node.dtype != "uint8" and steps.is_integer(node):
        # The offset makes the rounding go down, also below zero.
        return scaled(scaled(node, 1 / step, (1 - step) / (2 * step), node.dtype), step, 0, node.dtype)
    level = scaled(node, 1 / step, 0, "uint8", Round.TRUNCATE)
    return like(split(level, levels - 1, (0, (levels - 1) * step), (step, 0)), node)


def noise(node: Node, mean: float, sigma: float, per_channel: bool, seed: int, clip: bool = True) -> Node:
    values = scaled(node, 0).record("noise", mean=mean, sigma=sigma, clips=False, seed=seed)
    noisy = added(node, values if per_channel else values.permute([0] * node.channels))
    if clip and steps.is_integer(node):
        return like(noisy, node)
    return in_range(noisy, node) if clip else like(noisy, node, Round.TRUNCATE_WRAP)


def composite(front: Node, back: Node, mask: Node, channels: int) -> Node:
    for image, count in ((front, 3), (back, 3), (mask, 1)):
        steps.require_bytes("composite", image)
        steps.require_channels("composite", image, count)
        if image.size != front.size:
            raise ValueError(f"composite: the images are {front.size} and {image.size}, but must be one size")
    if channels not in (3, 4):
        raise ValueError(f"composite: outchannels is {channels}, but must be 3 or 4")
    change = multiplied(added(front, back, (1, -1)), mask.permute([0, 0, 0]))
    mixed = added(back, change, (1, 1 / 255))
    return combined(mixed, np.eye(channels, 3), [0, 0, 0, 255][:channels], "uint8")
