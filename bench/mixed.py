"""The photos as progressive JPEG: all of them against Pillow, and 2% of them against none."""

import io
import math
import multiprocessing
import os
import random
import statistics
import tempfile
from collections.abc import Callable
from concurrent.futures import ProcessPoolExecutor
from itertools import repeat
from pathlib import Path
from typing import Any

from headrace._cli import inputs
from PIL import Image
from timing import durations_of

ONE_IN = 50
MOST_PHOTOS = 256
# A loader starts with three batches in flight, and goes up to eight while it waits for files such as these.
FIRST_IN_FLIGHT, MOST_IN_FLIGHT = 3, 8
CORES = len(os.sched_getaffinity(0))

# Gives our rate on the files of a list, with so many batches in flight.
_Measure = Callable[[str, int], dict[str, Any]]


def _processes() -> ProcessPoolExecutor:
    return ProcessPoolExecutor(CORES, multiprocessing.get_context("fork"))


def _is_clean(path: str) -> bool:
    try:
        with Image.open(path) as photo:
            return photo.format == "JPEG" and photo.mode != "CMYK" and not photo.info.get("progressive")
    except OSError:
        return False


def _made_progressive(path: str, target: Path) -> str:
    with Image.open(path) as photo:
        photo.save(target, quality="keep", subsampling="keep", progressive=True)
    return str(target)


def both_kinds(folder: Path, scratch: str) -> tuple[list[str], list[str]]:
    """The paths of baseline photos, and of progressive copies with the same quality and sampling."""
    found = inputs.find([str(folder.resolve())])
    clean = list(filter(_is_clean, found[:: max(len(found) // MOST_PHOTOS, 1)]))[:MOST_PHOTOS]
    targets = [Path(scratch, f"{n}.jpg") for n in range(len(clean))]
    with _processes() as processes:
        return clean, list(processes.map(_made_progressive, clean, targets))


def _listed(paths: list[str], scratch: str) -> str:
    Path(scratch, "list").write_bytes(os.fsencode("\n".join(paths)))
    return f"@{scratch}/list"


def _pillows_crop(file: bytes) -> None:
    """It stops at bytes, so Pillow is spared normalising and collating."""
    image, scale = Image.open(io.BytesIO(file)), math.sqrt(random.uniform(0.08, 1))
    box = 0, 0, math.ceil(image.width * scale), math.ceil(image.height * scale)
    image.convert("RGB").crop(box).resize((224, 224), Image.Resampling.BILINEAR).tobytes()


def _pillows_rate(paths: list[str], seconds: float) -> float:
    files = [Path(path).read_bytes() for path in paths]
    return 1 / statistics.mean(durations_of(_pillows_crop, files, seconds))


def against_pillow(folder: Path, measure: _Measure, seconds: float, runs: int) -> list[dict[str, Any]]:
    with tempfile.TemporaryDirectory() as scratch:
        _, paths = both_kinds(folder, scratch)
        shares = [paths[core % len(paths) :: CORES] for core in range(CORES)]
        with _processes() as processes:
            rates = [sum(processes.map(_pillows_rate, shares, repeat(seconds))) for _ in range(runs)]
        peer = {"name": f"Pillow on {CORES} cores", "images_per_second": statistics.median(rates)}
        return [measure(_listed(paths, scratch), FIRST_IN_FLIGHT), peer | {"runs": rates}]


def against_clean(folder: Path, measure: _Measure) -> list[dict[str, Any]]:
    with tempfile.TemporaryDirectory() as scratch:
        clean, progressive = both_kinds(folder, scratch)
        mixed = measure(_listed(clean * (ONE_IN - 1) + progressive, scratch), MOST_IN_FLIGHT)
        return [
            mixed,
            measure(_listed(clean, scratch), FIRST_IN_FLIGHT) | {"name": "The same photos, all baseline"},
        ]
