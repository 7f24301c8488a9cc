"""The kernels of torchvision's v2 for plain tensors. It unwraps `tv_tensors` for them."""

import functools
from typing import Any

from torchvision.transforms.v2.functional import _color, _geometry, _misc

from headrace import _core
from headrace._tracing import _tensor_colour, _tensor_warps, _tensors
from headrace._tracing._hooks import hook
from headrace._tracing._interpolation import resizing
from headrace._tracing._kernels import Plan, is_number, kernel, with_example
from headrace._tracing._tensor_warps import PERSPECTIVE_EXAMPLE, warping

_tensor_colour.hook_colour(_color, v2=True)
kernel(_misc, "gaussian_blur_image")(_tensor_colour.Colour.blur(_misc._get_gaussian_kernel1d))

# Without AVX2 it does not, and in old versions not with AVX-512 either.
_resizes_bytes = functools.cache(getattr(_geometry, "_do_native_uint8_resize_on_cpu", lambda method: True))


@kernel(_geometry, "resize_image")
def _resize(
    node: _core.Node,
    size: Any,
    interpolation: Any = 2,
    max_size: int | None = None,
    antialias: bool | None = True,
) -> Plan | None:
    method, old = _geometry._check_interpolation(interpolation), node.size[::-1]
    new = _geometry._compute_resized_output_size(old, size=size, max_size=max_size)
    if tuple(new) == old:
        return None
    in_floats = node.dtype == "uint8" and method.value == "bilinear" and not _resizes_bytes(method)
    plan = resizing(node, new, method.value, bool(antialias), in_floats)
    return with_example(plan, (), (method, None, bool(antialias)))


@kernel(_geometry, "resized_crop_image")
def _resized_crop(
    node: _core.Node,
    top: int,
    left: int,
    height: int,
    width: int,
    size: Any,
    interpolation: Any = 2,
    antialias: bool | None = True,
) -> Plan | None:
    """Spares making the crop's tensor."""
    if (
        not all(type(each) is int for each in (top, left, height, width))
        or min(top, left, height - 2, width - 2) < 0
    ):
        return None
    if left + width > node.size[0] or top + height > node.size[1]:
        return None
    box = left, top, left + width, top + height
    if (resize := _resize(node.crop(box), size, interpolation, None, antialias)) is None:
        return None
    new, method, _, smooth = resize.example
    return Plan(lambda image: resize.step(image.crop(box)), (1, 2, 33, 41, new, method, smooth), *resize[2:])


@kernel(_geometry, "_pad_with_scalar_fill")
def _pad(node: _core.Node, torch_padding: list[int], fill: float, padding_mode: str) -> Plan | None:
    left, right, top, bottom = torch_padding
    sides = _tensors.sides_of([left, top, right, bottom])
    return None if sides is None else _tensors.padding(node, sides, fill, padding_mode)


def _from_middle(center: Any, node: _core.Node) -> list[float]:
    return (
        [0.0, 0.0]
        if center is None
        else [at - side * 0.5 for at, side in zip(center, node.size, strict=False)]
    )


@kernel(_geometry, "affine_image")
def _affine(
    node: _core.Node,
    angle: float,
    translate: Any,
    scale: float,
    shear: Any,
    interpolation: Any = 0,
    fill: Any = None,
    center: Any = None,
) -> Plan | None:
    method = _geometry._check_interpolation(interpolation)
    angle, translate, shear, center = _geometry._affine_parse_args(
        angle, translate, scale, shear, method, center
    )
    matrix = _geometry._get_inverse_affine_matrix(
        _from_middle(center, node), angle, [float(each) for each in translate], scale, shear
    )
    plan = warping(node, matrix, node.size, method.value, fill, v2=True)
    return with_example(plan, (17.3, (2.5, -1.0), 0.9, (7.0, -4.0), method), ((11.0, 20.5),))


@kernel(_geometry, "rotate_image")
def _rotate(
    node: _core.Node,
    angle: float,
    interpolation: Any = 0,
    expand: bool = False,
    center: Any = None,
    fill: Any = None,
) -> Plan | None:
    if not is_number(angle):
        return None
    (width, height), angle = node.size, angle % 360
    if center is None and (angle in (0, 180) or (angle in (90, 270) and (expand or width == height))):
        return None  # These are copies and flips, which the tensor records itself.
    method = _geometry._check_interpolation(interpolation)
    matrix = _geometry._get_inverse_affine_matrix(
        _from_middle(center, node), -angle, [0.0, 0.0], 1.0, [0.0, 0.0]
    )
    size = _geometry._compute_affine_output_size(matrix, width, height) if expand else node.size
    plan = warping(node, matrix, size, method.value, fill, v2=True)
    return with_example(plan, (-17.3, method, bool(expand), None if center is None else (11.0, 20.5)))


@kernel(_geometry, "perspective_image")
def _perspective(
    node: _core.Node,
    startpoints: Any,
    endpoints: Any,
    interpolation: Any = 2,
    fill: Any = None,
    coefficients: Any = None,
) -> Plan | None:
    matrix = _geometry._perspective_coefficients(startpoints, endpoints, coefficients)
    method = _geometry._check_interpolation(interpolation)
    plan = warping(node, matrix, node.size, method.value, fill, v2=True)
    return with_example(plan, (None, None, method), (PERSPECTIVE_EXAMPLE,))


@hook(_geometry, "_apply_grid_transform")
def _sample(img: Any, grid: Any, mode: str, fill: Any) -> Any:
    return _tensor_warps.sampled(img, grid, mode, fill, v2=True)
