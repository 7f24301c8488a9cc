"""Transforms that mix the samples of a collated batch, and their labels."""

from __future__ import annotations

import sys
from collections.abc import Callable
from typing import Any, ClassVar

import PIL.Image

from headrace import _core
from headrace._lazy._batch import Batch
from headrace._lazy._nesting import leaves_of, rebuilt
from headrace._lazy._tensor import Lazy, make
from headrace._lazy._values import lazy_batch_of
from headrace._runtime import _random
from headrace._runtime._optional import loaded, tv_class
from headrace.transforms import _arguments as read
from headrace.transforms._sample import default_labels
from headrace.transforms._targets import role_of
from headrace.transforms._transform import Transform, sample_in

_steps = _core.transforms


class Mixer(Transform):
    """Draws once for the batch, and mixes each sample with the one before it."""

    _pastes: ClassVar[bool]

    def __init__(
        self,
        *,
        alpha: float = 1.0,
        num_classes: int | None = None,
        labels_getter: str | Callable[[Any], Any] = "default",
    ) -> None:
        name = type(self).__name__
        self.alpha = read.number(name, "alpha", alpha)
        _steps.Mixing.check(name, self.alpha)
        if labels_getter != "default" and not callable(labels_getter):
            raise ValueError(f'{name}: labels_getter is {labels_getter!r}; it must be "default" or callable')
        self.num_classes = num_classes
        self.labels_getter = labels_getter

    def forward(self, *inputs: Any) -> Any:
        value = sample_in(self, inputs)
        leaves = leaves_of(value)
        getter = self.labels_getter
        labels = getter(value) if callable(getter) else default_labels(type(self).__name__, value)
        shares = self._shares(labels, leaves)
        places = self._images(leaves, labels)
        sizes = {self._size(leaves[place], len(shares)) for place in places}
        if self._pastes and len(sizes) > 1:
            raise ValueError(f"CutMix: got batches of the sizes {sorted(sizes)}; one box needs one size")
        mixing = _steps.Mixing.draw(self.alpha, sizes.pop() if self._pastes else None, *_random.take(1))
        for place in places:
            leaves[place] = _mixed(leaves[place], mixing)
        shares = _blended(shares, mixing.weight)
        return rebuilt(value, (shares if leaf is labels else leaf for leaf in leaves))

    def _shares(self, labels: Any, leaves: list[Any]) -> Any:
        """The labels as floats, with a column for each class."""
        name = type(self).__name__
        if not isinstance(labels, loaded("torch", "Tensor")) or all(leaf is not labels for leaf in leaves):
            raise ValueError(
                f"{name}: found no tensor of labels; pass (images, labels) as default_collate gives them, or "
                "set labels_getter"
            )
        classes = self.num_classes
        if labels.ndim == 1 and classes is not None:
            labels = sys.modules["torch"].nn.functional.one_hot(labels, classes)
        elif labels.ndim != 2 or classes not in (None, labels.shape[1]):
            raise ValueError(
                f"{name}: the labels have the shape {tuple(labels.shape)} and num_classes is {classes}; they "
                "must be [N] with num_classes set, or [N, num_classes]"
            )
        return labels if labels.is_floating_point() else labels.float()

    def _images(self, leaves: list[Any], labels: Any) -> list[int]:
        """The images' places. The first plain tensor counts only if no lazy or tv tensor is there."""
        name = type(self).__name__
        known, plain = [], []
        for place, leaf in enumerate(leaves):
            if isinstance(leaf, PIL.Image.Image) or role_of(leaf) is not None:
                raise ValueError(
                    f"{name}: got a {type(leaf).__name__}; it takes batches of tensors and their labels, "
                    "so call it in collate_fn, after default_collate"
                )
            if isinstance(leaf, (Batch, Lazy, tv_class("TVTensor"))):
                known.append(place)
            elif isinstance(leaf, loaded("torch", "Tensor")) and leaf is not labels:
                plain.append(place)
        if not known and not plain:
            raise ValueError(f"{name}: got labels but no images; pass (images, labels)")
        return known or plain[:1]

    def _size(self, images: Any, samples: int) -> tuple[int, int]:
        shape = images._batch.stacked()[0] if isinstance(images, Batch) else tuple(images.shape)
        if len(shape) not in (4, 5) or shape[0] != samples:
            raise ValueError(
                f"{type(self).__name__}: the images have the shape {shape}, and there are {samples} labels; "
                "they must be [N, C, H, W] or [N, T, C, H, W], with one label for each sample"
            )
        return shape[-2], shape[-1]


class MixUp(Mixer):
    """Blends the float images of a batch, and their labels, by a weight drawn from Beta(alpha, alpha).

    Like `CutMix`, it draws once and mixes each sample with the one before it. Both also take a Batch, clips,
    and computed tensors on any device.
    """

    _pastes = False


class CutMix(Mixer):
    """Pastes a rectangle of its neighbour into each image of a batch, and weighs their labels by area."""

    _pastes = True


def _blended(tensor: Any, weight: float) -> Any:
    return tensor.roll(1, 0) * (1.0 - weight) + tensor * weight


def _mixed(images: Any, mixing: _steps.Mixing) -> Any:
    if isinstance(images, Batch):
        return Batch._of(mixing.apply(images._batch))
    if (batch := lazy_batch_of(images)) is not None:
        return make(mixing.apply(batch), tv_image=isinstance(images, tv_class("Image")))
    if mixing.box is not None:
        left, top, right, bottom = mixing.box
        result = images.clone()
        result[..., top:bottom, left:right] = images[..., top:bottom, left:right].roll(1, 0)
    elif images.is_floating_point():
        result = _blended(images, mixing.weight)
    else:
        raise ValueError(
            f"MixUp: the images are {images.dtype}, but must be of a float type; put ToDtype first"
        )
    is_typed = isinstance(images, tv_class("TVTensor"))
    return result.as_subclass(getattr(images, "_plain_class", type(images))) if is_typed else result
