"""The output folder of `headrace run`.

`run.json` is written first, and says what the folder is for. A shard's files are written next, and then its
part of the manifest in `.parts`, so a shard is complete exactly if its part exists. `manifest.csv` is last.
"""

import contextlib
import csv
import dataclasses
import hashlib
import json
import os
import uuid
from collections.abc import Callable, Iterable, Iterator, Sequence
from pathlib import Path
from typing import BinaryIO

from headrace._cli import manifest
from headrace._cli.errors import CommandError

_VERSION = 1
_VERSION_KEY = "headrace_run_version"
_UNFINISHED = ".unfinished"
# Not every folder of version 1 has these.
_OPTIONAL = ("input_sizes", "recipe_imports")
_SIZED_INPUTS = 1000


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
    input_sizes: str
    recipe_imports: str

    @property
    def shards(self) -> range:
        return range(-(-self.count // self.batch_size))

    def places(self, shard: int) -> range:
        """The positions of a shard's sources among the inputs."""
        return range(self.count)[shard * self.batch_size : (shard + 1) * self.batch_size]


def digest_of(sources: Sequence[str]) -> str:
    return "sha256:" + hashlib.sha256(os.fsencode("\0".join(sources))).hexdigest()


def digest_of_sizes(sources: Sequence[str]) -> str:
    """Tells other files of the same names apart, by a sample that is quick to take."""

    def size(path: str) -> str:
        try:
            return str(os.stat(path).st_size)
        except OSError:
            return ""

    return digest_of([size(path) for path in sources[:: -(-len(sources) // _SIZED_INPUTS)]])


@dataclasses.dataclass(frozen=True)
class Folder:
    path: Path
    job: Job

    def check(self) -> bool:
        """Whether the folder is this job's already. Fails if it holds anything else."""
        if not self.path.exists():
            return False
        if not self.path.is_dir():
            raise CommandError(f"--out is {self.path}, which is a file; name a new or empty folder")
        if all(name.endswith(_UNFINISHED) for name in os.listdir(self.path)):
            return False
        try:
            found = json.loads((self.path / "run.json").read_bytes())
            newer = found[_VERSION_KEY] > _VERSION
        except (FileNotFoundError, ValueError, KeyError, TypeError):
            raise CommandError(f"{self.path} holds other files; name a new or empty folder") from None
        if newer:
            raise CommandError(f"{self.path} has format {found[_VERSION_KEY]}; upgrade headrace to use it")
        wanted = self._description()
        compared = [key for key in wanted if key != "count" and (key in found or key not in _OPTIONAL)]
        if changed := [key for key in compared if found.get(key) != wanted[key]]:
            raise CommandError(
                f"{self.path} holds a run that differs in: {', '.join(changed)}; name a new or empty folder"
            )
        return True

    def claim(self) -> None:
        """Makes the folder this job's. Of two jobs that try at once, the second fails."""
        if not self.check():
            self.path.mkdir(parents=True, exist_ok=True)
            with self.writing("run.json", _name_unless_taken) as file:
                file.write(json.dumps(self._description(), indent=2).encode() + b"\n")
            self.check()

    def _description(self) -> dict[str, object]:
        return {_VERSION_KEY: _VERSION, **dataclasses.asdict(self.job)}

    @contextlib.contextmanager
    def writing(self, name: str, rename: Callable[[Path, Path], None] = os.replace) -> Iterator[BinaryIO]:
        """A file that gets its name only once it is complete and on the disk."""
        target = self.path / name
        temporary = target.with_name(f".{uuid.uuid4().hex}{_UNFINISHED}")
        try:
            target.parent.mkdir(exist_ok=True)
            with temporary.open("xb") as file:
                yield file
                file.flush()
                os.fsync(file.fileno())
            rename(temporary, target)
        except OSError as error:
            # Another run of this job may have finished meanwhile, and cleared the temporary file away.
            if not (isinstance(error, FileNotFoundError) and target.exists()):
                raise CommandError(f"cannot write {target}: {error.strerror or error}") from error
        finally:
            temporary.unlink(missing_ok=True)

    def failures_in(self, shard: int) -> int | None:
        """How many of a complete shard's sources are bad. None if it is not complete, or has lost a file."""
        try:
            rows = manifest.decode((self.path / _part(shard)).read_bytes())
        except (FileNotFoundError, TypeError, csv.Error):
            return None
        files = {row.file for row in rows if row.file}
        if len(rows) != len(self.job.places(shard)) or not all((self.path / name).exists() for name in files):
            return None
        return sum(not row.file for row in rows)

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


def _name_unless_taken(temporary: Path, target: Path) -> None:
    try:
        os.link(temporary, target)
    except OSError:
        if not target.exists():  # a file system without hard links
            os.replace(temporary, target)


def _part(shard: int) -> str:
    return f".parts/{shard:06}.csv"
