"""torchvision's first API, whose functions for Pillow images v2 uses too."""

from torchvision.transforms import _functional_pil, _functional_tensor, functional

from headrace._tracing import _pictures, _tensors
from headrace._tracing._hooks import hook


def install() -> None:
    hook(
        functional,
        to_tensor=_pictures.to_tensor,
        pil_to_tensor=_pictures.pil_to_tensor,
        to_pil_image=_pictures.to_pil_image,
    )
    hook(
        _functional_pil,
        adjust_hue=_pictures.adjust_hue,
        to_grayscale=_pictures.to_grayscale,
        pad=_pictures.pad,
    )
    hook(
        _functional_tensor,
        convert_image_dtype=_tensors.convert_image_dtype,
        normalize=_tensors.normalize,
        erase=_tensors.erase,
        hflip=_tensors.hflip,
        vflip=_tensors.vflip,
        pad=_tensors.pad,
    )
