"""Measure images per second, from encoded bytes in memory to a batch on the device."""

import argparse
import itertools
import json
import multiprocessing
import random
import statistics
import time
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from typing import Any

import headrace as hr
from headrace import _random
from headrace._cli import inputs, options, progress, recipes, verify
from headrace._cli.errors import CommandError, one_line
from headrace._cli.pool import Pool
from headrace._processes import gpus

_CHECKED_PER_RUN = 8
_WARM_UP_SHARE = 0.5

_Pixels = hr.Tensor | list[hr.Tensor]
_Make = Callable[[list[bytes], hr.Stream], tuple[hr.Batch, _Pixels]]


def add_arguments(parser: argparse.ArgumentParser) -> None:
    options.add_inputs(parser)
    options.add_recipe(parser, "imagenet-train")
    options.add_device(parser, gpus=True)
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
    parser.add_argument(
        "--in-flight", type=count, default=1, metavar="N", help="threads that make batches (default: 1)"
    )
    parser.add_argument("--json", action="store_true", help="print one JSON object")


@dataclass(frozen=True)
class _Run:
    """A timed run, and its last batch."""

    images_per_second: float
    place: int
    batch: hr.Batch
    pixels: _Pixels


class _Timer:
    """Makes batches on `--in-flight` threads, each with its own stream and draws."""

    def __init__(self, args: argparse.Namespace, device: hr.Device, pool: Pool, make: _Make) -> None:
        self._pool, self._make = pool, make
        self._streams = [hr.Stream(device) for _ in range(args.in_flight)]
        self._seeds = (_random.derive(args.seed, turn) for turn in itertools.count())

    def run(self, seconds: float) -> _Run:
        first, *others = self._streams
        with ThreadPoolExecutor(len(others) or 1) as threads:
            start = time.perf_counter()
            futures = [
                threads.submit(self._loop, other, next(self._seeds), start + seconds) for other in others
            ]
            images, place, batch, pixels = self._loop(first, next(self._seeds), start + seconds)
            images += sum(future.result()[0] for future in futures)
            return _Run(images / (time.perf_counter() - start), place, batch, pixels)

    def _loop(self, stream: hr.Stream, seed: int, end: float) -> tuple[int, int, hr.Batch, _Pixels]:
        images = 0
        with hr.seed(seed):
            while not images or time.perf_counter() < end:
                place, files = self._pool.take()
                batch, pixels = self._make(files, stream)
                images += len(files)
        stream.synchronize()
        return images, place, batch, pixels


def _share_threads(in_flight: int) -> int:
    """Counts the threads that make batches among the host threads, and returns their total."""
    hr.settings.threads = max(hr.settings.threads - in_flight + 1, 1)
    return hr.settings.threads + in_flight - 1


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


def measure(
    args: argparse.Namespace, before_run: Callable[[], object] = lambda: None, *, quiet: bool = False
) -> dict[str, Any]:
    """Times the recipe, and returns what `--json` prints."""
    recipe, device = recipes.load(args.recipe), options.device_of(args)
    pool = Pool(inputs.find(args.inputs), round(args.pool_mb * 1e6), args.batch_size, device)
    threads = _share_threads(args.in_flight)
    made = recipe(hr.Batch(pool.data[:1]))._batch[0].dtype
    dtype = args.dtype or ("float16" if "float" in made else made)
    finish = hr.compute if recipe.transform is None else hr.stack

    def make(files: list[bytes], stream: hr.Stream) -> tuple[hr.Batch, _Pixels]:
        batch = recipe(hr.Batch(files))
        return batch, finish(batch, stream=stream, dtype=dtype)

    timer, rates, checks = _Timer(args, device, pool, make), [], []
    with progress.bar(args.runs, "runs", leave=False, disable=quiet or None) as bar:
        timer.run(args.seconds * _WARM_UP_SHARE)
        for _ in range(args.runs):
            before_run()
            run = timer.run(args.seconds)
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
        "physical_index": device.physical_index,
        "uuid": device.uuid,
        "threads": threads,
        "in_flight": args.in_flight,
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


def _measure_rank(rank: int, args: argparse.Namespace, barrier: Any) -> dict[str, Any]:
    return measure(args, barrier.wait, quiet=rank > 0)


def measure_together(args: argparse.Namespace) -> dict[str, Any]:
    """Times a process on each of `--gpus`. They start every run together, so their rates add up."""
    chosen = gpus.select(args.gpus)
    barrier = multiprocessing.get_context("spawn").Barrier(len(chosen))
    try:
        ranks = hr.launch(_measure_rank, args, barrier, gpus=chosen)
    except RuntimeError as error:
        raise CommandError(one_line(error.__cause__ or error)) from error
    for rank in ranks:
        del rank["device"]  # which is cuda:0 for all
    totals = [sum(rates) for rates in zip(*(rank["runs"] for rank in ranks), strict=True)]
    return {"images_per_second": statistics.median(totals), "runs": totals, "gpus": ranks}


def _report_together(result: dict[str, Any]) -> str:
    ranks, runs = result["gpus"], result["runs"]
    heading = "{recipe}: batch {batch_size}, {dtype}, {threads} host threads in each process"
    row = "GPU {physical_index} ({hardware}, {uuid}): {images_per_second:,.0f} images/s"
    return "\n".join(
        [
            heading.format(**ranks[0]),
            *(row.format(**rank) for rank in ranks),
            f"total: {result['images_per_second']:,.0f} images/s "
            f"(median of {len(runs)} runs, from {min(runs):,.0f} to {max(runs):,.0f})",
            _verdict(sum(rank["checked"] for rank in ranks), all(rank["exact"] for rank in ranks)),
        ]
    )


def _verdict(checked: int, exact: bool) -> str:
    how = "in every byte" if exact else "to rounding, since the recipe resizes floats"
    return f"{checked} images of the timed output equal Pillow's {how}"


def _report(result: dict[str, Any]) -> str:
    runs = result["runs"]
    return (
        "{recipe} on {device} ({hardware}): batch {batch_size}, {dtype}, {threads} host threads, "
        "{in_flight} in flight\n"
        "pool: {megabytes:,.1f} MB, {pool_images:,} shuffled copies of {files:,} files\n"
        "{images_per_second:,.0f} images/s, {megabytes_per_second:,.0f} MB/s "
        "(median of {count} runs of {seconds:g} s, from {low:,.0f} to {high:,.0f})\n"
        "{verdict}"
    ).format(
        **result,
        megabytes=result["pool_bytes"] / 1e6,
        count=len(runs),
        low=min(runs),
        high=max(runs),
        verdict=_verdict(result["checked"], result["exact"]),
    )


def main(args: argparse.Namespace) -> None:
    result, report = (
        (measure(args), _report) if args.gpus is None else (measure_together(args), _report_together)
    )
    print(json.dumps(result) if args.json else report(result))
