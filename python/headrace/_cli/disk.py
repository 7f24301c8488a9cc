"""Files that are whole or absent, and their digests.

Every byte goes through Python's buffered files, which raise if the system takes less than it was given.
Pillow and NumPy write to the descriptor themselves, and do not notice that.
"""

import contextlib
import ctypes
import hashlib
import os
import uuid
from collections.abc import Callable, Iterable, Iterator
from functools import partial
from pathlib import Path
from typing import Any

import PIL.Image

from headrace._cli.errors import CommandError

UNFINISHED = ".unfinished"
_READ_BYTES = 1 << 20
_MFD_CLOEXEC = 1
_libc = ctypes.CDLL(None, use_errno=True)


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


def create(path: Path, chunks: Iterable[bytes]) -> None:
    """Returns once the new file is on the disk."""
    with path.open("xb") as file:
        file.writelines(chunks)
        file.flush()
        os.fsync(file.fileno())


def write(target: Path, chunks: Iterable[bytes], rename: Callable[[Path, Path], None] = os.replace) -> None:
    """The file gets its name only once it is complete and on the disk."""
    temporary = temporary_in(target.parent)
    try:
        with writing(target):
            create(temporary, chunks)
            rename(temporary, target)
    finally:
        temporary.unlink(missing_ok=True)


def encode(image: PIL.Image.Image, format: str, **options: Any) -> bytes:
    """What `image.save` writes. It goes to a file in memory, since with a BytesIO Pillow keeps the GIL."""
    # Not every build of Python has os.memfd_create.
    if (descriptor := _libc.memfd_create(b"picture", _MFD_CLOEXEC)) < 0:
        raise OSError(ctypes.get_errno(), os.strerror(ctypes.get_errno()))
    with open(descriptor, "w+b") as file:
        image.save(file, format, **options)
        file.flush()
        # Only `ulimit -f` cuts a write to memory short, and then it refuses this byte.
        os.pwrite(descriptor, b".", size := os.fstat(descriptor).st_size)
        file.seek(0)
        return file.read(size)


def digest_of(chunks: Iterable[bytes]) -> bytes:
    digest = hashlib.sha256()
    for chunk in chunks:
        digest.update(chunk)
    return digest.digest()


def digest_of_file(path: Path) -> bytes:
    with path.open("rb", buffering=0) as file:
        return digest_of(iter(partial(file.read, _READ_BYTES), b""))
