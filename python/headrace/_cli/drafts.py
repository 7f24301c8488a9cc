"""A shard's files on their way to the disk. They get their names together, once all are whole."""

import contextlib
import os
from collections.abc import Iterable, Mapping
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, BinaryIO

import numpy as np

from headrace import _core
from headrace._cli import disk, manifest, tars
from headrace._cli.computing import Computed, Stack
from headrace._cli.folder import Folder, Receipt, receipt_name, rows_name
from headrace._cli.manifest import Row
from headrace._cli.reading import Part
from headrace._io import _pillow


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
    return _core.digest_of(digests[name] for name in sorted(digests)).hex()


class Draft:
    """One shard in `scratch`. Another run of the job that finishes meanwhile clears that folder away."""

    def __init__(self, folder: Folder, part: Part, names: list[list[str]], scratch: Path) -> None:
        """`names` has those of each source's members, if the shard is a tar."""
        self._folder, self._names, self._scratch = folder, names, scratch
        self._number, self._sources = part
        self._rows: dict[int, Row] = {}
        self._digests: dict[str, bytes] = {}
        self._arrays: dict[object, _Array] = {}
        self._tar: _core.NewFile | None = None
        self._is_cleared = False
        with disk.writing(folder.path):
            scratch.mkdir(exist_ok=True)

    def add(self, computed: Computed, others: Mapping[int, list[bytes]]) -> None:
        """Takes the pieces in their order."""
        self._rows |= {place: Row(self._sources[place], error=why) for place, why in computed.errors.items()}
        try:
            self._add_arrays(computed.stacks)
            if self._folder.job.is_tar:
                self._add_samples(computed.pictures, others)
            else:
                _pillow.in_parallel(self._add_picture, [*computed.pictures.items()])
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

    def _create(self, name: str, data: bytes) -> bytes:
        """Returns the digest, once the file is on the disk."""
        with disk.writing(self._folder.path / name):
            return _core.NewFile(str(self._temporary(name))).finish(data)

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

    def _add_picture(self, picture: tuple[int, bytes]) -> None:
        place, data = picture
        name = self._folder.job.picture_file(self._number, place)
        self._digests[name] = self._create(name, data)
        self._rows[place] = Row(self._sources[place], name)

    def _add_samples(self, pictures: Mapping[int, bytes], others: Mapping[int, list[bytes]]) -> None:
        file, names, contents = self._tar_name(), list[str](), list[bytes]()
        for place in sorted(pictures):
            names += self._names[place]
            contents += pictures[place], *others.get(place, ())
            self._rows[place] = Row(self._sources[place], file, self._names[place][0])
        if names:
            self._tar = self._tar or _core.NewFile(str(self._temporary(file)))
            with disk.writing(self._folder.path / file):
                self._tar.add_members(names, contents)

    def _tar_name(self) -> str:
        return self._folder.job.picture_file(self._number, 0)

    def _publish(self, made_with: str, made_from: str) -> Receipt:
        for array in self._arrays.values():
            name = array.path.stem
            with disk.writing(self._folder.path / name):
                self._digests[name] = array.close()
            for row, place in enumerate(array.places):
                self._rows[place] = Row(self._sources[place], name, str(row))
        if self._tar is not None:
            with disk.writing(self._folder.path / self._tar_name()):
                self._digests[self._tar_name()] = self._tar.finish(tars.END)
        rows = manifest.encode([self._rows[place] for place in range(len(self._sources))])
        rows_digest = self._create(rows_name(self._number), rows)
        receipt = Receipt(made_with, made_from, rows_digest.hex(), digest_of_files(self._digests))
        self._create(receipt_name(self._number), receipt.encode())
        # Another run may have finished with other pixels, so its manifest would be wrong.
        if self._folder.receipt(self._number) != receipt:
            self._folder.manifest_path.unlink(missing_ok=True)
        names = [*self._digests, rows_name(self._number), receipt_name(self._number)]
        for parent in {(self._folder.path / name).parent for name in names} - {self._folder.path}:
            with disk.writing(parent):
                parent.mkdir(exist_ok=True)
        for name in names:
            with disk.writing(self._folder.path / name):
                os.replace(self._temporary(name), self._folder.path / name)
        return receipt
