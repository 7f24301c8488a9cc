"""A detector's mosaic and a rig of cameras, with and without Headrace."""

import io
import random

import numpy as np
import pytest
import torch
from parity import assert_same_batches
from PIL import Image
from support import encode, noise_photo
from torch.utils.data import Dataset

cv2 = pytest.importorskip("cv2")

FILES = [encode(noise_photo(90 + 9 * i, 120 - 8 * i, i)) for i in range(8)]
SIDE = 80
GREY = 114, 114, 114


class Detection(Dataset):
    """YOLO's kind of recipe. It keeps the images that it has read, for later mosaics."""

    def __init__(self, folder, degrees):
        self.paths, self.degrees, self.kept = sorted(folder.iterdir()), degrees, {}

    def __len__(self):
        return 2 * len(self.paths)

    def read(self, index):
        if index not in self.kept:
            image = cv2.imread(str(self.paths[index]))
            zoom = SIDE / max(image.shape)
            self.kept[index] = cv2.resize(image, (round(image.shape[1] * zoom), round(image.shape[0] * zoom)))
        return self.kept[index]

    def mosaic(self, index):
        canvas = np.full((4 * SIDE, 4 * SIDE, 3), GREY[0], np.uint8)
        x, y = (random.randint(3 * SIDE // 2, 5 * SIDE // 2) for _ in "xy")
        for corner, other in enumerate([index, *random.sample(range(len(self.paths)), 3)]):
            tile = self.read(other)
            left, top = x - tile.shape[1] * (corner % 2), y - tile.shape[0] * (corner // 2)
            canvas[top : top + tile.shape[0], left : left + tile.shape[1]] = tile
        return canvas[SIDE:-SIDE, SIDE:-SIDE]

    def letterbox(self, index):
        image = self.read(index)
        down, across = (SIDE - length for length in image.shape[:2])
        margins = down // 2, down - down // 2, across // 2, across - across // 2
        return cv2.copyMakeBorder(image, *margins, cv2.BORDER_CONSTANT, value=GREY)

    def __getitem__(self, index):
        image = (self.mosaic if random.random() < 0.7 else self.letterbox)(index // 2)
        middle = image.shape[0] / 2
        matrix = cv2.getRotationMatrix2D(
            (middle, middle), random.uniform(-1, 1) * self.degrees, random.uniform(0.5, 1.5)
        )
        matrix[:, 2] += np.random.uniform(0.4, 0.6, 2) * SIDE - middle
        image = cv2.warpAffine(image, matrix.astype(np.float32), (SIDE, SIDE), borderValue=GREY)
        tables = np.arange(256) * np.random.uniform([0.98, 0.3, 0.6], [1.02, 1.7, 1.4])[:, None]
        tables[0] %= 180
        planes = cv2.split(cv2.cvtColor(image, cv2.COLOR_BGR2HSV))
        planes = [cv2.LUT(*pair) for pair in zip(planes, tables.clip(0, 255).astype(np.uint8), strict=True)]
        cv2.cvtColor(cv2.merge(planes), cv2.COLOR_HSV2BGR, dst=image)
        image = np.fliplr(image) if random.random() < 0.5 else image
        return torch.from_numpy(np.ascontiguousarray(image.transpose(2, 0, 1)[::-1])), matrix


@pytest.mark.parametrize("degrees", [0, 10])
def test_mosaic(degrees, tmp_path, device):
    for index, data in enumerate(FILES):
        (tmp_path / f"{index}.jpg").write_bytes(data)
    assert_same_batches(lambda: Detection(tmp_path, degrees), device, epochs=2)


class Cameras(Dataset):
    MEAN, STD = np.float32([123.675, 116.28, 103.53]), np.float32([58.395, 57.12, 57.375])

    def __init__(self, view):
        self.view = view

    def __len__(self):
        return 8

    def __getitem__(self, index):
        views = [self.view(FILES[(index + camera) % 8], self.MEAN, self.STD) for camera in range(6)]
        return torch.stack([torch.from_numpy(view).permute(2, 0, 1) for view in views])


def test_cameras_read_by_pillow_and_normalised_by_mmcv(device):
    mmcv = pytest.importorskip("mmcv")

    def view(data, mean, std):
        image = Image.open(io.BytesIO(data)).resize((np.random.randint(60, 80), 50)).crop((2, 10, 66, 42))
        return mmcv.imnormalize(np.array(image.rotate(np.random.uniform(-5, 5))), mean, std, True)

    assert_same_batches(lambda: Cameras(view), device)


def test_cameras_through_mmcv_alone(device):
    mmcv = pytest.importorskip("mmcv")

    def view(data, mean, std):
        image = mmcv.imrescale(mmcv.imfrombytes(data), (60, 60))
        image = (
            mmcv.imflip(image) if np.random.random() < 0.5 else mmcv.imrotate(image, np.random.uniform(-9, 9))
        )
        return mmcv.impad(mmcv.imnormalize(image, mean, std), shape=(64, 64))

    assert_same_batches(lambda: Cameras(view), device)
