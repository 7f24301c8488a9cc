"""Sets up RMM, the allocator of RAPIDS, in a worker."""

import importlib
import os
from collections.abc import Iterable
from dataclasses import dataclass, fields
from typing import Any

from . import _extras, _sizes
from ._sizes import Size

_ALIGNMENT = 256
_LIBRARIES = ("cupy", "torch")


@dataclass(frozen=True)
class RmmOptions:
    """Each field is the argument of that name, after `rmm_`."""

    pool_size: Size = None
    maximum_pool_size: Size = None
    managed_memory: bool = False
    async_: bool = False
    release_threshold: Size = None
    log_directory: str | os.PathLike[str] | None = None
    track_allocations: bool = False
    allocator_external_lib_list: str | Iterable[str] | None = None

    @classmethod
    def take(cls, options: dict[str, Any]) -> "RmmOptions":
        """Removes the arguments from `options`, and checks them."""
        names = {f"rmm_{field.name.rstrip('_')}": field.name for field in fields(cls)}
        given = {argument: options.pop(argument) for argument in names if argument in options}
        for argument in "rmm_pool_size", "rmm_maximum_pool_size", "rmm_release_threshold":
            given[argument] = _sizes.read(argument, given.get(argument))
        listed = given.get("rmm_allocator_external_lib_list") or ()
        libraries = tuple(map(str.strip, listed.split(",")) if isinstance(listed, str) else listed)
        given["rmm_allocator_external_lib_list"] = libraries
        own = cls(**{names[argument]: value for argument, value in given.items()})

        if own.async_ and own.managed_memory:
            raise ValueError("rmm_async and rmm_managed_memory choose different allocators; pass only one")
        if own.release_threshold and not own.async_:
            raise ValueError("rmm_release_threshold applies only to CUDA's own pool; also pass rmm_async")
        if own.maximum_pool_size and not (own.pool_size or own.async_):
            raise ValueError("rmm_maximum_pool_size limits a pool; also pass rmm_pool_size or rmm_async")
        if unknown := [library for library in libraries if library not in _LIBRARIES]:
            raise ValueError(f"rmm_allocator_external_lib_list has {unknown[0]!r}, but takes cupy and torch")
        for argument in filter(given.get, given):
            _extras.require("rmm", argument)
        for library in libraries:
            _extras.require(library, "rmm_allocator_external_lib_list")
        return own

    def set_up(self, worker_name: str, total: int | None) -> dict[str, Any]:
        """Returns the settings, with sizes in bytes. Without any, it leaves RMM alone."""
        initial, maximum, threshold = (
            _sizes.in_bytes(f"rmm_{name}", getattr(self, name), total, _ALIGNMENT)
            for name in ("pool_size", "maximum_pool_size", "release_threshold")
        )
        if any(vars(self).values()):
            rmm: Any = importlib.import_module("rmm")
            resource = self._allocator(rmm.mr, initial, maximum, threshold)
            if self.log_directory:
                os.makedirs(self.log_directory, exist_ok=True)
                log = os.path.join(self.log_directory, f"rmm_log_{worker_name.replace('/', '_')}.txt")
                resource = rmm.mr.LoggingResourceAdaptor(resource, log)
            if self.track_allocations:
                resource = rmm.mr.TrackingResourceAdaptor(resource)
            rmm.mr.set_current_device_resource(resource)
            for library in self.allocator_external_lib_list or ():
                _lend_to(library)
        return {
            "initial_pool_size": initial,
            "maximum_pool_size": maximum,
            "release_threshold": threshold,
            "managed_memory": self.managed_memory,
            "async_alloc": self.async_,
            "log_directory": self.log_directory,
            "rmm_track_allocations": self.track_allocations,
            "external_lib_list": list(self.allocator_external_lib_list or ()) or None,
        }

    def _allocator(self, mr: Any, initial: int | None, maximum: int | None, threshold: int | None) -> Any:
        if self.async_:
            pool = mr.CudaAsyncMemoryResource(initial_pool_size=initial, release_threshold=threshold)
            return pool if maximum is None else mr.LimitingResourceAdaptor(pool, maximum)
        plain = mr.ManagedMemoryResource() if self.managed_memory else mr.CudaMemoryResource()
        return plain if initial is None else mr.PoolMemoryResource(plain, initial, maximum)


def _lend_to(library: str) -> None:
    module: Any = importlib.import_module(library)
    allocator = getattr(importlib.import_module(f"rmm.allocators.{library}"), f"rmm_{library}_allocator")
    if library == "torch":
        module.cuda.memory.change_current_allocator(allocator)
    else:
        module.cuda.set_allocator(allocator)
