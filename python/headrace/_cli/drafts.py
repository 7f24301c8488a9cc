"""A shard's files on their way to the disk. They get their names together, once all are whole."""

import contextlib
import os
import shutil
from collections.abc import Callable, Iterable, Mapping
from concurrent.futures import Future, ThreadPoolExecutor
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, BinaryIO, TypeVar

import numpy as np

from headrace._cli import disk, manifest
from headrace._cli.errors import needing_memory
from headrace._cli.folder import Folder, Receipt, receipt_name, rows_name
from headrace._cli.manifest import Row
from headrace._cli.pieces import Part, Stack
from headrace._io import _pillow

_Result = TypeVar("_Result")


class Writer:
    """A thread that writes one piece while the next is computed, and a hidden folder for its drafts."""

    def __init__(self, folder: Folder) -> None:
        self.scratch = disk.temporary_in(folder.path)
        self._thread = ThreadPoolExecutor(1)
        self._last: Future[Any] | None = None

    def submit(self, task: Callable[..., _Result], *arguments: object) -> Future[_Result]:
        """First waits for the last task, and raises what that raised."""
        if self._last is not None:
            self._last.result()
        self._last = self._thread.submit(task, *arguments)
        return self._last

    def __enter__(self) -> "Writer":
        return self

    def __exit__(self, kind: object, error: BaseException | None, traceback: object) -> None:
        if not isinstance(error, Exception | None):  # On Ctrl-C, this ends the task at its next file.
            shutil.rmtree(self.scratch, ignore_errors=True)
        self._thread.shutdown()
        shutil.rmtree(self.scratch, ignore_errors=True)


@dataclass
class _Array:
    """An .npy file that grows."""

    path: Path
    dtype: np.dtype[Any]
    image_shape: tuple[int, ...]
    places: list[int] = field(default_factory=list)

    def append(self, stack: Stack) -> None:
        with self.path.open("r+b" if self.places else "xb") as file:
            self.places += stack.rows
            self._write_header(file)
            file.seek(0, os.SEEK_END)
            file.writelines(stack.pixels[row].data for row in stack.rows.values())

    def _write_header(self, file: BinaryIO) -> None:
        """NumPy pads it so that its length does not depend on the number of rows."""
        shape = len(self.places), *self.image_shape
        header = {"descr": self.dtype.str, "fortran_order": False, "shape": shape}
        np.lib.format.write_array_header_1_0(file, header)

    def close(self) -> bytes:
        """Returns the digest, which is taken while the disk is busy."""
        with self.path.open("r+b") as file, ThreadPoolExecutor(1) as thread:
            digest = thread.submit(disk.digest_of_file, self.path)
            os.fsync(file.fileno())
            return digest.result()


def digest_of_files(digests: Mapping[str, bytes]) -> str:
    """One digest for those of a shard's files, by their names."""
    return disk.digest_of(digests[name] for name in sorted(digests)).hex()


class Draft:
    """One shard in `scratch`. Another run of the job that finishes meanwhile clears that folder away."""

    def __init__(self, folder: Folder, part: Part, scratch: Path) -> None:
        self._folder, self._scratch = folder, scratch
        self._number, self._sources = part
        self._rows: dict[int, Row] = {}
        self._digests: dict[str, bytes] = {}
        self._arrays: dict[object, _Array] = {}
        self._is_cleared = False
        with disk.writing(folder.path):
            scratch.mkdir(exist_ok=True)

    def add(self, stacks: Iterable[Stack], errors: Mapping[int, str]) -> None:
        self._rows |= {place: Row(self._sources[place], error=reason) for place, reason in errors.items()}
        try:
            (self._add_arrays if self._folder.job.format == "npy" else self._add_pictures)(stacks)
        except FileNotFoundError:
            self._is_cleared = True

    def commit(self, made_with: str, made_from: str) -> tuple[Receipt, int]:
        """Gives the files their names. Returns the shard's receipt, and how many of its sources are bad."""
        if not self._is_cleared:
            with contextlib.suppress(FileNotFoundError):
                return self._publish(made_with, made_from), sum(not row.file for row in self._rows.values())
        theirs = self._folder.receipt(self._number)
        if theirs is None or (theirs.made_with, theirs.made_from) != (made_with, made_from):
            raise self._folder.contested(self._number)
        return theirs, sum(not row.file for row in self._folder.rows(self._number))

    def _temporary(self, name: str) -> Path:
        return self._scratch / f"{os.path.basename(name)}{disk.UNFINISHED}"

    def _create(self, name: str, data: bytes) -> None:
        with disk.writing(self._folder.path / name):
            disk.create(self._temporary(name), [data])

    def _array_name(self, count: int) -> str:
        return f"{self._number:06}{f'-{count}' if count else ''}.npy"

    def _add_arrays(self, stacks: Iterable[Stack]) -> None:
        # Files are numbered by their first good images, wherever the pieces end.
        for stack in sorted(stacks, key=lambda stack: min(stack.rows)):
            if stack.kind not in self._arrays:
                path = self._temporary(self._array_name(len(self._arrays)))
                self._arrays[stack.kind] = _Array(path, stack.pixels.dtype, stack.pixels.shape[1:])
            array = self._arrays[stack.kind]
            with disk.writing(self._folder.path / array.path.stem):
                array.append(stack)

    def _add_pictures(self, stacks: Iterable[Stack]) -> None:
        job = self._folder.job
        options = {"quality": job.quality} if job.format == "jpeg" else {}

        def save(item: tuple[Stack, int]) -> None:
            stack, place = item
            name = job.picture_name(self._number, place)
            with needing_memory([self._sources[place]]), disk.writing(self._folder.path / name):
                image = _pillow.to_image(stack.pixels[stack.rows[place]], stack.kind[1])
                data = disk.encode(image, job.format, **options)
            self._create(name, data)
            self._digests[name] = disk.digest_of([data])
            self._rows[place] = Row(self._sources[place], name)

        _pillow.in_parallel(save, [(stack, place) for stack in stacks for place in stack.rows])

    def _publish(self, made_with: str, made_from: str) -> Receipt:
        for array in self._arrays.values():
            name = array.path.stem
            with disk.writing(self._folder.path / name):
                self._digests[name] = array.close()
            for row, place in enumerate(array.places):
                self._rows[place] = Row(self._sources[place], name, str(row))
        rows = manifest.encode(self._rows[place] for place in range(len(self._sources)))
        receipt = Receipt(made_with, made_from, disk.digest_of([rows]).hex(), digest_of_files(self._digests))
        self._create(rows_name(self._number), rows)
        self._create(receipt_name(self._number), receipt.encode())
        # Another run may have finished with other pixels, so its manifest would be wrong.
        if self._folder.receipt(self._number) != receipt:
            self._folder.manifest_path.unlink(missing_ok=True)
        names = [*self._digests, rows_name(self._number), receipt_name(self._number)]
        for parent in {(self._folder.path / name).parent for name in names}:
            with disk.writing(parent):
                parent.mkdir(exist_ok=True)
        for name in names:
            with disk.writing(self._folder.path / name):
                os.replace(self._temporary(name), self._folder.path / name)
        return receipt
