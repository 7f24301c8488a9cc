"""YOLO's mosaic"""

import random
from typing import Any

import cv2
import numpy as np
import torch
from measuring import arguments, endless, measure

SIDE, GREY = 640, 114


class Mosaics(torch.utils.data.Dataset[Any]):
    """Four photos around a random point, then a warp, a shift of colours and a flip."""

    def __init__(self, files: list[str]) -> None:
        self.files = files

    def __len__(self) -> int:
        return len(self.files)

    def __getitem__(self, index: int) -> Any:
        canvas = np.full((2 * SIDE, 2 * SIDE, 3), GREY, np.uint8)
        x, y = (int(random.uniform(SIDE / 2, 3 * SIDE / 2)) for _ in range(2))
        for corner, file in enumerate([self.files[index], *random.choices(self.files, k=3)]):
            tile = self.tile(file)
            height, width = tile.shape[:2]
            left, top = x if corner % 2 else x - width, y if corner // 2 else y - height
            x0, y0, x1, y1 = (
                max(left, 0),
                max(top, 0),
                min(left + width, 2 * SIDE),
                min(top + height, 2 * SIDE),
            )
            canvas[y0:y1, x0:x1] = tile[y0 - top : y1 - top, x0 - left : x1 - left]
        scale = random.uniform(0.5, 1.5)
        across, down = (random.uniform(0.4, 0.6) * SIDE - scale * SIDE for _ in range(2))
        matrix = np.array([[scale, 0, across], [0, scale, down]])
        image: Any = cv2.warpAffine(canvas, matrix, (SIDE, SIDE), borderValue=(GREY, GREY, GREY))
        self.shift_colours(image)
        if random.random() < 0.5:
            image = np.fliplr(image)
        return torch.from_numpy(np.ascontiguousarray(image.transpose(2, 0, 1)[::-1])), index

    def tile(self, file: str) -> Any:
        pixels: Any = cv2.imread(file)
        height, width = pixels.shape[:2]
        scale = SIDE / max(height, width)
        return cv2.resize(
            pixels, (round(width * scale), round(height * scale)), interpolation=cv2.INTER_LINEAR
        )

    def shift_colours(self, image: Any) -> None:
        gains, levels = np.random.uniform(-1, 1, 3) * (0.015, 0.7, 0.4) + 1, np.arange(256)
        tables = [levels * gains[0] % 180, *(np.clip(levels * gain, 0, 255) for gain in gains[1:])]
        planes = cv2.split(cv2.cvtColor(image, cv2.COLOR_BGR2HSV))
        shifted = [
            cv2.LUT(plane, table.astype(np.uint8)) for plane, table in zip(planes, tables, strict=True)
        ]
        cv2.cvtColor(cv2.merge(shifted), cv2.COLOR_HSV2BGR, dst=image)


args = arguments(batch_size=32)
cv2.setNumThreads(0)
loader = endless(Mosaics(sorted(map(str, args.root.glob("photos/*/*")))), args)
measure(loader, lambda batch: batch[0].to(args.device, non_blocking=True).float() / 255, args)
