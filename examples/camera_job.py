"""What cvcuda_loop.py and batch_loop.py share: the options, the clips and their random parameters."""

import argparse
import os
from collections.abc import Iterator
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

CAMERAS = 6
RANK, LOCAL_RANK, RANKS = (int(os.environ.get(name, 0)) for name in ("RANK", "LOCAL_RANK", "WORLD_SIZE"))


class Draws(NamedTuple):
    """A row for each frame: its (width, height) once resized, its crop's (x, y, width, height), its angle."""

    sizes: NDArray[np.int64]
    crops: NDArray[np.int64]
    angles: NDArray[np.float64]


def draw(random: np.random.Generator, count: int, width: int = 704, height: int = 256) -> Draws:
    """Frames are 16:9, and the crop keeps the bottom, where the road is."""
    widths = (width * random.uniform(1, 1.25, count)).astype(np.int64)
    heights = np.maximum(widths * 9 // 16, height)
    lefts = random.integers(0, widths - width + 1)
    crops = np.stack(np.broadcast_arrays(lefts, heights - height, width, height), axis=1)
    return Draws(np.stack([widths, heights], axis=1), crops, random.uniform(-5.4, 5.4, count))


def arguments(description: str | None) -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=description)
    parser.add_argument("folder", type=Path, help="of JPEG frames, six to a clip")
    parser.add_argument("--cpu", action="store_true")
    parser.add_argument("--clips", type=int, default=8, help="in a batch")
    parser.add_argument("--size", type=int, nargs=2, default=(704, 256), metavar=("WIDTH", "HEIGHT"))
    args = parser.parse_args()
    args.files = sorted(args.folder.glob("*.jpg"))
    if len(args.files) < CAMERAS * args.clips * max(RANKS, 1):
        parser.error(f"{args.folder} has too few .jpg files for one batch on each rank; lower --clips")
    return args


def batches(args: argparse.Namespace) -> Iterator[tuple[list[list[bytes]], Draws]]:
    """This rank's clips of encoded frames. Every rank gets the same number of batches."""
    random, count, ranks = np.random.default_rng(RANK), CAMERAS * args.clips, max(RANKS, 1)
    for step in range(len(args.files) // (count * ranks)):
        frames = [file.read_bytes() for file in args.files[(step * ranks + RANK) * count :][:count]]
        yield [frames[i : i + CAMERAS] for i in range(0, count, CAMERAS)], draw(random, count, *args.size)


def train_on(frames: Any) -> None:
    """Takes the place of the model's step."""
    print(
        f"rank {RANK}: {tuple(frames.shape)} on {frames.device}, mean {frames.float().mean():.1f}\n", end=""
    )
