"""A piece's recorded images as pixels or as picture files."""

from collections import defaultdict
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from typing import Any, NamedTuple

from numpy.typing import NDArray

import headrace as hr
from headrace import _core
from headrace._cli import disk
from headrace._cli.errors import CommandError, needing_memory
from headrace._cli.folder import Folder, Job
from headrace._cli.pieces import Piece
from headrace._io import _pillow, _saving

_PICTURE_MODES = {"jpeg": ("1", "L", "RGB", "CMYK"), "png": ("1", "L", "LA", "RGB", "RGBA")}


class Stack(NamedTuple):
    """Images of one size, mode and type, and the row of each good one by its place in the shard."""

    kind: tuple[tuple[int, int], str, str]
    pixels: NDArray[Any]
    rows: dict[int, int]


@dataclass
class Computed:
    """On the host, and by places in the shard. A job makes either stacks or pictures."""

    errors: dict[int, str]
    stacks: list[Stack] = field(default_factory=list)
    pictures: dict[int, bytes] = field(default_factory=dict)


def compute(piece: Piece, folder: Folder, number: int, device: hr.Device) -> Computed:
    """`number` is that of the piece's shard."""
    job, computed, images = folder.job, Computed(dict(piece.errors)), piece.images
    # On one stream, each thread's batch would wait for the others'.
    stream = hr.Stream(device)
    with needing_memory(piece.largest_first()):
        if job.encoding == "jpeg" and job.quality is not None:
            places = [place for place, node in images.items() if node.suits_jpeg]
            files, failures = _core.encode_jpeg(
                [images[at] for at in places], device, stream, False, job.quality
            )
            computed.pictures.update(zip(places, files, strict=True))
            images = {place: node for place, node in images.items() if place not in computed.pictures}
            for error in failures:
                computed.errors[places[error.index or 0]] = error.reason
                del computed.pictures[places[error.index or 0]]
        for stack in _stacks(images, job, device, stream, computed.errors):
            if job.encoding == "npy":
                computed.stacks.append(stack)
            else:
                computed.pictures |= _saved_by_pillow(stack, folder, number)
    return computed


def _stacks(
    images: Mapping[int, _core.Node], job: Job, device: hr.Device, stream: hr.Stream, errors: dict[int, str]
) -> Iterator[Stack]:
    """It adds to `errors` those of the images that it leaves out."""
    alike = defaultdict(list)
    for place, node in images.items():
        alike[node.size, node.as_form("picture").mode, node.dtype].append(place)
    for (size, mode, made), places in alike.items():
        if job.encoding != "npy" and (made != "uint8" or mode not in _PICTURE_MODES[job.encoding]):
            raise CommandError(
                f"the recipe gives {made} {mode} images, which {job.encoding} cannot hold; use --format npy, "
                "or end the recipe before ToTensor"
            )
        layout = "NCHW" if job.encoding == "npy" else "NHWC"
        batch = hr.Batch._of(_core.Batch([images[place] for place in places]))
        tensor = hr.stack(
            batch, device=device, stream=stream, dtype=job.dtype, layout=layout, on_error="zeros"
        )
        errors |= {places[error.index or 0]: error.reason for error in tensor.failures}
        if rows := {place: row for row, place in enumerate(places) if place not in errors}:
            yield Stack((size, mode, made), tensor.to("cpu", stream=stream).numpy(), rows)


def _saved_by_pillow(stack: Stack, folder: Folder, number: int) -> dict[int, bytes]:
    job = folder.job
    options = {"quality": job.quality} if job.encoding == "jpeg" else {}

    def save(place: int) -> bytes:
        with disk.writing(folder.path / job.picture_file(number, place)):
            image = _pillow.to_image(stack.pixels[stack.rows[place]], stack.kind[1])
            return _saving.saved(image, job.encoding, **options)

    return dict(zip(stack.rows, _pillow.in_parallel(save, [*stack.rows]), strict=True))
