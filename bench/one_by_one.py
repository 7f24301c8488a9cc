"""The measurements that take one photo at a time. Only these import torch."""

import io
import itertools
import statistics
import time
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any

import headrace as hr
import numpy as np
import torch
from headrace import transforms as T
from headrace._cli import inputs
from PIL import Image
from recipes import MEAN, STD
from torchvision.io import ImageReadMode, decode_jpeg
from torchvision.transforms import v2

_Step = Callable[[Any], object]


def _plain_jpegs(folder: Path) -> list[bytes]:
    """The files that torchvision's GPU decoder takes."""
    files = [Path(path).read_bytes() for path in inputs.find([str(folder)])]
    return [
        file
        for file in files
        if (image := Image.open(io.BytesIO(file))).format == "JPEG" and image.mode != "CMYK"
    ]


def _durations(step: _Step, items: Sequence[Any], seconds: float) -> list[float]:
    """Of each call, for at least `seconds` and at least once through the items."""
    durations: list[float] = []
    end = time.perf_counter() + seconds
    for item in itertools.cycle(items):
        start = time.perf_counter()
        if start > end and len(durations) >= len(items):
            break
        step(item)
        durations.append(time.perf_counter() - start)
    return durations


def _median_time(name: str, step: _Step, items: Sequence[Any], seconds: float) -> dict[str, Any]:
    _durations(step, items, 0)
    median = statistics.median(_durations(step, items, seconds))
    return {"name": name, "images_per_second": 1 / median, "milliseconds": median * 1e3}


def latency(folder: Path, device: hr.Device, seconds: float, runs: int) -> list[dict[str, Any]]:
    """Ours and torchvision's median time from a photo's bytes to a complete 224x224 tensor of uint8."""
    files, stream, gpu = _plain_jpegs(folder), hr.Stream(device), torch.device(str(device))
    our_resize, their_resize = T.Resize((224, 224)), v2.Resize((224, 224))

    def ours(file: bytes) -> None:
        hr.stack(our_resize(hr.Batch([file])), stream=stream)
        stream.synchronize()

    def theirs(file: torch.Tensor) -> None:
        their_resize(decode_jpeg(file, ImageReadMode.RGB, device=gpu))
        if gpu.type == "cuda":
            torch.cuda.synchronize(gpu)

    tensors = [torch.frombuffer(bytearray(file), dtype=torch.uint8) for file in files]
    return [
        _median_time("Headrace", ours, files, seconds * runs),
        _median_time(f"torchvision's decode_jpeg and resize on {gpu}", theirs, tensors, seconds * runs),
    ]


def hard_file(kind: str, device: hr.Device, seconds: float) -> list[dict[str, Any]]:
    """Ours and Pillow's median time for a file whose Huffman codes resynchronise badly or never."""
    buffer, stream = io.BytesIO(), hr.Stream(device)
    if kind == "flat":
        Image.new("RGB", (4000, 3000), (90, 140, 200)).save(buffer, "JPEG", quality=90)
    else:
        noise = np.random.default_rng(0).integers(0, 256, (1000, 1000, 3), dtype=np.uint8)
        Image.fromarray(noise).save(buffer, "JPEG", quality=100)

    def ours(file: bytes) -> None:
        hr.compute(hr.Batch([file]), stream=stream)
        stream.synchronize()

    files = [buffer.getvalue()] * 3
    return [
        _median_time("Headrace", ours, files, seconds),
        _median_time("Pillow", lambda file: Image.open(io.BytesIO(file)).load(), files, seconds),
    ]


def pillow_training(folder: Path, seconds: float, runs: int) -> dict[str, Any]:
    """The ImageNet training recipe with Pillow and torchvision, on one thread."""
    torch.set_num_threads(1)
    steps = [v2.RandomResizedCrop(224), v2.RandomHorizontalFlip(), v2.PILToTensor()]
    recipe = v2.Compose([*steps, v2.ToDtype(torch.float32, scale=True), v2.Normalize(MEAN, STD)])
    files = [Path(path).read_bytes() for path in inputs.find([str(folder)])]

    def step(file: bytes) -> None:
        recipe(Image.open(io.BytesIO(file)).convert("RGB"))

    _durations(step, files[:16], 0)
    rates = [1 / statistics.mean(_durations(step, files, seconds)) for _ in range(runs)]
    return {"name": "Pillow and torchvision", "images_per_second": statistics.median(rates), "runs": rates}
