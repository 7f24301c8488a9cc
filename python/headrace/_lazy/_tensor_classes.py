"""Chooses the class of a lazy tensor by the libraries that are loaded."""

from functools import cache

from headrace._lazy._kind import MASK, TV_MASK
from headrace._lazy._mask import Mask
from headrace._lazy._numpy_array import LazyArray
from headrace._lazy._tensor import Lazy


@cache
def class_for(role: str, has_torch: bool, has_torchvision: bool) -> type[Lazy]:
    base: type[Lazy] = LazyArray
    if has_torch:
        from headrace._lazy import _torch_tensor

        base = _torch_tensor.LazyTensor
        if role in ("tv_image", TV_MASK.role) or (role == MASK.role and has_torchvision):
            base = _torch_tensor.tv_subclass("Image" if role == "tv_image" else "Mask")
    if role == MASK.role:
        base = type("Mask", (Mask, base), {})
    if has_torch:
        _torch_tensor.register(base)
    return base
