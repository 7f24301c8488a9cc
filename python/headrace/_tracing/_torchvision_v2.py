"""torchvision's v2. Its kernels for plain tensors also serve `tv_tensors`, which it unwraps for them."""

from collections.abc import Callable
from typing import Any

import PIL.Image
import torch
from torchvision import tv_tensors
from torchvision.transforms import InterpolationMode, v2
from torchvision.transforms.v2 import _utils
from torchvision.transforms.v2.functional import _geometry, _misc

from headrace import _core
from headrace._lazy._image import Image
from headrace._lazy._tensor import Lazy, make
from headrace._lazy._torch_tensor import LazyTensor
from headrace._tracing import _tensors
from headrace._tracing._hooks import hook

_TIMES_1_255TH = {
    dtype: _core.transforms.to_dtype(str(dtype).removeprefix("torch."), True) for dtype in _tensors.FLOATS
}
# What the original code would have had in place of our classes.
_STANDS_FOR: dict[type, type] = {Image: PIL.Image.Image, LazyTensor: torch.Tensor}


def _to_dtype(image: Any, dtype: torch.dtype = torch.float, scale: bool = False) -> Any:
    if not scale or image.dtype != torch.uint8 or dtype not in _TIMES_1_255TH:
        return NotImplemented
    return _tensors.record(
        _tensors.images_in(image), lambda node: _tensors.after(_TIMES_1_255TH[dtype], node)
    )


def _on_tv_image(self: Any, functional: Any, inpt: Any, *args: Any, **kwargs: Any) -> Any:
    """Records `to_dtype` and `normalize` on a `tv_tensors.Image` without the cost of unwrapping it."""
    node = (
        inpt._recorded_images()
        if isinstance(inpt, LazyTensor) and inpt._plain_class is tv_tensors.Image
        else None
    )
    if args or not isinstance(node, _core.Node):
        return NotImplemented
    step = None
    if functional is v2.functional.to_dtype and kwargs.get("scale") and node.dtype == "uint8":
        step = _TIMES_1_255TH.get(kwargs.get("dtype", torch.float))
    elif functional is v2.functional.normalize and not kwargs.get("inplace"):
        step = _tensors.normalizing(node, kwargs["mean"], kwargs["std"])
    return NotImplemented if step is None else inpt._like(_tensors.after(step, node))


def _pad(image: Any, torch_padding: list[int], fill: float, padding_mode: str) -> Any:
    left, right, top, bottom = torch_padding
    return _tensors.pad(image, [left, top, right, bottom], fill, padding_mode)


def _resize(
    image: Any,
    size: Any,
    interpolation: Any = InterpolationMode.BILINEAR,
    max_size: int | None = None,
    antialias: bool | None = True,
) -> Any:
    """Only nearest, as for masks. torch's other filters have arithmetic that no operation matches."""
    if interpolation != InterpolationMode.NEAREST or not isinstance(image, LazyTensor) or image.ndim < 3:
        return NotImplemented
    old = image.shape[-2:]
    height, width = _geometry._compute_resized_output_size(old, size=size, max_size=max_size)
    if (height, width) == old or min(height, width) < 1 or not image.is_contiguous():
        return NotImplemented
    return _tensors.record(image, lambda node: node.resize_nearest((width, height), False))


def _mixed(inpt: Any, params: dict[str, Any], mix: Callable[[_core.Node, _core.Node], _core.Node]) -> Any:
    """Each image of a batch with the one before it. A bad file does not take its neighbour with it."""
    batch = inpt._recorded_images() if isinstance(inpt, Lazy) else None
    if not isinstance(batch, _core.Batch) or batch.shape != (params["batch_size"],):
        return NotImplemented
    nodes = batch.nodes()
    pairs = zip(nodes, [nodes[-1], *nodes[:-1]], strict=True)
    return make(
        _core.Batch([node if node.error or other.error else mix(node, other) for node, other in pairs])
    )


def _mix_up(self: Any, inpt: Any, params: dict[str, Any]) -> Any:
    if getattr(inpt, "dtype", None) not in _tensors.FLOATS:
        return NotImplemented
    return _mixed(inpt, params, lambda node, other: node.mix(other, params["lam"]))


def _cut_mix(self: Any, inpt: Any, params: dict[str, Any]) -> Any:
    return _mixed(inpt, params, lambda node, other: node.paste(other, params["box"]))


def _fill_for(fill_dict: dict[Any, Any], inpt_type: type) -> Any:
    return fill_dict.get(_STANDS_FOR.get(inpt_type), NotImplemented)


def _to_dtype_by_class(self: Any, inpt: Any, params: dict[str, Any]) -> Any:
    if type(inpt) is not LazyTensor or not isinstance(self.dtype, dict) or torch.Tensor not in self.dtype:
        return NotImplemented
    dtype = self.dtype[torch.Tensor]
    return inpt if dtype is None else v2.functional.to_dtype(inpt, dtype, self.scale)


hook(_misc, "normalize_image")(_tensors.normalize)
hook(_misc, "to_dtype_image")(_to_dtype)
hook(_geometry, "_pad_with_scalar_fill")(_pad)
hook(_geometry, "resize_image")(_resize)
hook(v2.Transform, "_call_kernel")(_on_tv_image)
hook(v2.MixUp, "transform")(_mix_up)
hook(v2.CutMix, "transform")(_cut_mix)
hook(_utils, "_get_fill")(_fill_for)
hook(v2.ToDtype, "transform")(_to_dtype_by_class)
