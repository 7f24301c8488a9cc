"""Hooks for Hugging Face's image processors, only for speed. Each spares several lazy values an image."""

import io
from collections.abc import Iterator
from typing import Any

import PIL.Image
import torch
from transformers import image_processing_backends, image_transforms

from headrace import _core
from headrace._lazy._arrays import array_of
from headrace._lazy._content import mapped
from headrace._lazy._image import Image
from headrace._lazy._pillow_trials import Twin, picture
from headrace._lazy._tensor import make
from headrace._lazy._torch_library import CPU
from headrace._lazy._torch_tensor import LazyTensor, _may_record
from headrace._runtime._context import redirected
from headrace._runtime._proofs import noise
from headrace._tracing._hooks import hook
from headrace._tracing._pillow_calls import has_key

_Backend: Any = image_processing_backends.TorchvisionBackend
_ORIENTATION = 0x0112


def _inherits(processor: Any, method: str) -> bool:
    return getattr(getattr(processor, method), "__func__", None) is getattr(_Backend, method)


def _opaque_rgb(image: Any) -> _core.Node | None:
    """The library asks `info` for transparency, for which Pillow would parse the file's header."""
    if not isinstance(image, Image) or image._memory is not None:
        return None
    node = image._node_of_bytes(("RGB",))
    return None if node is None or has_key(image, node) else node


def _turned_photo() -> PIL.Image.Image:
    """A version that heeded its orientation would fail the trials."""
    file, exif = io.BytesIO(), PIL.Image.Exif()
    exif[_ORIENTATION] = 6
    with redirected(False):
        picture("RGB").save(file, "JPEG", exif=exif)
    return PIL.Image.open(io.BytesIO(file.getvalue()))


def _arrays(_: Twin) -> Iterator[Any]:
    array: Any = image_transforms.convert_to_rgb(_turned_photo(), return_numpy=True)
    yield array, array.flags.writeable


@hook(image_transforms, "convert_to_rgb", proof=_arrays)
def _to_rgb(image: Any, return_numpy: bool = False, input_data_format: Any = None) -> Any:
    node = _opaque_rgb(image) if return_numpy else None
    return NotImplemented if node is None else array_of(node)


def _conversions(_: Twin) -> Iterator[Any]:
    for converts in False, True:
        yield _Backend().process_image(_turned_photo(), do_convert_rgb=converts, device=None)


@hook(_Backend, "process_image", proof=_conversions)
def _process(self: Any, image: Any, *, device: Any = None, **options: Any) -> Any:
    is_usual = device is None and _inherits(self, "convert_to_rgb") and _may_record()
    node = _opaque_rgb(image) if is_usual else None
    return NotImplemented if node is None else make(node.as_form("tensor"))


def _scalings(lazy: Twin) -> Iterator[Any]:
    images = lazy(torch.from_numpy(noise(2, 3, 37, 45)))[..., 1:, 2:]
    for rescales in False, True:
        yield _Backend().rescale_and_normalize(
            images, rescales, 1 / 255, True, (0.4, 0.5, 0.6), (0.2, 0.3, 0.7)
        )


@hook(_Backend, "rescale_and_normalize", proof=_scalings)
def _rescale_and_normalize(
    self: Any,
    images: Any,
    do_rescale: bool,
    rescale_factor: float,
    do_normalize: bool,
    image_mean: Any,
    image_std: Any,
) -> Any:
    """The library still folds the factor into the mean and the deviation."""
    from headrace._tracing import _tensors  # It needs torchvision, which the other back end does not.

    if type(images) is not LazyTensor or not _inherits(self, "normalize"):
        return NotImplemented
    content, strides = images._recorded_images(), images._layout.strides
    is_in_order = 0 not in strides and list(strides) == sorted(strides, reverse=True)
    if content is None or images._dtype != "uint8" or not (do_normalize and is_in_order and _may_record()):
        return NotImplemented
    mean, deviation, _ = self._fuse_mean_std_and_rescale_factor(
        do_normalize=do_normalize,
        image_mean=image_mean,
        image_std=image_std,
        do_rescale=do_rescale,
        rescale_factor=rescale_factor,
        device=CPU,
    )
    floats = mapped(lambda node: node.cast("float32"), content)
    step = _tensors.normalizing(floats, mean, deviation)
    return NotImplemented if step is None else make(mapped(lambda node: _tensors.after(step, node), floats))
