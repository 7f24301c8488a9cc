"""Ends a fetch: whatever a script could tell from the real thing becomes the real thing."""

from typing import Any

import PIL.Image
import torch

from headrace._lazy._image import Image
from headrace._lazy._image_file import ImageFile
from headrace._lazy._pending import Pending
from headrace._lazy._tensor import Lazy, forced
from headrace.torch._structure import images_of, replaced
from headrace.torch._tensors import Target

_HOST = Target(torch.device("cpu"), None, None, "raise")


def pending_tensor(value: Any) -> Pending | None:
    return images_of(value) if isinstance(value, Lazy) and isinstance(value, torch.Tensor) else None


def is_ours(value: Any) -> bool:
    return issubclass(type(value), (Lazy, Image))


def settled(batch: Any, on_host: bool, keeps_images: bool) -> Any:
    """The batch with Pillow's own images and NumPy's own arrays, and `on_host` with torch's own tensors.

    `keeps_images` is for a Dataset that opens `hr.Image`s itself.
    """

    def is_wanted(value: Any) -> bool:
        if isinstance(value, Image):
            return not keeps_images
        return isinstance(value, Lazy) and (on_host or pending_tensor(value) is None)

    def replacements(values: list[Any]) -> list[Any]:
        found = [pending_tensor(value) for value in values]
        pending = [images for images in found if images is not None]
        tensors = iter(_HOST.fill(pending, None)[0] if pending else ())
        return [
            _plain(value) if images is None else _with_attributes(next(tensors), value)
            for value, images in zip(values, found, strict=True)
        ]

    return replaced(batch, is_wanted, replacements)


def _with_attributes(tensor: torch.Tensor, lazy: Any) -> torch.Tensor:
    if type(tensor) is not lazy._plain_class:
        tensor = tensor.as_subclass(lazy._plain_class)
    vars(tensor).update(lazy._attributes())
    return tensor


def _plain(value: Any) -> Any:
    if isinstance(value, Image):
        return _plain_image(value)
    return _with_attributes(forced(value), value) if isinstance(value, torch.Tensor) else forced(value)


def _plain_image(image: Image) -> PIL.Image.Image:
    """An image that was opened keeps the class of Pillow's plugin."""
    plain = image._plain()
    if not isinstance(image, ImageFile) or (file := image._reopen()) is None:
        return plain
    file.filename, file.tile, file.fp = image.filename, [], None
    file.im, file._mode, file._size = plain.im, plain.mode, plain.size
    file.info, file.palette = plain.info, plain.palette
    return file
