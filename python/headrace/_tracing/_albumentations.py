"""Hooks for the functions of Albumentations that would look at pixels on the way to their result."""

from collections.abc import Callable, Iterator
from typing import Any

import cv2
import numpy as np
from albucore import add_constant
from albumentations.augmentations.dropout import functional as dropout
from albumentations.augmentations.geometric import functional as geometric
from albumentations.augmentations.pixel import functional
from albumentations.core import utils

from headrace._lazy._arrays import array_of, image_node, per_channel
from headrace._lazy._layout import Unrecorded, dense
from headrace._lazy._numpy_array import LazyArray
from headrace._lazy._tables import Table
from headrace._runtime._context import redirected
from headrace._runtime._proofs import noise
from headrace._tracing._hooks import hook
from headrace._tracing._opencv._colours import converted


def _contiguities(lazy: Callable[[Any], Any]) -> Iterator[Any]:
    image = lazy(noise(19, 23, 3))
    yield utils.ensure_contiguous_output(image) is image


@hook(utils, "ensure_contiguous_output", proof=_contiguities)
def ensure_contiguous(arg: Any) -> Any:
    """Only for speed: it runs before and after each transform."""
    if type(arg) is not LazyArray or arg._memory is not None:
        return NotImplemented
    return arg if arg._layout.strides == dense(arg._layout.shape).strides else NotImplemented


def _identities(_: Callable[[Any], Any]) -> Iterator[Any]:
    yield [geometric.is_identity_matrix(np.eye(3) + gap * np.eye(3, k=2)) for gap in (0, 0.0101, -3)]


@hook(geometric, "is_identity_matrix", proof=_identities)
def is_identity(matrix: Any) -> Any:
    """Only for speed: `np.allclose` takes as long as recording the warp, and most warps move the origin."""
    is_moved = type(matrix) is np.ndarray and matrix.shape == (3, 3) and abs(matrix.item(2)) > 0.01
    return False if is_moved else NotImplemented


def _contrasts(lazy: Callable[[Any], Any]) -> Iterator[Any]:
    for channels, factor in (3, 1.3), (3, 0.7), (1, 0.9), (3, 0):
        yield functional.adjust_contrast_torchvision(lazy(noise(19, 23, channels)), factor)


@hook(functional, "adjust_contrast_torchvision", says="For uint8. It serves `ColorJitter`.", proof=_contrasts)
def adjust_contrast(img: Any, factor: Any) -> Any:
    node = image_node(img)
    if node is None or node.dtype != "uint8" or not isinstance(factor, float | int) or factor == 1:
        return NotImplemented
    grey = node if node.channels == 1 else image_node(cv2.cvtColor(img, cv2.COLOR_RGB2GRAY))
    if grey is None or (factor == 0 and not img.flags.c_contiguous):
        return NotImplemented
    levels = grey.record("albumentations_contrast_levels", factor=float(factor))
    return array_of(node.record("look_up", levels), img.ndim == 3)


def _shifts(lazy: Callable[[Any], Any]) -> Iterator[Any]:
    pixels = noise(19, 71, 3)
    pixels[0] = 99
    for shifts in (-7.5, 20.5, -9.5), (0, -20.5, 0), (11, 0, 30):
        yield functional.shift_hsv(lazy(pixels), *shifts)


@hook(functional, "shift_hsv", says="For uint8. It serves `HueSaturationValue`.", proof=_shifts)
def shift_hsv(img: Any, hue_shift: Any, sat_shift: Any, val_shift: Any) -> Any:
    node = image_node(img)
    if (
        node is None
        or node.dtype != "uint8"
        or node.channels != 3
        or not (hue_shift or sat_shift or val_shift)
    ):
        return NotImplemented
    with redirected(False):
        levels = np.arange(256, dtype=np.uint8)[None]
        hues = np.mod(levels.astype(np.int16) + hue_shift, 180).astype(np.uint8) if hue_shift else levels
        rows = np.concatenate((hues, add_constant(levels, sat_shift), add_constant(levels, val_shift)))
    rows[1, 0] = 0  # Grey stays grey.
    try:
        shifted = converted(node, cv2.COLOR_RGB2HSV).record("look_up", Table(rows, "uint8").node)
        return array_of(converted(shifted, cv2.COLOR_HSV2RGB))
    except Unrecorded:
        return NotImplemented


@hook(dropout, "channel_dropout", says="For uint8. It serves `ChannelDropout`.")
def channel_dropout(img: Any, channels_to_drop: Any, fill: Any = 0) -> Any:
    if not isinstance(img, np.ndarray) or np.ndim(fill) > 1:
        return NotImplemented
    result = per_channel(img, lambda levels: dropout.channel_dropout(levels, channels_to_drop, fill), None)
    return NotImplemented if result is None else result
