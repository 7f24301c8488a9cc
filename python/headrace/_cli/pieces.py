"""A shard's sources as recorded images and then as pixels, in pieces that fit in memory."""

import os
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, NamedTuple

from numpy.typing import NDArray

import headrace as hr
from headrace import _core
from headrace._cli import disk
from headrace._cli.conditions import Conditions
from headrace._cli.errors import CommandError, is_too_large, needing_memory, reason_for_one
from headrace._cli.folder import Folder, Job
from headrace._cli.recipes import Recipe
from headrace._io import _pillow

_PICTURE_MODES = {"jpeg": ("1", "L", "RGB", "CMYK"), "png": ("1", "L", "LA", "RGB", "RGBA")}
_LONGEST_JPEG_SIDE = 65500
# A piece ends once its files and results take this much for each thread, or this much in all.
_BYTES_PER_THREAD = 64 << 20
_MOST_BYTES = 1 << 30

# A shard's number and sources.
Part = tuple[int, Sequence[str]]


@dataclass(frozen=True)
class Work:
    """All that a process needs to make shards. Relative paths of sources count from `base`."""

    folder: Folder
    recipe: Recipe
    conditions: Conditions
    base: str = ""


@dataclass
class Piece:
    """Neighbouring sources by their places in the shard: the recipe's results, and why others have none."""

    sources: Sequence[str]
    images: dict[int, _core.Node] = field(default_factory=dict)
    errors: dict[int, str] = field(default_factory=dict)

    def digests(self) -> list[bytes]:
        """One for each source, in order. Equal digests mean equal pixels, wherever the files lie."""
        places, threads = list(self.images), hr.settings.threads

        def of_share(share: list[int]) -> dict[int, bytes]:
            return {place: disk.digest_of([self.images[place].content()]) for place in share}

        found = {place: disk.digest_of([os.fsencode(reason)]) for place, reason in self.errors.items()}
        shares = [places[first::threads] for first in range(min(threads, len(places)))]
        with needing_memory(self.largest_first()):
            for digests in _pillow.in_parallel(of_share, shares):
                found |= digests
        return [found[place] for place in sorted(found)]

    def largest_first(self) -> Iterator[str]:
        for place in sorted(self.images, key=lambda place: -_area(self.images[place].source())):
            yield self.sources[place]


class Stack(NamedTuple):
    """Images of one size, mode and type, and the row of each good one by its place in the shard."""

    kind: tuple[tuple[int, int], str, str]
    pixels: NDArray[Any]
    rows: dict[int, int]


def _area(node: _core.Node) -> int:
    return node.size[0] * node.size[1]


def _opened(work: Work, sources: Sequence[str], barred: Mapping[int, str]) -> Iterator[_core.Node]:
    """Opens one file for each thread at a time, since Pillow decodes some formats as they are opened."""
    threads = hr.settings.threads
    for first in range(0, len(sources), threads):
        places = range(len(sources))[first : first + threads]
        names = [sources[place] for place in places if place not in barred]
        with needing_memory(names):
            nodes = hr.Batch([os.path.join(work.base, name) for name in names])._batch.nodes()
        for place in places:
            yield _core.stand_in("", barred[place]) if place in barred else nodes.pop(0)


def _recorded(work: Work, node: _core.Node, position: int) -> _core.Node | str:
    """The recipe's result for one source, or why there is none."""
    job = work.folder.job
    if node.error is None:
        try:
            node = work.recipe.at(job.seed, position, hr.Batch._of(_core.Batch([node])))._batch[0]
        except ValueError as error:
            if not is_too_large(error):
                raise
            return reason_for_one(error)
    if node.error is not None:
        return node.error.reason
    if job.format == "jpeg" and max(node.size) > _LONGEST_JPEG_SIDE:
        return f"a side has {max(node.size)} pixels, but JPEG holds {_LONGEST_JPEG_SIDE}; use --format png"
    return node


def record(work: Work, part: Part, barred: Mapping[int, str]) -> Iterator[Piece]:
    """Applies the recipe. The sources at the places in `barred` are not opened, and get its errors."""
    job, (number, sources) = work.folder.job, part
    most_bytes = min(_BYTES_PER_THREAD * hr.settings.threads, _MOST_BYTES, hr.settings.max_output_bytes)
    piece, held, positions = Piece(sources), 0, job.places(number)
    for place, node in enumerate(_opened(work, sources, barred)):
        with needing_memory([sources[place]]):
            result = _recorded(work, node, positions[place])
        if isinstance(result, str):
            piece.errors[place] = result
            continue
        value_bytes = 1 if (job.dtype or result.dtype) == "uint8" else 4
        size = _area(result) * result.channels * value_bytes + _core.Batch([result]).packed_bytes
        if piece.images and held + size > most_bytes:
            yield piece
            piece, held = Piece(sources), 0
        piece.images[place] = result
        held += size
    yield piece


def compute(piece: Piece, job: Job, device: hr.Device) -> tuple[list[Stack], dict[int, str]]:
    """The pixels of a piece's good sources, on the host, and the errors of the others."""
    alike, stacks, errors = defaultdict(list), [], dict(piece.errors)
    for place, node in piece.images.items():
        alike[node.size, node.as_form("picture").mode, node.dtype].append(place)
    for (size, mode, made), places in alike.items():
        if job.format != "npy" and (made != "uint8" or mode not in _PICTURE_MODES[job.format]):
            raise CommandError(
                f"the recipe gives {made} {mode} images, which {job.format} cannot hold; use --format npy, "
                "or end the recipe before ToTensor"
            )
        layout = "NCHW" if job.format == "npy" else "NHWC"
        batch = hr.Batch._of(_core.Batch([piece.images[place] for place in places]))
        with needing_memory(piece.largest_first()):
            tensor = hr.stack(batch, device=device, dtype=job.dtype, layout=layout, on_error="zeros")
            errors |= {places[error.index or 0]: error.reason for error in tensor.failures}
            if rows := {place: row for row, place in enumerate(places) if place not in errors}:
                stacks.append(Stack((size, mode, made), tensor.numpy(), rows))
    return stacks, errors
