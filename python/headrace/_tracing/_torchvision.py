"""torchvision's first API, whose functions for Pillow images v2 uses too."""

from typing import Any

from torchvision.transforms import _functional_tensor as tensors

from headrace import _core
from headrace._tracing import _pictures, _tensor_colour, _tensor_warps, _tensors  # noqa: F401
from headrace._tracing._hooks import hook, listed
from headrace._tracing._interpolation import resizing
from headrace._tracing._kernels import Plan, kernel, with_example
from headrace._tracing._tensor_warps import AFFINE_EXAMPLE, PERSPECTIVE_EXAMPLE, warping

listed(
    "Hugging Face",
    "Image processors such as CLIP's, SigLIP's, ViT's and Qwen2-VL's",
    "Both those that use Pillow and those that use torchvision.",
)
listed("Hugging Face", "The `Image` feature of `datasets`", "As `Image.open`, which it calls.")
listed("torchvision", "Transforms of Pillow images, v1 and v2")
listed(
    "torchvision",
    "Transforms of tensors and masks, v1 and v2",
    "All on uint8 and float32, except noise on uint8, and autocontrast and gamma on floats.",
    "blur and float sharpness of one channel with a kernel of 3; contrast on several threads, beyond about "
    "256x256 for uint8 and 180x180 for floats; and in older versions of torch, "
    "v2's contrast unless the size is a multiple of 32.",
)

_tensor_colour.hook_colour(tensors, v2=False)
kernel(tensors, "gaussian_blur")(_tensor_colour.Colour.blur(tensors._get_gaussian_kernel1d))
hook(tensors, "convert_image_dtype", proof=_tensors.scalings)(_tensors.convert_image_dtype)
hook(tensors, "normalize", proof=_tensors.scalings)(_tensors.normalize)


@kernel(tensors, "resize")
def _resize(
    node: _core.Node, size: Any, interpolation: str = "bilinear", antialias: bool | None = True
) -> Plan | None:
    if not isinstance(size, tuple | list):
        return None
    plan = resizing(node, size, interpolation, bool(antialias), in_floats=True)
    return with_example(plan, (), (interpolation, bool(antialias)))


@kernel(tensors, "pad")
def _pad(node: _core.Node, padding: Any, fill: Any = 0, padding_mode: str = "constant") -> Plan | None:
    sides = _tensors.sides_of(padding)
    return None if sides is None else _tensors.padding(node, sides, 0 if fill is None else fill, padding_mode)


@kernel(tensors, "affine")
def _affine(node: _core.Node, matrix: Any, interpolation: str = "nearest", fill: Any = None) -> Plan | None:
    if type(matrix) is not list or len(matrix) != 6:
        return None
    plan = warping(node, matrix, node.size, interpolation, fill, v2=False)
    return with_example(plan, (AFFINE_EXAMPLE, interpolation))


@kernel(tensors, "rotate")
def _rotate(
    node: _core.Node, matrix: Any, interpolation: str = "nearest", expand: bool = False, fill: Any = None
) -> Plan | None:
    if type(matrix) is not list or len(matrix) != 6:
        return None
    size = tensors._compute_affine_output_size(matrix, *node.size) if expand else node.size
    plan = warping(node, matrix, size, interpolation, fill, v2=False)
    return with_example(plan, (AFFINE_EXAMPLE, interpolation, bool(expand)))


@kernel(tensors, "perspective")
def _perspective(
    node: _core.Node, perspective_coeffs: Any, interpolation: str = "bilinear", fill: Any = None
) -> Plan | None:
    if len(perspective_coeffs) != 8:
        return None
    plan = warping(node, perspective_coeffs, node.size, interpolation, fill, v2=False)
    return with_example(plan, (PERSPECTIVE_EXAMPLE, interpolation))


@hook(tensors, "_apply_grid_transform")
def _sample(img: Any, grid: Any, mode: str, fill: Any) -> Any:
    return _tensor_warps.sampled(img, grid, mode, fill, v2=False)
