"""PNG files to training batches, with Headrace and with Pillow on all cores. The files are made of photos."""

import argparse
import io
import itertools
import json
import math
import multiprocessing
import os
import random
import statistics
import time
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import headrace as hr
from headrace import transforms as T
from headrace._cli import inputs
from PIL import Image
from recipes import MEAN, STD
from timing import durations_of

CORES = len(os.sched_getaffinity(0))
MOST_PHOTOS = 256
SCENE, TILE, CROP = (2048, 1024), (512, 256), (1024, 512)
CLASSES = 19

Sample = tuple[bytes, ...]
_NORMALISE = T.Compose([T.ToTensor(), T.Normalize(MEAN, STD)])
_TRAIN = T.Compose([T.RandomResizedCrop(224), T.RandomHorizontalFlip(), _NORMALISE])


def as_png(image: Image.Image) -> bytes:
    image.save(buffer := io.BytesIO(), "PNG")
    return buffer.getvalue()


def photo(paths: Sequence[str], index: int) -> Sample:
    return (as_png(Image.open(paths[index % len(paths)]).convert("RGB")),)


def scene(paths: Sequence[str], index: int) -> Sample:
    """A mosaic of photos, and a palette mask with a few hundred regions."""
    image = Image.new("RGB", SCENE)
    corners = list(itertools.product(range(0, SCENE[0], TILE[0]), range(0, SCENE[1], TILE[1])))
    for place, corner in enumerate(corners, index * len(corners)):
        tile = Image.open(paths[place % len(paths)]).convert("RGB")
        image.paste(tile.resize((TILE[0], max(tile.height, TILE[1]))).crop((0, 0, *TILE)), corner)
    levels = image.convert("L").reduce(128).resize(SCENE, Image.Resampling.BICUBIC)
    mask = levels.point(lambda level: level * CLASSES // 256)
    mask.putpalette(bytes(range(3 * CLASSES)))
    return as_png(image), as_png(mask)


def random_box(size: tuple[int, int], part: tuple[int, int]) -> tuple[int, int, int, int]:
    x, y = (random.randint(0, whole - side) for whole, side in zip(size, part, strict=True))
    return x, y, x + part[0], y + part[1]


def our_photos(samples: list[Sample], stream: hr.Stream) -> None:
    hr.stack(_TRAIN(hr.Batch([file for (file,) in samples])), stream=stream, dtype="float16")


def pillows_photo(sample: Sample) -> None:
    image = Image.open(io.BytesIO(sample[0]))
    scale = math.sqrt(random.uniform(0.08, 1))
    box = random_box(image.size, (math.ceil(image.width * scale), math.ceil(image.height * scale)))
    image.crop(box).resize((224, 224), Image.Resampling.BILINEAR).tobytes()


def our_scenes(samples: list[Sample], stream: hr.Stream) -> None:
    boxes = [random_box(SCENE, CROP) for _ in samples]
    images, masks = (hr.Batch(files, mode=None).crop(boxes) for files in zip(*samples, strict=True))
    hr.stack(_NORMALISE(images), stream=stream, dtype="float16")
    hr.stack(masks, stream=stream)


def pillows_scene(sample: Sample) -> None:
    box = random_box(SCENE, CROP)
    for file in sample:
        Image.open(io.BytesIO(file)).crop(box).tobytes()


@dataclass(frozen=True)
class Work:
    make: Callable[[Sequence[str], int], Sample]
    batch_size: int
    ours: Callable[[list[Sample], hr.Stream], None]
    pillows: Callable[[Sample], None]
    """It stops at bytes, so Pillow is spared normalising and collating."""


KINDS = {
    "png": Work(photo, 256, our_photos, pillows_photo),
    "png-scenes": Work(scene, 16, our_scenes, pillows_scene),
}


def samples_of(work: Work, folder: Path) -> list[Sample]:
    paths = inputs.find([str(folder)])[:MOST_PHOTOS]
    with multiprocessing.get_context("fork").Pool(CORES) as processes:
        return processes.starmap(work.make, [(paths, index) for index in range(work.batch_size)])


def _pillow_loop(work: Work, samples: list[Sample], seconds: float) -> float:
    return 1 / statistics.mean(durations_of(work.pillows, samples, seconds))


def pillow_rate(work: Work, samples: list[Sample], seconds: float) -> float:
    shares = [(work, samples[core % len(samples) :: CORES], seconds) for core in range(CORES)]
    with multiprocessing.get_context("fork").Pool(CORES) as processes:
        return sum(processes.starmap(_pillow_loop, shares, 1))


def copies_of(samples: list[Sample], size: float) -> list[list[Sample]]:
    """Batches of at least `size` bytes in all, so that no cache of the CPU holds them."""
    count = math.ceil(size / sum(len(file) for sample in samples for file in sample))
    return [[tuple(bytes(memoryview(file)) for file in sample) for sample in samples] for _ in range(count)]


def our_rate(work: Work, batches: list[list[Sample]], streams: list[hr.Stream], seconds: float) -> float:
    """With a batch in flight on each stream."""
    start, turns = time.perf_counter(), itertools.cycle(batches)

    def loop(stream: hr.Stream) -> int:
        count = 0
        while not count or time.perf_counter() < start + seconds:
            work.ours(next(turns), stream)
            count += work.batch_size
        stream.synchronize()
        return count

    with ThreadPoolExecutor(len(streams)) as threads:
        return sum(threads.map(loop, streams)) / (time.perf_counter() - start)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("kind", choices=KINDS)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--device")
    parser.add_argument("--seconds", type=float, default=1.0)
    parser.add_argument("--runs", type=int, default=5)
    parser.add_argument("--pool-mb", type=float, default=1000.0)
    parser.add_argument("--in-flight", type=int, default=3, help="(default: as a loader starts with)")
    args = parser.parse_args()
    work = KINDS[args.kind]
    samples = samples_of(work, args.folder)
    theirs = [pillow_rate(work, samples, args.seconds) for _ in range(args.runs)]
    streams = [hr.Stream(args.device) for _ in range(args.in_flight)]
    batches = copies_of(samples, args.pool_mb * 1e6)
    _warm_up, *ours = (our_rate(work, batches, streams, args.seconds) for _ in range(args.runs + 1))
    result: dict[str, Any] = {"images_per_second": statistics.median(ours), "runs": ours}
    peer = {
        "name": f"Pillow on {CORES} cores",
        "images_per_second": statistics.median(theirs),
        "runs": theirs,
    }
    print(json.dumps(result | {"peer": peer}))


if __name__ == "__main__":
    main()
