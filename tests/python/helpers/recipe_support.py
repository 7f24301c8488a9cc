"""The recipes that people run, on small images. Each gives a dataset and its `collate_fn`."""

import io
import sys
from pathlib import Path

import headrace as hr
import headrace.torch
import torch
from headrace import transforms as T
from loader_support import FILES, MEAN, STD, Photos, unzip
from PIL import Image
from support import encode, noise_photo
from torch.utils.data import Dataset, default_collate
from torchvision import tv_tensors

sys.path.append(str(Path(__file__).parents[3] / "examples"))

import dino_views
import six_cameras

BICUBIC = T.InterpolationMode.BICUBIC


def normalised(*steps, then=()):
    return T.Compose([*steps, T.ToTensor(), T.Normalize(MEAN, STD), *then])


def mixing(alpha):
    mix = T.RandomChoice([T.MixUp(alpha=alpha, num_classes=12), T.CutMix(alpha=1.0, num_classes=12)])
    return lambda samples: mix(*default_collate(samples))


def padded(samples):
    images, targets = unzip(samples)
    return headrace.torch.stack(images, pad=0), targets


def imagenet_train():
    return Photos(normalised(T.RandomResizedCrop(16), T.RandomHorizontalFlip())), None


def imagenet_v2():
    policy = T.TrivialAugmentWide(interpolation=T.InterpolationMode.BILINEAR)
    steps = T.RandomResizedCrop(16), T.RandomHorizontalFlip(), policy
    return Photos(normalised(*steps, then=[T.RandomErasing(0.1)])), mixing(0.2)


def deit():
    from timm.data import create_transform

    options = {"auto_augment": "rand-m9-mstd0.5-inc1", "re_prob": 0.25, "re_mode": "pixel"}
    transform = create_transform(16, is_training=True, interpolation="bicubic", **options)
    return Photos(T.from_torchvision(transform)), mixing(0.8)


def dino():
    return Photos(dino_views.Views(large=24, small=12)), None


def dino_stacked():
    def collate_fn(samples):
        large, small = ([views[n] for n in part for views, _ in samples] for part in (range(2), range(2, 10)))
        return {"large": torch.stack(large).to(torch.float16), "small": torch.stack(small).half()}

    return dino()[0], collate_fn


def clip():
    class AnyMode(Photos):
        def __getitem__(self, index):
            return self.transform(hr.open(self.files[index])), index

    files = [encode(noise_photo(40, 30, mode=mode)) for mode in ("RGB", "L", "CMYK")] * 4
    crop = T.RandomResizedCrop(16, (0.9, 1.0), interpolation=BICUBIC)
    return AnyMode(normalised(crop, lambda image: image.convert("RGB")), files), None


class Objects(Photos):
    def __getitem__(self, index):
        image = hr.open_rgb(self.files[index])
        corners = [[2.0, 3, 30, 28], [10, 12, 36, 33]]
        boxes = tv_tensors.BoundingBoxes(corners, format="XYXY", canvas_size=image.size[::-1])
        masks = tv_tensors.Mask(torch.ones(2, image.height, image.width, dtype=torch.uint8))
        return self.transform(image, {"boxes": boxes, "masks": masks, "labels": torch.tensor([1, 2])})


def detection(*steps):
    to_float = [T.ToImage(), T.ToDtype(torch.float32, scale=True)]
    return Objects(T.Compose([*steps, T.RandomHorizontalFlip(), T.SanitizeBoundingBoxes(), *to_float]))


def ssd():
    return detection(T.RandomPhotometricDistort(), T.RandomZoomOut(fill=117), T.RandomIoUCrop()), unzip


def scale_jitter():
    return detection(T.ScaleJitter((32, 32)), T.RandomCrop(32, pad_if_needed=True)), unzip


def segmentation():
    class Segments(Dataset):
        def __len__(self):
            return len(FILES)

        def __getitem__(self, index):
            image = hr.open_rgb(FILES[index])
            mask = encode(noise_photo(*image.size).quantize(5), "PNG")
            return transform(image, hr.Mask(Image.open(io.BytesIO(mask))))

    crop = T.RandomCrop(32, pad_if_needed=True, fill={tv_tensors.Mask: 255, "others": 0})
    types = T.ToDtype({tv_tensors.Image: torch.float32, tv_tensors.Mask: torch.int64}, scale=True)
    steps = [T.RandomResize(20, 60), T.RandomHorizontalFlip(), crop, T.ToImage(), types]
    transform = T.Compose([*steps, T.Normalize(MEAN, STD)])
    return Segments(), None


def six_camera_clips():
    return six_cameras.Clips([encode(noise_photo(80, 45, seed)) for seed in range(6)] * 12, (36, 12)), None


RECIPES = {
    "six_cameras": six_camera_clips,
    "imagenet_eval": lambda: (Photos(normalised(T.Resize(20), T.CenterCrop(16))), None),
    "detection_ragged": lambda: (detection(), unzip),
    "detection_padded": lambda: (detection(), padded),
    **{
        recipe.__name__: recipe
        for recipe in (
            imagenet_train,
            imagenet_v2,
            deit,
            dino,
            dino_stacked,
            clip,
            ssd,
            scale_jitter,
            segmentation,
        )
    },
}
