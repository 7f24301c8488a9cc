"""Decodes many damaged PNG files on the GPU's route, between good ones, and compares all with Pillow.

Usage: mutate_png.py [COUNT [DEVICE]]. It does not import torch, so it can run under compute-sanitizer.
"""

import multiprocessing
import sys
from collections import Counter
from concurrent.futures import ProcessPoolExecutor
from functools import partial
from pathlib import Path

import headrace as hr

sys.path.insert(0, str(Path(__file__).parents[1] / "python" / "helpers"))
from png_mutants import IN_BATCH, batch_of_mutants, verdicts_on


def try_batch(seed, device):
    hr.settings.threads = 2
    return verdicts_on(batch_of_mutants(seed), device)


def main(count=100_000, device="cuda:0"):
    seeds = range(-(-int(count) // IN_BATCH))
    # Pillow has the last word on each refused file, and threads would queue for the GIL.
    with ProcessPoolExecutor(
        min(hr.settings.threads, len(seeds), 10), multiprocessing.get_context("spawn")
    ) as processes:
        verdicts = sum(processes.map(partial(try_batch, device=device), seeds), Counter())
    print(dict(verdicts))
    sys.exit(any(verdict.startswith("wrong") for verdict in verdicts))


if __name__ == "__main__":
    main(*sys.argv[1:])
