"""Measure images per second, from encoded bytes in memory to a batch on the device."""

import argparse
import json
import random
import statistics
import time
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import headrace as hr
from headrace._cli import inputs, options, progress, recipes, verify
from headrace._cli.pool import Pool

_CHECKED_PER_RUN = 8
_WARM_UP_SHARE = 0.5

_Pixels = hr.Tensor | list[hr.Tensor]


def add_arguments(parser: argparse.ArgumentParser) -> None:
    options.add_inputs(parser)
    options.add_recipe(parser, "imagenet-train")
    options.add_device(parser)
    parser.add_argument(
        "--dtype",
        choices=["uint8", "float16", "bfloat16", "float32"],
        help="(default: float16 where the recipe gives floats)",
    )
    count, amount = options.positive(int), options.positive(float)
    parser.add_argument("--seconds", type=amount, default=1.0, metavar="S", help="of each run (default: 1)")
    parser.add_argument("--runs", type=count, default=5, metavar="N", help="for the median (default: 5)")
    parser.add_argument(
        "--pool-mb", type=amount, default=1000.0, metavar="MB", help="of files in memory (default: 1000)"
    )
    parser.add_argument("--json", action="store_true", help="print one JSON object")


@dataclass(frozen=True)
class _Run:
    """A timed run, and its last batch."""

    images_per_second: float
    place: int
    batch: hr.Batch
    pixels: _Pixels


def _time(
    pool: Pool, make: Callable[[list[bytes]], tuple[hr.Batch, _Pixels]], stream: hr.Stream, seconds: float
) -> _Run:
    stream.synchronize()
    images, start = 0, time.perf_counter()
    while not images or time.perf_counter() - start < seconds:
        place, files = pool.take()
        batch, pixels = make(files)
        images += len(files)
    stream.synchronize()
    return _Run(images / (time.perf_counter() - start), place, batch, pixels)


def _check(run: _Run, pool: Pool) -> list[bool]:
    """Compares some of the last batch's images with Pillow's, and says which were compared exactly."""
    rows = random.Random(run.place).sample(range(len(run.batch)), min(_CHECKED_PER_RUN, len(run.batch)))
    if isinstance(run.pixels, list):
        dtype, arrays = run.pixels[0].dtype, [run.pixels[row].numpy() for row in rows]
    else:
        dtype, arrays = run.pixels.dtype, list(run.pixels.numpy()[rows])
    return [
        verify.against_pillow(run.batch._batch[row], array, dtype, pool.name(run.place + row))
        for row, array in zip(rows, arrays, strict=True)
    ]


def measure(args: argparse.Namespace) -> dict[str, Any]:
    """Times the recipe, and returns what `--json` prints."""
    recipe, device = recipes.load(args.recipe), options.device_of(args)
    pool = Pool(inputs.find(args.inputs), round(args.pool_mb * 1e6), args.batch_size, device)
    stream = hr.Stream(device)
    made = recipe(hr.Batch(pool.data[:1]))._batch[0].dtype
    dtype = args.dtype or ("float16" if "float" in made else made)
    finish = hr.compute if recipe.transform is None else hr.stack

    def make(files: list[bytes]) -> tuple[hr.Batch, _Pixels]:
        batch = recipe(hr.Batch(files))
        return batch, finish(batch, stream=stream, dtype=dtype)

    rates, checks = [], []
    with hr.seed(args.seed), progress.bar(args.runs, "runs", leave=False) as bar:
        _time(pool, make, stream, args.seconds * _WARM_UP_SHARE)
        for _ in range(args.runs):
            run = _time(pool, make, stream, args.seconds)
            rates.append(run.images_per_second)
            checks += _check(run, pool)
            del run  # or its tensor would make the next run allocate another
            bar.update()
    rate = statistics.median(rates)
    return {
        "images_per_second": rate,
        "runs": rates,
        "megabytes_per_second": rate * pool.size / len(pool.data) / 1e6,
        "recipe": args.recipe,
        "device": str(device),
        "hardware": device.name,
        "threads": hr.settings.threads,
        "batch_size": args.batch_size,
        "dtype": dtype,
        "seconds": args.seconds,
        "files": pool.files,
        "left_out": pool.left_out,
        "pool_images": len(pool.data),
        "pool_bytes": pool.size,
        "checked": len(checks),
        "exact": all(checks),
        "version": hr.__version__,
    }


def _report(result: dict[str, Any]) -> str:
    runs = result["runs"]
    return (
        "{recipe} on {device} ({hardware}): batch {batch_size}, {dtype}, {threads} host threads\n"
        "pool: {megabytes:,.1f} MB, {pool_images:,} shuffled copies of {files:,} files\n"
        "{images_per_second:,.0f} images/s, {megabytes_per_second:,.0f} MB/s "
        "(median of {count} runs of {seconds:g} s, from {low:,.0f} to {high:,.0f})\n"
        "{checked} images of the timed output equal Pillow's {how}"
    ).format(
        **result,
        megabytes=result["pool_bytes"] / 1e6,
        count=len(runs),
        low=min(runs),
        high=max(runs),
        how="in every byte" if result["exact"] else "to rounding, since the recipe resizes floats",
    )


def main(args: argparse.Namespace) -> None:
    result = measure(args)
    print(json.dumps(result) if args.json else _report(result))
