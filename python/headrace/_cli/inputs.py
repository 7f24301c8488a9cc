"""From folders, images and lists, as people give them, to the paths of images."""

import codecs
import functools
import os
import re
from collections.abc import Iterable, Iterator
from pathlib import Path

import PIL.Image

from headrace._cli.errors import CommandError

_LITTER = {"thumbs.db", "desktop.ini", "__macosx", "@eadir", "lost+found"}
# Pillow recognises these and cannot read them by itself.
_NOT_PICTURES = {"BUFR", "EPS", "GRIB", "HDF5", "MPEG", "WMF"}
_SIGNATURE = re.compile(rb"\xff\xd8\xff|\x89PNG\r\n|RIFF....WEBP|GIF8[79]a|II\*\0|MM\0\*", re.DOTALL)
_BYTE_ORDER_MARKS = {
    codecs.BOM_UTF32_LE: "utf-32",
    codecs.BOM_UTF32_BE: "utf-32",
    codecs.BOM_UTF16_LE: "utf-16",
    codecs.BOM_UTF16_BE: "utf-16",
}
_PROBED_ENTRIES = 100


def find(inputs: Iterable[str], skip: Path | None = None) -> list[str]:
    """The images in the order given, each folder sorted by name. The folder `skip` is not entered."""
    skipped = {_identity(skip)} if skip is not None and skip.is_dir() else set()
    sources: list[str] = []
    for given in inputs:
        if os.path.isdir(given):
            if _identity(given) in skipped:
                raise CommandError(f"{given!r} is both an input and --out; name a new or empty folder")
            found = list(_walk(given, skipped))
        elif os.path.exists(given):
            found = [given]
        elif given.startswith("@"):
            found = _listed(os.path.expanduser(given[1:]))
        else:
            raise CommandError(f"{given!r} does not exist; an input is a folder, an image, or @list.txt")
        if not found:
            raise CommandError(f"{given!r} holds no images")
        sources += found
    return sources


def _identity(folder: str | Path) -> tuple[int, int]:
    status = os.stat(folder)
    return status.st_dev, status.st_ino


def _is_litter(name: str) -> bool:
    return name.startswith(".") or name.lower() in _LITTER


def _walk(folder: str, closed: set[tuple[int, int]]) -> Iterator[str]:
    """Follows links, except into the `closed` folders, among which are those above this one."""
    if (identity := _identity(folder)) in closed:
        return
    for entry in sorted(os.scandir(folder), key=lambda entry: entry.name):
        if _is_litter(entry.name):
            continue
        if entry.is_symlink() and not os.path.exists(entry.path):
            if _has_image_name(entry.name):
                yield entry.path  # a broken or circular link, to be reported as a bad file
        elif entry.is_dir():
            yield from _walk(entry.path, closed | {identity})
        elif entry.is_file() and (_has_image_name(entry.name) or _starts_as_image(entry.path)):
            yield entry.path


@functools.cache
def _extensions() -> set[str]:
    formats = PIL.Image.registered_extensions()
    return {".mpo"} | {end for end, name in formats.items() if name in PIL.Image.OPEN.keys() - _NOT_PICTURES}


def _has_image_name(name: str) -> bool:
    return os.path.splitext(name)[1].lower() in _extensions()


def _starts_as_image(path: str) -> bool:
    try:
        with open(path, "rb") as file:
            return _SIGNATURE.match(file.read(12)) is not None
    except OSError:
        return False


def _as_utf8(data: bytes) -> bytes:
    for mark, encoding in _BYTE_ORDER_MARKS.items():
        if data.startswith(mark):
            return data.decode(encoding).encode()
    # No path holds a zero byte, so zeros at only odd or only even places are the high halves of UTF-16.
    even, odd = data[0::2].count(0), data[1::2].count(0)
    if max(even, odd) > len(data) // 8 and min(even, odd) <= max(even, odd) // 4:
        return data.decode("utf-16-le" if odd > even else "utf-16-be").encode()
    return data.removeprefix(codecs.BOM_UTF8)


def _unpadded(line: str) -> str:
    """Spaces and quotes around a path are dropped, unless a file really has them."""
    bare = line.strip().lstrip("\ufeff")
    if len(bare) > 1 and bare[0] == bare[-1] == '"':
        bare = bare[1:-1]
    return line if bare == line or (bare and os.path.exists(line)) else bare


def _listed(path: str) -> list[str]:
    data = Path(path).read_bytes()
    if _SIGNATURE.match(data):
        raise CommandError(f"{path!r} is an image, not a list of paths; leave out the @")
    try:
        lines = re.split(r"[\r\n\0]+", os.fsdecode(_as_utf8(data)))
    except UnicodeDecodeError as error:
        raise CommandError(f"{path!r} is not a list of paths: {error}; save it as UTF-8") from None
    entries = [entry for entry in map(_unpadded, lines) if entry]
    entries = [entry for entry in entries if not _is_litter(os.path.basename(entry)) or _has_own_name(entry)]
    # One base serves the whole list: here, unless more of the first entries lie beside the list.
    probed, beside = entries[:_PROBED_ENTRIES], os.path.dirname(path)
    base = max("", beside, key=lambda base: sum(os.path.exists(os.path.join(base, name)) for name in probed))
    return [os.path.join(base, entry) for entry in entries] if base else entries


def _has_own_name(path: str) -> bool:
    """Whether a hidden file is an image, and not the `._` companion that macOS gives one."""
    return _has_image_name(path) and not os.path.basename(path).startswith("._")
