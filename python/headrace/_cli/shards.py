"""One shard of a run: keeps it if it is what this run would make, and makes it otherwise."""

import os
from collections.abc import Iterable, Mapping
from concurrent.futures import Future
from typing import NamedTuple

import headrace as hr
from headrace._cli import disk, pieces
from headrace._cli.drafts import Draft, Writer, digest_of_files
from headrace._cli.errors import CommandError
from headrace._cli.folder import Folder, Job, Receipt, rows_name
from headrace._cli.manifest import Row
from headrace._cli.pieces import Part, Piece, Work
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
    for piece in pieces.record(work, part, barred):
        pieces.compute(piece, work.folder.job, device)


def start(
    work: Work, part: Part, device: hr.Device, writer: Writer, barred: Mapping[int, str]
) -> Future[Outcome]:
    """Returns once only writing is left. `barred` gives the errors of sources that must not be opened."""
    folder, number = work.folder, part[0]
    receipt, rows = folder.receipt(number), folder.rows(number)
    if receipt is None:
        objection = "it has no whole receipt, so an earlier release made it or it was cut off" if rows else ""
    elif not (objection := _objection(work, part, device, barred, receipt, rows)):
        kept = Outcome(number, receipt, sum(not row.file for row in rows), kept=True)
        return writer.submit(lambda: kept)
    _refuse_loss(work, part, rows)

    draft, digests = None, []
    for piece in pieces.record(work, part, barred):
        digests += piece.digests()
        computed = pieces.compute(piece, folder.job, device)
        if draft is None:
            # A recipe or device that does not work has failed by now, and has left the folder as it was.
            folder.claim()
            if objection or folder.receipt(number) is None:
                folder.manifest_path.unlink(missing_ok=True)
            draft = Draft(folder, part, writer.scratch)
        writer.submit(draft.add, *computed)
        del computed, piece
    assert draft is not None
    made = work.conditions.describe(), _made_from(folder.job, digests)
    return writer.submit(lambda: Outcome(number, *draft.commit(*made), objection=objection))


def _made_from(job: Job, digests: Iterable[bytes]) -> str:
    return disk.digest_of([repr(job).encode(), *digests]).hex()


def _objection(
    work: Work, part: Part, device: hr.Device, barred: Mapping[int, str], receipt: Receipt, rows: list[Row]
) -> str:
    """Why an earlier run's shard cannot be kept, or nothing.

    The recipe runs again, which only records its steps. So whatever it depends on shows in the digests.
    """
    if receipt.made_with != (now := work.conditions.describe()):
        return f"it was made with {receipt.made_with}, and this is {now}"
    if not _is_whole(work.folder, part[0], receipt, rows):
        return "one of its files is missing, cut or altered"
    digests = []
    for piece in pieces.record(work, part, barred):
        digests += piece.digests()
        failed = Piece(part[1], {place: node for place, node in piece.images.items() if not rows[place].file})
        if pieces.compute(failed, work.folder.job, device)[0]:
            return "a file that was bad can be decoded now"
        del failed, piece
    if _made_from(work.folder.job, digests) != receipt.made_from:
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
        if (
            row.file
            and not os.access(os.path.join(work.base, source), os.R_OK)
            and (path / row.file).exists()
        ):
            raise CommandError(
                f"{path / row.file} was made from {source}, which cannot be read now; bring that file back, "
                f"or delete {path / rows_name(part[0])} to have it listed as bad"
            )
