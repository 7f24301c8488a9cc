"""How a command fails."""

import errno
import itertools
import os
from collections.abc import Callable, Iterable

from headrace import DeviceError, OutOfMemoryError

_NAMED_SOURCES = 3


class CommandError(Exception):
    """Something that the user can put right. The message says how."""

    status = 1


def lack_of_memory(sources: Iterable[str], detail: str = "") -> CommandError:
    names = list(itertools.islice(sources, _NAMED_SOURCES + 1))
    named = ", ".join(names[:_NAMED_SOURCES]) + (" and others" if len(names) > _NAMED_SOURCES else "")
    return CommandError(
        f"out of memory while working on {named}{f' ({detail})' if detail else ''}; repeat the command with "
        "more memory or fewer --threads, or lower HEADRACE_MAX_PIXELS to leave out large images"
    )


class needing_memory:
    """Ends the command if memory runs out in the block, which says nothing against the sources."""

    def __init__(self, sources: Iterable[str]) -> None:
        self._sources = sources

    def __enter__(self) -> None:
        pass

    def __exit__(self, kind: object, error: BaseException | None, traceback: object) -> None:
        if isinstance(error, MemoryError | OutOfMemoryError) or getattr(error, "errno", 0) == errno.ENOMEM:
            raise lack_of_memory(self._sources, str(error)) from error


def is_too_large(error: ValueError) -> bool:
    """Whether a step would make too many pixels, as `Resize(256)` does of a long, thin image."""
    return "settings.max_pixels" in str(error)


def one_line(error: BaseException) -> str:
    """The error as text without control characters, with its type only where that adds something."""
    if isinstance(error, OSError) and isinstance(error.filename, str | bytes | os.PathLike):
        text = f"{os.fsdecode(error.filename)}: {error.strerror}"
    elif isinstance(error, CommandError | DeviceError | OSError | ValueError):
        text = str(error)
    else:
        text = f"{type(error).__name__}: {error}".removesuffix(": ")
    return printable(text)


def reason_for_one(error: ValueError) -> str:
    """The error of a batch of one image, without that image's place."""
    return one_line(error).removesuffix(" (in sample 0 of the batch)")


def why_too_large(record: Callable[[], object]) -> str | None:
    """The reason if `record`, which applies a recipe to one image, would make too many pixels."""
    try:
        record()
    except ValueError as error:
        if not is_too_large(error):
            raise
        return reason_for_one(error)
    return None


def printable(text: str) -> str:
    """With escapes for control characters, and for the bytes of a name that is not UTF-8."""
    return "".join(letter if letter.isprintable() else repr(letter)[1:-1] for letter in text)
