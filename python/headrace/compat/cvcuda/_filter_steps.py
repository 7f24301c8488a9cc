"""What each filter records for one image. Borders are the library's own numbers."""

import math
from collections.abc import Sequence
from typing import Any

from ..._core import Node
from . import _steps as steps
from ._steps import EDGE, Pair, extended, like

Weights = tuple[int, float, float]
"""A bilateral filter's radius, and its falloffs by space and by colour."""

CENTRE = (-1, -1)
_LEAST_SIGMA = 1e-15  # Its falloff is still a finite float32.
_MOST_ITERATIONS = 10_000
_LAPLACIANS = {1: ((0, 1, 0), (1, -4, 1), (0, 1, 0)), 3: ((2, 0, 2), (0, -8, 0), (2, 0, 2))}


def _require_odd(operator: str, window: Pair) -> None:
    if any(side < 1 or side % 2 == 0 for side in window):
        raise ValueError(f"{operator}: the kernel's size is {window}, but must be odd and positive")


def gaussian(node: Node, size: Pair, sigma: tuple[float, float], border: int) -> Node:
    sigmas = (sigma[0], sigma[1] if sigma[1] > 0 else sigma[0])
    reach = 6 if node.dtype == "uint8" else 8
    width, height = (
        round(reach * s + 1) | 1 if side <= 0 < s else side for side, s in zip(size, sigmas, strict=True)
    )
    window = (width, height)
    _require_odd("gaussian", window)
    x, y = (s if s > 0 else 0.15 * side + 0.35 for side, s in zip(window, sigmas, strict=True))
    return like(steps.mean(extended(node, window, CENTRE, border), window, (x, y)), node)


def average(node: Node, window: Pair, anchor: Pair, border: int) -> Node:
    _require_odd("averageblur", window)
    return like(steps.mean(extended(node, window, anchor, border), window), node)


def median(node: Node, window: Pair) -> Node:
    _require_odd("median_blur", window)
    steps.require_exact_floats("median_blur", node)
    padded = extended(node, window, CENTRE, EDGE)
    return like(padded.record("window_rank", width=window[0], height=window[1], rank=steps.MEDIAN), node)


def convolve(node: Node, kernel: Sequence[Sequence[float]], anchor: Pair, border: int) -> Node:
    return like(steps.correlated(extended(node, (len(kernel[0]), len(kernel)), anchor, border), kernel), node)


def laplacian(node: Node, size: int, scale: float, border: int) -> Node:
    if size not in _LAPLACIANS:
        raise ValueError(f"laplacian: ksize is {size}, but must be 1 or 3")
    return convolve(node, [[scale * weight for weight in row] for row in _LAPLACIANS[size]], CENTRE, border)


def bilateral_weights(diameter: int, sigma_colour: float, sigma_space: float) -> Weights:
    colour, space = (max(sigma, _LEAST_SIGMA) if sigma > 0 else 1 for sigma in (sigma_colour, sigma_space))
    radius = max(diameter // 2 if diameter > 0 else math.floor(1.5 * space + 0.5), 1)
    steps.require_window((2 * radius + 1, 2 * radius + 1))
    return radius, 0.5 / space**2, 0.5 / colour**2


def bilateral(node: Node, weights: Weights, border: int, guide: Node | None = None) -> Node:
    """The differences of colour are the guide's, if there is one."""
    radius, by_space, by_colour = weights
    side = 2 * radius + 1
    fields: dict[str, Any] = {
        "width": side,
        "height": side,
        "space_falloff": by_space,
        "colour_falloff": by_colour,
    }
    padded = extended(node, (side, side), CENTRE, border)
    if guide is None:
        return like(padded.record("window_mean", round=True, **fields), node)
    return like(
        padded.record("joint_bilateral", extended(guide, (side, side), CENTRE, border), **fields), node
    )


def morphology(node: Node, kind: str, size: Pair, anchor: Pair, iterations: int, border: int) -> Node:
    if not 0 <= iterations <= _MOST_ITERATIONS:
        raise ValueError(f"morphology: iteration is {iterations}, but must be 0 to {_MOST_ITERATIONS}")
    steps.require_exact_floats("morphology", node)
    erode, dilate = steps.LEAST, steps.GREATEST
    ranks = {"ERODE": [erode], "DILATE": [dilate], "OPEN": [erode, dilate], "CLOSE": [dilate, erode]}[kind]
    window = (3, 3) if -1 in size else size
    for rank in ranks * iterations:
        # CV-CUDA's constant border is never the minimum or maximum.
        padded = extended(node, window, anchor, border, math.inf if rank == erode else -math.inf)
        node = like(steps.extreme(padded, window, rank), node)
    return node
