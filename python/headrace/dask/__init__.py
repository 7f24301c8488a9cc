"""One Dask worker for each GPU, and jobs for any Dask cluster.

On a cluster from Dask-CUDA or plain Dask, each worker needs Headrace installed and uses its default device.
Plain Dask's workers therefore all use the first GPU.

Dask can send tensors, images, batches and transforms. Images travel uncomputed. A GPU's tensor lands on the
receiver's own GPU. Scatter it instead of passing it to `submit`, which would put it on the scheduler's
device. Pass `pure=False` where a random transform should draw again.
"""

try:
    import distributed as _distributed  # noqa: F401
except ModuleNotFoundError as error:
    raise ModuleNotFoundError(
        f"headrace.dask needs Dask's distributed scheduler ({error}); run: pip install 'headrace[dask]'",
        name=error.name,
    ) from error

from headrace._processes.machine import get_n_gpus

from . import _values
from ._batches import map_batches
from ._cluster import LocalCUDACluster
from ._cuda_worker import CUDAWorker
from ._placement import get_cluster_configuration, placement
from ._sizes import get_device_total_memory
from ._ucx import initialize

__all__ = [
    "CUDAWorker",
    "LocalCUDACluster",
    "get_cluster_configuration",
    "get_device_total_memory",
    "get_n_gpus",
    "initialize",
    "map_batches",
    "placement",
]

_values.register()
