"""Encoded images to augmented training batches on the GPU, with Pillow's exact pixels."""

from typing import TYPE_CHECKING

from PIL.Image import Resampling, Transpose

from . import _tensor as _tensor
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
    devices,
    empty_cache,
    memory_info,
    settings,
)
from ._image import Image
from ._mask import Mask
from ._open import from_array, open, open_rgb
from ._random import seed
from ._stack import compute, stack
from ._trace import trace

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
    "__version__",
    "compute",
    "default_device",
    "devices",
    "empty_cache",
    "from_array",
    "launch",
    "memory_info",
    "open",
    "open_rgb",
    "seed",
    "settings",
    "stack",
    "trace",
]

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
