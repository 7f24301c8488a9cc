"""Computes lazy pixels on the host for code that needs them, and tells the loader which line asked."""

import sys
from collections.abc import Callable
from contextlib import AbstractContextManager
from contextvars import ContextVar

from headrace import _core
from headrace._runtime._context import holding

ALREADY_COMPUTED = "<pixels of the dataset>"
"""The name of a source that the tracer copied from computed pixels. Forcing it again is not announced."""

_LIBRARIES = frozenset({"headrace", "PIL", "torch", "torchvision", "numpy"})
_FETCHERS = frozenset(f"headrace.torch.{name}" for name in ("_fetching", "_map_fetching", "_stream_fetching"))
_callback: ContextVar[Callable[[str, int], None] | None] = ContextVar("on_forced", default=None)
_zeroed: ContextVar[list[_core.DecodeError] | None] = ContextVar("zeroed", default=None)


def on_forced(callback: Callable[[str, int], None]) -> AbstractContextManager[None]:
    """Calls `callback(file, line)` before foreign code in this context computes lazy pixels. It may raise."""
    return holding(_callback, callback)


def zeroing(errors: list[_core.DecodeError]) -> AbstractContextManager[None]:
    """In this context the forced pixels of a bad file are zeros, and its error is added to `errors`."""
    return holding(_zeroed, errors)


def is_fetching() -> bool:
    """Whether a loader is fetching here, so that pixels are best left for its main process to make."""
    data = sys.modules.get("torch.utils.data")
    return _callback.get() is not None or (data is not None and data.get_worker_info() is not None)


def announce() -> None:
    """Says that lazy pixels are about to be computed."""
    callback = _callback.get()
    if callback is not None:
        callback(*_user_line())


def force(
    batch: _core.Batch, layout: str, pad: float | None = None, out: object = None, quiet: bool = False
) -> _core.Tensor:
    """Stacks a batch in host memory: in `out`, unless a GPU holds a source. Announces it unless `quiet`."""
    if not quiet and any(node.name != ALREADY_COMPUTED for node in batch.nodes()):
        announce()
    # Pixels that a GPU holds are worked on there; only the result travels.
    device = next((node.device for node in batch.nodes() if node.device is not None), None)
    errors = _zeroed.get()
    on_error = "raise" if errors is None else "zeros"
    tensor = _core.stack(batch, device or "cpu", None, None, layout, pad, None if device else out, on_error)
    if errors is not None:
        errors += tensor.failures
    return tensor if device is None else tensor.to("cpu")


def _user_line() -> tuple[str, int]:
    """The nearest caller outside the libraries. For a dataset of torchvision's own, its line instead."""
    frame, in_torchvision = sys._getframe(), None
    while frame.f_back and (module := frame.f_globals.get("__name__", "")).partition(".")[0] in _LIBRARIES:
        line = frame.f_code.co_filename, frame.f_lineno
        if module in _FETCHERS:
            return in_torchvision or line
        if in_torchvision is None and module.startswith("torchvision."):
            in_torchvision = line
        frame = frame.f_back
    return frame.f_code.co_filename, frame.f_lineno
