"""`hr.encode` on decoded photos, and `headrace run` from photos to tar shards, each with its peer."""

import argparse
import io
import itertools
import json
import multiprocessing
import os
import shutil
import statistics
import subprocess
import sys
import tarfile
import tempfile
import time
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Any

import headrace as hr
import PIL.Image
from headrace._cli import inputs

QUALITY = 75
SIDE = 256
_RUN_QUALITY = 95
_SHARD = 256
# On a GPU. With fewer, the time is mostly that of starting Python and CUDA.
_RUN_FILES = 200_000
_IN_MEMORY = "/dev/shm"
_RECIPES = Path(__file__).with_name("recipes.py")


def encode_rate(
    folder: Path, device: hr.Device, seconds: float, runs: int, in_flight: int, **options: Any
) -> float:
    """From RGB on the device to `bytes`. Each thread has its own stream, and its own copy of the pixels."""
    photos = hr.Batch(inputs.find([str(folder)]))
    work = [(hr.compute(photos, device=device, layout="HWC"), hr.Stream(device)) for _ in range(in_flight)]

    def one_thread(own: tuple[list[hr.Tensor], hr.Stream], seconds: float) -> float:
        start, count = time.perf_counter(), 0
        while not count or time.perf_counter() - start < seconds:
            count += len(hr.encode(own[0], stream=own[1], **{"quality": QUALITY, **options}))
        return count / (time.perf_counter() - start)

    with ThreadPoolExecutor(in_flight) as threads:
        rates = [
            sum(threads.map(one_thread, work, [span] * in_flight))
            for span in [seconds / 2] + [seconds] * runs
        ]
    return statistics.median(rates[1:])


def spread(folder: Path, into: Path, count: int, pool_mb: float) -> list[Path]:
    """`count` names in folders of 1,000. They are links to more copies than the CPU's caches hold."""
    photos, made, size = itertools.cycle(inputs.find([str(folder)])), list[Path](), 0
    copies = 0
    for number in range(count):
        path = into / f"{number // 1000:04}" / f"{number:09}.jpg"
        if number % 1000 == 0:
            path.parent.mkdir(parents=True)
        if size < pool_mb * 1e6:
            size += shutil.copyfile(next(photos), path).stat().st_size
            copies += 1
        else:
            os.link(made[number % copies], path)
        made.append(path)
    return made


def _pillow_shard(paths: Sequence[Path], out: Path) -> None:
    with tarfile.open(out / f"{paths[0].stem}.tar", "w") as shard:
        for path in paths:
            image = PIL.Image.open(path).convert("RGB")
            size = [SIDE * side // min(image.size) for side in image.size]
            file = io.BytesIO()
            image.resize(size, PIL.Image.Resampling.BILINEAR).save(file, "JPEG", quality=_RUN_QUALITY)
            member = tarfile.TarInfo(path.name)
            member.size = file.tell()
            file.seek(0)
            shard.addfile(member, file)


def pillow_rate(paths: Sequence[Path], out: Path, rounds: int) -> dict[str, Any]:
    """A process on each core. Their start is not counted."""
    cores = hr.settings.threads
    out.mkdir()
    shards = [(paths[first : first + _SHARD], out) for first in range(0, len(paths), _SHARD)][
        : rounds * cores
    ]
    with multiprocessing.get_context("spawn").Pool(cores) as pool:
        pool.starmap(_pillow_shard, [([path] * 8, out) for path in paths[: 4 * cores]], 1)
        start = time.perf_counter()
        pool.starmap(_pillow_shard, shards, 1)
        rate = sum(len(shard) for shard, _ in shards) / (time.perf_counter() - start)
    return {"name": f"Pillow, {cores} processes", "images_per_second": rate}


def run_rates(folder: Path, device: hr.Device, seconds: float, pool_mb: float) -> list[dict[str, Any]]:
    """Our time is that of the whole command, from Python's start to the manifest."""
    count = max(int(seconds * 100 * hr.settings.threads), 1) if device.type == "cpu" else _RUN_FILES
    with tempfile.TemporaryDirectory(dir=_IN_MEMORY) as name:
        place = Path(name)
        paths = spread(folder, place / "in", count, pool_mb)
        command = [
            "run",
            f"{place}/in",
            f"--recipe={_RECIPES}:small",
            "--format=jpeg",
            "--tar",
            f"--device={device}",
        ]
        start = time.perf_counter()
        subprocess.run(
            [sys.executable, "-m", "headrace", *command, "--out", place / "out"],
            check=True,
            stdout=sys.stderr,
        )
        ours = {"images_per_second": count / (time.perf_counter() - start), "images": count}
        return [ours, pillow_rate(paths, place / "pillow", max(int(seconds / 2), 1))]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("work", choices=["encode", "run"])
    parser.add_argument("folder", type=Path)
    parser.add_argument("--device", type=hr.Device, default=None)
    parser.add_argument("--seconds", type=float, default=1.0)
    parser.add_argument("--runs", type=int, default=5)
    parser.add_argument("--pool-mb", type=float, default=1000.0)
    parser.add_argument("--in-flight", type=int, default=1)
    args = parser.parse_args()
    device = hr.Device(args.device)
    if args.work == "run":
        ours, peer = run_rates(args.folder, device, args.seconds * args.runs, args.pool_mb)
        print(json.dumps(ours | {"peer": peer}))
    else:
        rate = encode_rate(args.folder, device, args.seconds, args.runs, args.in_flight)
        print(json.dumps({"images_per_second": rate}))


if __name__ == "__main__":
    main()
