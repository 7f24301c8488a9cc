"""The arguments that `LocalCUDACluster` and `CUDAWorker` share with Dask-CUDA, and Dask does not know."""

import importlib
from dataclasses import dataclass
from typing import Any

from . import _extras, _sizes, _ucx
from ._rmm import RmmOptions
from ._sizes import Size

_DEFAULT_SHARE = 0.8


@dataclass(frozen=True)
class GpuOptions:
    device_memory_limit: Size
    log_spilling: bool
    enable_cudf_spill: bool
    cudf_spill_stats: int
    rmm: RmmOptions

    @classmethod
    def take(cls, device_memory_limit: Size, options: dict[str, Any]) -> "GpuOptions":
        """Removes these arguments from `options`, checks them, and settles `options["protocol"]`."""
        if device_memory_limit == "auto":
            device_memory_limit = None
        if device_memory_limit != "default":
            device_memory_limit = _sizes.read("device_memory_limit", device_memory_limit)
        switches = {name: options.pop(name, None) for name in _ucx.SWITCHES}
        if switches["enable_nvlink"] and options.get("rmm_managed_memory"):
            raise ValueError("UCX cannot send managed memory over NVLink; leave out rmm_managed_memory")
        own = cls(
            device_memory_limit,
            options.pop("log_spilling", False),
            options.pop("enable_cudf_spill", False),
            options.pop("cudf_spill_stats", 0),
            RmmOptions.take(options),
        )
        if own.enable_cudf_spill:
            _extras.require("cudf", "enable_cudf_spill")
        options["protocol"] = _ucx.prepare(options.get("protocol"), switches)
        return own

    def device_limit(self, total: int | None, workers_on_gpu: int) -> int | None:
        """In bytes, for one worker on a GPU with `total` bytes."""
        if self.device_memory_limit == "default":
            return None if total is None else int(total * _DEFAULT_SHARE) // workers_on_gpu
        return _sizes.in_bytes("device_memory_limit", self.device_memory_limit, total)

    def set_up_cudf(self) -> None:
        if self.enable_cudf_spill:
            cudf: Any = importlib.import_module("cudf")
            cudf.set_option("spill", True)
            cudf.set_option("spill_stats", self.cudf_spill_stats)
