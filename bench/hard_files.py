"""Files that are slow to decode, alone and in a batch of photos."""

import io
from collections.abc import Callable
from pathlib import Path
from typing import Any, NamedTuple

import headrace as hr
import numpy as np
from headrace._cli import inputs
from PIL import Image
from recipes import large
from timing import median_time

BATCH = 256


def _noise(photo: Image.Image) -> Image.Image:
    return Image.fromarray(np.random.default_rng(0).integers(0, 256, (1000, 1000, 3), dtype=np.uint8))


def _checks(photo: Image.Image) -> Image.Image:
    return Image.fromarray((np.indices((1500, 1500)).sum(0) % 2 * 255).astype(np.uint8)).convert("RGB")


def _on_white(photo: Image.Image) -> Image.Image:
    sheet = Image.new("RGB", (2000, 2000), "white")
    sheet.paste(photo.resize((1500, 1000)), (250, 500))
    return sheet


def _flat(photo: Image.Image) -> Image.Image:
    return Image.new("RGB", (4000, 3000), (90, 140, 200))


class File(NamedTuple):
    description: str
    # What it shows, given a photo.
    draw: Callable[[Image.Image], Image.Image]
    options: dict[str, Any]


KINDS = {
    "flat": File("12 megapixels of one colour", _flat, {"quality": 90}),
    "on-white": File("A photo on 4 megapixels of white", _on_white, {"quality": 95, "optimize": True}),
    "checks": File("2 megapixels of one-pixel checks", _checks, {"quality": 90}),
    "noise": File("A megapixel of noise at quality 100", _noise, {"quality": 100}),
    "noise-optimised": File("The same, with optimised codes", _noise, {"quality": 100, "optimize": True}),
    "progressive": File("A progressive photo", lambda photo: photo, {"quality": 95, "progressive": True}),
}


def times(kind: str, folder: Path, device: hr.Device, seconds: float) -> list[dict[str, Any]]:
    """Our median time to decode the file, and Pillow's. Ours also has a batch's, with it and without."""
    photos = [Path(path).read_bytes() for path in inputs.find([str(folder)])[:BATCH]]
    _, draw, options = KINDS[kind]
    buffer, stream = io.BytesIO(), hr.Stream(device)
    draw(Image.open(io.BytesIO(photos[0])).convert("RGB")).save(buffer, "JPEG", **options)
    file = buffer.getvalue()

    def decode(file: bytes) -> None:
        hr.compute(hr.Batch([file]), stream=stream)
        stream.synchronize()

    def resize(files: list[bytes]) -> None:
        hr.stack(large(hr.Batch(files)), stream=stream, dtype="float16")
        stream.synchronize()

    ours = median_time("Headrace", decode, [file] * 3, seconds)
    for name, files in {"with": [*photos[1:], file], "without": photos}.items():
        ours[f"batch_{name}_it"] = median_time(name, resize, [files], seconds)["milliseconds"]
    return [
        ours,
        median_time("Pillow", lambda file: Image.open(io.BytesIO(file)).load(), [file] * 3, seconds),
    ]
