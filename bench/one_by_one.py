"""The measurements that take one photo at a time. Only these import torch."""

import io
import statistics
from pathlib import Path
from typing import Any

import headrace as hr
import torch
from headrace import transforms as T
from headrace._cli import inputs
from PIL import Image
from recipes import MEAN, STD
from timing import durations_of, median_time
from torchvision.io import ImageReadMode, decode_jpeg
from torchvision.transforms import v2


def _plain_jpegs(folder: Path) -> list[bytes]:
    """The files that torchvision's GPU decoder takes."""
    files = [Path(path).read_bytes() for path in inputs.find([str(folder)])]
    return [
        file
        for file in files
        if (image := Image.open(io.BytesIO(file))).format == "JPEG" and image.mode != "CMYK"
    ]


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
        median_time("Headrace", ours, files, seconds * runs),
        median_time(f"torchvision's decode_jpeg and resize on {gpu}", theirs, tensors, seconds * runs),
    ]


def pillow_training(folder: Path, seconds: float, runs: int) -> dict[str, Any]:
    """The ImageNet training recipe with Pillow and torchvision, on one thread."""
    torch.set_num_threads(1)
    steps = [v2.RandomResizedCrop(224), v2.RandomHorizontalFlip(), v2.PILToTensor()]
    recipe = v2.Compose([*steps, v2.ToDtype(torch.float32, scale=True), v2.Normalize(MEAN, STD)])
    files = [Path(path).read_bytes() for path in inputs.find([str(folder)])]

    def step(file: bytes) -> None:
        recipe(Image.open(io.BytesIO(file)).convert("RGB"))

    durations_of(step, files[:16], 0)
    rates = [1 / statistics.mean(durations_of(step, files, seconds)) for _ in range(runs)]
    return {"name": "Pillow and torchvision", "images_per_second": statistics.median(rates), "runs": rates}
