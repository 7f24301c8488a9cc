"""One shard of a run: keeps it if it is what this run would make, and makes it otherwise."""

import os
from collections.abc import Iterable, Mapping
from concurrent.futures import CancelledError, Future
from functools import partial
from typing import NamedTuple

import headrace as hr
from headrace import _core
from headrace._cli import disk, pieces, tars
from headrace._cli.computing import compute
from headrace._cli.drafts import Draft, digest_of_files
from headrace._cli.errors import CommandError
from headrace._cli.folder import Folder, Job, Receipt, rows_name
from headrace._cli.manifest import Row
from headrace._cli.pieces import Piece, Work
from headrace._cli.reading import Part, Reader
from headrace._cli.writer import Writer
from headrace._io import _pillow


class Outcome(NamedTuple):
    number: int
    receipt: Receipt
    failures: int
    kept: bool = False
    # Why an earlier run's output for this shard could not be kept.
    objection: str = ""


def rehearse(work: Work, part: Part, device: hr.Device, barred: Mapping[int, str]) -> None:
    """Makes the pixels, and writes nothing."""
    for piece in pieces.record(work, part, barred, work.reader()):
        compute(piece, work.folder, part[0], device)


def start(
    work: Work, part: Part, device: hr.Device, reader: Reader, writer: Writer, barred: Mapping[int, str]
) -> Future[Outcome]:
    """Returns once the recipe has run. `barred` gives the errors of sources that must not be opened."""
    folder, number = work.folder, part[0]
    receipt, rows = folder.receipt(number), folder.rows(number)
    if receipt is None:
        objection = "it has no whole receipt, so an earlier release made it or it was cut off" if rows else ""
    elif not (objection := _objection(work, part, device, reader, barred, receipt, rows)):
        kept = Outcome(number, receipt, sum(not row.file for row in rows), kept=True)
        return writer.submit(lambda: kept, 0)
    _refuse_loss(work, part, rows)
    maker = _Maker(work, part, device, writer, objection)
    earlier = None
    for piece in pieces.record(work, part, barred, reader):
        if piece.is_last:
            break
        earlier = writer.submit(partial(maker.add, piece, earlier), piece.size)
    return writer.submit(partial(maker.finish, piece, earlier), piece.size)


class _Maker:
    """The writer's share of a shard. Its pieces are computed side by side, and each waits to be written."""

    def __init__(self, work: Work, part: Part, device: hr.Device, writer: Writer, objection: str) -> None:
        self._work, self._part, self._device, self._writer = work, part, device, writer
        self._objection = objection
        self._names = _member_names(work.folder.job, part)
        self._digests: list[bytes] = []

    def add(self, piece: Piece, earlier: Future[Draft] | None) -> Draft:
        folder, number = self._work.folder, self._part[0]
        digests, computed = piece.digests(), compute(piece, folder, number, self._device)
        if self._writer.is_interrupted:
            raise CancelledError
        if earlier is None:
            # A recipe or device that does not work has failed by now, and has left the folder as it was.
            self._writer.claim()
            if self._objection or folder.receipt(number) is None:
                folder.manifest_path.unlink(missing_ok=True)
        draft = earlier.result() if earlier else Draft(folder, self._part, self._names, self._writer.scratch)
        draft.add(computed, piece.others)
        self._digests += digests
        return draft

    def finish(self, piece: Piece, earlier: Future[Draft] | None) -> Outcome:
        draft = self.add(piece, earlier)
        made_from = _made_from(self._work.folder.job, self._digests, self._names)
        committed = draft.commit(self._work.conditions.describe(), made_from)
        return Outcome(self._part[0], *committed, objection=self._objection)


def _member_names(job: Job, part: Part) -> list[list[str]]:
    return tars.names_in_shard(part[1], job.places(part[0]), job.extension) if job.is_tar else []


def _made_from(job: Job, digests: Iterable[bytes], names: list[list[str]]) -> str:
    return _core.digest_of([repr(job).encode(), b"".join(digests), b"%a" % names if names else b""]).hex()


def _objection(
    work: Work,
    part: Part,
    device: hr.Device,
    reader: Reader,
    barred: Mapping[int, str],
    receipt: Receipt,
    rows: list[Row],
) -> str:
    """Why an earlier run's shard cannot be kept, or nothing.

    The recipe runs again, which only records its steps. So whatever it depends on shows in the digests.
    """
    if receipt.made_with != (now := work.conditions.describe()):
        return f"it was made with {receipt.made_with}, and this is {now}"
    if not _is_whole(work.folder, part[0], receipt, rows):
        return "one of its files is missing, cut or altered"
    digests = []
    for piece in pieces.record(work, part, barred, reader):
        digests += piece.digests()
        failed = Piece(part[1], {place: node for place, node in piece.images.items() if not rows[place].file})
        if len(compute(failed, work.folder, part[0], device).errors) < len(failed.images):
            return "a file that was bad can be decoded now"
        del failed, piece
    if _made_from(work.folder.job, digests, _member_names(work.folder.job, part)) != receipt.made_from:
        return "its input files have changed, or what the recipe makes of them"
    return ""


def _is_whole(folder: Folder, number: int, receipt: Receipt, rows: list[Row]) -> bool:
    names = list({row.file for row in rows if row.file})
    try:
        if disk.digest_of_file(folder.path / rows_name(number)).hex() != receipt.rows or not rows:
            return False
        digests = _pillow.in_parallel(disk.digest_of_file, [folder.path / name for name in names])
    except FileNotFoundError:
        return False
    return digest_of_files(dict(zip(names, digests, strict=True))) == receipt.files


def _refuse_loss(work: Work, part: Part, rows: list[Row]) -> None:
    """An output may be all that is left of a source, or the inputs' disk may not be mounted."""
    path = work.folder.path
    for source, row in zip(part[1], rows, strict=False):
        file = os.path.join(work.base, tars.file_of(source))
        if row.file and not os.access(file, os.R_OK) and (path / row.file).exists():
            raise CommandError(
                f"{path / row.file} was made from {source}, which cannot be read now; bring that file back, "
                f"or delete {path / rows_name(part[0])} to have it listed as bad"
            )
