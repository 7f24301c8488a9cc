"""Encoded files in memory, in such an amount that no cache of the CPU holds them."""

import random
import sys
import threading
from collections.abc import Callable, Sequence
from functools import partial
from pathlib import Path

import headrace as hr
from headrace._cli.errors import CommandError, one_line, printable, why_too_large

_TRIED_AT_ONCE = 32

_Recipe = Callable[[hr.Batch], object]


class Pool:
    """At least `size` bytes of shuffled files, each its own `bytes` object. Files are copied if need be.

    Those that do not decode, or that `recipe` would make too large, are left out.
    """

    def __init__(
        self,
        sources: Sequence[str],
        size: int,
        batch_size: int,
        device: hr.Device,
        recipe: _Recipe = lambda batch: batch,
    ) -> None:
        shuffler = random.Random(0)
        files, self.left_out = _read(shuffler.sample(sources, len(sources)), size, device, recipe)
        self.files = len(files)
        copies = max(-(-size // sum(len(data) for _, data in files)), -(-batch_size // len(files)))
        entries = [(name, bytes(memoryview(data))) for _ in range(copies - 1) for name, data in files] + files
        shuffler.shuffle(entries)
        self.names = [name for name, _ in entries]
        self.data = [data for _, data in entries]
        self.size = sum(map(len, self.data))
        self._batch_size = batch_size
        self._next = 0
        self._lock = threading.Lock()

    def take(self) -> tuple[int, list[bytes]]:
        """The next batch's place and files. After the last file comes the first."""
        with self._lock:
            start, end = self._next, self._next + self._batch_size
            self._next = end % len(self.data)
        return start, self.data[start:end] + self.data[: max(end - len(self.data), 0)]

    def name(self, place: int) -> str:
        return self.names[place % len(self.names)]


def _read(
    sources: Sequence[str], size: int, device: hr.Device, recipe: _Recipe
) -> tuple[list[tuple[str, bytes]], int]:
    """Good files until they hold `size` bytes, and the number of bad ones among them."""
    files: list[tuple[str, bytes]] = []
    errors: list[str] = []
    for start in range(0, len(sources), _TRIED_AT_ONCE):
        names = sources[start : start + _TRIED_AT_ONCE]
        tensors = hr.compute(batch := hr.Batch(names), device=device, on_error="zeros")
        for place, (name, tensor) in enumerate(zip(names, tensors, strict=True)):
            if tensor.failures:
                errors.append(one_line(hr.DecodeError(name, tensor.failures[0].reason)))
            elif reason := why_too_large(partial(recipe, batch[[place]])):
                errors.append(printable(f"{name}: {reason}"))
            else:
                files.append((name, Path(name).read_bytes()))
                size -= len(files[-1][1])
        if size <= 0:
            break
    if not files:
        raise CommandError(f"none of the {len(sources)} files can be timed: {errors[0]}")
    if errors:
        print(f"headrace bench: left out {len(errors)} bad files; {errors[0]}", file=sys.stderr)
    return files, len(errors)
