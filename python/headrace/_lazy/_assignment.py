"""Records `tensor[..., top:bottom, left:right] = value`, which is how libraries erase part of an image."""

from typing import Any

import torch

from headrace import _core
from headrace._lazy._parts import Content, Window, mapped
from headrace._lazy._tensor import Lazy

_SOURCE_TYPES = {
    torch.uint8: torch.uint8,
    torch.float16: torch.float32,
    torch.bfloat16: torch.float32,
    torch.float32: torch.float32,
}


def assigned(tensor: Any, index: Any, value: Any) -> Content | None:
    """The tensor's images after the assignment, or None to leave the work, or the error, to torch."""
    content, shape, dtype = tensor._recorded_images(), tensor.shape, tensor.dtype
    window = None if content is None else Window.at(index, shape)
    if window is None or dtype not in _SOURCE_TYPES or getattr(value, "requires_grad", False):
        return None
    width, height = window.size
    if isinstance(value, Lazy):
        other: Any = value
        patches = value._recorded_images()
        fits = (other.shape, other.dtype) == ((*shape[:-2], height, width), dtype)
        return window.put(content, patches) if fits and patches is not None else None
    is_colour = isinstance(value, int | float) or tuple(getattr(value, "shape", (0,))[-2:]) in (
        (),
        (1,),
        (1, 1),
    )
    # torch itself converts and broadcasts the value.
    pixels = torch.empty(
        (1, 1, shape[-3]) if is_colour else (height, width, shape[-3]), dtype=dtype, device="cpu"
    )
    try:
        pixels.permute(2, 0, 1)[...] = value
    except (RuntimeError, TypeError):
        return None
    if not width or not height:
        return content  # type: ignore[no-any-return]
    if is_colour:
        fill = [*pixels[0, 0].tolist(), 0, 0, 0][:4]
        return mapped(lambda node: node.erase(window, fill), content)
    patch = _core.from_pixels(pixels.to(_SOURCE_TYPES[dtype]))
    return mapped(lambda node: window.pasted(node, patch.cast(node.dtype)), content)
