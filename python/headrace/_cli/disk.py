"""Files that are whole or absent, and their digests.

Every byte goes through Python's buffered files or `_core.NewFile`, which raise if the system does not take
it all. Pillow and NumPy write to the descriptor themselves, and do not notice that.
"""

import contextlib
import os
import uuid
from collections.abc import Callable, Iterable, Iterator
from functools import partial
from pathlib import Path

from headrace import _core
from headrace._cli.errors import CommandError

UNFINISHED = ".unfinished"
_READ_BYTES = 1 << 20


def temporary_in(folder: Path) -> Path:
    return folder / f".{uuid.uuid4().hex}{UNFINISHED}"


@contextlib.contextmanager
def writing(target: Path) -> Iterator[None]:
    """Names `target` in the errors of work on its temporary file. That file's loss is left to the caller."""
    try:
        yield
    except FileNotFoundError:
        raise
    except OSError as error:
        raise CommandError(f"cannot write {target}: {error.strerror or error}") from error


def write(target: Path, chunks: Iterable[bytes], rename: Callable[[Path, Path], None] = os.replace) -> None:
    """The file gets its name only once it is complete and on the disk."""
    temporary = temporary_in(target.parent)
    try:
        with writing(target):
            with temporary.open("xb") as file:
                file.writelines(chunks)
                file.flush()
                os.fsync(file.fileno())
            rename(temporary, target)
    finally:
        temporary.unlink(missing_ok=True)


def digest_of_file(path: Path) -> bytes:
    with path.open("rb", buffering=0) as file:
        return _core.digest_of(iter(partial(file.read, _READ_BYTES), b""))
