"""Recorders for torchvision's functions that take a Pillow image through NumPy, or make one."""

import functools
from collections.abc import Iterator
from typing import Any

import numpy as np
import PIL.Image
import PIL.ImageOps
import torch
from torchvision import transforms, utils
from torchvision.transforms import _functional_pil as pictures
from torchvision.transforms import functional

from headrace import _core
from headrace._io import _pillow
from headrace._lazy._arrays import image_node
from headrace._lazy._grid import Grid
from headrace._lazy._image import Image
from headrace._lazy._layout import dense
from headrace._lazy._pillow_trials import Twin, picture
from headrace._lazy._storage import Site
from headrace._lazy._tables import IDENTITY, Table
from headrace._lazy._tensor import Lazy, make, of_role, stored
from headrace._lazy._tiles import Lookup
from headrace._runtime._forcing import ALREADY_COMPUTED
from headrace._tracing import _pillow_calls
from headrace._tracing._hooks import hook
from headrace._tracing._kernels import is_number
from headrace._tracing._tensors import BORDERS, after, padded, sides_of

_TO_TENSOR = _core.transforms.to_tensor()
_FRACTIONS = Table(IDENTITY.values.astype(np.float32) / np.float32(255), "float32")
# torchvision makes its results from arrays, which keeps only these modes.
_ARRAY_MODES = ("L", "LA", "RGB", "RGBA")
_BYTE_MODES = (*_ARRAY_MODES, "P", "CMYK")
_JITTERS = ("adjust_brightness", "adjust_contrast", "adjust_saturation", "adjust_hue")


def _conversions(lazy: Twin) -> Iterator[Any]:
    for mode in _ARRAY_MODES:
        image = lazy(picture(mode))
        tensor = functional.pil_to_tensor(image)
        yield functional.to_tensor(image), tensor, functional.to_pil_image(tensor)


def _enhancements(lazy: Twin) -> Iterator[Any]:
    for adjust in pictures.adjust_brightness, pictures.adjust_contrast, pictures.adjust_saturation:
        yield [adjust(lazy(picture(mode)), factor) for mode in ("L", "RGB") for factor in (0.3, 1.7)]


def _jitters(lazy: Twin) -> Iterator[Any]:
    jitter = transforms.ColorJitter()
    for order, *factors in ([2, 0, 3, 1], 1.3, 0.7, 1.6, 0.1), ([1, 3, 2, 0], 0.6, None, 0.4, None):
        drawn = torch.tensor(order), *factors
        jitter.get_params = lambda *ranges, drawn=drawn: drawn
        yield jitter.forward(lazy(picture("RGB")))


def _through_numpy(lazy: Twin) -> Iterator[Any]:
    image = lazy(picture("RGB", 97, 83))
    yield [pictures.adjust_hue(image, factor) for factor in (-0.5, -0.113, 0, 0.31)]
    yield pictures.to_grayscale(image, 3)
    yield [pictures.pad(image, [1, 2, 3, 4], padding_mode=mode) for mode in BORDERS]
    yield pictures.pad(lazy(picture("P")), [1, 2, 3, 4], 255)


def _bytes_of(image: object) -> _core.Node | None:
    """A uint8 picture's node. Computed pixels are copied, so that the rest of the batch can stay lazy."""
    if not isinstance(image, PIL.Image.Image) or image.mode not in _BYTE_MODES:
        return None
    if isinstance(image, Image) and image._memory is None:
        return image._node_of_bytes(_BYTE_MODES)
    return _pillow.snapshot(image, ALREADY_COMPUTED)


def _lazy_node(image: object, modes: tuple[str, ...]) -> _core.Node | None:
    return image._node_of_bytes(modes) if isinstance(image, Image) and image._memory is None else None


def _from_array(node: _core.Node, like: object = None) -> Image:
    """As an image that went through NumPy, it has no metadata."""
    image = Image._lazy(node, like)
    image.info = {}
    return image


