"""Counts the pixels that a fetch makes on the host, and makes the error that `strict` raises for them."""

import sys
from types import TracebackType
from typing import Any

from headrace._exec._settling import plain
from headrace._exec._tally import ODD_FILE, Reason, Tally
from headrace._runtime import _callers
from headrace._runtime._forcing import Watcher
from headrace.torch._fetching import ForcedError
from headrace.torch._unseen import UNSEEN


def strict_error(problem: str) -> ForcedError:
    return ForcedError(f"headrace: {problem}; change that, or run without strict")


class FetchWatcher(Watcher):
    """It never raises, since the Dataset could catch that. The fetch ends with `be_strict`."""

    is_unedited = True

    def __init__(self, tally: Tally, strict: bool) -> None:
        self.files = 0
        self.has_forced = False
        self._error: ForcedError | None = None
        self._tally, self._strict = tally, strict

    def opened(self, is_lazy: bool) -> None:
        self.files += is_lazy
        if not is_lazy:
            cause = _callers.cause()._replace(call=ODD_FILE)
            self._tally.forced[Reason.of(cause)] += 1

    def forced(self, images: int) -> None:
        if images:
            self.note(Reason.of(_callers.cause(), self.rounding_would_help), images)
        self.rounding_would_help = False

    def stored_as(self, value: Any) -> Any:
        """A Dataset's cache must hold the pixels, and open without Headrace."""
        return plain(value)

    def moved(self, images: int) -> None:
        """The Dataset or `collate_fn` has itself sent lazy images to a GPU."""
        self._tally.lazy += images

    def note(self, reason: Reason, images: int) -> None:
        self._tally.forced[reason] += images
        self.has_forced = True
        if self._strict and self._error is None:
            hint = " (allow_rounding would keep it lazy)" * reason.rounding_would_help
            problem = f"{reason.line} needs an image's pixels on the CPU, for {reason.call}{hint}"
            self._error = strict_error(problem).with_traceback(_traceback_from_fetch())

    def be_strict(self, loop: str) -> None:
        """Raises under `strict`, if the fetch was not wholly lazy."""
        if self._error is not None:
            errors, self._error = [self._error], None  # A variable would be in a cycle with this frame.
            raise errors.pop()
        if self._strict and self._tally.unseen:
            raise strict_error(f"{loop}: {UNSEEN}")
        if self._strict and self._tally.refused:
            line, error, _ = next(iter(self._tally.refused))
            raise strict_error(f"{line} raises {error} for a lazy value, so its pixels are made on the CPU")


def _traceback_from_fetch() -> TracebackType | None:
    """The frames between the fetch and the caller, as an exception would have collected them."""
    traceback = None
    for frame, line in _callers.within_fetch(sys._getframe(2)):
        traceback = TracebackType(traceback, frame, frame.f_lasti, line)
    return traceback
