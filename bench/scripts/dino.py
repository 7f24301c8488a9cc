"""DINO's views"""

import random
from typing import Any

from measuring import MEAN, STD, arguments, endless, measure
from PIL import Image, ImageFilter, ImageOps
from torchvision import datasets, transforms


def view(size: int, scale: tuple[float, float], blur: float, solarize: float = 0) -> Any:
    def degrade(image: Image.Image) -> Image.Image:
        if random.random() <= blur:
            image = image.filter(ImageFilter.GaussianBlur(random.uniform(0.1, 2)))
        return ImageOps.solarize(image) if random.random() < solarize else image

    return transforms.Compose(
        [
            transforms.RandomResizedCrop(size, scale, interpolation=transforms.InterpolationMode.BICUBIC),
            transforms.RandomHorizontalFlip(),
            transforms.RandomApply([transforms.ColorJitter(0.4, 0.4, 0.2, 0.1)], p=0.8),
            transforms.RandomGrayscale(p=0.2),
            degrade,
            transforms.ToTensor(),
            transforms.Normalize(MEAN, STD),
        ]
    )


args = arguments(batch_size=32)
views = [view(224, (0.4, 1), 1), view(224, (0.4, 1), 0.1, 0.2), *[view(96, (0.05, 0.4), 0.5)] * 8]
dataset = datasets.ImageFolder(args.root / "photos", lambda image: [each(image) for each in views])
measure(endless(dataset, args), lambda batch: [x.to(args.device, non_blocking=True) for x in batch[0]], args)
