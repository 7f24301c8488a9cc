"""Lists of paths, as people and other systems write them.

A list is UTF-8, or UTF-16 or UTF-32 with a byte-order mark. Blank lines are ignored. A listed file that is
missing is a bad file, unless the line shows that the whole list is in a form that we cannot use.
"""

import io
import json
import os
import unicodedata
from collections.abc import Iterator
from functools import partial

from headrace._cli.errors import CommandError

_PROBED_ENTRIES = 100
# Far more than any path has. A file that is no text is refused after this much.
_LONGEST_LINE = 1 << 16


def read(path: str, file: io.BufferedReader, *, elsewhere: bool = False) -> list[str]:
    """The paths in the list `file`, which lies at `path`. With `elsewhere`, this machine may see none."""
    lines = [(number, entry) for number, line in _lines(path, file) if (entry := _unpadded(line))]
    # One base serves the whole list: here, unless more of the first entries lie beside the list.
    probed = [entry for _, entry in lines[:_PROBED_ENTRIES]]
    base = max(
        "", os.path.dirname(path), key=lambda base: sum(os.path.exists(_joined(base, n)) for n in probed)
    )
    for number, entry in lines:
        if (cause := _foreign(entry)) and not os.path.lexists(os.path.join(base, entry)):
            raise CommandError(f"line {number} of {path} names no file: {entry:.200}; {cause}")
    entries = [_joined(base, entry) for _, entry in lines]
    if entries and not elsewhere and not any(map(os.path.lexists, entries)):
        raise CommandError(
            f"no line of {path} names a file; line {lines[0][0]} is {lines[0][1]!r:.200}, and each must be "
            "one path and nothing else, from the current folder or the list's"
        )
    return entries


def _joined(base: str, entry: str) -> str:
    """macOS may write an accent apart from its letter, in a list or in a name, where other systems do not."""
    if entry.isascii():
        return os.path.join(base, entry)
    forms = entry, unicodedata.normalize("NFC", entry), unicodedata.normalize("NFD", entry)
    paths = [os.path.join(base, form) for form in dict.fromkeys(forms)]
    return next(filter(os.path.lexists, paths), paths[0]) if paths[1:] else paths[0]


def _lines(path: str, file: io.BufferedReader) -> Iterator[tuple[int, str]]:
    """Bytes that are not UTF-8 are kept, since a file's name may really have them."""
    with io.TextIOWrapper(file, json.detect_encoding(file.peek(4)), "surrogateescape") as text:
        try:
            for number, line in enumerate(iter(partial(text.readline, _LONGEST_LINE), ""), 1):
                if "\0" in line:
                    raise CommandError(
                        f"line {number} of {path} has a NUL byte; a list is UTF-8 text with one path on "
                        "each line, as `find` writes it without -print0"
                    )
                if len(line) == _LONGEST_LINE:
                    raise CommandError(
                        f"line {number} of {path} is longer than any path; put one path on each line"
                    )
                yield number, os.fsdecode(line.removesuffix("\n").encode("utf-8", "surrogateescape"))
        except UnicodeError as error:
            raise CommandError(f"{path} has a broken encoding: {error}; save it as UTF-8") from None


def _unpadded(line: str) -> str:
    """Spaces and quotes around a path are dropped, unless a file really has them."""
    bare = line.strip().lstrip("\ufeff")
    if len(bare) > 1 and bare[0] == bare[-1] == '"':
        bare = bare[1:-1]
    return line if bare == line or (bare and os.path.exists(line)) else bare


def _foreign(entry: str) -> str:
    """What shows that another system wrote the path, and the remedy."""
    if not entry.isascii() and os.fsencode(entry).decode("utf-8", "ignore").encode() != os.fsencode(entry):
        return "its encoding is not UTF-8, so save the list as UTF-8"
    if "\\" in entry:
        return "it has backslashes, as on Windows, so replace them with /"
    return ""
