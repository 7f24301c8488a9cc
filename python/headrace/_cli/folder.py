"""The output folder of `headrace run`.

`run.json` is written first, and says what the folder is for. A shard's files are written next, and then its
part of the manifest in `.parts`, so a shard is complete exactly if its part exists. `manifest.csv` is last.
"""

import contextlib
import dataclasses
import hashlib
import json
import os
import uuid
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path
from typing import BinaryIO

from headrace._cli import manifest
from headrace._cli.errors import CommandError

_VERSION = 1
_VERSION_KEY = "headrace_run_version"
_UNFINISHED = ".unfinished"


@dataclasses.dataclass(frozen=True)
class Job:
    """All that decides the folder's content. The device does not."""

    inputs: str
    count: int
    recipe: str
    seed: int
    format: str
    dtype: str | None
    quality: int | None
    batch_size: int

    @property
    def shards(self) -> range:
        return range(-(-self.count // self.batch_size))


def digest_of(sources: Sequence[str]) -> str:
    return "sha256:" + hashlib.sha256(os.fsencode("\0".join(sources))).hexdigest()


@dataclasses.dataclass(frozen=True)
class Folder:
    path: Path
    job: Job

    def claim(self) -> None:
        """Makes the folder this job's, unless it holds anything else."""
        wanted = {_VERSION_KEY: _VERSION, **dataclasses.asdict(self.job)}
        if self.path.exists() and not self.path.is_dir():
            raise CommandError(f"--out is {self.path}, which is a file; name a new or empty folder")
        self.path.mkdir(parents=True, exist_ok=True)
        if all(name.endswith(_UNFINISHED) for name in os.listdir(self.path)):
            with self.writing("run.json") as file:
                file.write(json.dumps(wanted, indent=2).encode() + b"\n")
            return
        try:
            found = json.loads((self.path / "run.json").read_bytes())
            newer = found[_VERSION_KEY] > _VERSION
        except (FileNotFoundError, ValueError, KeyError, TypeError):
            raise CommandError(f"{self.path} holds other files; name a new or empty folder") from None
        if newer:
            raise CommandError(f"{self.path} has format {found[_VERSION_KEY]}; upgrade headrace to use it")
        if changed := [key for key in wanted if found.get(key) != wanted[key] and key != "count"]:
            raise CommandError(
                f"{self.path} holds a run that differs in: {', '.join(changed)}; name a new or empty folder"
            )

    @contextlib.contextmanager
    def writing(self, name: str) -> Iterator[BinaryIO]:
        """A file that gets its name only once it is complete and on the disk."""
        target = self.path / name
        target.parent.mkdir(exist_ok=True)
        temporary = target.with_name(f".{uuid.uuid4().hex}{_UNFINISHED}")
        try:
            with temporary.open("xb") as file:
                yield file
                file.flush()
                os.fsync(file.fileno())
            temporary.replace(target)
        except OSError as error:
            raise CommandError(f"cannot write {target}: {error.strerror or error}") from error
        finally:
            temporary.unlink(missing_ok=True)

    def complete_shard(self, shard: int, rows: Iterable[manifest.Row]) -> None:
        with self.writing(_part(shard)) as file:
            file.write(manifest.encode(rows))

    def finish(self) -> Path:
        """Joins the parts into the manifest, and returns its path."""
        with self.writing("manifest.csv") as file:
            file.write(manifest.HEADER)
            for shard in self.job.shards:
                file.write((self.path / _part(shard)).read_bytes())
        for stale in list(self.path.rglob(f".*{_UNFINISHED}")):
            stale.unlink(missing_ok=True)
        return self.path / "manifest.csv"


def _part(shard: int) -> str:
    return f".parts/{shard:06}.csv"
