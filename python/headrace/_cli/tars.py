"""WebDataset shards: tar archives in which the members `KEY.jpg`, `KEY.json` and so on are one sample.

A key ends at the first dot of a member's own name, and the rest is its suffix. Names are never used as paths.
"""

import functools
import os
import re
from collections.abc import Container, Iterable, Iterator, Sequence
from typing import NamedTuple

from headrace import _core
from headrace._cli.errors import CommandError

END = bytes(1024)
_COMPRESSED = (".tar.gz", ".tgz", ".tar.bz2", ".tar.xz", ".tar.zst")
# Unpacking such a name could write outside the folder, on this system or another.
_UNSAFE_KEY = re.compile(r"^/|^\w:|[\\\0]|(^|/)\.\./")
_LONGEST_NAME = 4096
_IN_SUFFIX = str.maketrans("\\:\0", "___")

# A member's suffix, and the offset and size of its bytes.
Member = tuple[str, int, int]


class Archive(NamedTuple):
    path: str
    # Its size and time of change when it was listed.
    stamp: tuple[int, int]

    def read(self, base: str, members: Iterable[Member]) -> list[bytes]:
        path = os.path.join(base, self.path)
        contents = _core.read_ranges(path, [member[1:] for member in members])
        if _stamp(path) != self.stamp:
            raise CommandError(f"{self.path} changed during this run; repeat the command once it is complete")
        return contents


class Sample(str):
    """A source in an archive. Its text is the archive's path, a slash, and the name of its image."""

    __slots__ = ("archive", "error", "key", "members")
    archive: Archive
    key: str
    # The image comes first.
    members: list[Member]
    # Why it cannot be used, or nothing.
    error: str


def file_of(source: str) -> str:
    return source.archive.path if isinstance(source, Sample) else source


def is_tar(path: str) -> bool:
    return path[-8:].lower().endswith((".tar", *_COMPRESSED))


def _stamp(path: str) -> tuple[int, int]:
    status = os.stat(path)
    return status.st_size, status.st_mtime_ns


def samples_in(
    paths: Sequence[str], extensions: Container[str], wanted: str | None
) -> Iterator[list[Sample]]:
    """Those of each archive. A sample's image has the `wanted` suffix, or else one of the `extensions`."""
    if packed := [path for path in paths if not path.lower().endswith(".tar")]:
        raise CommandError(
            f"{packed[0]} is compressed, so it cannot be read in parts; make a plain .tar of it"
        )
    choices: dict[tuple[str, ...], int | None] = {}
    threads = _core.settings.threads
    for first in range(0, len(paths), threads):
        archives = [Archive(path, _stamp(path)) for path in paths[first : first + threads]]
        listings = _core.list_tars([archive.path for archive in archives])
        for archive, (entries, damage) in zip(archives, listings, strict=True):
            samples = []
            for key, by_suffix in _grouped(entries):
                if (suffixes := tuple(by_suffix)) not in choices:
                    choices[suffixes] = _image_among(suffixes, extensions, wanted, f"{archive.path}/{key}")
                samples.append(_sample(archive, key, [*by_suffix.values()], choices[suffixes]))
            if damage and samples:
                samples[-1].error = f"some of its members may be lost: {damage}"
            if damage:
                samples.append(_sample(archive, "", [], None))
                samples[-1].error = damage
            yield samples


def _grouped(entries: Iterable[tuple[str, int, int]]) -> list[tuple[str, dict[str, Member]]]:
    """A sample's members need not be neighbours. A name that repeats begins another sample."""
    groups: list[tuple[str, dict[str, Member]]] = []
    latest: dict[str, dict[str, Member]] = {}
    for name, offset, size in entries:
        start = name.rfind("/") + 1
        dot = name.find(".", start)
        if dot <= start:  # It is hidden, as are the notes of macOS, or has no suffix.
            continue
        key, suffix = name[:dot], name[dot + 1 :]
        members = latest.get(key)
        if members is None or suffix in members:
            members = latest[key] = {}
            groups.append((key, members))
        members[suffix] = suffix, offset, size
    return groups


def _image_among(
    suffixes: Sequence[str], extensions: Container[str], wanted: str | None, name: str
) -> int | None:
    """Prefers `jpg` to `png`, which may be its mask, and both to longer suffixes such as `depth.png`."""
    lowered = [suffix.lower() for suffix in suffixes]
    if wanted is not None:
        return lowered.index(wanted) if wanted in lowered else None
    images = [place for place, suffix in enumerate(lowered) if f".{suffix.rpartition('.')[2]}" in extensions]
    plain = [place for place in images if "." not in lowered[place]]
    best = [place for place in plain if lowered[place] in ("jpg", "jpeg")] or plain or images
    if len(best) > 1:
        raise CommandError(
            f"the sample {name} has several images, such as {suffixes[best[0]]} and {suffixes[best[1]]}, "
            "since a name's first dot ends its key; choose one with --member"
        )
    return best[0] if best else None


def _sample(archive: Archive, key: str, members: list[Member], image: int | None) -> Sample:
    if image:
        members.insert(0, members.pop(image))
    name = key if image is None else f"{key}.{members[0][0]}"
    sample = Sample(f"{archive.path}/{name[:_LONGEST_NAME]}")
    sample.archive, sample.key, sample.members = archive, key, members
    sample.error = "the sample has no image" if image is None else ""
    for suffix, offset, _ in members:
        if offset < 0:
            sample.error = f"its member {suffix:.200} is a link, a sparse file or a device"
    if len(name) > _LONGEST_NAME:
        sample.error = f"its name has {len(name)} characters, but may have {_LONGEST_NAME}"
    return sample


def names_in_shard(sources: Sequence[str], positions: range, extension: str) -> list[list[str]]:
    """For each source, the names of its picture and then of its other members.

    A sample keeps its key, unless that is unsafe or taken. Then its key is its position, as a file's is.
    """
    names: list[list[str]] = []
    taken: set[str] = set()
    for source, position in zip(sources, positions, strict=True):
        key, suffixes = "", [extension]
        if isinstance(source, Sample) and not source.error:
            key, suffixes = source.key, _suffixes(extension, *[member[0] for member in source.members])
        if not key or key in taken or _UNSAFE_KEY.search(key):
            key = f"{position:09}"
        while key in taken:
            key += "_"
        taken.add(key)
        names.append([f"{key}.{suffix}" for suffix in suffixes])
    return names


@functools.lru_cache
def _suffixes(extension: str, *given: str) -> list[str]:
    """The picture's is the image's with a new extension, or with both where another member has that one."""
    old, *others = (suffix.translate(_IN_SUFFIX) for suffix in given)
    new, taken = old[: old.rfind(".") + 1] + extension, [suffix.lower() for suffix in others]
    while new.lower() in taken:
        new = old = f"{old}.{extension}"
    return [new, *others]
