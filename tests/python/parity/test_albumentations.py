"""Albumentations' usual recipes, with and without Headrace."""

import numpy as np
import pytest
import torch
from headrace._lazy import _tables
from headrace._runtime import _proofs
from parity import assert_same_batches
from support import encode, noise_photo
from torch.utils.data import Dataset

A = pytest.importorskip("albumentations")
albucore = pytest.importorskip("albucore")
cv2 = pytest.importorskip("cv2")

PHOTOS = [noise_photo(90 + 7 * i, 110 - 5 * i, i) for i in range(8)]
FILES = [np.frombuffer(encode(photo), np.uint8) for photo in PHOTOS]
MASKS = [
    np.frombuffer(encode(photo.convert("L").point(lambda level: level // 50), "PNG"), np.uint8)
    for photo in PHOTOS
]


class Augmented(Dataset):
    def __init__(self, transforms, masks=False, boxes=False, length=16):
        params = A.BboxParams("pascal_voc", label_fields=["labels"]) if boxes else None
        self.transform = A.Compose([*transforms, A.pytorch.ToTensorV2()], params, seed=1)
        self.masks, self.boxes, self.length = masks, boxes, length

    def __len__(self):
        return self.length

    def __getitem__(self, index):
        sample = {"image": cv2.cvtColor(cv2.imdecode(FILES[index % 8], cv2.IMREAD_COLOR), cv2.COLOR_BGR2RGB)}
        if self.masks:
            sample["mask"] = cv2.imdecode(MASKS[index % 8], cv2.IMREAD_GRAYSCALE)
        if self.boxes:
            sample |= {"bboxes": [[5, 8, 60, 50], [30, 20, 85, 70]], "labels": [1, 2]}
        sample = self.transform(**sample)
        return sample | {"mask": sample["mask"].long()} if self.masks else sample


def test_classification(device):
    def recipe():
        return Augmented(
            [
                A.RandomResizedCrop((48, 48)),
                A.HorizontalFlip(),
                A.ColorJitter(0.4, 0.4, 0.4, 0.1, p=0.8),
                A.ToGray(p=0.2),
                A.GaussianBlur(),
                A.Solarize(p=0.2),
                A.CoarseDropout(),
                A.Normalize(),
            ]
        )

    assert_same_batches(recipe, device)


def test_detection(device):
    def recipe():
        steps = [
            A.RandomSizedBBoxSafeCrop(70, 90, p=0.5),
            A.LongestMaxSize(64),
            A.PadIfNeeded(64, 64, fill=114),
            A.Affine(scale=(0.8, 1.2), translate_percent=(-0.1, 0.1), rotate=(-10, 10), p=0.7),
            A.HueSaturationValue(),
            A.RandomBrightnessContrast(),
            A.ToFloat(),
        ]
        return Augmented(steps, boxes=True)

    def collate(samples):
        return torch.stack([sample.pop("image") for sample in samples]), samples

    assert_same_batches(recipe, device, collate_fn=collate)


def test_segmentation(device):
    def recipe():
        steps = [
            A.SmallestMaxSize(72),
            A.Rotate(limit=30),
            A.RandomCrop(64, 64),
            A.RandomRotate90(),
            A.OneOf([A.ElasticTransform(alpha=40, sigma=6), A.GridDistortion(), A.OpticalDistortion()]),
            A.OneOf([A.CLAHE(), A.RandomGamma(), A.Sharpen()], p=0.9),
            A.GaussNoise(p=0.3),
            A.Normalize(),
        ]
        return Augmented(steps, masks=True)

    assert_same_batches(recipe, device)


OTHERS = [
    *("VerticalFlip", "Transpose", "D4", "Blur", "MedianBlur", "MotionBlur", "Emboss", "Equalize"),
    *(
        "Posterize",
        "InvertImg",
        "RGBShift",
        "ChannelShuffle",
        "ChannelDropout",
        "RandomToneCurve",
        "Downscale",
    ),
    *("GridDropout", "RandomScale", "MultiplicativeNoise", "RandomGridShuffle"),
]


@pytest.mark.parametrize("name", OTHERS)
def test_another_transform(name, device):
    steps = [getattr(A, name)(p=1), A.Resize(40, 56)]
    assert_same_batches(lambda: Augmented(steps, masks=True, length=4), device, workers=(0,))


def sum_in_halves(first, second, alpha, beta):
    """As SimSIMD sums on processors that have float16."""
    total = first * np.float16(alpha) + second * np.float16(beta)
    return np.rint(total).clip(0, 255).astype(np.uint8)


@pytest.mark.parametrize("in_halves", [False, True])
def test_weighted_sums(in_halves, device, monkeypatch):
    if in_halves:
        monkeypatch.setattr(albucore.functions.ss, "wsum", sum_in_halves)
        monkeypatch.setattr(_tables, "_cache", {})
        monkeypatch.setattr(_proofs, "verdicts", {})
        monkeypatch.setattr(_proofs, "_shared", [0] * 4096)

    def ghost(image, **_):
        return albucore.add_weighted(image, 0.7, albucore.hflip(image), 0.4)

    assert_same_batches(
        lambda: Augmented([A.Resize(41, 55), A.Lambda(ghost)], length=4), device, workers=(0,)
    )


def test_transforms_that_look_at_pixels_give_the_same(device):
    steps = [
        A.Resize(40, 56),
        A.OneOf([A.ImageCompression(), A.ISONoise(), A.AutoContrast(), A.RandomShadow()], p=1),
    ]
    assert_same_batches(lambda: Augmented(steps), device, workers=(0,), strict=False)
