"""Measure images per second, from encoded bytes in memory to a batch on the device."""

import argparse
import json
import multiprocessing
import random
import statistics
from collections.abc import Callable
from typing import Any

import headrace as hr
from headrace._cli import inputs, options, progress, recipes, verify
from headrace._cli.errors import CommandError, one_line
from headrace._cli.pool import Pool
from headrace._cli.timer import Pixels, Run, Timer
from headrace._processes import gpus

_CHECKED_PER_RUN = 8
# Page-locked memory grows to its full size in the first few hundred batches.
_MOST_WARM_UP_SECONDS = 1.0


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.epilog = (
        "The files are copied and shuffled until they fill a pool that the CPU's caches cannot hold. Bad "
        "files are left out. After each run, eight images are compared with Pillow's, and a difference "
        "fails the command. The JSON has images_per_second, runs and the settings, and under gpus each "
        "process's own."
    )
    options.add_inputs(parser)
    options.add_recipe(parser, "imagenet-train")
    options.add_device(parser, gpus=True)
    parser.add_argument(
        "--dtype",
        choices=["uint8", "float16", "bfloat16", "float32"],
        help="the batch's type (default: float16 where the recipe gives floats)",
    )
    count, amount = options.positive(int), options.positive(float)
    parser.add_argument(
        "--seconds", type=amount, default=1.0, metavar="S", help="a run's length (default: 1)"
    )
    parser.add_argument("--runs", type=count, default=5, metavar="N", help="runs for the median (default: 5)")
    parser.add_argument(
        "--pool-mb", type=amount, default=1000.0, metavar="MB", help="the pool's least size (default: 1000)"
    )
    parser.add_argument(
        "--in-flight", type=count, default=1, metavar="N", help="threads that make batches (default: 1)"
    )
    parser.add_argument("--json", action="store_true", help="print one JSON object")


def _share_threads(in_flight: int) -> int:
    """Counts the threads that make batches among the host threads, and returns their total."""
    hr.settings.threads = max(hr.settings.threads - in_flight + 1, 1)
    return hr.settings.threads + in_flight - 1


def _check(run: Run, pool: Pool) -> list[bool]:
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
    recipe, device = recipes.load(args.recipe, pictures=args.dtype == "uint8"), options.device_of(args)
    pool = Pool(inputs.find(args.inputs), round(args.pool_mb * 1e6), args.batch_size, device, recipe)
    threads = _share_threads(args.in_flight)
    first = recipe(hr.Batch(pool.data[: args.batch_size]))._batch.nodes()
    dtype = args.dtype or ("float16" if "float" in first[0].dtype else first[0].dtype)
    ragged = recipe.transform is None or len({node.size for node in first}) > 1
    finish = hr.compute if ragged else hr.stack

    def make(files: list[bytes], stream: hr.Stream) -> tuple[hr.Batch, Pixels]:
        batch = recipe(hr.Batch(files))
        return batch, finish(batch, stream=stream, dtype=dtype)

    timer, rates, checks = Timer(device, pool, make, args.in_flight, args.seed), [], []
    with progress.bar(args.runs, "runs", leave=False, disable=quiet or None) as bar:
        timer.run(min(args.seconds * args.runs, _MOST_WARM_UP_SECONDS))
        for _ in range(args.runs):
            before_run()
            run = timer.run(args.seconds)
            rates.append(run.images_per_second)
            checks += _check(run, pool)
            del run  # Frees its tensor, so that the next run reuses the memory.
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
        del rank["device"]  # Every rank sees its own GPU as cuda:0.
    totals = [sum(rates) for rates in zip(*(rank["runs"] for rank in ranks), strict=True)]
    return {"images_per_second": statistics.median(totals), "runs": totals, "gpus": ranks}


def _rank_line(rank: dict[str, Any]) -> str:
    index = "?" if rank["physical_index"] is None else rank["physical_index"]
    where = "GPU {} ({hardware}, {uuid})".format(index, **rank) if rank["uuid"] else "CPU"
    return f"{where}: {rank['images_per_second']:,.0f} images/s"


def _report_together(result: dict[str, Any]) -> str:
    ranks, runs = result["gpus"], result["runs"]
    heading = "{recipe}: batch {batch_size}, {dtype}, {threads} host threads in each process"
    return "\n".join(
        [
            heading.format(**ranks[0]),
            *map(_rank_line, ranks),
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
    for option, value, most in (
        ("--batch-size", args.batch_size, 100_000),
        ("--in-flight", args.in_flight, 4096),
    ):
        if value > most:
            raise CommandError(f"{option} is {value}, but the limit is {most:,}")
    result, report = (
        (measure(args), _report) if args.gpus is None else (measure_together(args), _report_together)
    )
    print(json.dumps(result) if args.json else report(result))
