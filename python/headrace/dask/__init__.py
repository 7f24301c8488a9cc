"""One Dask worker for each GPU, and jobs for any Dask cluster."""

try:
    import distributed as _distributed  # noqa: F401
except ModuleNotFoundError as error:
    raise ModuleNotFoundError(
        f"headrace.dask needs Dask's distributed scheduler ({error}); run: pip install 'headrace[dask]'",
        name=error.name,
    ) from error

from . import _values
from ._batches import map_batches
from ._cluster import LocalCUDACluster
from ._gpus import get_n_gpus
from ._placement import placement

__all__ = ["LocalCUDACluster", "get_n_gpus", "map_batches", "placement"]

_values.register()
