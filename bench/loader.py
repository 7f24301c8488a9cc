"""Headrace's DataLoader beside torch's with Pillow, with the same number of workers, on training recipes."""

import argparse
import contextlib
import copy
import json
import statistics
import tempfile
import time
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

import torch
from loader_recipes import RECIPES
from torchvision.datasets.folder import IMG_EXTENSIONS

CLASSES = 10
# The workers' shared memory grows, and is page-locked, during the first few hundred batches.
_MOST_WARM_UP_SECONDS = 1.0


def arguments(description: str | None, repeats: int, seconds: float) -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(description=description)
    parser.add_argument("folder", type=Path, help="a folder of photos")
    parser.add_argument("--device", type=torch.device, default="cuda" if torch.cuda.is_available() else "cpu")
    parser.add_argument("--workers", type=int)
    parser.add_argument("--batch-size", type=int)
    parser.add_argument("--repeats", type=int, default=repeats, help="each rate is the median of this many")
    parser.add_argument("--seconds", type=float, default=seconds, help="the least time for one measurement")
    parser.add_argument("--json", action="store_true")
    return parser


@contextlib.contextmanager
def class_folders(folder: Path) -> Iterator[Path]:
    """A root for ImageFolder, in which every class links to each of the folder's images."""
    files = sorted(path.resolve() for path in folder.rglob("*") if path.suffix.lower() in IMG_EXTENSIONS)
    if not files:
        raise SystemExit(f"{folder} holds no images")
    with tempfile.TemporaryDirectory() as root:
        for label in range(CLASSES):
            Path(root, str(label)).mkdir()
            for number, file in enumerate(files):
                Path(root, str(label), f"{number}{file.suffix}").symlink_to(file)
        yield Path(root)


def prefetched(args: argparse.Namespace) -> int:
    """At least as many batches as either loader can have ready, in whole rounds of the workers."""
    workers = max(int(args.workers), 1)
    return workers * (2 + -(-3 // workers))


def measure(step: Callable[[], object], args: argparse.Namespace, untimed: int) -> float:
    """Samples a second, over whole rounds of the workers, until the device has finished."""

    def now() -> float:
        if args.device.type == "cuda":
            torch.cuda.synchronize(args.device)
        return time.perf_counter()

    for _ in range(untimed):
        step()
    start, steps = now(), 0
    while time.perf_counter() - start < args.seconds or steps % max(args.workers, 1) or not steps:
        step()
        steps += 1
    return float(steps * args.batch_size / (now() - start))


def hardware(device: torch.device) -> str:
    return torch.cuda.get_device_name(device) if device.type == "cuda" else "CPU"


def steady_rates(batches: Iterator[Any], args: argparse.Namespace) -> list[float]:
    """The measurements follow each other without a pause in which the loader could get ahead."""
    warm = time.perf_counter() + min(args.seconds * args.repeats, _MOST_WARM_UP_SECONDS)
    while True:
        for _ in range(prefetched(args)):
            next(batches)
        if time.perf_counter() > warm:
            return [measure(batches.__next__, args, 0) for _ in range(args.repeats)]


def compare(name: str, root: Path, given: argparse.Namespace) -> dict[str, Any]:
    recipe, args = RECIPES[name], copy.copy(given)
    args.batch_size = given.batch_size or recipe.batch_size
    args.workers = recipe.workers if given.workers is None else given.workers
    if args.alone:
        return {"images_per_second": statistics.median(steady_rates(recipe.headrace(root, args), args))}
    runs = {"pillow": steady_rates(recipe.pillow(root, args), args)}
    runs["headrace"] = steady_rates(recipe.headrace(root, args), args)
    rates = {side: statistics.median(values) for side, values in runs.items()}
    setup = {"hardware": hardware(args.device), "workers": args.workers, "batch_size": args.batch_size}
    ratio = rates["headrace"] / rates["pillow"]
    return {"recipe": name, "unit": recipe.unit, **setup, **rates, "ratio": ratio, "runs": runs}


_REPORT = """{recipe}: {hardware}, {workers} workers, batch {batch_size}
  torch's DataLoader with Pillow {pillow:9,.0f} {unit}/s
  headrace.torch.DataLoader      {headrace:9,.0f} {unit}/s, {ratio:.1f}x"""


def main() -> None:
    parser = arguments(__doc__, repeats=3, seconds=1.5)
    parser.add_argument("--recipe", nargs="+", action="extend", choices=RECIPES, help="(default: imagenet)")
    parser.add_argument("--frames", type=Path, help="for six-camera (default: mosaics of the photos)")
    parser.add_argument("--alone", action="store_true", help="print only Headrace's rate, as JSON")
    args = parser.parse_args()
    with class_folders(args.folder) as root:
        for name in args.recipe or ["imagenet"]:
            result = compare(name, root, args)
            print(json.dumps(result) if args.json or args.alone else _REPORT.format(**result), flush=True)


if __name__ == "__main__":
    main()
