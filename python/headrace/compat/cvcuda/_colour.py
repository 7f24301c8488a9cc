"""The operators that change each pixel's type or range."""

from typing import Any

import numpy as np

from ... import _core
from . import _steps as steps
from . import _tone_steps as tones
from ._enums import HistogramEq, NormalizeFlags, Round
from ._operator import (
    Images,
    Source,
    apply,
    channels_of,
    into_form,
    result_type,
    rows,
    sizes_of,
    tensors_of,
    values_of,
    write_now,
)
from ._tensor import Tensor
from ._types import to_dtype


def _dtype_of(name: str, images: Images) -> np.dtype[Any]:
    return tensors_of(name, images)[0].dtype.base


def convertto(
    src: Source,
    dtype: Any,
    scale: float = 1,
    offset: float = 0,
    *,
    round: Round = Round.NEAREST,
    stream: object = None,
) -> Source:
    """`scale * x + offset`, as `dtype`."""
    to = result_type("convertto", dtype)
    return apply(
        "convertto",
        src,
        stream,
        lambda node: steps.scaled(node, float(scale), float(offset), to, Round(round)),
    )


def convertto_into(
    dst: Source,
    src: Images,
    scale: float = 1,
    offset: float = 0,
    *,
    round: Round = Round.NEAREST,
    stream: object = None,
) -> Source:
    """`convertto`, written to `dst` in its type."""
    name, dtype = "convertto_into", _dtype_of("convertto_into", dst)
    return write_now(
        name, dst, lambda: convertto(src, dtype, scale, offset, round=round, stream=stream), stream
    )


def _terms(argument: str, value: Any, count: int, stream: object) -> list[Any]:
    """For each image the HWC values of `base` or `scale`."""
    values = values_of(value, stream).astype(np.float32)
    if isinstance(value, Tensor) and "CH" in value._layout:
        values = np.moveaxis(values, -3, -1)
    elif isinstance(value, Tensor) and value._layout.endswith("HW") and not value.dtype.shape:
        values = values[..., None]
    values = values.reshape((1,) * (4 - values.ndim) + values.shape)
    if len(values) not in (1, count):
        raise ValueError(f"normalize: {argument} is for {len(values)} images, but must be for 1 or {count}")
    return [values[i % len(values)] for i in range(count)]


def normalize(
    src: Source,
    base: Any,
    scale: Any,
    flags: int | None = None,
    *,
    globalscale: float = 1.0,
    globalshift: float = 0.0,
    epsilon: float = 0.0,
    stream: object = None,
) -> Source:
    """`(x - base) * scale * globalscale + globalshift`, in the type of `src`."""
    if flags not in (None, 0, NormalizeFlags.SCALE_IS_STDDEV):
        raise ValueError(f"normalize: flags is {flags}, but must be 0 or NormalizeFlags.SCALE_IS_STDDEV")

    def one(node: _core.Node, less: Any, factor: Any) -> _core.Node:
        shape = (*node.size[::-1], node.channels)
        for values in (less, factor):
            if any(side not in (1, full) for side, full in zip(values.shape, shape, strict=True)):
                raise ValueError(
                    f"normalize: base or scale has HWC shape {values.shape}, but must broadcast to {shape}"
                )
        factor = np.float32(globalscale) * (1 / np.sqrt(factor**2 + np.float32(epsilon)) if flags else factor)
        if less.shape[:2] == factor.shape[:2] == (1, 1):
            offsets, factors = (
                np.broadcast_to(values[0, 0], shape[2]).tolist() for values in (-less, factor)
            )
            return steps.scaled(steps.scaled(node, 1, offsets), factors, float(globalshift), node.dtype)
        less, factor = (
            steps.spread(_core.from_pixels(values), node.size, node.channels) for values in (less, factor)
        )
        return steps.scaled(
            steps.multiplied(steps.added(node, less, (1, -1)), factor), 1, float(globalshift), node.dtype
        )

    count = len(sizes_of("normalize", src))
    return apply(
        "normalize",
        src,
        stream,
        one,
        _terms("base", base, count, stream),
        _terms("scale", scale, count, stream),
    )


