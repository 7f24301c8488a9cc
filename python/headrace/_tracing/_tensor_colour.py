"""torchvision's colour steps and blur on tensors. Its two APIs differ only in where they round."""

import functools
from collections.abc import Callable
from typing import Any

import numpy as np
import torch
from numpy.typing import NDArray

from headrace import _core
from headrace._runtime._context import redirected
from headrace._runtime._forcing import ALREADY_COMPUTED
from headrace._runtime._proofs import holds, noise
from headrace._tracing._hooks import original
from headrace._tracing._kernels import Plan, Step, computed, is_number, kernel

_MULTIPLY, _DIVIDE, _TRUNCATE_AND_WRAP = 2, 3, 3
_BY_DIFFERENCE = 2
# Up to here torch sums on one thread, whatever it has; and any sum of bytes is exact in float32.
_ONE_THREAD, _EXACT_SUM = 32767, 2**24 // 255
_SMOOTH = np.array([[1, 1, 1], [1, 5, 1], [1, 1, 1]], np.float32) / np.float32(13)


def _takes(node: _core.Node, factor: Any = 0, channels: tuple[int, ...] = (1, 3)) -> bool:
    return (
        node.dtype in ("uint8", "float32") and node.channels in channels and is_number(factor) and factor >= 0
    )


def _convolved(node: _core.Node, weights: NDArray[np.float32]) -> _core.Node:
    height, width = weights.shape
    return node.record(
        "convolve", _core.from_pixels(weights, None, ALREADY_COMPUTED), width=width, height=height
    )


def _mean_of(grey: _core.Node) -> _core.Node:
    return grey.record("lane_sums").record("mean_of_lanes", count=grey.size[0] * grey.size[1])


def _means_match() -> bool:
    """One mean is often right by chance."""
    planes = [noise(height, 97, dtype="float32") for height in range(87, 103)]
    return all(computed(_mean_of(_core.from_pixels(one))) == torch.from_numpy(one).mean() for one in planes)


def tails_are_fused() -> bool:
    """Some builds of torch add a multiple of one value with two roundings, past their last whole vector."""
    for length in range(1, 64):
        values, other = noise(length, dtype="float32"), noise(length, 2, dtype="float32")[0, :1]
        fused = (other.astype(np.float64) * np.float32(0.63) + values).astype(np.float32)
        if not np.array_equal(torch.from_numpy(values).add_(torch.from_numpy(other), alpha=0.63), fused):
            return False
    return True


