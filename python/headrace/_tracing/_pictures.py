"""Recorders for torchvision's functions that take a Pillow image through NumPy, or make one."""

from typing import Any

import numpy as np
import PIL.Image
import torch

from headrace import _core
from headrace._io import _pillow
from headrace._lazy._image import Image
from headrace._lazy._tensor import Lazy, make
from headrace._runtime import _proofs
from headrace._runtime._forcing import ALREADY_COMPUTED
from headrace._tracing._tensors import after, images_in, padded, sides_of

_TO_TENSOR = _core.transforms.to_tensor()
# torchvision makes its results from arrays, which keeps only these modes.
_ARRAY_MODES = ("L", "LA", "RGB", "RGBA")
_BYTE_MODES = (*_ARRAY_MODES, "P", "CMYK")


_proofs.twins.setdefault(torch.Tensor, images_in)


def _bytes_of(picture: object) -> _core.Node | None:
    """A uint8 picture's node. Computed pixels are copied, so that the rest of the batch can stay lazy."""
    if not isinstance(picture, PIL.Image.Image) or picture.mode not in _BYTE_MODES:
        return None
    if isinstance(picture, Image) and picture._memory is None:
        return picture._node_of_bytes(_BYTE_MODES)
    return _pillow.snapshot(picture, ALREADY_COMPUTED)


def _lazy_node(picture: object, modes: tuple[str, ...]) -> _core.Node | None:
    return picture._node_of_bytes(modes) if isinstance(picture, Image) and picture._memory is None else None


def _from_array(node: _core.Node, like: object = None) -> Image:
    """As an image that went through NumPy, it has no metadata."""
    image = Image._lazy(node, like)
    image.info = {}
    return image


def to_tensor(pic: Any) -> Any:
    node = _bytes_of(pic)
    if type(pic) is np.ndarray and pic.dtype == np.uint8 and pic.ndim == 3 and pic.shape[2] <= 4:
        node = _core.from_pixels(pic, None, ALREADY_COMPUTED) if pic.size and min(pic.strides) > 0 else None
    if node is None or torch.get_default_dtype() != torch.float32:
        return NotImplemented
    return make(after(_TO_TENSOR, node))


def pil_to_tensor(pic: Any) -> Any:
    if (node := _bytes_of(pic)) is None:
        return NotImplemented
    return make(node.as_form("tensor"), channels_last=True)


def to_pil_image(pic: Any, mode: str | None = None) -> Any:
    node = pic._recorded_images() if isinstance(pic, Lazy) else None
    if (
        not isinstance(node, _core.Node)
        or node.dtype != "uint8"
        or mode not in (None, node.as_form("picture").mode)
    ):
        return NotImplemented
    return _from_array(node.as_form("picture"))


def adjust_hue(img: Any, hue_factor: float) -> Any:
    node = _lazy_node(img, ("RGB",))
    if node is None or not -0.5 <= hue_factor <= 0.5:
        return NotImplemented
    return _from_array(node.record("hue", shift=int(hue_factor * 255) % 256), img)


def to_grayscale(img: Any, num_output_channels: int) -> Any:
    if num_output_channels != 3 or not isinstance(img, Image):
        return NotImplemented
    grey = img.convert("L")
    node = _lazy_node(grey, ("L",))
    return NotImplemented if node is None else _from_array(node.permute([0, 0, 0]), grey)


def pad(img: Any, padding: Any, fill: Any = 0, padding_mode: str = "constant") -> Any:
    """Only the modes that use NumPy. A constant border goes through `ImageOps.expand`, which is hooked."""
    if padding_mode not in ("edge", "reflect", "symmetric") or not isinstance(
        fill, int | float | tuple | list | None
    ):
        return NotImplemented
    node, sides = _lazy_node(img, _ARRAY_MODES), sides_of(padding)
    if node is None or sides is None:
        return NotImplemented
    return _from_array(padded(node, sides, padding_mode), img)
