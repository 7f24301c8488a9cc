"""timm's own transforms, recorded. Each keeps a copy of the original, for its settings and as a fallback."""

from __future__ import annotations

import copy
import math
import random
import sys
from collections.abc import Callable
from typing import Any

import numpy as np

from headrace import _core
from headrace.transforms import _arguments as read
from headrace.transforms._conversion import PILToTensor, ToDtype, ToTensor
from headrace.transforms._recorded import Recorded, Step
from headrace.transforms._transform import Transform

_steps = _core.transforms


def convert(transform: Any) -> Transform | None:
    """None for what has no recorded equal."""
    name = type(transform).__name__
    if name == "MaybeToTensor":
        return ToTensor()
    if name == "MaybePILToTensor":
        return PILToTensor()
    return Timm(transform) if name in _BUILDERS else None


class Timm(Recorded):
    """Stored pickles name this class, so it keeps its name and place."""

    def __init__(self, original: Any) -> None:
        self.original = copy.deepcopy(original)
        super().__init__()

    def __repr__(self) -> str:
        return f"timm.{self.original!r}"

    def _title(self) -> str:
        return type(self.original).__name__

    def _build(self) -> Step:
        return _BUILDERS[type(self.original).__name__](self.original)

    def _torchvision(self, reason: Exception) -> Any:
        return self._call_original

    def _call_original(self, image: Any) -> Any:
        """timm draws from Python's and NumPy's generators, which follow torch's for this call."""
        states = random.getstate(), np.random.get_state()
        if self._run().step.positions:
            key = int(sys.modules["torch"].randint(2**32, (), device="cpu"))
            random.seed(key)
            np.random.seed(key)
        try:
            return self.original(image)
        finally:
            random.setstate(states[0])
            np.random.set_state(states[1])


def _listed(value: Any) -> list[Any]:
    return list(value) if isinstance(value, (tuple, list)) else [value]


def _for_any_filter(theirs: Any, build: Callable[[_steps.Interpolation], Step]) -> Step:
    name = type(theirs).__name__
    steps = [build(read.interpolation(name, mode, True)) for mode in _listed(theirs.interpolation)]
    return steps[0] if len(steps) == 1 else _steps.Selector.one(len(steps), []).over(steps)


def _resized_crop(theirs: Any) -> Step:
    return _for_any_filter(
        theirs, lambda how: _steps.random_resized_crop(theirs.size, theirs.scale, theirs.ratio, how)
    )


def _keep_ratio(theirs: Any) -> Step:
    scale = theirs.random_scale_prob, theirs.random_scale_range, bool(theirs.random_scale_area)
    aspect = theirs.random_aspect_prob, theirs.random_aspect_range
    return _for_any_filter(
        theirs, lambda how: _steps.timm_resize_keep_ratio(theirs.size, theirs.longest, *scale, *aspect, how)
    )


def _crop_or_pad(theirs: Any) -> Step:
    name = type(theirs).__name__
    mode, fill = read.padding_mode(name, theirs.padding_mode), read.floats(name, "fill", theirs.fill)
    return _steps.timm_crop_or_pad(theirs.size, name == "CenterCropOrPad", mode, fill)


def _operation(theirs: Any) -> _steps.TimmOperation:
    if not type(theirs).__module__.startswith("timm.") or not theirs.aug_fn.__module__.startswith("timm."):
        raise TypeError(f"the operation {theirs!r} is not timm's own")
    return _steps.TimmOperation(
        theirs.name,
        theirs.prob,
        theirs.magnitude,
        theirs.magnitude_std,
        theirs.magnitude_max or 10,
        theirs.hparams["translate_const"] if theirs.name in ("TranslateX", "TranslateY") else 0,
        theirs.hparams.get("translate_pct", 0.45),
        [int(resample) for resample in _listed(theirs.kwargs["resample"])],
        read.floats("AugmentOp", "img_mean", theirs.kwargs["fillcolor"]),
    )


def _rand_augment(theirs: Any) -> Step:
    weights = [] if theirs.choice_weights is None else [float(weight) for weight in theirs.choice_weights]
    return _steps.timm_rand_augment([_operation(each) for each in theirs.ops], theirs.num_layers, weights)


def _auto_augment(theirs: Any) -> Step:
    return _steps.timm_auto_augment([[_operation(each) for each in row] for row in theirs.policy])


def _erasing(theirs: Any) -> Step:
    return _steps.timm_random_erasing(
        theirs.probability,
        (theirs.min_area, theirs.max_area),
        [math.exp(end) for end in theirs.log_aspect_ratio],
        (theirs.min_count, theirs.max_count),
        theirs.num_splits,
        _steps.TimmErasingMode[theirs.mode or "const"],
    )


_BUILDERS: dict[str, Callable[[Any], Step]] = {
    "AutoAugment": _auto_augment,
    "CenterCropOrPad": _crop_or_pad,
    "RandAugment": _rand_augment,
    "RandomCropOrPad": _crop_or_pad,
    "RandomErasing": _erasing,
    "RandomResizedCropAndInterpolation": _resized_crop,
    "ResizeKeepRatio": _keep_ratio,
    "ToTensor": lambda theirs: _steps.compose([_steps.pil_to_tensor(), ToDtype(theirs.dtype)._build()]),
    "TrimBorder": lambda theirs: _steps.timm_trim_border(theirs.border_size),
}
