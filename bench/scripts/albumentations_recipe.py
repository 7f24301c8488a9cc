"""Albumentations"""

import os
from typing import Any

os.environ["NO_ALBUMENTATIONS_UPDATE"] = "1"  # Otherwise it asks the network for its latest version.

import albumentations as A
import cv2
from albumentations.pytorch import ToTensorV2
from measuring import arguments, endless, measure
from torchvision import datasets

args = arguments(batch_size=128)
cv2.setNumThreads(0)
transform = A.Compose(
    [
        A.RandomResizedCrop((224, 224)),
        A.HorizontalFlip(),
        A.Affine(scale=(0.9, 1.1), rotate=(-15, 15), p=0.5),
        A.RandomBrightnessContrast(p=0.5),
        A.HueSaturationValue(p=0.5),
        A.Normalize(),
        ToTensorV2(),
    ]
)


def read(path: str) -> Any:
    pixels: Any = cv2.imread(path)
    return cv2.cvtColor(pixels, cv2.COLOR_BGR2RGB)


dataset = datasets.ImageFolder(
    args.root / "photos", lambda pixels: transform(image=pixels)["image"], loader=read
)
measure(
    endless(dataset, args), lambda batch: [each.to(args.device, non_blocking=True) for each in batch], args
)
