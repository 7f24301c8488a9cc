"""torchvision's `JPEG` on tensors. On a Pillow image it saves and opens, which `_jpeg` records."""

from collections.abc import Iterator
from typing import Any

import torch
from torchvision.transforms.v2.functional import _augment

from headrace._lazy._content import mapped, nodes_of
from headrace._lazy._encode import compressed
from headrace._lazy._pillow_trials import Twin
from headrace._lazy._tensor import Lazy, make
from headrace._runtime._proofs import noise, proven
from headrace._tracing._hooks import hook, listed

listed("torchvision", "`v2.JPEG`, `v2.functional.jpeg`")


def _compresses(lazy: Twin, channels: int) -> Iterator[Any]:
    for height, width, quality in (29, 37, 30), (20, 18, 97), (5, 4, 1):
        yield _augment.jpeg_image(lazy(torch.from_numpy(noise(channels, height, width))), quality)


@hook(_augment, "jpeg_image")
def _jpeg_image(image: Any, quality: int) -> Any:
    content = image._recorded_images() if isinstance(image, Lazy) else None
    if content is None or type(quality) is not int or not 1 <= quality <= 100:
        return NotImplemented
    if not all(node.suits_jpeg for node in nodes_of(content)) or not proven(_compresses, image.shape[-3]):
        return NotImplemented
    return make(mapped(lambda node: compressed(node.as_form("tensor"), quality), content))
