"""Transforms that draw their operations from a fixed set."""

import enum
from typing import Any

from headrace import _core
from headrace.transforms import _arguments as read
from headrace.transforms._arguments import InterpolationMode
from headrace.transforms._foreign import torchvisions_params
from headrace.transforms._recorded import Recorded, Step

_steps = _core.transforms


class AutoAugmentPolicy(enum.Enum):
    """The data set that a policy was learned on."""

    IMAGENET = "imagenet"
    CIFAR10 = "cifar10"
    SVHN = "svhn"


class _Policy(Recorded):
    def __init__(self, interpolation: Any, fill: read.Fill) -> None:
        self.interpolation = read.interpolation_mode(type(self).__name__, interpolation)
        self.fill = fill
        super().__init__()

    def _form(self) -> _core.transforms.PolicyForm:
        name = type(self).__name__
        return _steps.PolicyForm(read.pillow_filter(name, self.interpolation), read.fills(name, self.fill))


class RandAugment(_Policy):
    """Applies `num_ops` random operations, each at step `magnitude` of `num_magnitude_bins`."""

    def __init__(
        self,
        num_ops: int = 2,
        magnitude: int = 9,
        num_magnitude_bins: int = 31,
        interpolation: InterpolationMode | int = InterpolationMode.NEAREST,
        fill: read.Fill = None,
    ) -> None:
        self.num_ops = num_ops
        self.magnitude = magnitude
        self.num_magnitude_bins = num_magnitude_bins
        super().__init__(interpolation, fill)

    def _build(self) -> Step:
        count, magnitude, bins = map(self._integer, ("num_ops", "magnitude", "num_magnitude_bins"))
        return _steps.rand_augment(count, magnitude, bins, self._form())


class TrivialAugmentWide(_Policy):
    """Applies one random operation at a random strength."""

    def __init__(
        self,
        num_magnitude_bins: int = 31,
        interpolation: InterpolationMode | int = InterpolationMode.NEAREST,
        fill: read.Fill = None,
    ) -> None:
        self.num_magnitude_bins = num_magnitude_bins
        super().__init__(interpolation, fill)

    def _build(self) -> Step:
        return _steps.trivial_augment_wide(self._integer("num_magnitude_bins"), self._form())


class AutoAugment(_Policy):
    """Applies one of the pairs of operations that were learned for a data set."""

    def __init__(
        self,
        policy: AutoAugmentPolicy = AutoAugmentPolicy.IMAGENET,
        interpolation: InterpolationMode | int = InterpolationMode.NEAREST,
        fill: read.Fill = None,
    ) -> None:
        self.policy = _policy(policy)
        super().__init__(interpolation, fill)

    @staticmethod
    def get_params(transform_num: int) -> Any:
        """Draws one of `transform_num` pairs, and a chance and a sign for each of its operations."""
        return torchvisions_params("AutoAugment", transform_num)

    def _build(self) -> Step:
        return _steps.auto_augment(_steps.AutoAugmentPolicy[_policy(self.policy).value], self._form())

    def _arguments(self) -> dict[str, Any]:
        from torchvision.transforms import v2

        return {**super()._arguments(), "policy": v2.AutoAugmentPolicy(_policy(self.policy).value)}


def _policy(value: object) -> AutoAugmentPolicy:
    """Takes our enum, torchvision's, or their values."""
    try:
        return AutoAugmentPolicy(getattr(value, "value", value))
    except ValueError:
        raise ValueError(
            f"AutoAugment: policy is {value!r}; it must be AutoAugmentPolicy.IMAGENET, CIFAR10 or SVHN"
        ) from None
