"""Nested lists of images, as a flat list and a shape."""

from collections.abc import Callable, Iterable, Mapping
from typing import Any

import numpy as np
import PIL.Image

from headrace import _core
from headrace._io import _pillow
from headrace._lazy._image import Image
from headrace._lazy._kind import IMAGES
from headrace._lazy._tensor import Lazy
from headrace._runtime._optional import dtype_name

Flat = tuple[list[Any], tuple[int, ...]]


def as_list(operation: str, items: object) -> list[Any]:
    """The items of any iterable, refusing single sources that happen to be iterable."""
    if isinstance(items, list):
        return items
    if isinstance(items, str | bytes | bytearray | memoryview | Mapping) or not isinstance(items, Iterable):
        raise TypeError(f"{operation}: got one {type(items).__name__}, but takes a list; put it in brackets")
    return list(items)


def join(operation: str, items: Iterable[Any], flatten: Callable[[Any], Flat]) -> Flat:
    """Flattens each item, and adds a leading dimension."""
    leaves: list[Any] = []
    shapes: list[tuple[int, ...]] = []
    for item in items:
        inner, shape = flatten(item)
        if shapes and shape != shapes[0]:
            raise ValueError(
                f"{operation}: item {len(shapes)} holds {_describe(shape)} but item 0 holds "
                f"{_describe(shapes[0])}; nested lists must have equal lengths"
            )
        leaves += inner
        shapes.append(shape)
    return leaves, (len(shapes), *(shapes[0] if shapes else ()))


def picture_node(operation: str, image: PIL.Image.Image) -> _core.Node:
    """The node of an `hr.Image` or a Pillow image."""
    node = image._current_node() if isinstance(image, Image) else _pillow.snapshot(image)
    if node is not None:
        return node
    if 0 in image.size:
        raise ValueError(f"{operation}: an image is {image.width}x{image.height}, but must have pixels")
    raise ValueError(
        f"{operation}: an image has mode {image.mode}, but must be one of {', '.join(_core.modes)}; "
        "convert() it first"
    )


def tensor_nodes(operation: str, tensor: Any) -> Flat:
    """The nodes of a [..., C, H, W] tensor that is lazy, or once was."""
    if isinstance(tensor, Lazy) and tensor._kind.role != IMAGES.role:
        raise TypeError(f"{operation}: got a mask, but takes images; transform each with its own image")
    content = tensor._pending() if isinstance(tensor, Lazy) else None
    if isinstance(content, _core.Node):
        return [content], ()
    if content is not None:
        return content.nodes(), content.shape
    if isinstance(tensor, Lazy):
        tensor = tensor._force()
    if tensor.ndim > 3:
        return join(operation, tensor, lambda item: tensor_nodes(operation, item))
    dtype = dtype_name(tensor.dtype)
    if tensor.ndim < 3 or dtype not in ("uint8", "float16", "bfloat16", "float32"):
        raise ValueError(
            f"{operation}: a tensor of {dtype} has shape {tuple(tensor.shape)}, but an image is CHW, "
            "of uint8, float16, bfloat16 or float32"
        )
    if isinstance(tensor, np.ndarray):
        pixels = tensor.transpose(1, 2, 0).astype(np.uint8 if dtype == "uint8" else np.float32)
    else:
        pixels = (tensor if dtype == "uint8" else tensor.float()).detach().permute(1, 2, 0)
    return [_core.from_pixels(pixels).as_form("tensor").cast(dtype)], ()


def _describe(shape: tuple[int, ...]) -> str:
    return f"{' x '.join(map(str, shape))} images" if shape else "one image"