def color_twist(src: Source, twist: Tensor, *, stream: object = None) -> Source:
    """Multiplies the colours by a 3x4 matrix, and keeps alpha."""
    return apply(
        "color_twist", src, stream, tones.twist, rows("color_twist", "twist", twist, src, stream, 12)
    )


def brightness_contrast(
    src: Source,
    brightness: Any = None,
    contrast: Any = None,
    brightness_shift: Any = None,
    contrast_center: Any = None,
    *,
    clamp: bool = False,
    round: Round = Round.NEAREST,
    stream: object = None,
) -> Source:
    """`brightness_shift + brightness * (contrast_center + contrast * (x - contrast_center))`."""
    terms = brightness, contrast, brightness_shift, contrast_center
    return _brightened("brightness_contrast", src, src, terms, clamp, round, stream)


def brightness_contrast_into(
    dst: Source,
    src: Images,
    brightness: Any = None,
    contrast: Any = None,
    brightness_shift: Any = None,
    contrast_center: Any = None,
    *,
    clamp: bool = False,
    round: Round = Round.NEAREST,
    stream: object = None,
) -> Source:
    """`brightness_contrast`, written to `dst` in its type."""
    name, terms = "brightness_contrast_into", (brightness, contrast, brightness_shift, contrast_center)
    return write_now(name, dst, lambda: _brightened(name, src, dst, terms, clamp, round, stream), stream)


def _brightened(
    name: str, src: Source, dst: Images, terms: tuple[Any, ...], clamp: bool, round: Round, stream: object
) -> Source:
    dtype, old = result_type(name, _dtype_of(name, dst)), _dtype_of(name, src)
    middle = (np.iinfo(old).max + 1) / 2 if old.kind in "iu" else 0.5
    neutral = {"brightness": 1, "contrast": 1, "brightness_shift": 0, "contrast_center": middle}

    def one(node: _core.Node, gain: float, factor: float, shift: float, centre: float) -> _core.Node:
        made = steps.scaled(node, gain * factor, shift + gain * centre * (1 - factor), dtype, Round(round))
        return steps.in_range(made, made) if clamp else made

    each = (
        rows(name, key, neutral[key] if term is None else term, src, stream)
        for key, term in zip(neutral, terms, strict=True)
    )
    return apply(name, src, stream, one, *each)


def gamma_contrast(
    src: Source, gamma: Any, gain: float = 1.0, *, round: Round = Round.NEAREST, stream: object = None
) -> Source:
    """`gain * x ** gamma`, where white is 1. A tensor has a gamma for each image, or each channel of each."""
    name, values = "gamma_contrast", values_of(gamma, stream)
    count = len(sizes_of(name, src))
    channels = channels_of(name, src)
    powers = rows(name, "gamma", values, src, stream, channels if values.size == count * channels else 1)
    return apply(
        name, src, stream, lambda node, power: tones.gamma(node, power, float(gain), Round(round)), powers
    )


def histogrameq(
    src: Source, dtype: Any = np.uint8, *, method: HistogramEq = HistogramEq.OPENCV, stream: object = None
) -> Source:
    """Flattens each channel's histogram.

    It takes uint8.
    """
    if to_dtype(dtype) != np.uint8:
        raise ValueError(f"histogrameq: dtype is {to_dtype(dtype)}, but must be uint8")

    def one(node: _core.Node) -> _core.Node:
        steps.require_bytes("histogrameq", node)
        return node.record("look_up", node.record("cv_levels", method=HistogramEq(method)))

    return apply("histogrameq", src, stream, one)


normalize_into = into_form(normalize)
color_twist_into = into_form(color_twist)
gamma_contrast_into = into_form(gamma_contrast)
histogrameq_into = into_form(histogrameq)
