"""A shard's sources as recorded images, in pieces that fit in memory."""

import contextlib
import os
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from functools import partial

import headrace as hr
from headrace import _core
from headrace._cli.conditions import Conditions
from headrace._cli.errors import is_too_large, needing_memory, reason_for_one
from headrace._cli.folder import Folder, Job
from headrace._cli.reading import STRETCH, Opened, Part, Reader
from headrace._cli.recipes import Recipe
from headrace._io._saving import LONGEST_JPEG_SIDE

# A piece ends once its files and results take this much for each thread, or this much in all.
_BYTES_PER_THREAD = 64 << 20
_MOST_BYTES = 1 << 30
# Several reads wait ahead of a piece, so each is only this part of one.
_READS_IN_PIECE = 8


@dataclass(frozen=True)
class Work:
    """All that a process needs to make shards. Relative paths of sources count from `base`."""

    folder: Folder
    recipe: Recipe
    conditions: Conditions
    base: str = ""

    def reader(self, coming: Iterable[Part] = ()) -> Reader:
        return Reader(self.base, most_bytes() // _READS_IN_PIECE, self.folder.job.is_tar, coming)


@dataclass
class Piece:
    """Neighbouring sources by their places in the shard: the recipe's results, and why others have none."""

    sources: Sequence[str]
    images: dict[int, _core.Node] = field(default_factory=dict)
    errors: dict[int, str] = field(default_factory=dict)
    # The contents of the members that go into a tar with an image.
    others: dict[int, list[bytes]] = field(default_factory=dict)
    # The memory that its files and results take.
    size: int = 0
    is_last: bool = False

    def digests(self) -> list[bytes]:
        """One for each source, in order. Equal digests mean equal pixels, wherever the files lie."""
        found = {place: _core.digest_of([os.fsencode(reason)]) for place, reason in self.errors.items()}
        with needing_memory(self.largest_first()):
            found.update(zip(self.images, _core.content_digests([*self.images.values()]), strict=True))
        for place, contents in self.others.items():
            found[place] += _core.digest_of([b"%a" % [*map(len, contents)], *contents])
        return [found[place] for place in sorted(found)]

    def largest_first(self) -> Iterator[str]:
        for place in sorted(self.images, key=lambda place: -_area(self.images[place].source())):
            yield self.sources[place]


def most_bytes() -> int:
    """The size at which a piece ends."""
    return min(_BYTES_PER_THREAD * hr.settings.threads, _MOST_BYTES, hr.settings.max_output_bytes)


def _area(node: _core.Node) -> int:
    width, height = node.size
    return width * height


def _recorded(apply: Callable[[hr.Batch], hr.Batch], node: _core.Node, source: str) -> _core.Node:
    """The recipe's result for one source, or a stand-in that says why there is none."""
    if node.error is not None:
        return node
    try:
        with needing_memory([source]):
            return apply(hr.Batch._of(_core.Batch([node])))._batch[0]
    except ValueError as error:
        if not is_too_large(error):
            raise
        return _core.stand_in("", reason_for_one(error))


def _in_groups(work: Work, part: Part, opened: Opened) -> Iterator[tuple[range, list[_core.Node]]]:
    """The recipe's results, and their places."""
    job, (number, sources), recipe = work.folder.job, part, work.recipe
    positions, threads = job.places(number), hr.settings.threads
    if recipe.is_native:
        with contextlib.suppress(ValueError):  # One source is to blame, or a stand-in.
            batch = hr.Batch._of(_core.Batch(opened.nodes))
            yield opened.places, recipe.at(job.seed, positions[opened.places.start], batch)._batch.nodes()
            return
    # The user's code may make pixels, so only a few of its results wait outside a piece.
    for first in range(0, len(opened.places), threads):
        places, nodes = opened.places[first : first + threads], opened.nodes[first : first + threads]
        with recipe.applying(job.seed) as apply:
            each = zip(places, nodes, strict=True)
            results = [_recorded(partial(apply, positions[at]), node, sources[at]) for at, node in each]
        yield places, results


def _flaw(node: _core.Node, job: Job) -> str | None:
    if node.error is not None:
        return node.error.reason
    if job.encoding == "jpeg" and (side := max(node.size)) > LONGEST_JPEG_SIDE:
        return f"a side has {side} pixels, but JPEG holds {LONGEST_JPEG_SIDE}; use --format png"
    return None


def record(work: Work, part: Part, barred: Mapping[int, str], reader: Reader) -> Iterator[Piece]:
    """Applies the recipe. The sources at the places in `barred` are not opened, and get its errors."""
    job, sources, limit = work.folder.job, part[1], most_bytes()
    piece = Piece(sources)
    for opened in reader.opened(part, barred):
        for places, results in _in_groups(work, part, opened):
            for place, result, size in zip(
                places, results, _core.footprints(results, job.dtype), strict=True
            ):
                if not (size and result.suits_jpeg) and (flaw := _flaw(result, job)) is not None:
                    piece.errors[place] = flaw
                    continue
                if others := opened.others.get(place):
                    size += sum(map(len, others))
                if piece.images and (piece.size + size > limit or len(piece.images) == STRETCH):
                    yield piece
                    piece = Piece(sources)
                piece.images[place] = result
                piece.size += size
                if others:
                    piece.others[place] = others
    piece.is_last = True
    yield piece
