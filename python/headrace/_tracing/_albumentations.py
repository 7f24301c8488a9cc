"""Hooks for the functions of Albumentations that would look at pixels on the way to their result."""

import functools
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
from headrace._lazy._tables import node_of_rows
from headrace._runtime._context import redirected
from headrace._runtime._proofs import noise
from headrace._tracing._hooks import hook
from headrace._tracing._opencv._colours import converted

_LEVELS = np.arange(256, dtype=np.int16)[None]


def _contiguities(lazy: Callable[[Any], Any]) -> Iterator[Any]:
    image = lazy(noise(19, 23, 3))
    yield utils.ensure_contiguous_output(image) is image


@hook(utils, "ensure_contiguous_output", proof=_contiguities)
def ensure_contiguous(arg: Any) -> Any:
    """Only for speed: it runs before and after each transform."""
    if type(arg) is not LazyArray or arg._memory is not None:
        return NotImplemented
    return arg if arg._layout.strides == dense(arg._layout.shape).strides else NotImplemented


def _is_in_colour(image: Any) -> bool:
    return type(image) is LazyArray and image._memory is None and image._layout.shape[2:] == (3,)


def _moves(lazy: Callable[[Any], Any]) -> Iterator[Any]:
    image, matrix = lazy(noise(19, 23, 3)), np.array([[0.91, 0.13, 2.47], [-0.17, 1.03, 0.31], [0, 0, 1]])
    for interpolation in cv2.INTER_NEAREST, cv2.INTER_LINEAR:
        yield geometric.resize(image, (11, 29), interpolation)
        yield geometric.warp_affine(image, matrix, interpolation, 9, cv2.BORDER_CONSTANT, (21, 17))


@hook(geometric, "resize", proof=_moves)
def resize(img: Any, target_shape: Any, interpolation: Any) -> Any:
    """Only for speed, as is the next: for each image the library builds a function to split its channels."""
    if not _is_in_colour(img) or target_shape == img.shape[:2]:
        return NotImplemented
    return cv2.resize(img, (target_shape[1], target_shape[0]), interpolation=interpolation)


@hook(geometric, "warp_affine", proof=_moves)
def warp_affine(
    image: Any, matrix: Any, interpolation: Any, fill: Any, border_mode: Any, output_shape: Any
) -> Any:
    height, width = output_shape[:2]
    if not (_is_in_colour(image) and type(height) is type(width) is int and _moves_origin(matrix)):
        return NotImplemented
    return geometric.warp_affine_with_value_extension(
        image, matrix[:2], (width, height), interpolation, border_mode, fill
    )


def _moves_origin(matrix: Any) -> bool:
    """Most warps do. The library's own test for the identity takes as long as recording one."""
    return type(matrix) is np.ndarray and matrix.shape == (3, 3) and abs(matrix.item(2)) > 0.01


def _contrasts(lazy: Callable[[Any], Any]) -> Iterator[Any]:
    for channels, factor in (3, 1.3), (3, 0.7), (1, 0.9), (3, 0):
        yield functional.adjust_contrast_torchvision(lazy(noise(19, 23, channels)), factor)


@hook(functional, "adjust_contrast_torchvision", proof=_contrasts)
def adjust_contrast(img: Any, factor: Any) -> Any:
    node = image_node(img)
    if node is None or node.dtype != "uint8" or not isinstance(factor, float | int) or factor == 1:
        return NotImplemented
    grey = node if node.channels == 1 else image_node(cv2.cvtColor(img, cv2.COLOR_RGB2GRAY))
    if grey is None or (factor == 0 and not img.flags.c_contiguous):
        return NotImplemented
    levels = grey.record("albumentations_contrast_levels", factor=float(factor))
    return array_of(node.record("look_up", levels), img.ndim == 3)


@functools.lru_cache(512)
def _shifted_levels(shift: int) -> Any:
    with redirected(False):
        return add_constant(_LEVELS.astype(np.uint8), shift)


def _shifts(lazy: Callable[[Any], Any]) -> Iterator[Any]:
    pixels = noise(19, 71, 3)
    pixels[0] = 99
    for shifts in (-7.5, 20.5, -9.5), (0, -20.5, 0), (11, 0, 30):
        yield functional.shift_hsv(lazy(pixels), *shifts)


@hook(functional, "shift_hsv", proof=_shifts)
def shift_hsv(img: Any, hue_shift: Any, sat_shift: Any, val_shift: Any) -> Any:
    node = image_node(img)
    if (
        node is None
        or node.dtype != "uint8"
        or node.channels != 3
        or not (hue_shift or sat_shift or val_shift)
    ):
        return NotImplemented
    if not all(isinstance(shift, float | int) and abs(shift) < 2**14 for shift in (sat_shift, val_shift)):
        return NotImplemented
    hues = np.mod(_LEVELS + hue_shift, 180).astype(np.uint8) if hue_shift else _shifted_levels(0)
    rows = np.concatenate((hues, _shifted_levels(int(sat_shift)), _shifted_levels(int(val_shift))))
    rows[1, 0] = 0  # Grey stays grey.
    try:
        shifted = converted(node, cv2.COLOR_RGB2HSV).record("look_up", node_of_rows(rows))
        return array_of(converted(shifted, cv2.COLOR_HSV2RGB))
    except Unrecorded:
        return NotImplemented


@hook(dropout, "channel_dropout")
def channel_dropout(img: Any, channels_to_drop: Any, fill: Any = 0) -> Any:
    if not isinstance(img, np.ndarray) or np.ndim(fill) > 1:
        return NotImplemented
    result = per_channel(img, lambda levels: dropout.channel_dropout(levels, channels_to_drop, fill), None)
    return NotImplemented if result is None else result