class Colour:
    """The planners for one of the two APIs."""

    def __init__(self, v2: bool) -> None:
        self.v2 = int(v2)

    def _shares(self, ratio: float) -> dict[str, Any]:
        return {"ratio": ratio, "rest": 1.0 - ratio, "sum": self.v2}

    def _as_floats(self, node: _core.Node) -> _core.Node:
        if node.dtype != "uint8":
            return node
        by, operand = (_MULTIPLY, 1 / 255) if self.v2 else (_DIVIDE, 255)
        return node.record("arithmetic", operator=by, operand=operand)

    @staticmethod
    def _as_bytes(node: _core.Node) -> _core.Node:
        if node.dtype == "uint8":
            return node
        return node.record(
            "arithmetic", operator=_MULTIPLY, operand=255.999, dtype="uint8", rounding=_TRUNCATE_AND_WRAP
        )

    def grey(self, node: _core.Node, num_output_channels: int = 1) -> Plan | None:
        if not _takes(node, channels=(3,)) or num_output_channels not in (1, 3):
            return None
        channels = 3 if num_output_channels == 3 else None
        return Plan(lambda image: image.record("tensor_grey", v2=self.v2), (1,), channels=channels)

    def brightness(self, node: _core.Node, brightness_factor: float) -> Plan | None:
        if not _takes(node, brightness_factor):
            return None
        return Plan(lambda image: image.record("tensor_fade", **self._shares(brightness_factor)), (1.31,))

    def saturation(self, node: _core.Node, saturation_factor: float) -> Plan | None:
        if not _takes(node, saturation_factor, (3,)):
            return None
        shares = self._shares(saturation_factor)
        return Plan(lambda image: image.record("tensor_fade", to_grey=1, **shares), (1.3,))

    def contrast(self, node: _core.Node, contrast_factor: float) -> Plan | None:
        count = node.size[0] * node.size[1]
        if not _takes(node, contrast_factor) or count < 32:
            return None

        def step(image: _core.Node) -> _core.Node:
            mean = _mean_of(image if image.channels == 1 else image.record("tensor_grey", v2=self.v2))
            return image.record("tensor_blend", mean, with_one_value=1, **self._shares(contrast_factor))

        in_any_order = node.dtype == "uint8" and count <= _EXACT_SUM
        in_our_order = (count <= _ONE_THREAD or torch.get_num_threads() == 1) and holds(_means_match)
        length = count * node.channels
        has_tails = length % 32 or (length > _ONE_THREAD and torch.get_num_threads() > 1)
        is_fused = not self.v2 or not has_tails or holds(tails_are_fused)
        return Plan(step, (1.3,), (in_any_order or in_our_order) and is_fused, sums_rows=not in_any_order)

    def hue(self, node: _core.Node, hue_factor: float) -> Plan | None:
        if not _takes(node, channels=(3,)) or not is_number(hue_factor) or abs(hue_factor) > 0.5:
            return None

        def step(image: _core.Node) -> _core.Node:
            turned = self._as_floats(image).record("tensor_hue", turn=hue_factor, v2=self.v2)
            return self._as_bytes(turned) if image.dtype == "uint8" else turned

        return Plan(step, (-0.21,))

    def sharpness(self, node: _core.Node, sharpness_factor: float) -> Plan | None:
        width, height = node.size
        if not _takes(node, sharpness_factor) or min(width, height) <= 2:
            return None
        shares = self._shares(sharpness_factor) | ({"sum": _BY_DIFFERENCE} if self.v2 else {})

        def step(image: _core.Node) -> _core.Node:
            smooth = image.paste(_convolved(image, _SMOOTH), (1, 1, width - 1, height - 1))
            return image.record("tensor_blend", smooth.cast("float32"), **shares)

        # A thirteenth is never near a half, so bytes come out the same in any order of summing.
        return Plan(step, (1.7,), node.dtype == "uint8" or node.channels > 1)

    def autocontrast(self, node: _core.Node) -> Plan | None:
        if not _takes(node) or node.dtype != "uint8":
            return None
        return Plan(
            lambda image: image.record("look_up", image.record("tensor_autocontrast_levels", v2=self.v2)), ()
        )

    def equalize(self, node: _core.Node) -> Plan | None:
        if node.dtype == "uint8":
            return Plan(_core.Node.equalize, ())
        return (
            Plan(lambda image: self._as_floats(self._as_bytes(image).equalize()), ())
            if _takes(node)
            else None
        )

    def solarize(self, node: _core.Node, threshold: float) -> Plan | None:
        if not _takes(node, threshold) or threshold > (255 if node.dtype == "uint8" else 1):
            return None
        if node.dtype == "uint8":
            # torch compares bytes with a fraction in float32.
            return Plan(lambda image: image.solarize(float(np.float32(threshold))), (100.5,))
        knee = float(np.nextafter(np.float32(threshold), np.float32(-1)))
        return Plan(lambda image: image.record("curve", knee=knee, gain=-1, lift=1, base=-0.0), (0.4,))

    def gamma(self, function: Callable[..., Any]) -> Callable[..., Plan | None]:
        """The library's own function fills a table."""

        def planner(node: _core.Node, gamma: float, gain: float = 1) -> Plan | None:
            if not _takes(node, gamma) or node.dtype != "uint8" or not is_number(gain):
                return None
            with redirected(False):
                levels = function(torch.arange(256, dtype=torch.uint8).view(1, 1, 256), gamma, gain)
            table = _core.from_pixels(levels[0], None, ALREADY_COMPUTED)
            return Plan(lambda image: image.record("look_up", table), (0.7, 1.1))

        return planner

    @staticmethod
    def blur(bell: Callable[..., Any]) -> Callable[..., Plan | None]:
        """`bell` is the library's function for the weights along one axis."""

        def planner(node: _core.Node, kernel_size: Any, sigma: Any = None) -> Plan | None:
            sizes = _pair(kernel_size)
            if node.dtype not in ("uint8", "float32") or sizes is None:
                return None
            if not all(type(size) is int and size > 0 and size % 2 for size in sizes):
                return None
            sigmas = _pair(sigma) if sigma is not None else tuple(size * 0.15 + 0.35 for size in sizes)
            if sigmas is None or not all(is_number(each) and each > 0 for each in sigmas):
                return None
            if sizes[0] // 2 >= node.size[0] or sizes[1] // 2 >= node.size[1]:
                return None
            across = down = bell(sizes[0], sigmas[0], torch.float32, "cpu").numpy()
            if (sizes[0], sigmas[0]) != (sizes[1], sigmas[1]):
                down = bell(sizes[1], sigmas[1], torch.float32, "cpu").numpy()
            step: Step = functools.partial(_convolved, weights=down[:, None] * across)
            # For one channel and a narrow kernel, torch chooses its code by the image's size.
            return Plan(step, (sizes, (1.7, 2.3)), node.channels > 1 or min(sizes) > 3, in_floats=True)

        return planner


def _pair(value: Any) -> tuple[Any, ...] | None:
    values = tuple(value) if isinstance(value, tuple | list) else (value, value)
    return values if len(values) == 2 else None


def hook_colour(module: Any, v2: bool) -> None:
    """Hooks the kernels of one API's module."""
    colour, suffix = Colour(v2), "_image" if v2 else ""
    for name in "brightness", "contrast", "saturation", "hue", "sharpness":
        kernel(module, f"adjust_{name}{suffix}")(getattr(colour, name))
    for name in "autocontrast", "equalize", "solarize":
        kernel(module, name + suffix)(getattr(colour, name))
    kernel(module, f"rgb_to_grayscale{suffix}")(colour.grey)
    kernel(module, f"adjust_gamma{suffix}")(colour.gamma(original(getattr(module, f"adjust_gamma{suffix}"))))
