"""DINO's ten views of each image, two large and eight small, made from one decode.

python examples/dino_views.py FOLDER
"""

import argparse
import random
from types import ModuleType
from typing import Any

import headrace as hr
import torch
from headrace import transforms
from headrace.compat.pil import Image, ImageFilter
from headrace.torch import DataLoader
from torchvision.datasets import ImageFolder

MEAN, STD = (0.485, 0.456, 0.406), (0.229, 0.224, 0.225)


class Blur:
    """Pillow's blur, which is recorded like the transforms around it."""

    def __init__(self, p: float) -> None:
        self.p = p

    def __call__(self, image: Image.Image) -> Image.Image:
        if random.random() >= self.p:
            return image
        return image.filter(ImageFilter.GaussianBlur(random.uniform(0.1, 2.0)))


class Views:
    """The same code runs on `torchvision.transforms`, given as `T`."""

    def __init__(self, T: ModuleType = transforms, large: int = 224, small: int = 96) -> None:
        def view(size: int, scale: tuple[float, float], *effects: Any) -> Any:
            return T.Compose(
                [
                    T.RandomResizedCrop(size, scale, interpolation=T.InterpolationMode.BICUBIC),
                    T.RandomHorizontalFlip(),
                    T.RandomApply([T.ColorJitter(0.4, 0.4, 0.2, 0.1)], p=0.8),
                    T.RandomGrayscale(0.2),
                    *effects,
                    T.ToTensor(),
                    T.Normalize(MEAN, STD),
                ]
            )

        self.transforms = [
            view(large, (0.4, 1.0), Blur(1.0)),
            view(large, (0.4, 1.0), Blur(0.1), T.RandomSolarize(128, p=0.2)),
            *[view(small, (0.05, 0.4), Blur(0.5))] * 8,
        ]

    def __call__(self, image: Image.Image) -> list[torch.Tensor]:
        return [transform(image) for transform in self.transforms]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", help="with a folder of images for each class")
    parser.add_argument("--device")
    parser.add_argument("--batch-size", type=int, default=64)
    parser.add_argument("--workers", type=int, default=4)
    args = parser.parse_args()

    dataset = ImageFolder(args.folder, Views(), loader=hr.open_rgb)
    loader = DataLoader(
        dataset, args.batch_size, shuffle=True, num_workers=args.workers, device=args.device, strict=True
    )
    for views, _ in loader:
        large, small = torch.cat(views[:2]), torch.cat(views[2:])
        print(f"large {tuple(large.shape)}, small {tuple(small.shape)} on {large.device}")


if __name__ == "__main__":
    main()
