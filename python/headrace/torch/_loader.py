"""The DataLoader's public face."""

import functools
import operator
from collections.abc import Callable, Iterable, Mapping
from typing import Any, Literal, TypeVar

import torch
from torch.utils.data import Dataset, IterDataPipe

from headrace import _core
from headrace.torch._epochs import Epochs
from headrace.torch._iterator import BatchIterator
from headrace.torch._report import Report
from headrace.torch._resuming import Resuming
from headrace.torch._tensors import Target, check_format, torch_device

_Sample_co = TypeVar("_Sample_co", covariant=True)
_LIMITS = {"num_workers": 4096, "prefetch_factor": 10_000}


def _integer(name: str, value: Any) -> int:
    try:
        return operator.index(value)
    except TypeError:
        raise TypeError(f"DataLoader: {name} is {value!r}; pass an integer") from None


def _check_limits(arguments: Mapping[str, Any]) -> None:
    for name, most in _LIMITS.items():
        if (value := arguments.get(name) or 0) > most:
            raise ValueError(f"DataLoader: {name} is {value}, but the limit is {most}")


class DataLoader(torch.utils.data.DataLoader[_Sample_co]):
    """Torch's DataLoader, with every lazy image of a batch made into a tensor on `device`.

    - `device=None` is `hr.default_device()` when iteration starts. `dtype` applies to float images only.
    - Lazy values are found in dicts, dataclasses and your own classes. An `hr.Image` becomes a CHW tensor,
      and an `hr.Batch` is stacked. `pin_memory` pins the tensors that stay on the CPU.
    - The sampler and the Dataset run when they would in torch, and `collate_fn` runs in the worker. Two
      batches are made ahead. Where files decode on the CPU, or the loop takes batches faster than that makes
      them, it is up to seven, within 1 GiB. DataPipes are refused.
    - Under `seed`, the rank is the sampler's, else that of `torch.distributed`, else RANK.
      `sampler.set_epoch` also sets the epoch. `collate_fn` gets a seed of its own, and `__getitems__` that of
      its first sample.
    - `on_error="skip"` repeats another index of the same batch, or else of an earlier one, with new draws.
      With `"zeros"`, `MixUp` and `CutMix` still mix the bad image's label into another.
    - If damage shows only as pixels are made, the batch is fetched again with the same draws. For an
      `IterableDataset`, and under `wrap_dataset`, workers instead decode PNG, WebP and unusual JPEG files
      on trial, which costs time.
    - An exception would end an `IterableDataset`, so under `"skip"` and `"zeros"` opening a bad file does not
      raise there. `"skip"` repeats the sample before. It raises if the dataset computes a bad file's pixels
      and may hold samples back, as in a shuffle buffer.
    - If the Dataset keeps its paths or names in a list or a pandas column, a worker reads up to 256 MB of a
      batch's files ahead, on other threads. So do the workers under `headrace exec`.

    After `load_state_dict`:

    - The next pass ends the saved epoch, and is empty if no batch was left. A state from after the `for` loop
      starts the next epoch.
    - The CPU generators of torch, NumPy and `random` are restored, but not one that your Dataset keeps.
    - Another rank's state, as Lightning loads it, gives this rank's samples. Without `seed`, the
      augmentations then differ, as they do with another number of workers, or where a batch was fetched but
      not used.
    - An `IterableDataset` needs the same number of workers. Its own `state_dict` and `load_state_dict` move
      it to its place. Without them, or from another rank's state, it is read again up to there, and must
      repeat its samples.
    - Under `on_error="skip"`, a bad file that is replaced from an earlier batch may get another replacement.
    """

    # Lightning and others make a copy from the attributes that have the arguments' names.
    def __init__(
        self,
        dataset: Dataset[_Sample_co],
        batch_size: int | None = 1,
        shuffle: bool | None = None,
        sampler: Iterable[Any] | None = None,
        batch_sampler: Iterable[list[Any]] | None = None,
        num_workers: int = 0,
        collate_fn: Callable[[Any], Any] | None = None,
        pin_memory: bool = False,
        drop_last: bool = False,
        timeout: float = 0,
        worker_init_fn: Callable[[int], None] | None = None,
        multiprocessing_context: Any = None,
        generator: torch.Generator | None = None,
        *,
        device: object = None,
        dtype: torch.dtype | str | None = None,
        memory_format: torch.memory_format | None = None,
        on_error: Literal["raise", "zeros", "skip"] = "raise",
        seed: int | None = None,
        strict: bool = False,
        **kwargs: Any,
    ) -> None:
        if on_error not in ("raise", "zeros", "skip"):
            raise ValueError(f'DataLoader: on_error is {on_error!r}; use "raise", "zeros" or "skip"')
        if isinstance(dataset, IterDataPipe):
            raise TypeError(
                f"DataLoader: {type(dataset).__name__} is a DataPipe, which only torch's loader can shard; "
                "use that with collate_fn=headrace.torch.collate"
            )
        check_format("DataLoader", dtype, memory_format)
        _check_limits(kwargs | {"num_workers": num_workers})
        super().__init__(
            dataset,
            batch_size=batch_size,
            shuffle=shuffle,
            sampler=sampler,
            batch_sampler=batch_sampler,
            num_workers=num_workers,
            collate_fn=collate_fn,
            pin_memory=pin_memory,
            drop_last=drop_last,
            timeout=timeout,
            worker_init_fn=worker_init_fn,
            multiprocessing_context=multiprocessing_context,
            generator=generator,
            **kwargs,
        )
        self.device = device
        self.dtype = dtype
        self.memory_format = memory_format
        self.on_error = on_error
        self.seed = None if seed is None else _integer("seed", seed)
        self.strict = strict
        self._epochs = Epochs()
        self._report = Report()

    @property
    def failures(self) -> list[_core.DecodeError]:
        """The files that have been skipped or filled with zeros so far, each once."""
        return list(self._report.failures)

    def set_epoch(self, epoch: int) -> None:
        """Sets the epoch of the next pass, for the draws under `seed` and for a sampler with `set_epoch`."""
        self._epochs.set(self, _integer("epoch", epoch))

    def state_dict(self) -> dict[str, Any]:
        """Where the latest pass is, after the last batch that it gave. Lightning saves this by itself.

        It holds only plain values, and what the `state_dict` of a sampler or `IterableDataset` gives.
        """
        return self._resuming.state(self)

    def load_state_dict(self, state_dict: Mapping[str, Any]) -> None:
        """Has the next pass go on where the saved one was, or start the next epoch if that one had ended.

        That pass also restores the CPU generators of torch, NumPy and `random`, which shuffle and augment.
        If the number or size of the batches has changed, it warns and starts the saved epoch again.
        """
        self._resuming.load(self, state_dict)

    @functools.cached_property
    def _resuming(self) -> Resuming:
        return Resuming()

    def __iter__(self) -> BatchIterator:  # type: ignore[override]
        _check_limits(vars(self))
        dtype = check_format("DataLoader", self.dtype, self.memory_format)
        on_error = "zeros" if self.on_error == "zeros" else "raise"
        target = Target(torch_device(self.device), dtype, self.memory_format, on_error)
        # `_iterator` is torch's own attribute for persistent workers, which frameworks clear to end them.
        keeps_workers = self.persistent_workers and self.num_workers > 0
        persists = (
            keeps_workers and isinstance(self._iterator, BatchIterator) and not self._resuming.is_waiting
        )
        iterator: Any = self._iterator if persists else BatchIterator(self)
        self._iterator = None  # Workers whose pass fails to start are out of step, and are not kept.
        iterator.start(*self._resuming.start(self, persists), target)
        if keeps_workers:
            self._iterator = iterator
        return iterator  # type: ignore[no-any-return]
