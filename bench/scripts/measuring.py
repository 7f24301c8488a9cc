"""The command line and the timed loop of the scripts in this folder. None of them knows of Headrace."""

import argparse
import itertools
import sys
import time
from collections.abc import Callable, Iterable
from pathlib import Path
from typing import Any

import torch
from torch.utils.data import DataLoader, RandomSampler

MEAN, STD = (0.485, 0.456, 0.406), (0.229, 0.224, 0.225)


def arguments(batch_size: int) -> argparse.Namespace:
    parser = argparse.ArgumentParser()
    parser.add_argument("root", type=Path, help="holds photos/CLASS/ and frames/")
    parser.add_argument("--device", type=torch.device, default="cuda" if torch.cuda.is_available() else "cpu")
    parser.add_argument("--workers", type=int, default=8)
    parser.add_argument("--batch-size", type=int, default=batch_size)
    parser.add_argument("--seconds", type=float, default=2)
    parser.add_argument("--wait", action="store_true", help="say when ready, and start after a line on stdin")
    return parser.parse_args()


def endless(dataset: Any, args: argparse.Namespace, **options: Any) -> DataLoader[Any]:
    sampler, pin = RandomSampler(dataset, num_samples=10**9), args.device.type == "cuda"
    return DataLoader(
        dataset, args.batch_size, sampler=sampler, num_workers=args.workers, pin_memory=pin, **options
    )


def measure(loader: Iterable[Any], step: Callable[[Any], object], args: argparse.Namespace) -> None:
    """Prints the samples a second, over whole rounds of the workers, until the device has finished."""
    torch.zeros(1, device=args.device)
    if args.wait:
        print("ready", flush=True)
        sys.stdin.readline()
    batches = iter(loader)

    def rate(seconds: float) -> float:
        start, count = time.perf_counter(), 0
        while not count or time.perf_counter() - start < seconds:
            for batch in itertools.islice(batches, max(args.workers, 1)):
                step(batch)
                count += args.batch_size
        if args.device.type == "cuda":
            torch.cuda.synchronize(args.device)
        return count / (time.perf_counter() - start)

    rate(0)  # Workers start.
    rate(args.seconds / 3)  # The batches that were fetched meanwhile are used up.
    print(rate(args.seconds), flush=True)
