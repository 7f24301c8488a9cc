"""One shard of a run: its sources to pixels, and the pixels to files."""

import os
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field
from functools import partial
from typing import Any

import numpy as np
from numpy.typing import NDArray

import headrace as hr
from headrace import _pillow, _random
from headrace._cli.errors import CommandError, is_too_large, why_too_large
from headrace._cli.folder import Folder
from headrace._cli.manifest import Row
from headrace._cli.recipes import Recipe

_PICTURE_MODES = {"jpeg": ("1", "L", "RGB", "CMYK"), "png": ("1", "L", "LA", "RGB", "RGBA")}
_LONGEST_JPEG_SIDE = 65500

# A shard's number and sources.
Part = tuple[int, Sequence[str]]


@dataclass(frozen=True)
class _Stack:
    """Images of one size and mode, and their places in the shard."""

    places: list[int]
    mode: str
    pixels: NDArray[Any]


@dataclass(frozen=True)
class Shard:
    number: int
    sources: Sequence[str]
    stacks: list[_Stack] = field(default_factory=list)
    errors: dict[int, str] = field(default_factory=dict)


@dataclass(frozen=True)
class Work:
    """All that a process needs to make shards. Relative paths of sources count from `base`."""

    folder: Folder
    recipe: Recipe
    base: str = ""


def _recorded(work: Work, number: int, sources: Sequence[str], barred: dict[int, str]) -> hr.Batch:
    """Applies the recipe. The images that it would make too large are added to `barred`."""
    job = work.folder.job
    paths = [os.path.join(work.base, source) for source in sources]

    def apply(places: Sequence[int]) -> hr.Batch:
        with _random.seed_at(job.seed, job.places(number)[places[0]]):
            return work.recipe(hr.Batch([b"" if place in barred else paths[place] for place in places]))

    try:
        return apply(range(len(paths)))
    except ValueError as error:
        if not is_too_large(error):
            raise
    for place in range(len(paths)):
        if reason := why_too_large(partial(apply, [place])):
            barred[place] = reason
    return apply(range(len(paths)))


def compute(
    work: Work,
    number: int,
    sources: Sequence[str],
    device: hr.Device,
    barred: Mapping[int, str] | None = None,
) -> Shard:
    """The pixels of a shard's good sources, on the host, and the errors of the others.

    The sources at the places in `barred` are not opened, and get the errors that it gives.
    """
    job, barred = work.folder.job, dict(barred or {})
    batch = _recorded(work, number, sources, barred)
    shard = Shard(number, sources)
    alike = defaultdict(list)
    for place, node in enumerate(batch._batch.nodes()):
        if node.error is not None:
            shard.errors[place] = barred.get(place, node.error.reason)
        elif job.format == "jpeg" and max(node.size) > _LONGEST_JPEG_SIDE:
            shard.errors[place] = (
                f"a side has {max(node.size)} pixels, but JPEG holds {_LONGEST_JPEG_SIDE}; use --format png"
            )
        else:
            alike[node.size, node.mode, node.dtype].append(place)
    for (_, mode, made), places in alike.items():
        if job.format != "npy" and (made != "uint8" or mode not in _PICTURE_MODES[job.format]):
            raise CommandError(
                f"the recipe gives {made} {mode} images, which {job.format} cannot hold; use --format npy, "
                "or end the recipe before ToTensor"
            )
        layout = "NCHW" if job.format == "npy" else "NHWC"
        tensor = hr.stack(batch[places], device=device, dtype=job.dtype, layout=layout, on_error="zeros")
        shard.errors.update({places[error.index or 0]: error.reason for error in tensor.failures})
        if good := [row for row, place in enumerate(places) if place not in shard.errors]:
            pixels = tensor.numpy()[good] if tensor.failures else tensor.numpy()
            shard.stacks.append(_Stack([places[row] for row in good], mode, pixels))
    return shard


def write(shard: Shard, folder: Folder) -> None:
    """Writes the shard's files, and then its part of the manifest."""
    rows = {place: Row(shard.sources[place], error=reason) for place, reason in shard.errors.items()}
    rows.update((_write_arrays if folder.job.format == "npy" else _write_pictures)(shard, folder))
    folder.complete_shard(shard.number, (rows[place] for place in sorted(rows)))


def _write_arrays(shard: Shard, folder: Folder) -> Iterator[tuple[int, Row]]:
    for count, stack in enumerate(shard.stacks):
        name = f"{shard.number:06}{f'-{count}' if count else ''}.npy"
        with folder.writing(name) as file:
            np.save(file, stack.pixels, allow_pickle=False)
        for row, place in enumerate(stack.places):
            yield place, Row(shard.sources[place], name, str(row))


def _write_pictures(shard: Shard, folder: Folder) -> Iterator[tuple[int, Row]]:
    job = folder.job
    extension, settings = ("jpg", {"quality": job.quality}) if job.format == "jpeg" else ("png", {})

    def save(stack: _Stack, row: int) -> tuple[int, Row]:
        place = stack.places[row]
        name = f"{shard.number:06}/{job.places(shard.number)[place]:09}.{extension}"
        with folder.writing(name) as file:
            _pillow.to_image(stack.pixels[row], stack.mode).save(file, job.format, **settings)
        return place, Row(shard.sources[place], name)

    with ThreadPoolExecutor(hr.settings.threads) as pool:
        saved = [pool.submit(save, stack, row) for stack in shard.stacks for row in range(len(stack.places))]
    return (future.result() for future in saved)
