"""torchvision's scaling and padding of tensors, which both of its APIs have."""

import functools
from collections.abc import Callable, Iterator, Sequence
from typing import Any

import torch
from torchvision.transforms import functional

from headrace import _core
from headrace._lazy._content import Content, mapped
from headrace._lazy._pillow_trials import Twin
from headrace._lazy._tensor import Lazy, make
from headrace._runtime._forcing import ALREADY_COMPUTED
from headrace._runtime._optional import dtype_name
from headrace._runtime._proofs import noise
from headrace._tracing._kernels import Plan, is_number

_steps = _core.transforms
FLOATS = (torch.float32, torch.float16, torch.bfloat16)
_DIVIDE_BY_255 = _steps.normalize([0], [255])
_LEAST_HALF = 2**-24
BORDERS = ("constant", "edge", "reflect", "symmetric")
MEAN, DEVIATION = [0.485, 0.456, 0.406], [0.229, 0.224, 0.225]


def after(step: _steps.Step, node: _core.Node) -> _core.Node:
    """The image after a step that draws nothing."""
    (result,) = step.run_sample([node], 0, 0, None)
    return result.node if isinstance(result, _steps.Shared) else result or node


def record(tensor: Any, function: Callable[[_core.Node], _core.Node]) -> Any:
    """A new tensor of `function` of each image or plane. Its order in memory is the input's."""
    content = tensor._recorded_slices() if isinstance(tensor, Lazy) else None
    if content is None or tensor._plain_class is not torch.Tensor:
        return NotImplemented
    return tensor._like(mapped(function, content))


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
    content = image._recorded_images() if isinstance(image, Lazy) else None
    if content is None and not inplace and (image := images_in(image)) is not None:
        content = image._recorded_images()
    step = None if content is None else normalizing(content, mean, std)
    if content is None or step is None or not (inplace or image._plain_class is torch.Tensor):
        return NotImplemented
    result = mapped(functools.partial(after, step), content)
    if not inplace:
        return image._like(result)
    image._write(result)
    return image


def normalizing(content: Content, mean: Any, std: Any) -> _steps.Step | None:
    """The step for these images, unless torchvision would refuse or broadcast them."""
    first = content if isinstance(content, _core.Node) else content[0]
    if "float" not in first.dtype:
        return None
    return _normalizing(_numbers(mean, first.dtype), _numbers(std, first.dtype), first.channels)


@functools.lru_cache(64)
def _normalizing(means: Sequence[float], deviations: Sequence[float], channels: int) -> _steps.Step | None:
    if not {len(means), len(deviations)} <= {1, channels}:
        return None
    return (
        _steps.normalize(means, deviations) if all(abs(each) > _LEAST_HALF for each in deviations) else None
    )


def _numbers(values: Any, dtype: str) -> tuple[float, ...]:
    """None are given for a tensor with a gradient, or with a value for each pixel."""
    if type(values) in (list, tuple) and set(map(type, values)) == {float}:
        return tuple(values)
    kind = getattr(torch, dtype)
    is_ready = type(values) is torch.Tensor and values.dtype is kind
    tensor = values if is_ready else torch.as_tensor(values, dtype=kind)
    if tensor.requires_grad or tensor.ndim > 1:
        return ()
    return tuple(tensor.tolist()) if tensor.ndim else (tensor.item(),)


def sides_of(padding: Any) -> list[int] | None:
    """The left, top, right and bottom of a padding, unless it is none that torchvision takes."""
    sides = list(padding) if isinstance(padding, tuple | list) else [padding]
    if len(sides) not in (1, 2, 4) or not all(type(side) is int and abs(side) < 2**20 for side in sides):
        return None
    return (sides * 4)[:4]


def padded(node: _core.Node, sides: list[int], mode: str, fill: float = 0) -> _core.Node:
    (left, top, right, bottom), (width, height) = sides, node.size
    size = {"width": left + width + right, "height": top + height + bottom}
    return node.record("pad", None, x=-left, y=-top, border=BORDERS.index(mode), fill=fill, **size)


def padding(node: _core.Node, sides: list[int], fill: Any, mode: str) -> Plan | None:
    """Its example reads the same in both APIs' orders of the sides."""
    if not any(sides) or mode not in BORDERS or not is_number(fill):
        return None
    cut = [max(-side, 0) for side in sides]
    if any(cut) and (mode != "constant" or sum(cut[::2]) >= node.size[0] or sum(cut[1::2]) >= node.size[1]):
        return None
    if mode in BORDERS[2:] and (max(sides[::2]) >= node.size[0] or max(sides[1::2]) >= node.size[1]):
        return None
    if fill not in range(256) and node.dtype != "float32":
        return None
    return Plan(lambda image: padded(image, sides, mode, fill), ((1, 2, 2, 3), 7, mode), picks=True)


def scalings(lazy: Twin) -> Iterator[Any]:
    """The trial for `convert_image_dtype` and `normalize`."""
    levels = lazy(torch.from_numpy(noise(3, 37, 45)))
    for dtype in FLOATS:
        floats = functional.convert_image_dtype(levels, dtype)
        yield floats, functional.normalize(floats, MEAN, DEVIATION)
