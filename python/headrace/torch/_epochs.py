"""What an epoch's draws depend on: the seed, the epoch and the rank."""

import os
from collections.abc import Iterator
from typing import Any

import torch
from torch.utils.data import DataLoader, DistributedSampler

from headrace._runtime._random import derive


class _Noted(int):
    """An epoch number with an identity, which reveals a later `set_epoch` even with the same number."""

    def __reduce__(self) -> tuple[Any, ...]:
        return int, (int(self),)


def samplers(loader: DataLoader[Any]) -> Iterator[Any]:
    """The loader's batch sampler or sampler, and then those that it wraps."""
    sampler: Any = loader.sampler if loader.batch_sampler is None else loader.batch_sampler
    seen = set()
    while sampler is not None and id(sampler) not in seen:
        seen.add(id(sampler))
        yield sampler
        sampler = getattr(sampler, "batch_sampler", getattr(sampler, "sampler", None))


def _sampler_with(loader: DataLoader[Any], name: str) -> Any:
    return next((s for s in samplers(loader) if isinstance(getattr(s, name, None), int)), None)


def rank_of(loader: DataLoader[Any]) -> int:
    """Prefers the sampler's rank: ranks that share a shard, as in tensor parallelism, need the same draws."""
    if (sampler := _sampler_with(loader, "rank")) is not None:
        return int(sampler.rank)
    if torch.distributed.is_available() and torch.distributed.is_initialized():
        return torch.distributed.get_rank()
    rank = os.environ.get("RANK", "")
    return int(rank) if rank.isdecimal() else 0


def _peek(generator: torch.Generator | None) -> int:
    """The number that a generator would draw next. Drawing it would change the shuffle from torch's."""
    generator = torch.default_generator if generator is None else generator
    twin = torch.Generator(generator.device).set_state(generator.get_state())
    return int(torch.randint(1 << 62, (), generator=twin, device=twin.device))


class Epochs:
    """Gives each pass over a loader its key: the seed from which all draws of that pass derive."""

    def __init__(self) -> None:
        self._default_seed = 0
        self._next = 0
        self._samplers_epoch: int | None = None

    def set(self, loader: DataLoader[Any], epoch: int) -> None:
        for sampler in samplers(loader):
            if hasattr(sampler, "set_epoch"):
                sampler.set_epoch(epoch)
        self._follow_sampler(loader)
        self._next = epoch

    def next_key(self, loader: DataLoader[Any], seed: int | None, workers_persist: bool) -> int:
        """Without a seed, a pass depends on what torch's loader would seed its workers with."""
        epoch = self.upcoming(loader)
        self._next = epoch + 1
        if seed is None:
            self._default_seed = derive(self._default_seed) if workers_persist else _peek(loader.generator)
        return self.key(loader, seed, epoch)

    def key(self, loader: DataLoader[Any], seed: int | None, epoch: int) -> int:
        parts = (self._default_seed,) if seed is None else (seed, epoch)
        return derive(*parts, rank_of(loader))

    def upcoming(self, loader: DataLoader[Any]) -> int:
        self._follow_sampler(loader)
        return self._next

    def state(self) -> dict[str, int]:
        return {"next_epoch": self._next, "default_seed": self._default_seed}

    def resume(self, loader: DataLoader[Any], next_epoch: int, default_seed: int) -> None:
        self._follow_sampler(loader)
        self._next, self._default_seed = next_epoch, default_seed

    def take_back(self, epoch: int, default_seed: int) -> None:
        """For a pass of this epoch that was started and not used."""
        self._default_seed = default_seed
        if self._next == epoch + 1:
            self._next = epoch

    def is_followed(self, loader: DataLoader[Any], epoch: int) -> bool:
        """Whether, as far as the pass of this epoch shows, someone sets the sampler's epoch for each pass."""
        sampler = _sampler_with(loader, "epoch")
        return sampler is not None and sampler.epoch == epoch and (epoch > 0 or self._was_set(sampler))

    def _was_set(self, sampler: Any) -> bool:
        if isinstance(sampler, DistributedSampler):
            return sampler.epoch is not self._samplers_epoch
        return bool(sampler.epoch != self._samplers_epoch)

    def _follow_sampler(self, loader: DataLoader[Any]) -> None:
        if (sampler := _sampler_with(loader, "epoch")) is None:
            return
        if isinstance(sampler, DistributedSampler) and not isinstance(sampler.epoch, _Noted):
            sampler.epoch = _Noted(sampler.epoch)
        if self._was_set(sampler):
            self._samplers_epoch = sampler.epoch
            self._next = int(sampler.epoch)
