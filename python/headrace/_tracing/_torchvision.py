"""torchvision's first API, whose functions for Pillow images v2 uses too."""

from torchvision.transforms import _functional_pil, _functional_tensor, functional

from headrace._tracing import _pictures, _tensors
from headrace._tracing._hooks import hook

hook(functional, "to_tensor")(_pictures.to_tensor)
hook(functional, "pil_to_tensor")(_pictures.pil_to_tensor)
hook(functional, "to_pil_image")(_pictures.to_pil_image)
hook(_functional_pil, "adjust_hue")(_pictures.adjust_hue)
hook(_functional_pil, "to_grayscale")(_pictures.to_grayscale)
hook(_functional_pil, "pad")(_pictures.pad)
hook(_functional_tensor, "convert_image_dtype")(_tensors.convert_image_dtype)
hook(_functional_tensor, "normalize")(_tensors.normalize)
hook(_functional_tensor, "pad")(_tensors.pad)
