"""Headrace's DataLoader beside torch's with Pillow, on an ImageFolder with the ImageNet training recipe."""

import argparse
import contextlib
import json
import statistics
import tempfile
import time
from collections.abc import Callable, Iterable, Iterator
from pathlib import Path
from typing import Any

import headrace as hr
import torch
from headrace import transforms as T
from headrace.torch import DataLoader
from torch.utils.data import RandomSampler
from torchvision.datasets import ImageFolder
from torchvision.datasets.folder import IMG_EXTENSIONS
from torchvision.transforms import v2

MEAN, STD = (0.485, 0.456, 0.406), (0.229, 0.224, 0.225)
CLASSES = 10


def arguments(description: str | None, workers: int, repeats: int, seconds: float) -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(description=description)
    parser.add_argument("folder", type=Path, help="a folder of photos")
    parser.add_argument("--device", type=torch.device, default="cuda" if torch.cuda.is_available() else "cpu")
    parser.add_argument("--workers", type=int, default=workers)
    parser.add_argument("--batch-size", type=int, default=256)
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


def endless(kind: type[Any], dataset: ImageFolder, args: argparse.Namespace, **options: Any) -> Iterator[Any]:
    sampler = RandomSampler(dataset, num_samples=10**9)
    loader: Iterable[Any] = kind(
        dataset, args.batch_size, sampler=sampler, num_workers=args.workers, **options
    )
    return iter(loader)


def headrace_batches(root: Path, args: argparse.Namespace, **options: Any) -> Iterator[Any]:
    recipe = T.Compose(
        [T.RandomResizedCrop(224), T.RandomHorizontalFlip(), T.ToTensor(), T.Normalize(MEAN, STD)]
    )
    return endless(
        DataLoader, ImageFolder(root, recipe, loader=hr.open_rgb), args, device=args.device, **options
    )


def pillow_batches(root: Path, args: argparse.Namespace) -> Iterator[Any]:
    """Torch's loader at its best: workers send bytes, and the device normalises them."""
    recipe = v2.Compose([v2.RandomResizedCrop(224), v2.RandomHorizontalFlip(), v2.PILToTensor()])
    normalize = v2.Compose([v2.ToDtype(torch.float32, scale=True), v2.Normalize(MEAN, STD)])
    pin = args.device.type == "cuda"
    for images, labels in endless(
        torch.utils.data.DataLoader, ImageFolder(root, recipe), args, pin_memory=pin
    ):
        yield normalize(images.to(args.device, non_blocking=True)), labels


def prefetched(args: argparse.Namespace) -> int:
    """At least as many batches as either loader can have ready, in whole rounds of the workers."""
    workers = max(int(args.workers), 1)
    return workers * (2 + -(-3 // workers))


def measure(step: Callable[[], object], args: argparse.Namespace, untimed: int) -> float:
    """Images a second, over whole rounds of the workers, until the device has finished."""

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
    return [measure(batches.__next__, args, 0 if run else prefetched(args)) for run in range(args.repeats)]


def main() -> None:
    args = arguments(__doc__, workers=4, repeats=5, seconds=1.5).parse_args()
    with class_folders(args.folder) as root:
        runs = {"pillow": steady_rates(pillow_batches(root, args), args)}
        runs["headrace"] = steady_rates(headrace_batches(root, args), args)
    rates = {name: statistics.median(values) for name, values in runs.items()}
    ratio = rates["headrace"] / rates["pillow"]
    setup = {"hardware": hardware(args.device), "workers": args.workers, "batch_size": args.batch_size}
    if args.json:
        print(json.dumps({**setup, **rates, "ratio": ratio, "runs": runs}))
    else:
        print("{hardware}, {workers} workers, batch {batch_size}".format(**setup))
        print(f"torch's DataLoader with Pillow {rates['pillow']:9,.0f} images/s")
        print(f"headrace.torch.DataLoader      {rates['headrace']:9,.0f} images/s, {ratio:.1f}x")


if __name__ == "__main__":
    main()
