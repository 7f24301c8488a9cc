"""torchvision v2's transforms, recorded on lazy images, with its names, arguments and distributions."""

from headrace.transforms._arguments import InterpolationMode
from headrace.transforms._containers import Compose, Lambda
from headrace.transforms._conversion import Normalize, PILToTensor, ToDtype, ToImage, ToPureTensor, ToTensor
from headrace.transforms._geometry import (
    CenterCrop,
    RandomCrop,
    RandomHorizontalFlip,
    RandomResizedCrop,
    RandomVerticalFlip,
    Resize,
)
from headrace.transforms._transform import Transform

__all__ = [
    "CenterCrop",
    "Compose",
    "InterpolationMode",
    "Lambda",
    "Normalize",
    "PILToTensor",
    "RandomCrop",
    "RandomHorizontalFlip",
    "RandomResizedCrop",
    "RandomVerticalFlip",
    "Resize",
    "ToDtype",
    "ToImage",
    "ToPureTensor",
    "ToTensor",
    "Transform",
]

# Pickles then name this module, and not the private ones.
for _name in __all__:
    globals()[_name].__module__ = __name__
