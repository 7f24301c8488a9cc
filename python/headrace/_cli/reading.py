"""Opens a shard's sources, as many at a time as memory allows."""

import itertools
import os
from collections.abc import Iterator, Mapping, Sequence
from typing import NamedTuple

import headrace as hr
from headrace import _core
from headrace._cli.errors import needing_memory
from headrace._cli.tars import Sample

# A path, a file's bytes, or a stand-in.
_Content = str | bytes | _core.Node
_NOT_OPENED = _core.stand_in("", "")


class Opened(NamedTuple):
    """Neighbouring sources, by their places in the shard."""

    places: range
    nodes: list[_core.Node]
    # The contents of the other members of samples in archives.
    others: Mapping[int, list[bytes]]


def opened(
    base: str, sources: Sequence[str], barred: Mapping[int, str], most_bytes: int, with_others: bool
) -> Iterator[Opened]:
    """Relative paths count from `base`. The sources at the places in `barred` get its errors."""
    wanted = slice(None if with_others else 1)
    paths = [os.path.join(base, source) for source in sources] if base else sources
    sizes = _core.file_sizes(
        ["" if type(source) is Sample else path for source, path in zip(sources, paths, strict=True)]
    )
    contents: list[_Content] = list(paths)
    samples: dict[int, Sample] = {}
    for place, source in enumerate(sources):
        if place in barred:
            contents[place] = _core.stand_in("", barred[place])
        elif type(source) is Sample and source.error:
            contents[place] = _core.stand_in("", source.error)
        elif type(source) is Sample:
            samples[place] = source
            sizes[place] = sum([member[2] for member in source.members[wanted]])

    for places in _runs(sizes, most_bytes):
        with needing_memory(sources[places.start : places.stop]):
            members = _members(base, {place: samples[place] for place in places if place in samples}, wanted)
            files = [members[place].pop(0) if place in members else contents[place] for place in places]
            nodes = _core.open_batch(
                files, (len(files),), "RGB", lambda left: [_NOT_OPENED] * len(left)
            ).nodes()
        # Pillow decodes some formats as they are opened, so each thread opens only one of those at a time.
        is_left = [node.error is not None for node in nodes]
        for run in _runs(is_left, hr.settings.threads):
            ready = nodes[run.start : run.stop]
            if left := [at for at in run if is_left[at]]:
                with needing_memory(sources[places[at]] for at in left):
                    for at, node in zip(
                        left, hr.Batch([files[at] for at in left])._batch.nodes(), strict=True
                    ):
                        ready[at - run.start] = node
            yield Opened(places[run.start : run.stop], ready, members)


def _runs(weights: Sequence[int], most: int) -> Iterator[range]:
    """Cuts the indices into runs that weigh at most so much, or have one index."""
    first = total = 0
    for index, weight in enumerate(weights):
        total += weight
        if total > most and index > first:
            yield range(first, index)
            first, total = index, weight
    yield range(first, len(weights))


def _members(base: str, samples: Mapping[int, Sample], wanted: slice) -> dict[int, list[bytes]]:
    found: dict[int, list[bytes]] = {}
    for archive, group in itertools.groupby(samples, lambda place: samples[place].archive):
        members = {place: samples[place].members[wanted] for place in group}
        contents = iter(archive.read(base, itertools.chain(*members.values())))
        found |= {place: list(itertools.islice(contents, len(own))) for place, own in members.items()}
    return found
