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
_PREFETCHED_ROUNDS = 2  # torch's default `prefetch_factor`
_LEAST_ROUNDS = 2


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

    def one_round() -> float:
        start = time.perf_counter()
        for batch in itertools.islice(batches, max(args.workers, 1)):
            step(batch)
        return time.perf_counter() - start

    def finished() -> float:
        if args.device.type == "cuda":
            torch.cuda.synchronize(args.device)
        return time.perf_counter()

    # The workers get ahead while the GPU starts. Their lead is used up with the rounds that they prefetch and
    # the one that they have begun by then, or as soon as a round takes about as long as the first.
    first, warm = one_round(), time.perf_counter() + args.seconds
    for _ in range(_PREFETCHED_ROUNDS + 1):
        if one_round() > first / 2:
            break
    while time.perf_counter() < warm:
        one_round()

    start, rounds = finished(), 0
    while rounds < _LEAST_ROUNDS or time.perf_counter() - start < args.seconds:
        one_round()
        rounds += 1
    print(rounds * max(args.workers, 1) * args.batch_size / (finished() - start), flush=True)
