"""Transforms that read or change `tv_tensors.BoundingBoxes`."""

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from headrace import _core
from headrace._lazy._content import Role
from headrace._lazy._mask import planes_of
from headrace._lazy._nesting import leaves_of, rebuilt
from headrace._lazy._tensor import make, no_masks
from headrace._runtime._optional import loaded
from headrace.transforms import _arguments as read
from headrace.transforms._recorded import Recorded, Step
from headrace.transforms._sample import default_labels
from headrace.transforms._targets import coordinates_of, role_of
from headrace.transforms._transform import Transform, sample_in

_steps = _core.transforms
_FORMATS = ("XYXY", "XYWH", "CXCYWH", "XYWHR", "CXCYWHR", "XYXYXYXY")
_SANITIZE = "SanitizeBoundingBoxes"


class RandomIoUCrop(Recorded):
    """SSD's crop. Boxes whose middle falls outside become zeros, so follow it with SanitizeBoundingBoxes.

    It is skipped if 1,000 rounds find no crop, where torchvision would never end.
    """

    def __init__(
        self,
        min_scale: float = 0.3,
        max_scale: float = 1.0,
        min_aspect_ratio: float = 0.5,
        max_aspect_ratio: float = 2.0,
        sampler_options: Sequence[float] | None = None,
        trials: int = 40,
    ) -> None:
        self.min_scale = min_scale
        self.max_scale = max_scale
        self.min_aspect_ratio = min_aspect_ratio
        self.max_aspect_ratio = max_aspect_ratio
        self.options = [0.0, 0.1, 0.3, 0.5, 0.7, 0.9, 1.0] if sampler_options is None else sampler_options
        self.trials = trials
        super().__init__()

    @property
    def sampler_options(self) -> Sequence[float]:
        """The least overlaps with a box, of which each draw picks one. torchvision names it `options`."""
        return self.options

    def _build(self) -> Step:
        name = "RandomIoUCrop"
        scale, ratio = (
            [self._number(f"{end}_{what}") for end in ("min", "max")] for what in ("scale", "aspect_ratio")
        )
        overlaps = read.floats(name, "sampler_options", self.options)
        return _steps.random_iou_crop(scale, ratio, overlaps, self._integer("trials"))


class ConvertBoundingBoxFormat(Recorded):
    """Changes how boxes are written, to a `BoundingBoxFormat` or its name."""

    def __init__(self, format: Any) -> None:
        self.format = format
        super().__init__()

    def _build(self) -> Step:
        name = str(getattr(self.format, "value", self.format)).upper()
        if name not in _FORMATS:
            raise ValueError(
                f"ConvertBoundingBoxFormat: format is {self.format!r}; use one of {', '.join(_FORMATS)}"
            )
        return _steps.convert_boxes(name, _converts_directly())


def _converts_directly() -> bool:
    """Newer torchvisions skip the corners between XYWH and CXCYWH, which changes the last bit."""
    try:
        from torchvision.transforms.v2.functional import _meta
    except ImportError:
        return True
    return hasattr(_meta, "_xywh_to_cxcywh")


class ClampBoundingBoxes(Recorded):
    """Cuts boxes down to their canvas. "auto" follows their own `clamping_mode`, and None does nothing."""

    def __init__(self, clamping_mode: str | None = "auto") -> None:
        self.clamping_mode = clamping_mode
        super().__init__()

    def _build(self) -> Step:
        if self.clamping_mode is None:
            return _steps.compose([])
        if self.clamping_mode not in ("auto", "soft", "hard"):
            raise ValueError(
                f"ClampBoundingBoxes: clamping_mode is {self.clamping_mode!r}; "
                'it must be "auto", "soft", "hard" or None'
            )
        return _steps.clamp_boxes(self.clamping_mode)


class SanitizeBoundingBoxes(Transform):
    """Removes the boxes that are too small or leave the canvas, with their instance masks and labels.

    `labels_getter` takes the sample and gives a tensor with a row for each box, or several, or None. The
    default finds a key such as "labels" in a dict that is the sample or its second member.
    """

    def __init__(
        self,
        min_size: float = 1.0,
        min_area: float = 1.0,
        labels_getter: Callable[[Any], Any] | str | None = "default",
    ) -> None:
        for argument, value in (("min_size", min_size), ("min_area", min_area)):
            if not read.number(_SANITIZE, argument, value) >= 1:
                raise ValueError(f"{_SANITIZE}: {argument} is {value}; it must be 1 or more")
        if not callable(labels_getter) and labels_getter not in ("default", None):
            raise ValueError(
                f'{_SANITIZE}: labels_getter is {labels_getter!r}; it must be "default", a callable or None'
            )
        self.min_size = min_size
        self.min_area = min_area
        self.labels_getter = labels_getter

    def forward(self, *inputs: Any) -> Any:
        value = sample_in(self, inputs)
        leaves = leaves_of(value)
        roles = [role_of(leaf) for leaf in leaves]
        if Role.boxes not in roles:
            raise ValueError(
                f"{_SANITIZE}: the sample holds no tv_tensors.BoundingBoxes; wrap its boxes in one"
            )
        valid = self._valid(leaves[roles.index(Role.boxes)])
        labels = self._labels(value, len(valid))
        for place, (leaf, role) in enumerate(zip(leaves, roles, strict=True)):
            is_instances = role in (Role.mask, Role.tv_mask) and leaf.ndim >= 3
            if role is Role.boxes or is_instances or any(leaf is label for label in labels):
                leaves[place] = _rows(leaf, valid, is_instances) if len(leaf) == len(valid) else leaf
        return rebuilt(value, iter(leaves))

    def _valid(self, boxes: Any) -> Any:
        coordinates = coordinates_of(boxes)
        if not coordinates.deferred:
            return np.array(coordinates.valid(self.min_size, self.min_area), bool)
        from torchvision.transforms.v2 import functional

        _, valid = functional.sanitize_bounding_boxes(boxes, min_size=self.min_size, min_area=self.min_area)
        return valid.cpu().numpy()

    def _labels(self, sample: Any, count: int) -> Sequence[Any]:
        getter = self.labels_getter
        if getter is None:
            return ()
        found = getter(sample) if callable(getter) else default_labels(_SANITIZE, sample)
        labels = () if found is None else found if isinstance(found, (tuple, list)) else (found,)
        for label in labels:
            if not isinstance(label, loaded("torch", "Tensor")):
                raise ValueError(
                    f"{_SANITIZE}: the labels hold a {type(label).__name__}; they must be tensors"
                )
            if label.shape[:1] != (count,):
                raise ValueError(
                    f"{_SANITIZE}: there are {count} boxes, but labels of shape {tuple(label.shape)}; "
                    "give a row for each box, or choose others with labels_getter"
                )
        return labels


def _rows(leaf: Any, valid: Any, is_mask: bool) -> Any:
    """The rows of a tensor that `valid` picks, in its class."""
    from torchvision import tv_tensors

    if is_mask and (planes := planes_of(leaf)) is not None and len(leaf):
        batch, role = planes
        if valid.any():
            rows = np.arange(len(batch)).reshape(batch.shape)[valid]
            return make(_core.Batch([batch[place] for place in rows.ravel().tolist()], rows.shape), role)
        if leaf.ndim == 3:
            return no_masks(batch[0], role)
    rows = leaf[valid]
    return tv_tensors.wrap(rows, like=leaf) if isinstance(leaf, tv_tensors.TVTensor) else rows
