"""How a command fails."""

import os

from headrace import DeviceError


class CommandError(Exception):
    """Something that the user can put right. The message says how."""

    status = 1


def one_line(error: BaseException) -> str:
    """The error as text without control characters, with its type only where that adds something."""
    if isinstance(error, OSError) and isinstance(error.filename, str | bytes | os.PathLike):
        text = f"{os.fsdecode(error.filename)}: {error.strerror}"
    elif isinstance(error, CommandError | DeviceError | OSError | ValueError):
        text = str(error)
    else:
        text = f"{type(error).__name__}: {error}".removesuffix(": ")
    return printable(text)


def printable(text: str) -> str:
    """With escapes for control characters, and for the bytes of a name that is not UTF-8."""
    return "".join(letter if letter.isprintable() else repr(letter)[1:-1] for letter in text)
