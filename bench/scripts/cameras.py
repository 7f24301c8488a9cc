"""Six cameras"""

import math
from typing import Any

import cv2
import numpy as np
import torch
from measuring import MEAN, STD, arguments, endless, measure
from PIL import Image

CAMERAS, WIDTH, HEIGHT = 6, 704, 256


def normalized(pixels: Any) -> Any:
    """As mmcv's `imnormalize` does it."""
    pixels = pixels.copy().astype(np.float32)
    cv2.cvtColor(pixels, cv2.COLOR_BGR2RGB, pixels)
    cv2.subtract(pixels, np.array([MEAN]) * 255, pixels)
    cv2.multiply(pixels, 1 / (np.array([STD]) * 255), pixels)
    return pixels


class Drives(torch.utils.data.Dataset[Any]):
    def __init__(self, files: list[Any]) -> None:
        self.files = files

    def __len__(self) -> int:
        return len(self.files)

    def __getitem__(self, index: int) -> Any:
        frames = [self.frame(self.files[(index + camera) % len(self)]) for camera in range(CAMERAS)]
        return torch.stack([image for image, _ in frames]), torch.tensor([matrix for _, matrix in frames])

    def frame(self, file: Any) -> Any:
        image: Image.Image = Image.open(file)
        scale, angle = np.random.uniform(0.386, 0.55), np.random.uniform(-5.4, 5.4)
        width, height = int(image.width * scale), int(image.height * scale)
        left, top = int(np.random.uniform(0, max(0, width - WIDTH))), height - HEIGHT
        image = image.resize((width, height)).crop((left, top, left + WIDTH, top + HEIGHT))
        if np.random.randint(2):
            image = image.transpose(Image.Transpose.FLIP_LEFT_RIGHT)
        pixels = normalized(np.array(image.rotate(angle)))
        cosine, sine = scale * math.cos(math.radians(angle)), scale * math.sin(math.radians(angle))
        return torch.from_numpy(pixels).permute(2, 0, 1), [[cosine, sine, -left], [-sine, cosine, -top]]


args = arguments(batch_size=4)
cv2.setNumThreads(0)
loader = endless(Drives(sorted(args.root.glob("frames/*"))), args)
measure(loader, lambda batch: [each.to(args.device, non_blocking=True) for each in batch], args)
