"""Computes lazy pixels on the host for code that needs them, and tells the loader which line asked."""

import sys
from collections.abc import Callable
from contextlib import AbstractContextManager
from contextvars import ContextVar
from typing import Any

from headrace import _core
from headrace._runtime import _callers
from headrace._runtime._context import holding

ALREADY_COMPUTED = "<pixels of the dataset>"
"""The name of a source that the tracer copied from computed pixels. Forcing it again is not announced."""


class Watcher:
    """Is told of the pixels that are made on the host during a fetch."""

    is_unedited = False
    """Whether the script knows nothing of Headrace, and so must get a library's own errors."""

    checking_seconds = 0.0
    """The time spent on checking files, for which all but baseline JPEGs are decoded."""
    rounding_would_help = False
    """Whether a call has been left unrecorded for want of `allow_rounding`, since pixels were last made."""

    def forced(self, images: int) -> None:
        """Is called before pixels are made, of which that many images come from files. It may raise."""

    def opened(self, is_lazy: bool) -> None:
        """Is called for each file that a recorder has opened, or has left to the library to decode."""

    def stored_as(self, value: Any) -> Any:
        """The real value that is pickled in place of a lazy image or tensor, or None to keep it lazy."""


class _LineWatcher(Watcher):
    def __init__(self, callback: Callable[[str, int], None]) -> None:
        self._callback = callback

    def forced(self, images: int) -> None:
        self._callback(*_callers.cause()[:2])


_watcher: ContextVar[Watcher | None] = ContextVar("watcher", default=None)
_allows_rounding = ContextVar("allows_rounding", default=False)
_zeroed: ContextVar[list[_core.DecodeError] | None] = ContextVar("zeroed", default=None)


elsewhere = Watcher()
"""Is told of the pixels that are made outside every fetch."""


def watcher() -> Watcher:
    return _watcher.get() or elsewhere


def on_forced(callback: Callable[[str, int], None]) -> AbstractContextManager[None]:
    """Calls `callback(file, line)` before foreign code in this context computes lazy pixels. It may raise."""
    return watching(_LineWatcher(callback))


def watching(watcher: Watcher) -> AbstractContextManager[None]:
    return holding(_watcher, watcher)


def unreported() -> AbstractContextManager[None]:
    """For pixels that Headrace makes for its own purposes."""
    return watching(Watcher())


def allowing_rounding(allowed: bool) -> AbstractContextManager[None]:
    return holding(_allows_rounding, allowed)


def may_round() -> bool:
    """Whether a recorder's result may differ by one level. If not, the report names the option."""
    if _allows_rounding.get():
        return True
    watcher().rounding_would_help = True
    return False


def zeroing(errors: list[_core.DecodeError]) -> AbstractContextManager[None]:
    """In this context the forced pixels of a bad file are zeros, and its error is added to `errors`."""
    return holding(_zeroed, errors)


def is_fetching() -> bool:
    """Whether a loader is fetching here, so that pixels are best left for its main process to make."""
    data = sys.modules.get("torch.utils.data")
    return _watcher.get() is not None or (data is not None and data.get_worker_info() is not None)


def announce(images: int = 1) -> None:
    """Says that lazy pixels are about to be computed."""
    watcher().forced(images)


def force(
    batch: _core.Batch, layout: str, pad: float | None = None, out: object = None, quiet: bool = False
) -> _core.Tensor:
    """Stacks a batch in host memory: in `out`, unless a GPU holds a source. Announces it unless `quiet`."""
    images = batch.images_from_files
    if not quiet and (images or any(node.name != ALREADY_COMPUTED for node in batch.nodes())):
        announce(images)
    # Pixels that a GPU holds are worked on there; only the result travels.
    device = next((node.device for node in batch.nodes() if node.device is not None), None)
    errors = _zeroed.get()
    on_error = "raise" if errors is None else "zeros"
    tensor = _core.stack(batch, device or "cpu", None, None, layout, pad, None if device else out, on_error)
    if errors is not None:
        errors += tensor.failures
    return tensor if device is None else tensor.to("cpu")
