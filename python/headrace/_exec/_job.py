"""What an iterator's fetches need from the main process, and the hook that starts them."""

import dataclasses
import functools
from collections.abc import Callable
from typing import Any

from torch.utils.data import _DatasetKind, get_worker_info

from headrace import _core
from headrace._exec._fetching import Fetcher, History
from headrace._exec._options import Options
from headrace._exec._twins import Twins
from headrace.torch._ring import Ring


@dataclasses.dataclass
class Job:
    """All that the fetches of one iterator need. Torch takes it for the `collate_fn`."""

    collate_fn: Callable[[Any], Any]
    options: Options
    loop: str
    """The line that iterates over the loader."""
    mode: Any
    """The pacer's mode, as a C integer."""
    has_gpu: bool
    history: History
    to_verify: int
    ring: Ring | None
    ring_id: int
    _has_started: bool = False

    def __call__(self, samples: Any) -> Any:
        return self.collate_fn(samples)

    def fetcher(self, create: Callable[[], Any], dataset: Any, is_batched: bool) -> Fetcher:
        """Torch asks for one in each pass. `create` makes torch's own."""
        worker = get_worker_info()
        share = range(worker.id, self.to_verify, worker.num_workers) if worker else range(self.to_verify)
        # These fork, which the ring does not like once it is in use.
        twins = Twins(create, dataset, len(share)) if share and not self._has_started else None
        if worker is not None and not self._has_started:
            if self.ring is not None:
                self.ring.start_worker(worker.id)
            if "threads" not in _core.chosen_settings:
                _core.settings.threads = 1  # As torch does, since the other workers have the other cores.
        self._has_started = True
        return Fetcher(self, create, dataset, is_batched, twins)


def _create_fetcher(kind: int, dataset: Any, auto_collation: bool, collate_fn: Any, drop_last: bool) -> Any:
    create = functools.partial(_create_torchs, kind, dataset, auto_collation, drop_last=drop_last)
    if not isinstance(collate_fn, Job):
        return create(collate_fn)
    return collate_fn.fetcher(functools.partial(create, collate_fn.collate_fn), dataset, auto_collation)


# A process that has a `Job`, also by pickle, has imported this module.
_create_torchs = _DatasetKind.create_fetcher
_DatasetKind.create_fetcher = staticmethod(_create_fetcher)  # type: ignore[method-assign]
