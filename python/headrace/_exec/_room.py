"""How much of a GPU's memory Headrace may use, so that a script that only just fitted still runs.

Torch cannot ask anyone for memory when it runs short. So Headrace uses only what the script's steps have
been seen to leave free, and gives it back as soon as that shrinks.
"""

import functools
from typing import Any

import torch

from headrace import _core

# For the kernels, their streams, and the scratch memory of a small batch.
_LEAST_BYTES = 128 << 20
# Asking the driver is slow, so it waits for torch's cache to change, or for this many batches.
_ASK_EVERY = 64


class Room:
    def __init__(self, device: torch.device) -> None:
        self.failure: str | None = None
        """Why Headrace cannot use this GPU at all."""
        self.is_used = False
        self._device = device
        self._spare = self._scratch = self._looks = 0
        self._reserved = self._released = -1

    def batches(self, nbytes: int) -> int:
        """How many batches of this size may be made on the GPU at once. With one, none is made ahead."""
        if self.failure is not None:
            return 0
        stats = torch.cuda.memory_stats_as_nested_dict(self._device)
        reserved, released = _stat(stats, "reserved_bytes", "current"), _stat(stats, "segment", "freed")
        if (reserved, released) != (self._reserved, self._released) or self._looks % _ASK_EVERY == 0:
            peak = _stat(stats, "allocated_bytes", "peak") + _stat(stats, "inactive_split_bytes", "peak")
            # The peak may be that of cuDNN's trials. Torch's cache is as large as a step needs, unless it has
            # just been emptied, and then it is looked at again.
            was_emptied = released > max(self._released, 0)
            self._measure(reserved, peak if was_emptied else min(peak, reserved))
            self._reserved, self._released = -1 if was_emptied else reserved, released
        self._looks += 1
        spare = self._spare - _LEAST_BYTES - max(self._scratch, 2 * nbytes)
        # Each batch ahead also needs scratch memory.
        return 0 if spare < 0 else 1 + spare // (3 * nbytes + 1)

    def _measure(self, reserved: int, needed: int) -> None:
        free, total = torch.cuda.mem_get_info(self._device)
        ours = _core.memory_info(self._device.index).reserved if self.is_used else 0
        fraction = getattr(torch.cuda, "get_per_process_memory_fraction", lambda device: 1)(self._device)
        self._scratch = max(self._scratch, ours)
        self._spare = min(free + reserved + ours, int(fraction * total)) - needed

    def give_back(self) -> None:
        if self.is_used:
            self.is_used, self._reserved = False, -1
            _core.empty_cache(self._device.index)


def _stat(stats: Any, name: str, field: str) -> int:
    """Not every allocator of torch's has every figure."""
    return stats.get(name, {}).get("all", {}).get(field, 0)  # type: ignore[no-any-return]


@functools.cache
def room_on(device: torch.device) -> Room:
    return Room(device)
