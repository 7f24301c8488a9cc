"""Opens the transforms that version 0.1.0 converted and pickled.

That version replaced other libraries' transforms by its own ports of them. A stored port opens as the
original transform under the tracer, or as an equal native one.
"""

from typing import Any

from headrace._lazy._batch import Batch
from headrace._lazy._nesting import leaves_of, rebuilt
from headrace.transforms._foreign import each_alike
from headrace.transforms._policies import AutoAugment, RandAugment, TrivialAugmentWide
from headrace.transforms._sample import subjects
from headrace.transforms._traced import Traced
from headrace.transforms._transform import Transform, sample_in


class ConvertImageDtype(Transform):
    """torchvision v1's, which divides bytes by 255. The pickle holds a native transform for each case."""

    dtype: Any
    _divide: Transform
    _scale: Transform

    def forward(self, *inputs: Any) -> Any:
        (images,) = inputs
        each = images._batch.nodes() if isinstance(images, Batch) else [images]
        are_bytes = all(str(getattr(image, "dtype", "")).endswith("uint8") for image in each)
        return self._divide(images) if are_bytes and self.dtype.is_floating_point else self._scale(images)


class Port(Traced):
    """The original of a port. It takes one image, where the port took any sample."""

    def __reduce__(self) -> tuple[Any, ...]:
        return Port, (self.original,)

    def __setstate__(self, state: dict[str, Any]) -> None:
        vars(self).update(state)
        if type(self.original).__name__ == "RandomErasing":
            self.device = "cpu"  # The port ignored timm's default, "cuda".

    def _call(self, *inputs: Any) -> Any:
        value = sample_in(self, inputs)
        leaves = leaves_of(value)
        places = subjects(type(self.original).__name__, leaves)
        results = each_alike(self.original, [leaves[place] for place in places])
        for place, result in zip(places, results, strict=True):
            leaves[place] = result
        return rebuilt(value, iter(leaves))


def _open_policy(policy: Any, state: dict[str, Any]) -> None:
    """A policy with `_v1` was a port of torchvision v1's, whose thresholds differ from v2's."""
    if not state.pop("_v1", False):
        vars(policy).update(state)
        return
    from torchvision import transforms as v1

    state["interpolation"] = v1.InterpolationMode(state["interpolation"].value)
    if "policy" in state:
        state["policy"] = v1.AutoAugmentPolicy(state["policy"].value)
    original = getattr(v1, type(policy).__name__)(**state)
    object.__setattr__(policy, "__class__", Port)
    policy.original = original


for _policy in AutoAugment, RandAugment, TrivialAugmentWide:
    _policy.__setstate__ = _open_policy  # type: ignore[union-attr]
