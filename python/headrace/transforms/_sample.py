"""Finds the images and labels among a sample's leaves."""

import warnings
from collections.abc import Container, Mapping, Sequence
from typing import Any

import numpy as np
import PIL.Image
from numpy.typing import NDArray

from headrace import _core
from headrace._io import _pillow
from headrace._lazy import _snapshots
from headrace._lazy._arrays import image_node
from headrace._lazy._content import Role, as_batch, in_form
from headrace._lazy._mask import Mask
from headrace._lazy._tensor import Lazy, forced
from headrace._lazy._values import lazy_batch_of, node_of
from headrace._runtime._optional import dtype_name, loaded, tv_class
from headrace.transforms._targets import role_of

Unrecordable = _core.transforms.Unrecordable


def subjects(name: str, leaves: Sequence[Any]) -> list[int]:
    """The places of the leaves that a transform works on.

    Pictures, lazy tensors and tv_tensors always count. As in torchvision, any other tensor is a label, unless
    it is the first tensor of a sample that has no picture or tv image.
    """
    tensor, tv_tensor = loaded("torch", "Tensor"), tv_class("TVTensor")
    known, plain = [], []
    for place, leaf in enumerate(leaves):
        if isinstance(leaf, (PIL.Image.Image, tv_tensor)) or (isinstance(leaf, Lazy) and _is_subject(leaf)):
            known.append(place)
        elif isinstance(leaf, tensor):
            plain.append(place)
        elif isinstance(leaf, _core.Tensor):
            raise TypeError(
                f"{name}: got an hr.Tensor; transform the images before hr.stack, or use hr.from_array"
            )
    if not plain:
        return known

    pictures = PIL.Image.Image, tv_class("Image"), tv_class("Video")
    if any(isinstance(leaves[place], pictures) for place in known):
        return known
    lazy = [place for place in known if not isinstance(leaves[place], (tv_tensor, Mask))]
    if not lazy or (plain[0] < lazy[0] and leaves[plain[0]].ndim >= 3):
        first = plain.pop(0)
        known = sorted([*known, first])
        if leaves[first].ndim >= 3 and any(leaves[place].shape == leaves[first].shape for place in plain):
            warnings.warn(
                f"{name}: only the first plain tensor of a sample is an image, as in torchvision, but "
                "another has its shape; wrap each in tv_tensors.Image to transform them all",
                stacklevel=2,
            )
    return known


def _is_subject(lazy: Lazy) -> bool:
    if lazy._role is not None:
        return lazy._role is not Role.label
    return lazy._is_tensor and len(shape := lazy.shape) > 2 and shape[-3] <= 4  # type: ignore[attr-defined]


def is_picture_array(array: NDArray[Any], dtypes: Container[str]) -> bool:
    """Whether it is HW or HWC pixels, of one of these types, that a node can hold."""
    has_channels = array.ndim == 2 or (array.ndim == 3 and array.shape[2] <= 4)
    return has_channels and array.size > 0 and str(array.dtype) in dtypes


def images_of(name: str, leaf: Any) -> _core.Batch:
    """The nodes for one of `subjects`, or for an array that stands for a picture."""
    if (node := node_of(leaf)) is not None:
        return _core.Batch([node], ())
    form = "tv_image" if isinstance(leaf, tv_class("Image")) else "tensor"
    if (batch := lazy_batch_of(leaf)) is not None:
        return as_batch(in_form(batch, form))
    if isinstance(leaf, np.ndarray):
        node = image_node(leaf)
        return _core.Batch([node.as_form("picture") if node else _core.from_pixels(forced(leaf))], ())
    if not isinstance(leaf, PIL.Image.Image):
        return _images_of_tensor(name, forced(leaf), form)
    if (node := _pillow.snapshot(leaf)) is None:
        raise Unrecordable(
            f"{name}: an image of mode {leaf.mode} and size {leaf.size} is not recorded; use RGB or L"
        )
    return _core.Batch([node], ())


def _images_of_tensor(name: str, tensor: Any, form: str) -> _core.Batch:
    images = None if isinstance(tensor, tv_class("Video")) else _snapshots.images(tensor, form)
    if images is None:
        raise Unrecordable(
            f"{name}: got a {type(tensor).__name__} of {dtype_name(tensor.dtype)} and shape "
            f"{tuple(tensor.shape)} on {getattr(tensor, 'device', 'cpu')}; recorded are [..., C, H, W] on "
            "the CPU, of uint8 or floats up to 32 bits, with at most 4 channels and no gradient"
        )
    return images


def refuse_unknown_targets(name: str, leaves: Sequence[Any]) -> None:
    """A target that stayed behind while its image moved would be a wrong label."""
    tv_tensor = tv_class("TVTensor")
    images = tv_class("Image"), tv_class("Video")
    for leaf in leaves:
        if isinstance(leaf, tv_tensor) and not isinstance(leaf, images) and role_of(leaf) is None:
            raise TypeError(
                f"{name}: the sample holds a {type(leaf).__name__}, but only images, masks, boxes and "
                "keypoints are transformed; use torchvision's transforms for this sample"
            )


def default_labels(name: str, sample: Any) -> Any:
    """The tensor that is second in a pair, or the entry of a dict whose key is, or else holds, "labels"."""
    holder = sample[1] if isinstance(sample, (tuple, list)) and len(sample) > 1 else sample
    if isinstance(holder, loaded("torch", "Tensor")) and role_of(holder) is None:
        return holder
    keys = [key for key in holder if "label" in str(key).lower()] if isinstance(holder, Mapping) else []
    if not keys:
        raise ValueError(
            f"{name}: found no labels; pass them as a tensor after the images, or in a dict under a key such "
            'as "labels", or set labels_getter'
        )
    return holder[min(keys, key=lambda key: str(key).lower() != "labels")]
