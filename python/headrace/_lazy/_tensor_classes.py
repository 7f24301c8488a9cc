"""Chooses the class of a lazy tensor by the libraries that are loaded."""

from functools import cache

from headrace._lazy._content import Role
from headrace._lazy._mask import Mask
from headrace._lazy._numpy_array import ArrayAsTensor
from headrace._lazy._tensor import Lazy


@cache
def class_for(role: Role | None, tv_image: bool, has_torch: bool, has_torchvision: bool) -> type[Lazy]:
    base: type[Lazy] = ArrayAsTensor
    if has_torch:
        from headrace._lazy import _torch_tensor

        base = _torch_tensor.LazyTensor
        if tv_image and has_torchvision:
            base = _torch_tensor.tv_subclass("Image")
        elif role is Role.tv_mask or (role is Role.mask and has_torchvision):
            base = _torch_tensor.tv_subclass("Mask")
    if role is Role.mask:
        base = type("Mask", (Mask, base), {})
    if has_torch:
        _torch_tensor.register(base)
    return base
