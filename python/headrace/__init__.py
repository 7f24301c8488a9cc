"""Encoded images to augmented training batches on the GPU, with Pillow's exact pixels."""

from PIL.Image import Resampling, Transpose

from ._batch import Batch
from ._core import (
    DecodeError,
    Device,
    DeviceError,
    OutOfMemoryError,
    Stream,
    Tensor,
    __version__,
    default_device,
    memory_info,
    settings,
)
from ._image import Image
from ._open import from_array, open, open_rgb
from ._random import seed
from ._stack import compute, stack

__all__ = [
    "Batch",
    "DecodeError",
    "Device",
    "DeviceError",
    "Image",
    "OutOfMemoryError",
    "Resampling",
    "Stream",
    "Tensor",
    "Transpose",
    "__version__",
    "compute",
    "default_device",
    "from_array",
    "memory_info",
    "open",
    "open_rgb",
    "seed",
    "settings",
    "stack",
]
