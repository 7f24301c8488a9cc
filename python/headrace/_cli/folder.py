"""The output folder of `headrace run`.

`run.json` is written first, and says what the folder is for. A shard's files are written next, then its
rows of the manifest, and then its receipt, which vouches for both. `manifest.csv` is last, and is withdrawn
as soon as a shard turns out to need work.

- `run.json`: the format's version, and the fields of `Job`. Version 1, of release 0.1.0, has no receipts, so
  a resume makes its shards again.
- `000000.npy`: a shard's good images. Each further size is in `000000-1.npy` and so on.
- `000000/000000012.png`: a picture, named by its shard and its position among the inputs.
- `000000.tar`: a shard's good samples, in place of their pictures.
- `.parts/000000.csv` and `.parts/000000.json`: the shard's rows, and its `Receipt`.

A file gets its name only when it is complete and on the disk, so two runs of one command may share a folder.
A killed run may leave a hidden `.unfinished` file or folder, which the next complete run removes.
"""

import contextlib
import csv
import dataclasses
import hashlib
import json
import os
import re
import shutil
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any, NamedTuple

from headrace import _core
from headrace._cli import disk, manifest
from headrace._cli.errors import CommandError

_VERSION = 2
_VERSION_KEY = "headrace_run_version"
# A field of `run.json` that some folders of version 1 lack.
_OPTIONAL = "recipe_imports"
_SHARD_NAME = re.compile(r"\d{6,}((-\d+)?\.npy|\.tar)")
_NO_FILES = _core.digest_of([]).hex()


