"""The timed loop of `headrace bench`."""

import itertools
import time
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass

import headrace as hr
from headrace._cli.pool import Pool
from headrace._runtime import _random

Pixels = hr.Tensor | list[hr.Tensor]
_Make = Callable[[list[bytes], hr.Stream], tuple[hr.Batch, Pixels]]


@dataclass(frozen=True)
class Run:
    """A timed run, and its last batch."""

    images_per_second: float
    place: int
    batch: hr.Batch
    pixels: Pixels


class Timer:
    """Makes batches on `in_flight` threads, each with its own stream and draws."""

    def __init__(self, device: hr.Device, pool: Pool, make: _Make, in_flight: int, seed: int) -> None:
        self._pool, self._make = pool, make
        self._streams = [hr.Stream(device) for _ in range(in_flight)]
        self._seeds = (_random.derive(seed, turn) for turn in itertools.count())

    def run(self, seconds: float) -> Run:
        first, *others = self._streams
        with ThreadPoolExecutor(len(others) or 1) as threads:
            start = time.perf_counter()
            futures = [
                threads.submit(self._loop, other, next(self._seeds), start + seconds) for other in others
            ]
            images, place, batch, pixels = self._loop(first, next(self._seeds), start + seconds)
            images += sum(future.result()[0] for future in futures)
            return Run(images / (time.perf_counter() - start), place, batch, pixels)

    def _loop(self, stream: hr.Stream, seed: int, end: float) -> tuple[int, int, hr.Batch, Pixels]:
        images = 0
        with hr.seed(seed):
            while not images or time.perf_counter() < end:
                place, files = self._pool.take()
                batch, pixels = self._make(files, stream)
                images += len(files)
        stream.synchronize()
        return images, place, batch, pixels
