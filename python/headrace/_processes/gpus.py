"""Which GPUs were asked for, and the variables that put one of them first in a new process.

GPUs go by UUID here, since an ordinal names another GPU in the next process.
"""

import os
from collections.abc import Iterable, Sequence

from headrace import _core

CPU = "cpu"
VISIBLE = "CUDA_VISIBLE_DEVICES"


GpuList = str | int | Iterable[object] | None


def entries_in(gpus: str | int | Iterable[object]) -> list[object]:
    """The members of a list of GPUs, as users write one: "0,1", [0, 1], range(2), UUIDs or devices."""
    if isinstance(gpus, str):
        return [entry.strip() for entry in gpus.split(",") if entry.strip()]
    return list(gpus) if isinstance(gpus, Iterable) else [gpus]


def rotated(own: str, group: Sequence[str]) -> str:
    """The value of `VISIBLE` that has `own` first, and the rest of `group` in rotation."""
    first = group.index(own)
    return ",".join([*group[first:], *group[:first]])


def visible() -> list[str]:
    return [identify(device) for device in _core.devices()]


def identify(gpu: object) -> str:
    """The UUID of whatever `Device` takes, or `CPU`."""
    if isinstance(gpu, str) and gpu.startswith("MIG-"):
        # CUDA shows this process one instance of a GPU, but a child may be given any.
        usable = {device.physical_index for device in _core.devices()}
        instances = [known.uuid for known in _core.machine_gpus() if known.physical_index in usable]
        if len(matches := [uuid for uuid in instances if uuid.startswith(gpu)]) == 1:
            return matches[0]
    return _core.Device(gpu).uuid or CPU


def select(gpus: str | Iterable[object] | None) -> list[str]:
    """One UUID for each process. Only None gives the CPU where there is no GPU."""
    if gpus is None:
        return visible() or [CPU]
    if isinstance(gpus, str) and gpus == "all":
        return visible() or [identify(0)]
    if not isinstance(gpus, Iterable):
        raise TypeError(f"gpus is {gpus!r}, but must list the GPUs, as [0, 1], '0,1' and range(2) do")
    if not (chosen := [identify(gpu) for gpu in entries_in(gpus)]):
        raise ValueError("gpus is empty, but must name at least one; leave it out to use all")
    return chosen


def variables(own: str, group: Sequence[str]) -> dict[str, str]:
    """What makes `own` the first and the default GPU. The rest of `group` follow in rotation, for IPC."""
    if not own.startswith("GPU-"):
        return showing("" if own == CPU else own)
    return showing(rotated(own, [uuid for uuid in dict.fromkeys(group) if uuid.startswith("GPU-")]))


def showing(listed: str) -> dict[str, str]:
    """The variables of a process that sees these GPUs and uses the first, whatever its parent's rank."""
    return {VISIBLE: listed} | ({"LOCAL_RANK": "0"} if "LOCAL_RANK" in os.environ else {})
