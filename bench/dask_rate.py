"""Compares one Dask worker with one process, for `map_batches` and for `headrace run`.

python bench/dask_rate.py PHOTOS [--seconds 1] [--scratch DIR]

The worker is running before the clock starts. It must reach 80% of the process's rate.
"""

import argparse
import contextlib
import io
import itertools
import statistics
import sys
import tempfile
import time
from collections.abc import Callable
from pathlib import Path

import headrace as hr
from distributed import Client
from headrace import _cli
from headrace._cli import inputs, recipes
from headrace.dask import LocalCUDACluster, map_batches
from PIL import Image

REQUIRED = 0.8
BATCH = 256
ROUNDS = 3
RECIPE = "imagenet-train"
Timed = Callable[[list[str]], float]


def finish(tensor: hr.Tensor) -> int:
    """Waits for the batch: a copy to the host follows it on the stream."""
    hr.stack(hr.Batch([Image.new("RGB", (1, 1))]), device=tensor.device).numpy()
    return len(tensor)


def timed(work: Callable[[], object]) -> float:
    start = time.perf_counter()
    work()
    return time.perf_counter() - start


def compare(name: str, process: Timed, worker: Timed, photos: list[str], seconds: float) -> float:
    """Prints both median rates, from runs that alternate, and returns their ratio."""

    def batches(count: int) -> list[str]:
        return list(itertools.islice(itertools.cycle(photos), count * BATCH))

    worker(batches(4))
    process(batches(2))
    count = 4
    while (took := process(batches(count))) < seconds / 4:
        count *= 2
    paths = batches(max(4, round(count * seconds / took)))
    times = [(process(paths), worker(paths)) for _ in range(ROUNDS)]
    alone, on_dask = (len(paths) / statistics.median(column) for column in zip(*times, strict=True))
    print(f"{name:12} one process {alone:9,.0f}, one worker {on_dask:9,.0f} images/s: {on_dask / alone:.0%}")
    return float(on_dask / alone)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("photos")
    parser.add_argument("--seconds", type=float, default=1.0, help="about the length of each run")
    parser.add_argument("--scratch", help="where shards are written (default: the temporary folder)")
    args = parser.parse_args()
    photos, transform = inputs.find([args.photos]), recipes.load(RECIPE).transform
    assert transform is not None

    def loop(paths: list[str]) -> None:
        for first in range(0, len(paths), BATCH):
            finish(hr.stack(transform(hr.Batch(paths[first : first + BATCH])), dtype="float16"))

    def run(paths: list[str], *where: str) -> float:
        with (
            tempfile.TemporaryDirectory(dir=args.scratch) as folder,
            contextlib.redirect_stdout(io.StringIO()),
        ):
            Path(folder, "list").write_text("\n".join(paths))
            command = ["run", f"@{folder}/list", f"--out={folder}/out", f"--recipe={RECIPE}", "--dtype=uint8"]
            return timed(lambda: _cli.main([*command, *where]) and sys.exit(1))

    with LocalCUDACluster(n_workers=1, dashboard_address=None) as cluster, Client(cluster) as client:
        [threads] = client.run(lambda: hr.settings.threads).values()
        print(f"{hr.default_device()}; host threads: {hr.settings.threads} here, {threads} in the worker")

        def mapped(paths: list[str]) -> None:
            futures = map_batches(client, paths, transform, finish, BATCH, dtype="float16")
            assert sum(client.gather(futures)) == len(paths)

        rows: dict[str, tuple[Timed, Timed]] = {
            "map_batches": (
                lambda paths: timed(lambda: loop(paths)),
                lambda paths: timed(lambda: mapped(paths)),
            ),
            "headrace run": (run, lambda paths: run(paths, "--scheduler", cluster.scheduler_address)),
        }
        worst = min(compare(name, *both, photos, args.seconds) for name, both in rows.items())
    sys.exit(f"a worker reached {worst:.0%}, less than {REQUIRED:.0%}" if worst < REQUIRED else 0)


if __name__ == "__main__":
    main()
