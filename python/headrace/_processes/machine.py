"""Reads a list of GPUs as CUDA reads `CUDA_VISIBLE_DEVICES`, without starting CUDA in this process."""

import json
import os
import subprocess
import sys
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from numbers import Integral

from headrace import _core
from headrace._processes.gpus import CPU, VISIBLE, GpuList, entries_in, rotated
from headrace._runtime._errors import DeviceError

_LIST_GPUS = """
import json, sys
sys.path[:] = sys.argv[1:]
import headrace
print(json.dumps([[gpu.uuid, gpu.physical_index] for gpu in headrace.devices()]))
"""


@dataclass(frozen=True)
class Gpu:
    """A GPU or MIG instance. `entry` is what stands for it in the variable."""

    entry: str
    uuid: str
    physical_index: int | None

    @property
    def is_instance(self) -> bool:
        return self.uuid.startswith("MIG-")

    @property
    def label(self) -> str:
        if self.physical_index is None:
            return self.uuid[:12]
        return f"gpu{self.physical_index}" + (f"-{self.uuid[:12]}" if self.is_instance else "")


def get_n_gpus() -> int:
    """The number of GPUs and MIG instances that `LocalCUDACluster()` would use."""
    return len(choose(None))


def choose(gpus: GpuList) -> list[Gpu]:
    """The GPUs that are named, or all that this process may use. An empty result stands for the CPU."""
    if gpus is None:
        return _inherited() if _core.devices() else []
    entries = _entries(gpus)
    if entries in ([], [CPU]):
        return []
    machine = _machine(entries)
    chosen: list[Gpu] = []
    for entry in entries:
        if (gpu := _find(entry, machine)) is None:
            known = ", ".join(dict.fromkeys(gpu.entry for gpu in machine)) or "no GPU"
            raise DeviceError(
                f"{VISIBLE} names {entry!r}, which is not exactly one GPU of this machine; it has {known}. "
                "Leave the list out to use every GPU, or the CPU where there is none"
            )
        if any(gpu.uuid == other.uuid for other in chosen):
            raise ValueError(f"{VISIBLE} names GPU {entry} twice; use workers_per_gpu to share a GPU")
        chosen.append(gpu)
    return chosen


def shown(own: Gpu, gpus: Sequence[Gpu]) -> str:
    """The list rotated so that `own` is first. A MIG instance has no peers."""
    if own.is_instance:
        return own.uuid
    peers = [gpu for gpu in gpus if not gpu.is_instance]
    if len({gpu.entry.isdecimal() for gpu in peers}) > 1:  # CUDA does not promise to read a mixture.
        return rotated(own.uuid, [gpu.uuid for gpu in peers])
    return rotated(own.entry, [gpu.entry for gpu in peers])


def _entries(gpus: str | int | Iterable[object]) -> list[str]:
    entries = []
    for item in entries_in(gpus):
        if isinstance(item, _core.Device):
            entries.append(item.uuid or CPU)
        elif isinstance(item, str | Integral) and not isinstance(item, bool):
            entries.append(str(item).strip())
        else:
            raise TypeError(f"{VISIBLE} holds {item!r}, but takes indices and UUIDs, as in '0,1' or [0, 1]")
    if not entries and not isinstance(gpus, str):
        raise ValueError(f"{VISIBLE} is an empty list; leave it out to use every GPU, or pass '' for the CPU")
    return entries


def _inherited() -> list[Gpu]:
    if VISIBLE not in os.environ:
        return _all()
    entries = [entry.strip() for entry in os.environ[VISIBLE].split(",")]
    machine = _machine(entries)
    chosen = []
    for entry in entries:
        if (gpu := _find(entry, machine)) is None:  # CUDA's list, too, ends at the first invalid entry.
            break
        chosen.append(gpu)
    return chosen


def _all() -> list[Gpu]:
    """A GPU that is split counts as its instances, of which CUDA would show only one."""
    known = _by_uuid()
    split = {gpu.physical_index for gpu in known if gpu.is_instance}
    if split:
        return [gpu for gpu in known if gpu.is_instance or gpu.physical_index not in split]
    return _by_index()


def _machine(entries: Sequence[str]) -> list[Gpu]:
    known = _by_uuid()
    if known and not any(entry.isdecimal() for entry in entries):
        return known
    numbered = _by_index()
    return numbered + (known or [replace(gpu, entry=gpu.uuid) for gpu in numbered])


def _find(entry: str, machine: Sequence[Gpu]) -> Gpu | None:
    if entry.isdecimal():
        matches = [gpu for gpu in machine if gpu.entry == str(int(entry))]
    else:
        matches = [
            gpu for gpu in machine if entry.startswith(("GPU-", "MIG-")) and gpu.entry.startswith(entry)
        ]
    return matches[0] if len(matches) == 1 else None


def _by_uuid() -> list[Gpu]:
    return [Gpu(gpu.uuid, gpu.uuid, gpu.physical_index) for gpu in _core.machine_gpus()]


def _by_index() -> list[Gpu]:
    """Asks a new process, since this one may have started CUDA with a list of its own."""
    everything = {name: value for name, value in os.environ.items() if name != VISIBLE}
    command = [sys.executable, "-c", _LIST_GPUS, *map(str, sys.path)]
    answer = subprocess.run(command, env=everything, capture_output=True, text=True, check=False)
    if answer.returncode != 0:
        raise DeviceError(f"cannot list the GPUs; run `headrace doctor`: {answer.stderr.strip()[-500:]}")
    return [Gpu(str(index), *gpu) for index, gpu in enumerate(json.loads(answer.stdout.splitlines()[-1]))]
