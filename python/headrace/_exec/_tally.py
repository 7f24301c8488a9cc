"""What happened to the images of one fetch, or of many."""

import dataclasses
from collections import Counter
from typing import NamedTuple

from headrace._runtime._callers import Cause

ODD_FILE = "opening an odd file"
"""The call of a `Reason`, where a file was left to the library because of its format or its damage."""


class Reason(NamedTuple):
    """Why pixels were made on the host."""

    line: str
    call: str
    rounding_would_help: bool = False

    @staticmethod
    def of(cause: Cause, rounding_would_help: bool = False) -> "Reason":
        return Reason(f"{cause.file}:{cause.line}", cause.call, rounding_would_help)


@dataclasses.dataclass
class Tally:
    samples: int = 0
    seconds: float = 0
    checking_seconds: float = 0
    """The part of those that went on checking files for damage."""
    lazy: int = 0
    """Images from files that were still lazy once they had been collated."""
    forced: Counter[Reason] = dataclasses.field(default_factory=Counter)
    """The other images, by what needed their pixels."""
    refused: Counter[Reason] = dataclasses.field(default_factory=Counter)
    """Batches that were fetched again without laziness, by the line that had failed."""
    unseen: int = 0
    """Samples with images of which no file was opened through Headrace."""
    untraced: int = 0
    """Samples that were fetched as they would be without Headrace, because tracing did not pay."""
    read_on_host: Counter[Reason] = dataclasses.field(default_factory=Counter)
    """Lazy images that the script read on the CPU after the loader."""
    lacked_room: int = 0
    """Batches that were made on the host because the GPU's memory was short."""

    @property
    def images(self) -> int:
        return self.lazy + self.forced.total()

    def add(self, other: "Tally") -> None:
        totals = vars(self)
        for name, value in vars(other).items():
            if value:
                totals[name] += value
