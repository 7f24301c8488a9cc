"""Divides a machine's GPUs, cores and memory among its workers."""

import math
from collections.abc import Iterable
from numbers import Integral

from distributed.system import MEMORY_LIMIT

from headrace._processes import cores
from headrace._processes.gpus import GpuList
from headrace._processes.machine import choose, shown
from headrace.dask._worker import Slot

_MOST = 4096


def whole_number(name: str, value: object, least: int = 1) -> int:
    if isinstance(value, bool) or not isinstance(value, Integral) or not least <= int(value) <= _MOST:
        raise ValueError(f"{name} is {value!r}, but must be a whole number from {least} to {_MOST}")
    return int(value)


class WorkerLayout:
    """Slots are numbered from 0, and go round the GPUs."""

    def __init__(
        self,
        gpus: GpuList,
        n_workers: int | None,
        workers_per_gpu: int,
        peers_visible: bool,
        pre_import: str | Iterable[str] | None,
    ) -> None:
        workers_per_gpu = whole_number("workers_per_gpu", workers_per_gpu)
        self._gpus = choose(gpus)
        self._near = [cores.near(gpu.physical_index) for gpu in self._gpus]
        self._peers_visible = peers_visible
        modules = (pre_import if isinstance(pre_import, str) else ",".join(pre_import or ())).split(",")
        self._pre_import = tuple(module.strip() for module in modules if module.strip())
        full = max(len(self._gpus), 1) * workers_per_gpu
        self.n_workers = full if n_workers is None else whole_number("n_workers", n_workers, 0)
        self._expected = self.n_workers or full
        self.most_workers = max(self.n_workers, full) if self._gpus else math.inf

    def name_in_dask(self, slot: Slot) -> int | str:
        """Dask-CUDA's name, unless workers share a GPU. Dask sorts names, so all are of one type."""
        if slot.gpu is None or self.most_workers > len(self._gpus):
            return slot.name
        return int(slot.gpu.entry) if all(gpu.entry.isdecimal() for gpu in self._gpus) else slot.gpu.entry

    def memory_limit(self, limit: str | float | None) -> str | float | None:
        """Makes "auto" an equal share. Dask reads every other value."""
        return MEMORY_LIMIT // self._expected if limit == "auto" else limit

    def slot(self, number: int, workers: int = 0) -> Slot:
        """`workers` is how many there will be, if that is more than at first."""
        workers = max(workers, self._expected, number + 1)
        if not self._gpus:
            return Slot(f"cpu{number}", None, "", frozenset(), 0, workers, workers, self._pre_import)
        turn, index = divmod(number, len(self._gpus))
        gpu, near = self._gpus[index], self._near[index]
        return Slot(
            name=gpu.label + (f"-{turn}" if turn else ""),
            gpu=gpu,
            visible=shown(gpu, self._gpus if self._peers_visible else [gpu]),
            cores=near,
            workers_on_gpu=len(range(index, workers, len(self._gpus))),
            workers_on_cores=sum(self._near[other % len(self._gpus)] == near for other in range(workers)),
            workers_on_machine=workers,
            pre_import=self._pre_import,
        )
