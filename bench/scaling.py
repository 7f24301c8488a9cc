"""Checks that ten times the batch, and ten times the pixels, cost at most about ten times as much.

python bench/scaling.py PHOTO [--device cpu]
"""

import argparse
import io
import math
import multiprocessing
import re
import sys
import time
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path

import headrace as hr
from headrace import transforms as T
from PIL import Image

# Caches and allocators' steps make larger work a little dearer.
ALLOWED = 13
RECIPES = {
    "decode": T.Compose([T.RandomHorizontalFlip()]),
    "resize": T.Compose([T.Resize((224, 224))]),
    "augment": T.Compose([T.RandomRotation(30), T.ColorJitter(0.4, 0.4, 0.4, 0.1), T.Resize((224, 224))]),
}


def tiled(photo: Path, side: int) -> bytes:
    """Repeating a photo keeps its bytes per pixel, which enlarging it would not."""
    tile, canvas, file = Image.open(photo).resize((160, 160)), Image.new("RGB", (side, side)), io.BytesIO()
    for x in range(0, side, tile.width):
        for y in range(0, side, tile.height):
            canvas.paste(tile, (x, y))
    canvas.save(file, "JPEG", quality=90)
    return file.getvalue()


def peak_bytes(device: hr.Device) -> int:
    """Of the host and the GPU together."""
    host = int(re.findall(r"VmHWM:\s*(\d+)", Path("/proc/self/status").read_text())[0]) << 10
    return host + (0 if device.type == "cpu" else hr.memory_info(device).peak)


def measure(recipe: str, data: bytes, count: int, name: str | None) -> tuple[float, int]:
    """The best seconds of several calls, and the most memory that they add to a fresh process."""
    device = hr.Device(name) if name else hr.default_device()
    files = [bytes(bytearray(data)) for _ in range(count)]
    probe = hr.Batch([Image.new("RGB", (1, 1))])
    hr.stack(probe, device=device).numpy()
    before, best, end = peak_bytes(device), math.inf, time.perf_counter() + 0.3
    for round_ in range(1000):
        if round_ >= 3 and time.perf_counter() > end:
            break
        start = time.perf_counter()
        with hr.seed(0):
            hr.stack(RECIPES[recipe](hr.Batch(files)), device=device)
        hr.stack(probe, device=device).numpy()  # It follows the batch on the stream, so this waits for both.
        best = min(best, time.perf_counter() - start)
    return best, peak_bytes(device) - before


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("photo", type=Path)
    parser.add_argument("--device")
    parser.add_argument("--count", type=int, default=32, help="images in the small batch")
    parser.add_argument("--side", type=int, default=500, help="the side of the small images")
    args = parser.parse_args()
    small, large = (tiled(args.photo, round(args.side * math.sqrt(factor))) for factor in (1, 10))
    cases = {
        "base": (small, args.count),
        "10x batch": (small, 10 * args.count),
        "10x pixels": (large, args.count),
    }
    worst = 0.0
    for recipe in RECIPES:
        costs = {}
        for case, (data, count) in cases.items():
            with ProcessPoolExecutor(1, multiprocessing.get_context("fork")) as process:
                seconds, size = costs[case] = process.submit(
                    measure, recipe, data, count, args.device
                ).result()
            ratios = seconds / costs["base"][0], size / max(costs["base"][1], 1)
            worst = max(worst, *ratios)
            took, held = f"{seconds * 1e3:9.2f} ms", f"{size / 2**20:8.1f} MiB"
            print(f"{recipe:8} {case:11} {took} {ratios[0]:5.1f}x {held} {ratios[1]:5.1f}x")
    sys.exit(f"a cost grew {worst:.1f} times, which is more than {ALLOWED}" if worst > ALLOWED else 0)


if __name__ == "__main__":
    main()
