"""From folders, images and lists, as people give them, to the paths of images.

In a folder, a file counts if it has an image's extension in any letter case, or starts as a JPEG, PNG, WebP,
GIF or TIFF does. Links are followed. Hidden files, the litter of other systems and the output folders of runs
are passed over.
"""

import functools
import os
import re
import sys
from collections import Counter
from collections.abc import Iterable, Iterator
from pathlib import Path

import PIL.Image

from headrace._cli import lists, tars, videos
from headrace._cli.errors import CommandError, printable
from headrace._cli.folder import description_in

_LITTER = {"thumbs.db", "desktop.ini", "__macosx", "@eadir", "lost+found"}
# Pillow recognises these and cannot read them by itself.
_NOT_PICTURES = {"BUFR", "EPS", "GRIB", "HDF5", "MPEG", "WMF"}
# Folders that link to each other are reached by exponentially many paths.
_MOST_DEPTH, _MOST_VISITS = 200, 1000
_SIGNATURE = re.compile(rb"\xff\xd8\xff|\x89PNG\r\n|RIFF....WEBP|GIF8[79]a|II\*\0|MM\0\*", re.DOTALL)


def find(
    inputs: Iterable[str],
    skip: Path | None = None,
    *,
    elsewhere: bool = False,
    with_tars: bool = False,
    with_videos: bool = False,
) -> list[str]:
    """The images in the order given, each folder sorted by name.

    The folder `skip` is not entered, nor are other runs' folders in an input that holds it. With
    `elsewhere`, other machines read the files, and this one need not see those of a list. With `with_tars`, a
    folder that has no images stands for its archives. With `with_videos`, its videos count too, if PyAV is
    installed.
    """
    skipped = {_identity(skip)} if skip is not None and skip.is_dir() else set()
    sources: list[str] = []
    with_videos = with_videos and videos.pyav_version() is not None
    for given in inputs:
        if os.path.isdir(given):
            if _identity(given) in skipped:
                raise CommandError(f"{given!r} is both an input and --out; name a new or empty folder")
            holds_out = skip is not None and skip.resolve().is_relative_to(Path(given).resolve())
            archives: list[str] = []
            found = list(_walk(given, skipped, holds_out, archives, with_videos, Counter()))
            if with_tars and archives and found:
                note = (
                    f"{given} holds images, so archives such as {archives[0]} are read only if you name them"
                )
                print(f"headrace run: {printable(note)}", file=sys.stderr)
            found = found or (archives if with_tars else [])
        elif os.path.exists(given):
            found = [given]
        elif given.startswith("@"):
            found = _listed(os.path.expanduser(given[1:]), elsewhere)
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


def _walk(
    folder: str,
    closed: set[tuple[int, int]],
    skips_runs: bool,
    archives: list[str],
    with_videos: bool,
    visits: Counter[tuple[int, int]],
) -> Iterator[str]:
    """Follows links, except into the `closed` folders, among which are those above this one.

    It adds the tar archives that it passes to `archives`.
    """
    if (identity := _identity(folder)) in closed:
        return
    visits[identity] += 1
    if visits[identity] > _MOST_VISITS:
        real = os.path.realpath(folder)
        raise CommandError(f"links lead to {real} in more than {_MOST_VISITS} ways; give a list of the files")
    if len(closed) > _MOST_DEPTH:
        raise CommandError(f"folders are nested more than {_MOST_DEPTH} deep in {folder:.200}")
    for entry in sorted(os.scandir(folder), key=lambda entry: entry.name):
        if _is_litter(entry.name):
            continue
        if entry.is_symlink() and not os.path.exists(entry.path):
            if _has_image_name(entry.name):
                yield entry.path  # a broken or circular link, to be reported as a bad file
        elif entry.is_dir():
            if not (skips_runs and description_in(Path(entry.path))):
                yield from _walk(entry.path, closed | {identity}, skips_runs, archives, with_videos, visits)
        elif entry.is_file() and _counts(entry, with_videos):
            yield entry.path
        elif tars.is_tar(entry.name):
            archives.append(entry.path)


def _counts(file: os.DirEntry[str], with_videos: bool) -> bool:
    is_named = _has_image_name(file.name) or (with_videos and videos.is_video(file.name))
    return is_named or _starts_as_image(file.path)


@functools.cache
def extensions() -> set[str]:
    formats = PIL.Image.registered_extensions()
    return {".mpo"} | {end for end, name in formats.items() if name in PIL.Image.OPEN.keys() - _NOT_PICTURES}


def _has_image_name(name: str) -> bool:
    return os.path.splitext(name)[1].lower() in extensions()


def _starts_as_image(path: str) -> bool:
    try:
        with open(path, "rb") as file:
            return _SIGNATURE.match(file.read(12)) is not None
    except OSError:
        return False


def _listed(path: str, elsewhere: bool) -> list[str]:
    with open(path, "rb") as file:
        if _SIGNATURE.match(file.peek(12)):
            raise CommandError(f"{path!r} is an image, not a list of paths; leave out the @")
        entries = lists.read(path, file, elsewhere=elsewhere)
    return [entry for entry in entries if not _is_litter(os.path.basename(entry)) or _has_own_name(entry)]


def _has_own_name(path: str) -> bool:
    """Whether a hidden file is an image, and not the `._` companion that macOS gives one."""
    return _has_image_name(path) and not os.path.basename(path).startswith("._")
