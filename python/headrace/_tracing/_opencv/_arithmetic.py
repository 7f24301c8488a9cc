"""OpenCV's functions of each value by itself. For the levels of a uint8 image, OpenCV fills a table."""

from collections.abc import Callable, Hashable, Iterator
from typing import Any

import cv2
import numpy as np

from headrace import _core
from headrace._lazy._arrays import is_lazy, per_channel
from headrace._lazy._layout import Unrecorded
from headrace._runtime._proofs import noise
from headrace._tracing._opencv._arguments import (
    PLAIN,
    channels_of,
    delivered,
    integer,
    node_of,
    number,
    require,
)
from headrace._tracing._opencv._calls import Function, records
from headrace._tracing._opencv._variants import allow_rounding, exact, prove, state

# As in the operations "arithmetic" and "combine".
_OPERATORS = {"add": 0, "subtract": 1, "multiply": 2}
# OpenCV takes an array of up to this many values for a scalar, unless the image is as narrow.
_SCALAR = 4


@records("LUT")
def look_up(original: Function, src: Any, lut: Any, dst: Any = None) -> Any:
    require(channels_of(src) and type(lut) is np.ndarray)
    return delivered(_tabulated(src, lambda levels: original(levels, lut), None), dst, src)


def _tabulated(array: Any, function: Function, key: Hashable) -> Any:
    if (result := per_channel(array, function, key)) is None:
        raise Unrecorded
    return result


def _tabulated_anywhere(array: Any, function: Function, *key: Hashable) -> Any:
    """For a function that may round in another way where OpenCV's vectors end."""

    def both_ways(levels: Any) -> Any:
        short_rows = levels.swapaxes(0, 1).repeat(_SCALAR + 2, 1)[:, 1:]
        in_vectors = function(levels)
        return in_vectors if in_vectors.tobytes() == function(short_rows)[:, -1].tobytes() else None

    if (result := per_channel(array, both_ways, (*key, state()))) is not None:
        return result
    result = _tabulated(array, function, (*key, state(), "rounded"))
    allow_rounding(channels_of(array))
    return result


def _scalar_key(value: Any) -> Hashable:
    """None for an image."""
    if isinstance(value, np.ndarray):
        is_scalar = type(value) is np.ndarray and value.size <= _SCALAR
        return (value.tobytes(), value.dtype, value.shape) if is_scalar else None
    return repr(value) if type(value) is tuple else (type(value).__name__, number(value).hex())


@records("add", "subtract", "multiply", says="Of two images of uint8 or float32, or with a scalar.")
@records("divide", "absdiff", "min", "max", "bitwise_and", "bitwise_or", "bitwise_xor", says="With a scalar.")
def binary(original: Function, src1: Any, src2: Any, dst: Any = None, **options: Any) -> Any:
    require(is_lazy(src1) or is_lazy(src2))
    require("mask" not in options)
    first, second = _scalar_key(src1), _scalar_key(src2)
    if first is None and second is None:
        require(not options and src1.shape == src2.shape and src1.dtype == src2.dtype)
        operator = _OPERATORS[original.__name__]
        one, other = node_of(src1, PLAIN, copy=True), node_of(src2, PLAIN, copy=True)
        prove(_combines, original.__name__, one.dtype)
        return delivered(one.record("combine", other, operator=operator, dtype=one.dtype), dst, src1, src2)
    image = src1 if first is None else src2
    require(channels_of(image) and min(image.shape[:2]) > _SCALAR)

    def function(levels: Any) -> Any:
        return original(levels, src2, **options) if first is None else original(src1, levels, **options)

    try:
        return delivered(
            _tabulated_anywhere(image, function, original, first, second, *options.items()), dst, image
        )
    except Unrecorded:
        require(first is None and not options)
    return delivered(_with_scalar(node_of(image, ("float32",)), original.__name__, function), dst, image)


def _with_scalar(node: _core.Node, name: str, function: Function) -> _core.Node:
    """OpenCV's versions spread a scalar over the channels in different ways, so OpenCV is asked for it."""
    operator, shape = _OPERATORS[name], (_SCALAR + 1, _SCALAR + 1, node.channels)
    in_double = exact(_scales, (False, True), name)
    neutral = np.full(shape, name == "multiply", np.float64 if in_double else np.float32)
    operand = (np.ravel(function(neutral)[0, 0]) * (-1 if name == "subtract" else 1)).tolist()
    if in_double:
        return node.record("opencv_multiply", factor=operand)
    return node.record("arithmetic", operator=operator, operand=operand)


def _combines(lazy: Callable[[Any], Any], name: str, dtype: str) -> Iterator[Any]:
    pixels = noise(9, 37, 3, dtype=dtype)
    yield getattr(cv2, name)(lazy(pixels), pixels[::-1].copy())


def _scales(lazy: Callable[[Any], Any], name: str) -> Iterator[Any]:
    for scalar in np.array([[0.1, 1 / 3, 58.395]]), 0.1:
        yield getattr(cv2, name)(lazy(noise(9, 37, 3, dtype="float32")), scalar)


@records("bitwise_not", "convertScaleAbs")
def unary(original: Function, src: Any, dst: Any = None, *numbers: Any, **options: Any) -> Any:
    channels_of(src)
    key = *map(_scalar_key, numbers), *((name, number(value)) for name, value in options.items())
    result = _tabulated_anywhere(
        src, lambda levels: original(levels, None, *numbers, **options), original, *key
    )
    return delivered(result, dst, src)


@records("threshold", says="With a given threshold.")
def threshold(original: Function, src: Any, thresh: Any, maxval: Any, type: Any, dst: Any = None) -> Any:
    require(channels_of(src) and 0 <= integer(type) <= cv2.THRESH_TOZERO_INV)
    numbers = number(thresh), number(maxval), type
    result = _tabulated(src, lambda levels: original(levels, *numbers)[1], (original, *numbers))
    return original(np.zeros((1, 1), src.dtype), *numbers)[0], delivered(result, dst, src)


@records("addWeighted", says="For uint8.", rounds="a `gamma` other than 0.")
def add_weighted(
    _: Function, src1: Any, alpha: Any, src2: Any, beta: Any, gamma: Any, dst: Any = None
) -> Any:
    require((is_lazy(src1) or is_lazy(src2)) and _scalar_key(src1) is _scalar_key(src2) is None)
    one, other = node_of(src1, copy=True), node_of(src2, copy=True)
    fields = {"alpha": number(alpha), "beta": number(beta), "gamma": number(gamma)}
    require(src1.shape == src2.shape and all(abs(value) < 2**12 for value in fields.values()))
    fused = exact(_weighted_sums, (1, 0))
    # What is left over from the vectors adds gamma last. It makes no difference while all sums are exact.
    if (
        fused
        and gamma
        and not all((value * 256).is_integer() and abs(value) < 64 for value in fields.values())
    ):
        allow_rounding(one.channels)
    return delivered(one.record("opencv_add_weighted", other, fused=fused, **fields), dst, src1, src2)


def _weighted_sums(lazy: Callable[[Any], Any]) -> Iterator[Any]:
    pixels = noise(61, 37, 3)
    yield cv2.addWeighted(lazy(pixels), 1.1, pixels[::-1].copy(), -0.1, 0)
    # Crops are summed a row at a time, so that these rows are left over whole.
    yield cv2.addWeighted(lazy(pixels)[:, :2], 1.1, pixels[:, 2:4], -0.1, 0)
