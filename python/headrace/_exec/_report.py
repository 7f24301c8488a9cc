"""The few lines that rank 0 prints at exit."""

import contextlib
import multiprocessing.util
import os
import sys
from collections import Counter
from collections.abc import Callable, Iterator
from typing import Any

import torch

from headrace._exec._settling import plain
from headrace._exec._tally import ODD_FILE, Reason, Tally
from headrace._runtime import _callers, _forcing, _proofs

_MOST_LINES = 5

totals = Tally()
has_gpu = True
gpu_failure: str | None = None
unsaid: dict[object, str] = {}
"""Verdicts of `verify` that a later batch may still change."""
_process: int | None = None
_is_first_rank = True


class _Reads(_forcing.Watcher):
    """Counts the lazy images whose pixels the script reads on the CPU, after the loader."""

    count = 0

    def forced(self, images: int) -> None:
        if images and not _proofs.is_on_trial():
            self.count += images
            totals.read_on_host[Reason.of(_callers.cause())] += images

    def stored_as(self, value: Any) -> Any:
        """A batch is pickled as the tensor that it was, except by the worker that sends it."""
        return plain(value) if isinstance(value, torch.Tensor) and not _forcing.is_fetching() else None


reads = _Reads()


def start() -> None:
    """Is called for each iterator. A forked rank starts its own count."""
    global _process, totals
    is_first_rank()  # By the time of the report, the script has destroyed its process group.
    if _process != os.getpid():
        _process, totals, _forcing.elsewhere = os.getpid(), Tally(), reads
        unsaid.clear()
        # Unlike `atexit`, this also runs in a process that multiprocessing has forked.
        multiprocessing.util.Finalize(None, _print, exitpriority=0)


def is_first_rank() -> bool:
    global _is_first_rank
    if torch.distributed.is_available() and torch.distributed.is_initialized():
        _is_first_rank = torch.distributed.get_rank() == 0
    elif rank := next(filter(None, map(os.environ.get, ("RANK", "LOCAL_RANK", "SLURM_PROCID"))), None):
        _is_first_rank = _is_first_rank and rank in ("0", "-1")
    return _is_first_rank


def say(text: str) -> None:
    with contextlib.suppress(OSError, ValueError, AttributeError):  # The script may have closed stderr.
        sys.stderr.write(f"headrace: {text}\n")
        sys.stderr.flush()


def _print() -> None:
    if is_first_rank():
        for verdict in unsaid.values():
            say(verdict)
        if text := "\n".join(lines(totals)):
            say(text if has_gpu else f"{text}\n  batches were made on the CPU, since torch finds no GPU")


def lines(tally: Tally) -> Iterator[str]:
    """None for a script without images."""
    if tally.images:
        share = 100 * tally.lazy // tally.images
        yield f"{tally.lazy:,} of {tally.images:,} images stayed lazy ({share}%)"
    elif tally.unseen or tally.refused:
        yield "no image stayed lazy"
    else:
        return
    yield from _by_line(tally.forced, _why_forced)
    yield from _by_line(
        tally.refused, lambda error, count: f"{error} for a lazy value; {count:,} batches were fetched again"
    )
    if tally.unseen:
        yield f"  {tally.unseen:,} samples held images that never passed through Headrace"
    if tally.untraced:
        yield f"  {tally.untraced:,} more samples were not traced, since that did not pay"
    yield from _by_line(
        tally.read_on_host, lambda call, count: f"{call} read {count:,} on the CPU, after the loader"
    )
    if gpu_failure is not None:
        yield f"  batches were made on the CPU: {gpu_failure}"
    elif tally.lacked_room:
        yield "  batches were made on the CPU while the GPU's memory was short"


def _why_forced(call: str, count: int) -> str:
    if call == ODD_FILE:
        return f"opened {count:,} that were damaged, or not JPEG, PNG or WebP; see `headrace check`"
    return f"{call} needed the pixels of {count:,}"


def _by_line(counts: Counter[Reason], words: Callable[[str, int], str]) -> Iterator[str]:
    for (line, call, rounding_would_help), count in counts.most_common(_MOST_LINES):
        hint = "; --allow-rounding would keep them lazy" * rounding_would_help
        yield f"  {short(line)}: {words(call or 'a call', count)}{hint}"
    if len(counts) > _MOST_LINES:
        yield f"  and {len(counts) - _MOST_LINES} more lines"


def short(line: str) -> str:
    """Without the current folder, or that of the installed packages."""
    with contextlib.suppress(OSError):
        line = line.removeprefix(os.getcwd() + os.sep)
    return line.rpartition("-packages/")[2]