@hook(functional, "to_tensor", proof=_conversions)
def to_tensor(pic: Any) -> Any:
    node = _bytes_of(pic)
    if type(pic) is np.ndarray and pic.dtype == np.uint8 and pic.ndim == 3 and pic.shape[2] <= 4:
        node = _core.from_pixels(pic, None, ALREADY_COMPUTED) if pic.size and min(pic.strides) > 0 else None
    if node is None or torch.get_default_dtype() != torch.float32:
        return NotImplemented
    if node.channels > 1:
        return make(after(_TO_TENSOR, node))
    # It may be a mask. As a table of its levels, it can still be compared, or scaled back to integers.
    Site.has_masks = True
    grid = Grid([Lookup(node.as_form("tensor"), _FRACTIONS)], "CHW", (1, *node.size[::-1]))
    layout = dense(grid.shape, (1, 2, 0))  # `contiguous()` has had nothing to do.
    return of_role(stored(grid, layout, "float32"), layout, None)


@hook(functional, "pil_to_tensor", proof=_conversions)
def pil_to_tensor(pic: Any) -> Any:
    if (node := _bytes_of(pic)) is None:
        return NotImplemented
    return make(node.as_form("tensor"), channels_last=True)


@hook(functional, "to_pil_image", proof=_conversions)
def to_pil_image(pic: Any, mode: str | None = None) -> Any:
    node = pic._recorded_images() if isinstance(pic, Lazy) else None
    if (
        not isinstance(node, _core.Node)
        or node.dtype != "uint8"
        or mode not in (None, node.as_form("picture").mode)
    ):
        return NotImplemented
    return _from_array(node.as_form("picture"))


@hook(utils, "_Image_fromarray")
def _picture_of_array(obj: Any, mode: str) -> Any:
    """torchvision's own copy of `fromarray`, which still takes a mode."""
    node = image_node(obj)
    if node is None or node.dtype != "uint8" or node.as_form("picture").mode != mode:
        return NotImplemented
    return PIL.Image.fromarray(obj)


@hook(pictures, "adjust_hue", proof=_through_numpy)
def adjust_hue(img: Any, hue_factor: float) -> Any:
    node = _lazy_node(img, ("RGB",))
    if node is None or not -0.5 <= hue_factor <= 0.5:
        return NotImplemented
    return _from_array(node.record("hue", shift=int(hue_factor * 255) % 256), img)


def _enhanced(name: str, img: Any, *args: Any, **kwargs: Any) -> Any:
    """Spares making Pillow's enhancer."""
    factors, node = (*args, *kwargs.values()), _lazy_node(img, ("L", "RGB"))
    if node is None or len(factors) != 1 or not is_number(factors[0]) or _pillow_calls.has_key(img, node):
        return NotImplemented
    return _pillow_calls.enhanced(name, img, factors[0])


for _name, _enhancer in {"brightness": "Brightness", "contrast": "Contrast", "saturation": "Color"}.items():
    hook(pictures, f"adjust_{_name}", proof=_enhancements)(functools.partial(_enhanced, _enhancer))


@hook(transforms.ColorJitter, "forward", proof=_jitters)
def _jitter(self: Any, img: Any) -> Any:
    """torchvision still draws. This spares it comparing the order, which is a tensor, number by number."""
    if _lazy_node(img, ("L", "RGB")) is None:
        return NotImplemented
    order, *factors = self.get_params(self.brightness, self.contrast, self.saturation, self.hue)
    for place in order.tolist() if isinstance(order, torch.Tensor) else order:
        if factors[place] is not None:
            img = getattr(functional, _JITTERS[place])(img, factors[place])
    return img


@hook(pictures, "to_grayscale", proof=_through_numpy)
def to_grayscale(img: Any, num_output_channels: int) -> Any:
    if num_output_channels != 3 or not isinstance(img, Image):
        return NotImplemented
    grey = img.convert("L")
    node = _lazy_node(grey, ("L",))
    return NotImplemented if node is None else _from_array(node.permute([0, 0, 0]), grey)


@hook(pictures, "pad", proof=_through_numpy)
def pad(img: Any, padding: Any, fill: Any = 0, padding_mode: str = "constant") -> Any:
    """A constant border goes through `ImageOps.expand`, which is hooked. Reading a palette would compute."""
    sides = sides_of(padding)
    if padding_mode == "constant" and type(fill) is int and sides and _lazy_node(img, ("P",)):
        return PIL.ImageOps.expand(img, tuple(sides), fill) if img.palette.mode == "RGB" else NotImplemented
    if padding_mode not in BORDERS[1:] or not isinstance(fill, int | float | tuple | list | None):
        return NotImplemented
    node = _lazy_node(img, _ARRAY_MODES)
    if node is None or sides is None or min(sides) < 0:
        return NotImplemented
    return _from_array(padded(node, sides, padding_mode), img)
