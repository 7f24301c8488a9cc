"""torchvision v2's transforms, recorded on lazy images, with its names, arguments and distributions."""

from headrace.transforms import _ports as _ports
from headrace.transforms import functional as functional
from headrace.transforms._arguments import InterpolationMode
from headrace.transforms._boxes import (
    ClampBoundingBoxes,
    ConvertBoundingBoxFormat,
    RandomIoUCrop,
    SanitizeBoundingBoxes,
)
from headrace.transforms._choice import RandomApply, RandomChoice, RandomOrder
from headrace.transforms._colour import (
    RGB,
    ColorJitter,
    Grayscale,
    RandomAdjustSharpness,
    RandomAutocontrast,
    RandomChannelPermutation,
    RandomEqualize,
    RandomGrayscale,
    RandomInvert,
    RandomPhotometricDistort,
    RandomPosterize,
    RandomSolarize,
)
from headrace.transforms._containers import Compose, Identity, Lambda
from headrace.transforms._conversion import (
    ConvertImageDtype,
    Normalize,
    PILToTensor,
    ToDtype,
    ToImage,
    ToPureTensor,
    ToTensor,
)
from headrace.transforms._crops import CenterCrop, Pad, RandomCrop, RandomResizedCrop, RandomZoomOut
from headrace.transforms._degrading import GaussianBlur, GaussianNoise, RandomErasing
from headrace.transforms._five_crops import FiveCrop, TenCrop
from headrace.transforms._mixing import CutMix, MixUp
from headrace.transforms._pictures import ToPILImage
from headrace.transforms._policies import AutoAugment, AutoAugmentPolicy, RandAugment, TrivialAugmentWide
from headrace.transforms._resizes import RandomResize, RandomShortestSize, Resize, ScaleJitter
from headrace.transforms._traced import from_torchvision
from headrace.transforms._transform import Transform
from headrace.transforms._warps import (
    RandomAffine,
    RandomHorizontalFlip,
    RandomPerspective,
    RandomRotation,
    RandomVerticalFlip,
)

__all__ = [
    "RGB",
    "AutoAugment",
    "AutoAugmentPolicy",
    "CenterCrop",
    "ClampBoundingBoxes",
    "ColorJitter",
    "Compose",
    "ConvertBoundingBoxFormat",
    "ConvertImageDtype",
    "CutMix",
    "FiveCrop",
    "GaussianBlur",
    "GaussianNoise",
    "Grayscale",
    "Identity",
    "InterpolationMode",
    "Lambda",
    "MixUp",
    "Normalize",
    "PILToTensor",
    "Pad",
    "RandAugment",
    "RandomAdjustSharpness",
    "RandomAffine",
    "RandomApply",
    "RandomAutocontrast",
    "RandomChannelPermutation",
    "RandomChoice",
    "RandomCrop",
    "RandomEqualize",
    "RandomErasing",
    "RandomGrayscale",
    "RandomHorizontalFlip",
    "RandomInvert",
    "RandomIoUCrop",
    "RandomOrder",
    "RandomPerspective",
    "RandomPhotometricDistort",
    "RandomPosterize",
    "RandomResize",
    "RandomResizedCrop",
    "RandomRotation",
    "RandomShortestSize",
    "RandomSolarize",
    "RandomVerticalFlip",
    "RandomZoomOut",
    "Resize",
    "SanitizeBoundingBoxes",
    "ScaleJitter",
    "TenCrop",
    "ToDtype",
    "ToImage",
    "ToPILImage",
    "ToPureTensor",
    "ToTensor",
    "Transform",
    "TrivialAugmentWide",
    "from_torchvision",
]

# Pickles then name this module, and not the private ones.
for _name in __all__:
    globals()[_name].__module__ = __name__
