"""The operators that read around each pixel."""

from itertools import repeat
from typing import Any

from ..._core import cv
from . import _filter_steps as filters
from ._arrays import NEW, at_once, frames
from ._containers import ImageBatchVarShape
from ._enums import Border, MorphologyType
from ._operator import (
    Images,
    Source,
    apply,
    into_form,
    like,
    nodes_of,
    rows,
    tensors_of,
    values_of,
    write_now,
)
from ._sampling import border_of
from ._tensor import Tensor

_JOINT = "joint_bilateral_filter"


def _pairs(name: str, argument: str, value: Any, src: Images, stream: object) -> list[Any]:
    return [tuple(pair) for pair in rows(name, argument, value, src, stream, 2)]


def _sizes(name: str, value: Any, most: Any, src: Images, stream: object) -> list[Any]:
    sizes = _pairs(name, "kernel_size", value, src, stream)
    for size in sizes:
        if most is not None and (size[0] > most[0] or size[1] > most[1]):
            raise ValueError(f"{name}: a kernel is {size}, but max_kernel_size is {tuple(most)}; raise it")
    return sizes


def _anchors(
    name: str, argument: str, value: Any, sizes: list[Any], src: Images, stream: object
) -> list[Any]:
    """As in CV-CUDA, only a batch's anchors may lie outside their kernels, which shifts the image."""
    anchors = _pairs(name, argument, value, src, stream)
    if isinstance(src, Tensor) and any(0 < side <= at for at, side in zip(anchors[0], sizes[0], strict=True)):
        raise ValueError(f"{name}: the anchor is {anchors[0]}, but must lie in the kernel of {sizes[0]}")
    return anchors


def with_limit(src: Images, args: tuple[Any, ...]) -> tuple[Any, ...]:
    """Only a batch's arguments start with the largest kernel's size."""
    return args if isinstance(src, ImageBatchVarShape) else (None, *args)


def gaussian(src: Source, *args: Any, stream: object = None, **kwargs: Any) -> Source:
    """Blurs with `(kernel_size, sigma, border=CONSTANT)`. A batch takes `max_kernel_size` first.

    A kernel size of 0 follows sigma, as in OpenCV. CV-CUDA gives black for a batch.
    """

    def blur(max_kernel_size: Any, kernel_size: Any, sigma: Any, border: Border = Border.CONSTANT) -> Source:
        edge = border_of("gaussian", border)
        sizes = _sizes("gaussian", kernel_size, max_kernel_size, src, stream)
        sigmas = _pairs("gaussian", "sigma", sigma, src, stream)
        return apply("gaussian", src, stream, filters.gaussian, sizes, sigmas, repeat(edge))

    return blur(*with_limit(src, args), **kwargs)


def averageblur(src: Source, *args: Any, stream: object = None, **kwargs: Any) -> Source:
    """Blurs with `(kernel_size, kernel_anchor, border)`. A batch takes `max_kernel_size` first."""

    def blur(
        max_kernel_size: Any,
        kernel_size: Any,
        kernel_anchor: Any = (-1, -1),
        border: Border = Border.CONSTANT,
    ) -> Source:
        name = "averageblur"
        sizes = _sizes(name, kernel_size, max_kernel_size, src, stream)
        anchors = _anchors(name, "kernel_anchor", kernel_anchor, sizes, src, stream)
        return apply(name, src, stream, filters.average, sizes, anchors, repeat(border_of(name, border)))

    return blur(*with_limit(src, args), **kwargs)


def median_blur(src: Source, ksize: Any, *, stream: object = None) -> Source:
    """Each channel's median, with the edges repeated."""
    return apply(
        "median_blur", src, stream, filters.median, _pairs("median_blur", "ksize", ksize, src, stream)
    )


def laplacian(
    src: Source, ksize: Any, scale: Any = 1.0, border: Border = Border.CONSTANT, *, stream: object = None
) -> Source:
    """The sum of the second derivatives, in the type of `src`."""
    name = "laplacian"
    sizes, scales = rows(name, "ksize", ksize, src, stream), rows(name, "scale", scale, src, stream)
    return apply(name, src, stream, filters.laplacian, sizes, scales, repeat(border_of(name, border)))


def conv2d(
    src: Source,
    kernel: ImageBatchVarShape,
    kernel_anchor: Tensor,
    border: Border = Border.CONSTANT,
    *,
    stream: object = None,
) -> Source:
    """Correlates each image with its own kernel."""
    name = "conv2d"
    kernels = [values_of(tensor, stream) for tensor in tensors_of(name, kernel)]
    anchors = _pairs(name, "kernel_anchor", kernel_anchor, src, stream)
    if len(kernels) != len(anchors) or any(
        one.dtype != "float32" or one.shape[2:] != (1,) for one in kernels
    ):
        raise ValueError(f"{name}: kernel must hold one image of Format.F32 for each of the {len(anchors)}")
    weights = [one[..., 0].tolist() for one in kernels]
    return apply(name, src, stream, filters.convolve, weights, anchors, repeat(border_of(name, border)))


