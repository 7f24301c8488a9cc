"""Where a worker keeps its results: on the GPU, then in the host's memory, then on disk."""

import contextvars
import copy
import itertools
import logging
import math
import os
import pickle
import sys
import time
from collections import OrderedDict
from collections.abc import Iterator, MutableMapping
from dataclasses import dataclass
from typing import Any

import dask
import numpy as np
from dask.typing import Key
from dask.utils import format_bytes, parse_bytes
from distributed.protocol.serialize import Serialized, deserialize, serialize
from distributed.sizeof import safe_sizeof
from distributed.spill import SpillBuffer
from distributed.utils import nbytes

from . import _arrays

sending = contextvars.ContextVar("sending", default=False)
"""Set while values are read only to be sent. Those that were spilled then need not return to the GPU."""

_logger = logging.getLogger("distributed.worker")  # `client.get_worker_logs()` shows this one.
# A GPU value that holds more than this on the host can also be spilled to make room there.
_HOST_PART_BYTES = 1 << 20


@dataclass
class _Spilled:
    """A GPU value as bytes on the host. `size` is what it took on the GPU."""

    size: int
    header: dict[str, Any]
    frames: list[Any]

    def __sizeof__(self) -> int:
        return sum(map(nbytes, self.frames))

    def __reduce__(self) -> tuple[Any, ...]:
        return _Spilled, (self.size, self.header, list(map(pickle.PickleBuffer, self.frames)))


class GpuStore(MutableMapping[Key, object]):
    """A worker's `data`. Once its GPU values exceed `device_limit`, the least recently used go to the host.

    There they join all other values in Dask's own buffer, which spills to disk. `device`, `host` and `disk`
    show where each key is. Only the worker's event loop uses it.
    """

    def __init__(
        self,
        worker_local_directory: str,
        device_limit: int | None,
        memory_limit: int | None,
        log_spilling: bool = False,
        cudf_spills_itself: bool = False,
    ) -> None:
        memory = dask.config.get("distributed.worker.memory")
        self._lower = SpillBuffer(
            os.path.join(worker_local_directory, "storage"),
            int(memory_limit * memory["target"]) if memory_limit and memory["target"] else sys.maxsize,
            memory["max-spill"] and parse_bytes(memory["max-spill"]),
        )
        self.device_limit = device_limit
        self.device: dict[Key, object] = {}
        self.host, self.disk = self._lower.memory, self._lower.disk
        self._sizes: OrderedDict[Key, int] = OrderedDict()  # Of those that may be spilled, oldest first.
        self._total = 0
        self._with_host_part: set[Key] = set()
        self._log_spilling, self._cudf_spills_itself = log_spilling, cudf_spills_itself
        self._lower.fast_to_slow_callbacks.append(lambda key, _: self._log(key, "the host to disk"))
        self._lower.slow_to_fast_callbacks.append(lambda key, _: self._log(key, "disk to the host"))

    def __setitem__(self, key: Key, value: object) -> None:
        if key in self:
            del self[key]
        if not (arrays := list(_arrays.on_gpu(value))):
            self._lower[key] = value
            return
        self.device[key] = value
        if self._cudf_spills_itself and any(map(_arrays.is_cudf, arrays)):
            return
        self._sizes[key] = size = sum(map(_size_of, arrays))
        self._total += size
        if safe_sizeof(value) - size > _HOST_PART_BYTES:
            self._with_host_part.add(key)
        if not self._fits(size):  # The others need not make way for it.
            self._spill(key)
        self._make_room(0)

    def __getitem__(self, key: Key) -> object:
        if key in self.device:
            if key in self._sizes:
                self._sizes.move_to_end(key)
            return self.device[key]
        held = self._lower[key]
        if not isinstance(held, _Spilled):
            return held
        header = copy.deepcopy(held.header)  # Dask writes into it.
        if sending.get():
            return Serialized(header, list(held.frames))
        self._make_room(held.size)
        value = deserialize(header, held.frames)
        self._log(key, "the host to the GPU")
        if self._fits(held.size):
            self[key] = value
        return value

    def __delitem__(self, key: Key) -> None:
        if key in self.device:
            self._stop_counting(key)
            del self.device[key]
        else:
            del self._lower[key]

    def __contains__(self, key: object) -> bool:
        return key in self.device or key in self._lower

    def __iter__(self) -> Iterator[Key]:
        return iter(list(itertools.chain(self.device, self._lower)))

    def __len__(self) -> int:
        return len(self.device) + len(self._lower)

    # Dask's memory monitor and dashboard use these three.

    @property
    def fast(self) -> bool:
        return bool(self.host or self._with_host_part)

    @property
    def spilled_total(self) -> tuple[int, int]:
        return self._lower.spilled_total

    def evict(self) -> int:
        """Moves one value from the host's memory to disk, and returns its size, or -1 if that failed."""
        if not self.host and self._with_host_part:
            self._spill(next(iter(self._with_host_part)))
        return self._lower.evict() if self.host else 0

    def _fits(self, size: int) -> bool:
        return size <= (math.inf if self.device_limit is None else self.device_limit)

    def _make_room(self, size: int) -> None:
        while self._sizes and not self._fits(self._total + size):
            self._spill(next(iter(self._sizes)))

    def _stop_counting(self, key: Key) -> int:
        size = self._sizes.pop(key, 0)
        self._total -= size
        self._with_host_part.discard(key)
        return size

    def _spill(self, key: Key) -> None:
        size, start = self._stop_counting(key), time.perf_counter()
        try:
            spilled = _Spilled(size, *serialize(self.device[key], on_error="raise"))
            self._log(
                key, f"the GPU to the host: {format_bytes(size)} in {time.perf_counter() - start:.3f} s"
            )
            self._lower[key] = spilled
        except Exception:
            _logger.exception("Could not spill %r, so it stays on the GPU", key)
        else:
            del self.device[key]

    def _log(self, key: Key, way: str) -> None:
        if self._log_spilling:
            _logger.info("Moved %r from %s", key, way)


def _size_of(array: Any) -> int:
    """Dask has no rule for the arrays of Numba, RMM or cuDF."""
    if _arrays.is_cudf(array):
        return int(np.sum(array.memory_usage()))
    try:
        return int(array.nbytes)
    except (AttributeError, RuntimeError):  # torch refuses it for a sparse tensor.
        return safe_sizeof(array)
