"""Recorders for torchvision's functions of tensors that both of its APIs have.

Resizing and colour are missing: for tensors torchvision has other arithmetic than any operation of ours.
"""

from collections.abc import Callable, Sequence
from typing import Any

import torch

from headrace import _core
from headrace._lazy._content import Content, mapped
from headrace._lazy._tensor import Lazy, make
from headrace._runtime._forcing import ALREADY_COMPUTED
from headrace._runtime._optional import dtype_name

_steps = _core.transforms
FLOATS = (torch.float32, torch.float16, torch.bfloat16)
_DIVIDE_BY_255 = _steps.normalize([0], [255])
_LEAST_HALF = 2**-24


def after(step: _steps.Step, node: _core.Node) -> _core.Node:
    """The image after a step that draws nothing."""
    (result,) = step.run_sample([node], 0, 0, None)
    return result.node if isinstance(result, _steps.Shared) else result or node


def record(tensor: Any, function: Callable[[_core.Node], _core.Node], is_contiguous: bool = False) -> Any:
    """A new tensor of `function` of each image or plane. Its order in memory is the input's, or plain."""
    content = tensor._recorded_slices() if isinstance(tensor, Lazy) else None
    if content is None or tensor._plain_class is not torch.Tensor:
        return NotImplemented
    content = mapped(function, content)
    return make(content, tensor._role) if is_contiguous else tensor._like(content)


def images_in(tensor: Any) -> Any:
    """A lazy tensor of images as it is, a lazy copy of one computed image, or else None.

    With the copy, the rest of a recipe is recorded again after a step that needed pixels.
    """
    if isinstance(tensor, Lazy):
        if tensor._is_pending():
            return tensor if tensor._recorded_images() is not None else None
        tensor = tensor._force()
    if type(tensor) is not torch.Tensor or tensor.dtype not in (torch.uint8, torch.float32):
        return None
    if tensor.ndim != 3 or tensor.shape[0] > 4 or not tensor.numel() or tensor.requires_grad:
        return None
    if not tensor.is_cpu or tensor.layout != torch.strided:
        return None
    pixels = tensor.permute(1, 2, 0)
    if not (tensor.is_contiguous() or pixels.is_contiguous()):
        return None
    node = _core.from_pixels(pixels, None, ALREADY_COMPUTED).as_form("tensor")
    return make(node, channels_last=not tensor.is_contiguous())


def convert_image_dtype(image: Any, dtype: torch.dtype = torch.float) -> Any:
    """Between float types torchvision only calls `to`, which is recorded."""
    if image.dtype != torch.uint8 or dtype not in FLOATS:
        return NotImplemented
    return record(images_in(image), lambda node: after(_DIVIDE_BY_255, node.cast(dtype_name(dtype))))


def normalize(image: Any, mean: Any, std: Any, inplace: bool = False) -> Any:
    lazy = image if inplace else images_in(image)
    content = lazy._recorded_images() if isinstance(lazy, Lazy) else None
    step = None if content is None else normalizing(content, mean, std)
    if content is None or step is None:
        return NotImplemented
    if not inplace:
        return record(lazy, lambda node: after(step, node))
    image._write(mapped(lambda node: after(step, node), content))
    return image


def normalizing(content: Content, mean: Any, std: Any) -> _steps.Step | None:
    """The step for these images, unless torchvision would refuse or broadcast them."""
    first = content if isinstance(content, _core.Node) else content[0]
    if "float" not in first.dtype:
        return None
    means, deviations = _per_channel(mean, first), _per_channel(std, first)
    if means is None or deviations is None or not all(abs(value) > _LEAST_HALF for value in deviations):
        return None
    return _steps.normalize(means, deviations)


def _per_channel(values: Any, image: _core.Node) -> Sequence[float] | None:
    if type(values) not in (list, tuple) or not all(type(value) is float for value in values):
        tensor = torch.as_tensor(values, dtype=getattr(torch, image.dtype))
        if tensor.requires_grad or tensor.ndim > 1:
            return None
        values = tensor.tolist() if tensor.ndim else [tensor.item()]
    return values if len(values) in (1, image.channels) else None


def sides_of(padding: Any) -> list[int] | None:
    """The left, top, right and bottom of a padding, unless it cuts or is none that torchvision takes."""
    sides = list(padding) if isinstance(padding, tuple | list) else [padding]
    if len(sides) not in (1, 2, 4) or not all(type(side) is int and 0 <= side < 2**20 for side in sides):
        return None
    return (sides * 4)[:4]


def padded(node: _core.Node, sides: list[int], mode: str, fill: float = 0) -> _core.Node:
    for_each_role = [[fill]] * _steps.Role.label.value
    return after(_steps.pad(sides, _steps.PaddingMode[mode], for_each_role), node)


def pad(image: Any, padding: Any, fill: Any = 0, padding_mode: str = "constant") -> Any:
    sides, fill = sides_of(padding), 0 if fill is None else fill
    if not isinstance(image, Lazy) or sides is None or not isinstance(fill, int | float):
        return NotImplemented
    tensor: Any = image
    if tensor.ndim < 3 or not any(sides) or padding_mode not in ("constant", "edge", "reflect"):
        return NotImplemented
    height, width = tensor.shape[-2:]
    if padding_mode == "reflect" and (max(sides[::2]) >= width or max(sides[1::2]) >= height):
        return NotImplemented
    if not (fill in range(256) or (tensor.dtype == torch.float32 and abs(fill) < 2**64)):
        return NotImplemented
    return record(tensor, lambda node: padded(node, sides, padding_mode, fill), is_contiguous=True)
