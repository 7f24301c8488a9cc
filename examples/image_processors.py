"""Transforms that give the values of Hugging Face's image processors for ViT, CLIP and DETR.

They equal the processors that work on Pillow, such as `ViTImageProcessorPil`. Those that work on
torchvision's tensors resize differently, so keep calling them. For another checkpoint, take the numbers from
its processor's `size`, `crop_size`, `resample`, `image_mean` and `image_std`.

Open the files with `hr.open`, which keeps their transparency:

    DataLoader(ImageFolder(root, detr, loader=hr.open), batch_size=8, collate_fn=pad)
"""

from collections.abc import Sequence
from typing import Any

import headrace as hr
from headrace import transforms as T
from headrace.compat.pil import Image
from headrace.torch import stack
from transformers.image_transforms import get_size_with_aspect_ratio
from transformers.image_utils import (
    IMAGENET_DEFAULT_MEAN,
    IMAGENET_DEFAULT_STD,
    OPENAI_CLIP_MEAN,
    OPENAI_CLIP_STD,
)


def rgb(image: Image.Image) -> Image.Image:
    """A processor lays a transparent image on white. Only those are computed on the CPU."""
    if image.has_transparency_data:
        image = Image.alpha_composite(Image.new("RGBA", image.size, "white"), image.convert("RGBA"))
    return image.convert("RGB")


def centre(image: Image.Image) -> Image.Image:
    """A processor rounds the offset down, where `CenterCrop` rounds it to even."""
    left, top = (image.width - 224) // 2, (image.height - 224) // 2
    return image.crop((left, top, left + 224, top + 224))


def fit(image: Image.Image) -> Any:
    """`Resize(800, max_size=1333)` can be a pixel off this."""
    return T.functional.resize(image, get_size_with_aspect_ratio((image.height, image.width), 800, 1333))


def pad(samples: Sequence[tuple[Any, Any]]) -> dict[str, Any]:
    """DETR's `collate_fn`: a padded batch, and a mask that is 1 inside each image."""
    images = [image for image, _ in samples]
    ones: list[Any] = [hr.Mask(Image.new("L", (image.shape[2], image.shape[1]), 1)) for image in images]
    return {"pixel_values": stack(images, pad=0), "pixel_mask": stack([one.long() for one in ones], pad=0)}


bicubic = T.Resize(224, T.InterpolationMode.BICUBIC)
vit = T.Compose([rgb, T.Resize((224, 224)), T.ToTensor(), T.Normalize([0.5], [0.5])])
clip = T.Compose([rgb, bicubic, centre, T.ToTensor(), T.Normalize(OPENAI_CLIP_MEAN, OPENAI_CLIP_STD)])
detr = T.Compose([rgb, fit, T.ToTensor(), T.Normalize(IMAGENET_DEFAULT_MEAN, IMAGENET_DEFAULT_STD)])
