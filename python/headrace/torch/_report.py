"""Tells the user about bad files and forced pixels, once each."""

import logging
import warnings

from headrace import _core
from headrace.torch._fetching import Fetched, forced_message, nearly_all_bad

_MOST_BAD = 0.9
_ENOUGH_SAMPLES = 1024
_KEPT = "; its label stays, also where MixUp or CutMix mixes it into another sample"

_logger = logging.getLogger("headrace")


class Report:
    def __init__(self) -> None:
        self.failures: list[_core.DecodeError] = []
        self.computed_zeros: list[_core.DecodeError] = []
        """The last bad file of which a skipping stream in this process got zeros, which it may have kept."""
        self._known: set[tuple[str, str]] = set()
        self._warned = False
        self._samples = self._bad = 0

    def start_epoch(self) -> None:
        self._samples = self._bad = 0

    def add(self, fetched: Fetched, zeroed: list[_core.DecodeError], on_error: str) -> None:
        """`zeroed` are the failures that were found as pixels were made."""
        if fetched.forced_at is not None and not self._warned:
            self._warned = True
            warnings.warn(forced_message(fetched.forced_at), stacklevel=3)
        for error in fetched.failures:
            self._note(error, "skipped")
        for error in fetched.zeroed + zeroed:
            self._note(error, "zeros for", _KEPT)
        if on_error == "skip":
            self._samples += fetched.samples
            self._bad += min(fetched.skipped, fetched.samples)
            if self._samples >= _ENOUGH_SAMPLES:
                self.check_share()

    def check_share(self) -> None:
        """Raises where nearly all of this epoch's samples have failed."""
        if self._bad > _MOST_BAD * self._samples:
            self.start_epoch()
            raise nearly_all_bad(self.failures[-1])

    def _note(self, error: _core.DecodeError, outcome: str, remark: str = "") -> None:
        if (error.source, error.reason) not in self._known:
            self._known.add((error.source, error.reason))
            self.failures.append(error)
            _logger.warning("DataLoader: %s %s: %s%s", outcome, error.source, error.reason, remark)
