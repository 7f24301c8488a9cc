"""The recipes of torchvision's references and of well-known models, unedited, with and without Headrace."""

import io
import random

import numpy as np
import pytest
import torch
from headrace._tracing._tensor_colour import tails_are_fused
from loader_support import FILES, MEAN, STD, unzip
from parity import assert_same_batches
from PIL import Image, ImageFilter, ImageOps
from support import encode, noise_photo
from torch.utils.data import Dataset, default_collate
from torchvision import datasets, tv_tensors
from torchvision import transforms as v1
from torchvision.io import ImageReadMode, decode_image
from torchvision.transforms import InterpolationMode, v2
from torchvision.transforms import functional as F
from versions import RESIZES_STAY_LAZY, since

pytestmark = pytest.mark.filterwarnings("ignore::DeprecationWarning")
BILINEAR, BICUBIC = InterpolationMode.BILINEAR, InterpolationMode.BICUBIC


class Samples(Dataset):
    def __init__(self, make):
        self.make = make

    def __len__(self):
        return 8

    def __getitem__(self, index):
        return self.make(index)


def opened(index):
    return Image.open(io.BytesIO(FILES[index])).convert("RGB")


def decoded(index):
    return decode_image(torch.frombuffer(bytearray(FILES[index]), dtype=torch.uint8), ImageReadMode.RGB)


def check(make, device, **options):
    assert_same_batches(lambda: Samples(make), device, **options)


def as_floats(T):
    scale = v2.ToDtype(torch.float32, scale=True) if T is v2 else v1.ConvertImageDtype(torch.float32)
    return [scale, T.Normalize(MEAN, STD)]


@pytest.mark.parametrize("T", [v1, v2], ids=["v1", "v2"])
@pytest.mark.parametrize("backend", ["pil", "tensor"])
def test_classification(T, backend, device):
    policies = [each(interpolation=BILINEAR) for each in (T.RandAugment, T.TrivialAugmentWide, T.AugMix)]
    steps = [T.RandomResizedCrop(24), T.RandomHorizontalFlip(), *policies, T.AutoAugment()]
    steps.insert(0 if backend == "tensor" else len(steps), T.PILToTensor())
    train = T.Compose([*steps, *as_floats(T), T.RandomErasing(0.5, value="random")])
    check(lambda index: (train(opened(index)), index), device, strict=backend == "pil" or RESIZES_STAY_LAZY)


@since("torchvision", "0.20")
def test_a_folder_that_is_decoded_by_torchvision(tmp_path, device):
    (tmp_path / "class").mkdir()
    for index, file in enumerate(FILES[:8]):
        (tmp_path / "class" / f"{index}.jpg").write_bytes(file)
    steps = [v2.Resize(30), v2.CenterCrop(24), v2.ColorJitter(0.4, 0.4, 0.4, 0.1), v2.RandomGrayscale(0.5)]
    transform = v2.Compose([*steps, v2.GaussianBlur(5), *as_floats(v2), v2.GaussianNoise()])
    assert_same_batches(lambda: datasets.ImageFolder(tmp_path, transform, loader=decode_image), device)


def test_mixing_in_the_collate(device):
    transform = v2.Compose([v2.ToImage(), v2.RandomResizedCrop(24), *as_floats(v2)])
    mix = v2.RandomChoice([v2.MixUp(num_classes=8), v2.CutMix(num_classes=8)])
    check(
        lambda index: (transform(opened(index)), index),
        device,
        batch_size=2,
        collate_fn=lambda samples: mix(*default_collate(samples)),
        strict=RESIZES_STAY_LAZY,
    )


def test_mixing_by_hand(device):
    def collate(samples):
        batch, share = torch.stack(samples), torch.rand(()).item()
        rolled = batch.roll(1, 0)
        batch[:, :, 3:11, 5:20] = rolled[:, :, 3:11, 5:20]
        return batch.mul_(share).add_(rolled.mul_(1 - share))

    transform = v1.Compose([v1.RandomResizedCrop(24), v1.ToTensor()])
    check(lambda index: transform(opened(index)), device, collate_fn=collate)


