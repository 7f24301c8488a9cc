"""The CPU cores near a GPU."""

import contextlib
import ctypes
import os

_WORD_BITS = 8 * ctypes.sizeof(ctypes.c_ulong)
_MAX_CORES = 8192


def near(physical_index: int | None) -> frozenset[int]:
    """Those that this process may use. Empty where NVML does not know, or none is allowed."""
    if physical_index is None:
        return frozenset()
    try:
        nvml = ctypes.CDLL("libnvidia-ml.so.1")
    except OSError:
        return frozenset()
    if nvml.nvmlInit_v2() != 0:
        return frozenset()
    gpu, mask = ctypes.c_void_p(), (ctypes.c_ulong * (_MAX_CORES // _WORD_BITS))()
    try:
        if nvml.nvmlDeviceGetHandleByIndex_v2(physical_index, ctypes.byref(gpu)) != 0:
            return frozenset()
        if nvml.nvmlDeviceGetCpuAffinity(gpu, len(mask), mask) != 0:
            return frozenset()
    finally:
        nvml.nvmlShutdown()
    return frozenset(
        core for core in os.sched_getaffinity(0) if mask[core // _WORD_BITS] >> core % _WORD_BITS & 1
    )


def pin(cores: frozenset[int]) -> bool:
    """Moves every thread of this process there, and says whether that was allowed."""
    try:
        os.sched_setaffinity(0, cores)
        threads = os.listdir("/proc/self/task")
    except OSError:
        return False
    for thread in threads:
        with contextlib.suppress(OSError):  # It may have ended.
            os.sched_setaffinity(int(thread), cores)
    return True
