"""Encoded images to augmented training batches on the GPU, with Pillow's exact pixels."""

from typing import TYPE_CHECKING

from PIL.Image import Resampling, Transpose

from headrace import _migration as _migration
from headrace._core import (
    DecodeError,
    Device,
    DeviceError,
    OutOfMemoryError,
    Stream,
    Tensor,
    __version__,
    default_device,
    devices,
    empty_cache,
    memory_info,
    settings,
)
from headrace._lazy._batch import Batch
from headrace._lazy._encode import encode
from headrace._lazy._image import Image
from headrace._lazy._mask import Mask
from headrace._lazy._open import from_array, open, open_rgb
from headrace._lazy._stack import compute, stack
from headrace._lazy._video import Video, open_video
from headrace._runtime import _pickles
from headrace._runtime import _tensor_transfer as _tensor_transfer
from headrace._runtime._installing import install
from headrace._runtime._profiling import trace
from headrace._runtime._random import seed

__all__ = [
    "Batch",
    "DecodeError",
    "Device",
    "DeviceError",
    "Image",
    "Mask",
    "OutOfMemoryError",
    "Process",
    "Resampling",
    "Stream",
    "Tensor",
    "Transpose",
    "Video",
    "__version__",
    "compute",
    "default_device",
    "devices",
    "empty_cache",
    "encode",
    "from_array",
    "install",
    "launch",
    "memory_info",
    "open",
    "open_rgb",
    "open_video",
    "seed",
    "settings",
    "stack",
    "trace",
]

# Pickles then name these here, wherever they are defined.
_unpickle = _pickles.unpickle
for _public in (
    *(Batch, Image, Mask, Video),
    *(compute, encode, from_array, install, open, open_rgb, open_video, seed, stack, trace),
):
    _public.__module__ = __name__

if TYPE_CHECKING:
    from ._processes import Process, launch
else:

    def __getattr__(name: str) -> object:
        # These two import multiprocessing, which most programs can do without.
        if name not in ("Process", "launch"):
            raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
        from . import _processes

        return getattr(_processes, name)

    def __dir__() -> list[str]:
        return sorted({*globals(), *__all__})

    del TYPE_CHECKING