def with_targets(image):
    height, width = v2.functional.get_size(image)
    boxes = torch.tensor([[2.0, 3, width - 9, height - 12], [width // 2, 9, width - 1, height - 2]])
    masks = torch.from_numpy(np.random.randint(0, 2, (2, height, width), np.uint8))
    boxes = tv_tensors.BoundingBoxes(boxes, format="XYXY", canvas_size=(height, width))
    return image, {"boxes": boxes, "masks": tv_tensors.Mask(masks), "labels": torch.tensor([1, 2])}


DETECTION = {
    "lsj": [
        v2.ScaleJitter((48, 48)),
        v2.RandomCrop(48, pad_if_needed=True, fill={tv_tensors.Mask: 0, "others": (123, 117, 104)}),
    ],
    "multiscale": [v2.RandomShortestSize((30, 40, 50), 60)],
    "ssd": [
        v2.RandomPhotometricDistort(),
        v2.RandomZoomOut({tv_tensors.Mask: 0, "others": (123.0, 117.0, 104.0)}, (1, 2)),
        v2.RandomIoUCrop(),
    ],
}


@pytest.mark.parametrize(
    "load", [opened, lambda index: tv_tensors.Image(decoded(index))], ids=["pil", "tv_tensor"]
)
def test_detection(load, device):
    last = [
        v2.ToImage(),
        v2.ToDtype(torch.float32, scale=True),
        v2.SanitizeBoundingBoxes(),
        v2.ToPureTensor(),
    ]
    recipes = [v2.Compose([*steps, v2.RandomHorizontalFlip(), *last]) for steps in DETECTION.values()]
    options = {"collate_fn": unzip, "allow_rounding": not tails_are_fused(), "strict": RESIZES_STAY_LAZY}
    check(lambda index: recipes[index % 3](*with_targets(load(index))), device, **options)


def labels_of(index):
    """A palette image, as in Pascal VOC."""
    size = Image.open(io.BytesIO(FILES[index])).size
    return encode(noise_photo(*size, seed=index).quantize(21), "PNG")


LABELS = [labels_of(index) for index in range(8)]


def padded_stack(tensors, fill):
    """Each in the corner of a tensor that is as large as the largest."""
    batch = (
        tensors[0]
        .new(len(tensors), *map(max, zip(*(each.shape for each in tensors), strict=True)))
        .fill_(fill)
    )
    for tensor, place in zip(tensors, batch, strict=True):
        place[..., : tensor.shape[-2], : tensor.shape[-1]].copy_(tensor)
    return batch


def pad_pairs(samples):
    images, masks = zip(*samples, strict=True)
    return padded_stack(images, 0), padded_stack(masks, 255)


def test_segmentation_with_v1(device):
    def sample(index):
        image, mask, size = opened(index), Image.open(io.BytesIO(LABELS[index])), random.randint(20, 60)
        image, mask = F.resize(image, size), F.resize(mask, size, InterpolationMode.NEAREST)
        if random.random() < 0.5:
            image, mask = F.hflip(image), F.hflip(mask)
        padding = (0, 0, *(max(40 - side, 0) for side in image.size))
        image, mask = F.pad(image, padding), F.pad(mask, padding, fill=255)
        box = v1.RandomCrop.get_params(image, (40, 36 + index % 3))
        image = F.normalize(F.convert_image_dtype(F.pil_to_tensor(F.crop(image, *box))), MEAN, STD)
        return image, torch.as_tensor(np.array(F.crop(mask, *box)), dtype=torch.int64)

    check(sample, device, collate_fn=pad_pairs)


def test_segmentation_with_v2(device):
    fill = {tv_tensors.Mask: 255, "others": 0}
    types = {tv_tensors.Image: torch.float32, tv_tensors.Mask: torch.int64, "others": None}
    steps = [
        v2.ToImage(),
        v2.RandomResize(20, 60),
        v2.RandomHorizontalFlip(),
        v2.RandomRotation(20, fill=fill),
    ]
    steps += [v2.RandomCrop(40, pad_if_needed=True, fill=fill), v2.ToDtype(types, scale=True)]
    transform = v2.Compose([*steps, v2.Normalize(MEAN, STD), v2.ToPureTensor()])
    check(
        lambda index: transform(opened(index), tv_tensors.Mask(Image.open(io.BytesIO(LABELS[index])))),
        device,
        collate_fn=pad_pairs,
        strict=RESIZES_STAY_LAZY,
    )


def test_dinos_views(device):
    def view(size, *extra):
        colour = [v1.RandomApply([v1.ColorJitter(0.4, 0.4, 0.2, 0.1)], 0.8), v1.RandomGrayscale(0.2)]
        crop = [v1.RandomResizedCrop(size, interpolation=BICUBIC), v1.RandomHorizontalFlip()]
        return v1.Compose([*crop, *colour, *extra, v1.ToTensor(), v1.Normalize(MEAN, STD)])

    # The first DINO blurs with Pillow, and the second with torch.
    views = [
        view(
            24,
            lambda image: image.filter(ImageFilter.GaussianBlur(random.uniform(0.1, 2))),
            ImageOps.solarize,
        ),
        view(24, v1.GaussianBlur(9), v1.RandomSolarize(128)),
        view(12, v1.RandomApply([v1.GaussianBlur(9)])),
    ]

    def collate(samples):
        return [
            torch.stack([each[i] for i in kind for each in samples]).to(torch.half) for kind in ((0, 1), (2,))
        ]

    def sample(index):
        image = opened(index)
        return [each(image) for each in views]

    check(sample, device, collate_fn=collate)


def test_clip_and_mae(device):
    """open_clip converts after it has cropped, so a grey file is resized in its own mode."""
    files = [*FILES[:4], *(encode(noise_photo(50, 41, seed, "L")) for seed in range(4))]
    crop = v1.RandomResizedCrop(24, (0.2, 1), interpolation=BICUBIC)
    transform = v1.Compose([crop, lambda image: image.convert("RGB"), v1.ToTensor(), v1.Normalize(MEAN, STD)])
    check(lambda index: transform(Image.open(io.BytesIO(files[index]))), device)


def test_detr_pads_in_its_collate(device):
    def collate(images):
        shape = len(images), *map(max, zip(*(image.shape for image in images), strict=True))
        batch, outside = torch.zeros(shape), torch.ones((shape[0], *shape[2:]), dtype=torch.bool)
        for image, place, mask in zip(images, batch, outside, strict=True):
            place[: image.shape[0], : image.shape[1], : image.shape[2]].copy_(image)
            mask[: image.shape[1], : image.shape[2]] = False
        return batch, outside

    def sample(index):
        return F.normalize(F.to_tensor(F.resize(opened(index), random.randint(20, 40))), MEAN, STD)

    check(sample, device, collate_fn=collate)


def test_tensors_after_to_tensor(device):
    steps = [v1.ToTensor(), v1.Resize(30), v1.RandomAffine(10, (0.1, 0.1), interpolation=BILINEAR)]
    steps += [v1.ColorJitter(0.4, 0.4, 0.4, 0.1), v1.CenterCrop(32), v1.ToPILImage(), v1.ToTensor()]
    transform = v1.Compose(steps)
    check(lambda index: transform(opened(index)), device, strict=RESIZES_STAY_LAZY)