def _weights(
    name: str, src: Images, diameter: Any, sigma_color: Any, sigma_space: Any, stream: object
) -> list[filters.Weights]:
    given = {"diameter": diameter, "sigma_color": sigma_color, "sigma_space": sigma_space}
    each = list(zip(*(rows(name, key, value, src, stream) for key, value in given.items()), strict=True))
    weights = {one: filters.bilateral_weights(*one) for one in set(each)}
    return [weights[one] for one in each]


def bilateral_filter(
    src: Source,
    diameter: Any,
    sigma_color: Any,
    sigma_space: Any,
    border: Border = Border.CONSTANT,
    *,
    stream: object = None,
) -> Source:
    """Blurs among pixels that are near and alike."""
    name = "bilateral_filter"
    weights = _weights(name, src, diameter, sigma_color, sigma_space, stream)
    return apply(name, src, stream, filters.bilateral, weights, repeat(border_of(name, border)))


def joint_bilateral_filter(
    src: Source,
    srcColor: Images,
    diameter: Any,
    sigma_color: Any,
    sigma_space: Any,
    border: Border = Border.CONSTANT,
    *,
    stream: object = None,
) -> Source:
    """Blurs among pixels that are near, and alike in `srcColor`."""
    settings = _weights(_JOINT, src, diameter, sigma_color, sigma_space, stream), border_of(_JOINT, border)
    made: Source | None = _jointly_at_once(NEW, src, srcColor, *settings, stream)
    return _jointly(src, srcColor, *settings, stream) if made is None else made


def joint_bilateral_filter_into(
    dst: Source,
    src: Images,
    srcColor: Images,
    diameter: Any,
    sigma_color: Any,
    sigma_space: Any,
    border: Border = Border.CONSTANT,
    *,
    stream: object = None,
) -> Source:
    """`joint_bilateral_filter`, written to `dst`."""
    settings = _weights(_JOINT, src, diameter, sigma_color, sigma_space, stream), border_of(_JOINT, border)
    if _jointly_at_once(dst, src, srcColor, *settings, stream) is not None:
        return dst
    return write_now(f"{_JOINT}_into", dst, lambda: _jointly(src, srcColor, *settings, stream), stream)


def _jointly_at_once(
    dst: object, src: Images, guide: Images, weights: list[filters.Weights], border: int, stream: object
) -> Any:
    if (colours := frames(_JOINT, guide, stream)) is None:
        return None
    return at_once(_JOINT, cv.filter_jointly, dst, src, stream, colours, weights, border)


def _jointly(
    src: Source, guide: Images, weights: list[filters.Weights], border: int, stream: object
) -> Source:
    nodes, guides = nodes_of(_JOINT, src, stream), nodes_of(_JOINT, guide, stream)
    kinds = [[(one.size, one.channels, one.dtype) for one in some] for some in (nodes, guides)]
    if kinds[0] != kinds[1]:
        raise ValueError(f"{_JOINT}: srcColor must have the images, sizes, channels and type of src")
    return like(_JOINT, src, list(map(filters.bilateral, nodes, weights, repeat(border), guides)))


def morphology(
    src: Source,
    morphologyType: MorphologyType,
    maskSize: Any = None,
    anchor: Any = None,
    *,
    masks: Any = None,
    anchors: Any = None,
    workspace: Images | None = None,
    iteration: int = 1,
    border: Border = Border.CONSTANT,
    stream: object = None,
) -> Source:
    """Erodes, dilates, opens or closes with a rectangle. It has no need of `workspace`."""
    name = "morphology"
    if (maskSize is None) == (masks is None) or (anchor is None) == (anchors is None):
        raise TypeError(f"{name}: give maskSize and anchor, or for a batch masks and anchors")
    sizes = _pairs(name, "maskSize", masks if maskSize is None else maskSize, src, stream)
    places = _anchors(name, "anchor", anchors if anchor is None else anchor, sizes, src, stream)
    kind = repeat(MorphologyType(morphologyType).name)
    return apply(
        name,
        src,
        stream,
        filters.morphology,
        kind,
        sizes,
        places,
        repeat(iteration),
        repeat(border_of(name, border)),
    )


gaussian_into = into_form(gaussian)
averageblur_into = into_form(averageblur)
median_blur_into = into_form(median_blur)
laplacian_into = into_form(laplacian)
conv2d_into = into_form(conv2d)
bilateral_filter_into = into_form(bilateral_filter)
morphology_into = into_form(morphology)
