"""Between the values that users hold and the nodes that C++ works on."""

from typing import Any

import numpy as np
import PIL.Image

from headrace import _core
from headrace._io import _pillow
from headrace._lazy._content import as_batch
from headrace._lazy._image import Image
from headrace._lazy._nesting import Flat, join
from headrace._lazy._tensor import Lazy, make
from headrace._runtime._optional import dtype_name


def node_of(value: object) -> _core.Node | None:
    """The node of an `hr.Image` or of a lazy tensor of one image. A computed `hr.Image` gives a snapshot."""
    if isinstance(value, Image):
        return value._current_node()
    content = value._recorded_images() if isinstance(value, Lazy) else None
    return content if isinstance(content, _core.Node) else None


def wrap(node: _core.Node, like: object = None) -> Any:
    """An `hr.Image` or a lazy tensor, by the node's form. The image `like` passes on its palette and info."""
    return Image._lazy(node, like) if node.form == "picture" else make(node)


def lazy_batch_of(value: object) -> _core.Batch | None:
    """The images of a lazy tensor that has not been computed. One image has shape ()."""
    content = value._recorded_images() if isinstance(value, Lazy) else None
    return None if content is None else as_batch(content)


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
    if isinstance(tensor, Lazy) and tensor._role is not None:
        raise TypeError(f"{operation}: got a mask, but takes images; transform each with its own image")
    content = tensor._recorded_images() if isinstance(tensor, Lazy) else None
    if isinstance(content, _core.Node):
        return [content], ()
    if content is not None:
        return content.nodes(), content.shape
    if isinstance(tensor, Lazy):
        tensor = tensor._force()
    if tensor.ndim > 3:
        return join(operation, [tensor_nodes(operation, item) for item in tensor])
    dtype = dtype_name(tensor.dtype)
    if tensor.ndim < 3 or dtype not in ("uint8", "uint16", "float16", "bfloat16", "float32"):
        raise ValueError(
            f"{operation}: a tensor of {dtype} has shape {tuple(tensor.shape)}, but an image is CHW, "
            "of uint8, uint16, float16, bfloat16 or float32"
        )
    if isinstance(tensor, np.ndarray):
        pixels = tensor.transpose(1, 2, 0).astype(np.float32 if "float" in dtype else dtype)
    else:
        pixels = (tensor.float() if "float" in dtype else tensor).detach().permute(1, 2, 0)
    return [_core.from_pixels(pixels).as_form("tensor").cast(dtype)], ()
