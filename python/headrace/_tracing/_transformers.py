"""Hooks for Hugging Face's image processors, only for speed. Each spares several lazy values an image."""

import io
from collections.abc import Iterator
from typing import Any

import PIL.Image
import torch
from transformers import image_processing_backends, image_transforms
from transformers.image_processing_base import BatchFeature

from headrace import _core
from headrace._lazy._arrays import array_of
from headrace._lazy._content import Content, mapped
from headrace._lazy._image import Image
from headrace._lazy._layout import dense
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
_STEPS = "resize", "center_crop", "rescale_and_normalize", "normalize"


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
    if type(images) is not LazyTensor or not _inherits(self, "normalize"):
        return NotImplemented
    content, strides = images._recorded_images(), images._layout.strides
    is_in_order = 0 not in strides and list(strides) == sorted(strides, reverse=True)
    if content is None or images._dtype != "uint8" or not (do_normalize and is_in_order and _may_record()):
        return NotImplemented
    return _normalized(self, content, do_rescale, rescale_factor, image_mean, image_std)


def _normalized(processor: Any, content: Content, rescales: bool, factor: float, mean: Any, std: Any) -> Any:
    """The library still folds the factor into the mean and the deviation."""
    from headrace._tracing import _tensors  # It needs torchvision, which the other back end does not.

    mean, std, _ = processor._fuse_mean_std_and_rescale_factor(
        do_normalize=True,
        image_mean=mean,
        image_std=std,
        do_rescale=rescales,
        rescale_factor=factor,
        device=CPU,
    )
    floats = mapped(lambda node: node.cast("float32"), content)
    step = _tensors.normalizing(floats, mean, std)
    return NotImplemented if step is None else make(mapped(lambda node: _tensors.after(step, node), floats))


def _recipes(lazy: Twin) -> Iterator[Any]:
    images = [lazy(torch.from_numpy(noise(3, *sides))) for sides in ((37, 46), (51, 40))]
    options: dict[str, Any] = {"do_resize": True, "do_rescale": True, "rescale_factor": 1 / 255}
    options.update(do_normalize=True, image_mean=(0.4, 0.5, 0.6), image_std=(0.2, 0.3, 0.7), resample=3)
    for crop in (21, 19), (22, 20), None:
        processor = _Backend(
            size={"shortest_edge": 24} if crop else {"height": 19, "width": 26},
            crop_size=crop and {"height": crop[0], "width": crop[1]},
            do_center_crop=bool(crop),
            **options,
        )
        features = processor(images, return_tensors="pt")
        yield list(features.items()), type(features)


@hook(_Backend, "_preprocess", proof=_recipes)
def _preprocess(self: Any, images: Any, /, **options: Any) -> Any:
    """The usual steps, on the nodes. The library's own `resize` still chooses the size and the filter."""
    is_usual = options.get("return_tensors") == "pt" and options.get("do_normalize") and _may_record()
    if not is_usual or options.get("do_pad") or type(images) is not list or not images:
        return NotImplemented
    if not all(_inherits(self, step) for step in _STEPS) or not all(map(_is_whole, images)):
        return NotImplemented
    if options["do_resize"]:
        images = [
            self.resize(image=image, size=options["size"], resample=options["resample"]) for image in images
        ]
    nodes = [image._untouched for image in images if _is_whole(image)]
    if options["do_center_crop"]:
        nodes = [part for node in nodes if (part := _centre(node, options["crop_size"])) is not None]
    if len(nodes) < len(images) or len({(node.size, node.channels) for node in nodes}) > 1:
        return NotImplemented
    scaling = (options[name] for name in ("do_rescale", "rescale_factor", "image_mean", "image_std"))
    values = _normalized(self, _core.Batch(nodes), *scaling)
    return values if values is NotImplemented else BatchFeature({"pixel_values": values})


def _is_whole(image: Any) -> bool:
    """Whether it is one contiguous uint8 image, and just a node."""
    is_node = type(image) is LazyTensor and type(image._untouched) is _core.Node and image._role is None
    return is_node and image._dtype == "uint8" and image._layout == dense(image._layout.shape)


def _centre(node: _core.Node, crop: Any) -> _core.Node | None:
    """None where the library would pad or complain."""
    (width, height), across, down = node.size, crop.width, crop.height
    if not (type(across) is type(down) is int and 1 < across <= width and 1 < down <= height):
        return None
    left, top = (width - across) // 2, (height - down) // 2
    return node.crop((left, top, left + across, top + down))