@dataclasses.dataclass(frozen=True)
class Job:
    """What the command asks for. The device is no part of it."""

    inputs: str
    count: int
    recipe: str
    seed: int
    # "npy", "jpeg" or "png", of which the last two may end in ".tar".
    format: str
    dtype: str | None
    quality: int | None
    batch_size: int
    recipe_imports: str

    @property
    def shards(self) -> range:
        return range(-(-self.count // self.batch_size))

    def places(self, shard: int) -> range:
        """The positions of a shard's sources among the inputs."""
        return range(self.count)[shard * self.batch_size : (shard + 1) * self.batch_size]

    @property
    def is_tar(self) -> bool:
        return self.format.endswith(".tar")

    @property
    def encoding(self) -> str:
        """The format of each image."""
        return self.format.removesuffix(".tar")

    @property
    def extension(self) -> str:
        return "jpg" if self.encoding == "jpeg" else self.encoding

    def picture_file(self, shard: int, place: int) -> str:
        """The file that holds a picture."""
        if self.is_tar:
            return f"{shard:06}.tar"
        return f"{shard:06}/{self.places(shard)[place]:09}.{self.extension}"


class Receipt(NamedTuple):
    """How a shard was made, and the digests of what went in and came out."""

    made_with: str
    # Of each image's file and the operations that the recipe recorded on it.
    made_from: str
    rows: str
    files: str

    def encode(self) -> bytes:
        return json.dumps(self._asdict(), indent=2).encode() + b"\n"


def digest_of(sources: Sequence[str]) -> str:
    return "sha256:" + hashlib.sha256(os.fsencode("\0".join(sources))).hexdigest()


def rows_name(shard: int) -> str:
    return f".parts/{shard:06}.csv"


def receipt_name(shard: int) -> str:
    return f".parts/{shard:06}.json"


def description_in(path: Path) -> dict[str, Any] | None:
    """The `run.json` of a folder, if it is a run's."""
    with contextlib.suppress(FileNotFoundError, IsADirectoryError, ValueError, RecursionError):
        found = json.loads((path / "run.json").read_bytes())
        if isinstance(found, dict) and isinstance(found.get(_VERSION_KEY), int):
            return found
    return None


@dataclasses.dataclass(frozen=True)
class Folder:
    path: Path
    job: Job

    @property
    def manifest_path(self) -> Path:
        return self.path / "manifest.csv"

    def check(self) -> int | None:
        """The folder's format version if it is this job's already. Fails if it holds anything else."""
        if not self.path.exists():
            return None
        if not self.path.is_dir():
            raise CommandError(f"--out is {self.path}, which is a file; name a new or empty folder")
        if (found := description_in(self.path)) is None:
            if all(name.endswith(disk.UNFINISHED) for name in os.listdir(self.path)):
                return None
            found = description_in(self.path)  # Another run may have claimed it just now.
        if found is None:
            raise CommandError(
                f"{self.path} holds other files, and no whole run.json; name a new or empty folder"
            )
        version: int = found[_VERSION_KEY]
        if version > _VERSION:
            raise CommandError(f"{self.path} has format {version}; upgrade headrace to use it")
        wanted = dataclasses.asdict(self.job)
        compared = [key for key in wanted if key != "count" and (key in found or key != _OPTIONAL)]
        if changed := [key for key in compared if found.get(key) != wanted[key]]:
            raise CommandError(
                f"{self.path} holds a run that differs in: {', '.join(changed)}; name a new or empty folder"
            )
        return version

    def claim(self) -> None:
        """Makes the folder this job's, in today's format. Of two jobs that try at once, the second fails."""
        if (version := self.check()) == _VERSION:
            return
        self.path.mkdir(parents=True, exist_ok=True)
        text = json.dumps({_VERSION_KEY: _VERSION, **dataclasses.asdict(self.job)}, indent=2) + "\n"
        with contextlib.suppress(FileNotFoundError):  # A run that has finished cleared the temporary file.
            disk.write(self.path / "run.json", [text.encode()], os.replace if version else _name_unless_taken)
        self.check()

    def receipt(self, shard: int) -> Receipt | None:
        try:
            return Receipt(**json.loads((self.path / receipt_name(shard)).read_bytes()))
        except (FileNotFoundError, ValueError, TypeError, RecursionError):
            return None

    def rows(self, shard: int) -> list[manifest.Row]:
        """A shard's rows as the disk has them, or none if they cannot be read."""
        try:
            return manifest.decode((self.path / rows_name(shard)).read_bytes())
        except (FileNotFoundError, TypeError, csv.Error):
            return []

    def finish(self, receipts: Mapping[int, Receipt]) -> None:
        """Joins the shards' rows into the manifest, and clears away what it does not list."""
        listed: set[str] = set()

        def parts() -> Iterator[bytes]:
            yield manifest.HEADER
            for shard in self.job.shards:
                data = (self.path / rows_name(shard)).read_bytes()
                receipt = receipts[shard]
                if self.receipt(shard) != receipt or _core.digest_of([data]).hex() != receipt.rows:
                    raise self.contested(shard)
                if self.job.format == "npy":
                    listed.update(row.file for row in manifest.decode(data))
                elif self.job.is_tar:
                    listed.add("" if receipt.files == _NO_FILES else self.job.picture_file(shard, 0))
                else:
                    for place, row in enumerate(manifest.decode(data)):
                        if not row.file:
                            (self.path / self.job.picture_file(shard, place)).unlink(missing_ok=True)
                yield data
            for name in set(filter(_SHARD_NAME.fullmatch, os.listdir(self.path) if listed else ())) - listed:
                (self.path / name).unlink(missing_ok=True)

        try:
            disk.write(self.manifest_path, parts())
        except FileNotFoundError:
            # Another run of this job may have finished meanwhile, and cleared the temporary file away.
            if not self.manifest_path.exists():
                raise
        self._clear_unfinished()

    def contested(self, shard: int) -> CommandError:
        return CommandError(
            f"something else changed shard {shard} of {self.path} during this run; stop any other run on "
            "that folder, and repeat the command"
        )

    def _clear_unfinished(self) -> None:
        for parent, folders, files in os.walk(self.path):
            for name in folders:
                if name.endswith(disk.UNFINISHED):
                    shutil.rmtree(Path(parent, name), ignore_errors=True)
            for name in files:
                if name.endswith(disk.UNFINISHED):
                    Path(parent, name).unlink(missing_ok=True)


def _name_unless_taken(temporary: Path, target: Path) -> None:
    try:
        os.link(temporary, target)
    except OSError:
        if not target.exists():  # a file system without hard links
            os.replace(temporary, target)
