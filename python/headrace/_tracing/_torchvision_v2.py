"""torchvision's v2: its scaling, its mixing, and its look-ups by class."""

from collections.abc import Callable, Iterator
from typing import Any

import PIL.Image
import torch
from torchvision import tv_tensors
from torchvision.transforms import v2
from torchvision.transforms.v2 import _utils
from torchvision.transforms.v2.functional import _misc, _type_conversion

from headrace import _core
from headrace._lazy._image import Image
from headrace._lazy._pillow_trials import Twin, picture
from headrace._lazy._tensor import Lazy, make
from headrace._lazy._torch_tensor import LazyTensor
from headrace._runtime._proofs import noise
from headrace._tracing import _tensors, _torchvision_kernels  # noqa: F401
from headrace._tracing._hooks import hook

_TIMES_1_255TH = {
    dtype: _core.transforms.to_dtype(str(dtype).removeprefix("torch."), True) for dtype in _tensors.FLOATS
}
# What the original code would have had in place of our classes.
_STANDS_FOR: dict[type, type] = {Image: PIL.Image.Image, LazyTensor: torch.Tensor}
# It was private before torchvision 0.21.
_TRANSFORM = "transform" if hasattr(v2.Transform, "transform") else "_transform"


def _scalings(lazy: Twin) -> Iterator[Any]:
    for image in lazy(torch.from_numpy(noise(3, 37, 45))), v2.functional.to_image(lazy(picture("RGB"))):
        for dtype in _tensors.FLOATS:
            floats = v2.ToDtype(dtype, scale=True)(image)
            yield floats, v2.Normalize(_tensors.MEAN, _tensors.DEVIATION)(floats)


def _mixings(lazy: Twin) -> Iterator[Any]:
    params = {"labels": None, "batch_size": 3, "lam": 0.31, "box": (2, 3, 11, 7), "lam_adjusted": 0.5}
    for dtype in _tensors.FLOATS:
        batch = lazy(torch.from_numpy(noise(3, 3, 11, 13, dtype="float32"))).to(dtype)
        yield [getattr(mixing(), _TRANSFORM)(batch, params) for mixing in (v2.MixUp, v2.CutMix)]


hook(_misc, "normalize_image", proof=_scalings)(_tensors.normalize)


@hook(_misc, "to_dtype_image", proof=_scalings)
def _to_dtype(image: Any, dtype: torch.dtype = torch.float, scale: bool = False) -> Any:
    if not scale or image.dtype != torch.uint8 or dtype not in _TIMES_1_255TH:
        return NotImplemented
    return _tensors.record(
        _tensors.images_in(image), lambda node: _tensors.after(_TIMES_1_255TH[dtype], node)
    )


@hook(_type_conversion, "to_image", proof=_scalings)
def _to_image(inpt: Any) -> Any:
    node = inpt._recorded() if isinstance(inpt, Image) and inpt.mode in ("L", "RGB") else None
    if node is None or node.dtype != "uint8":
        return NotImplemented
    inpt._loaded = True
    return make(node.as_form("tv_image"), channels_last=True)


@hook(v2.Transform, "_call_kernel", proof=_scalings)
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


@hook(v2.MixUp, _TRANSFORM, proof=_mixings)
def _mix_up(self: Any, inpt: Any, params: dict[str, Any]) -> Any:
    if getattr(inpt, "dtype", None) not in _tensors.FLOATS:
        return NotImplemented
    return _mixed(inpt, params, lambda node, other: node.mix(other, params["lam"]))


@hook(v2.CutMix, _TRANSFORM, proof=_mixings)
def _cut_mix(self: Any, inpt: Any, params: dict[str, Any]) -> Any:
    return _mixed(inpt, params, lambda node, other: node.paste(other, params["box"]))


# These two look a value's exact class up in a dict of the user's.
@hook(_utils, "_get_fill")
def _fill_for(fill_dict: dict[Any, Any], inpt_type: type) -> Any:
    return fill_dict.get(_STANDS_FOR.get(inpt_type), NotImplemented)


@hook(v2.ToDtype, _TRANSFORM)
def _to_dtype_by_class(self: Any, inpt: Any, params: dict[str, Any]) -> Any:
    if type(inpt) is not LazyTensor or not isinstance(self.dtype, dict) or torch.Tensor not in self.dtype:
        return NotImplemented
    dtype = self.dtype[torch.Tensor]
    return inpt if dtype is None else v2.functional.to_dtype(inpt, dtype, self.scale)
