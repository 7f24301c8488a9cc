"""Opens a shard's sources, as many at a time as memory allows."""

import itertools
import os
from collections import deque
from collections.abc import Iterable, Iterator, Mapping, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from typing import NamedTuple

import headrace as hr
from headrace import _core
from headrace._cli.errors import needing_memory
from headrace._cli.tars import Sample

# A shard's number and sources.
Part = tuple[int, Sequence[str]]

# A stretch is this many neighbouring sources. More at a time would only take more memory.
STRETCH = 256
_STRETCHES_AHEAD = 3
_NOT_OPENED = _core.stand_in("", "")


class Opened(NamedTuple):
    """Neighbouring sources, by their places in the shard."""

    places: range
    nodes: list[_core.Node]
    # The contents of the other members of samples in archives.
    others: Mapping[int, list[bytes]]


# What C++ has opened, and each source as a path, a file's bytes or a stand-in.
_Read = tuple[Opened, list[str | bytes | _core.Node]]


class Reader:
    """Reads `most_bytes` at a time. Relative paths count from `base`.

    Other threads read ahead in the `coming` shards, which must be asked for in their order.
    """

    def __init__(self, base: str, most_bytes: int, with_others: bool, coming: Iterable[Part] = ()) -> None:
        self._base, self._most_bytes, self._wanted = base, most_bytes, slice(None if with_others else 1)
        self._coming = ((part, places) for part in coming for places in _stretches(part))
        self._ahead: deque[tuple[tuple[int, int], Future[_Read], Iterator[_Read]]] = deque()
        self._threads = ThreadPoolExecutor(_STRETCHES_AHEAD, "headrace-reader")

    def close(self) -> None:
        self._threads.shutdown()

    def opened(self, part: Part, barred: Mapping[int, str]) -> Iterator[Opened]:
        """The sources at the places in `barred` get its errors."""
        for stretch in _stretches(part):
            for (places, nodes, others), files in self._taken(part, stretch, barred):
                # Pillow decodes some formats as they are opened, so each thread opens only one at a time.
                is_left = [node.error is not None for node in nodes]
                for run in _runs(is_left, hr.settings.threads):
                    ready = nodes[run.start : run.stop]
                    if left := [at for at in run if is_left[at]]:
                        with needing_memory(part[1][places[at]] for at in left):
                            batch = hr.Batch([files[at] for at in left])
                        for at, node in zip(left, batch._batch.nodes(), strict=True):
                            ready[at - run.start] = node
                    yield Opened(places[run.start : run.stop], ready, others)

    def _taken(self, part: Part, stretch: range, barred: Mapping[int, str]) -> Iterator[_Read]:
        ahead, wanted = self._ahead, (part[0], stretch.start)
        while ahead and ahead[0][0] < wanted:
            ahead.popleft()
        while len(ahead) < _STRETCHES_AHEAD and (later := next(self._coming, None)):
            (number, sources), places = later
            if (number, places.start) >= wanted:
                reads = self._reads(sources, places, {})
                ahead.append(((number, places.start), self._threads.submit(reads.__next__), reads))
        if ahead and ahead[0][0] == wanted and not barred:
            reads = ahead[0][2]
            yield ahead.popleft()[1].result()
        else:
            reads = self._reads(part[1], stretch, barred)
        yield from reads

    def _reads(self, sources: Sequence[str], stretch: range, barred: Mapping[int, str]) -> Iterator[_Read]:
        """Leaves a stand-in for each file that C++ does not open."""
        contents: dict[int, str | _core.Node] = {}
        samples: dict[int, Sample] = {}
        paths = [""] * len(stretch)
        for place, source in enumerate(sources[stretch.start : stretch.stop], stretch.start):
            if place in barred:
                contents[place] = _core.stand_in("", barred[place])
            elif type(source) is not Sample:
                path = os.path.join(self._base, source) if self._base else source
                contents[place] = paths[place - stretch.start] = path
            elif source.error:
                contents[place] = _core.stand_in("", source.error)
            else:
                samples[place] = source
        sizes = _core.file_sizes(paths) if contents else [0] * len(stretch)
        for place, sample in samples.items():
            sizes[place - stretch.start] = sum([member[2] for member in sample.members[self._wanted]])

        for run in _runs(sizes, self._most_bytes):
            places = stretch[run.start : run.stop]
            with needing_memory(sources[places.start : places.stop]):
                members = self._members({place: samples[place] for place in places if place in samples})
                files = [members[place].pop(0) if place in members else contents[place] for place in places]
                batch = _core.open_batch(files, (len(files),), "RGB", lambda left: [_NOT_OPENED] * len(left))
            yield Opened(places, batch.nodes(), members), files

    def _members(self, samples: Mapping[int, Sample]) -> dict[int, list[bytes]]:
        found: dict[int, list[bytes]] = {}
        for archive, group in itertools.groupby(samples, lambda place: samples[place].archive):
            members = {place: samples[place].members[self._wanted] for place in group}
            contents = iter(archive.read(self._base, itertools.chain(*members.values())))
            found |= {place: list(itertools.islice(contents, len(own))) for place, own in members.items()}
        return found


def _stretches(part: Part) -> list[range]:
    places = range(len(part[1]))
    return [places[first : first + STRETCH] for first in places[::STRETCH]]


def _runs(weights: Sequence[int], most: int) -> Iterator[range]:
    """Cuts the indices into runs that weigh at most so much, or have one index."""
    first = total = 0
    for index, weight in enumerate(weights if sum(weights) > most else ()):
        total += weight
        if total > most and index > first:
            yield range(first, index)
            first, total = index, weight
    yield range(first, len(weights))
