"""Padded batches for a detector, with boxes and instance masks, from torchvision's own CocoDetection.

python examples/detection.py coco/val2017 coco/annotations/instances_val2017.json --recipe jitter
"""

import argparse
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import torch
from headrace import transforms as T
from headrace.torch import DataLoader, stack, wrap_dataset
from torch.utils.data import Subset
from torchvision import datasets, tv_tensors

Target = dict[str, torch.Tensor]
FILL: dict[Any, Any] = {tv_tensors.Mask: 0, "others": (123, 117, 104)}


def recipe(name: str, size: int) -> T.Compose:
    """The first steps differ: none for Mask R-CNN, SSD's, or large-scale jitter."""
    first: dict[str, list[T.Transform]] = {
        "flip": [],
        "ssd": [T.RandomPhotometricDistort(), T.RandomZoomOut(FILL), T.RandomIoUCrop()],
        "jitter": [T.ScaleJitter((size, size)), T.RandomCrop(size, pad_if_needed=True, fill=FILL)],
    }
    return T.Compose([*first[name], T.RandomHorizontalFlip(), T.SanitizeBoundingBoxes(), T.ToTensor()])


def collate(samples: Sequence[tuple[torch.Tensor, Target]]) -> tuple[torch.Tensor, list[Target]]:
    """Pads at the right and bottom, so the boxes stay true. In a worker, this computes nothing."""
    return stack([image for image, _ in samples], pad=0), [target for _, target in samples]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("images", type=Path)
    parser.add_argument("annotations", type=Path)
    parser.add_argument("--recipe", choices=["flip", "ssd", "jitter"], default="jitter")
    parser.add_argument("--size", type=int, default=1024, help="of the jitter recipe's crop")
    parser.add_argument("--device")
    parser.add_argument("--batch-size", type=int, default=8)
    parser.add_argument("--workers", type=int, default=4)
    options = parser.parse_args()

    coco = datasets.CocoDetection(
        options.images, options.annotations, transforms=recipe(options.recipe, options.size)
    )
    with_objects = [index for index, number in enumerate(coco.ids) if coco.coco.getAnnIds(number)]
    dataset = datasets.wrap_dataset_for_transforms_v2(coco, target_keys=["boxes", "labels", "masks"])
    loader = DataLoader(
        Subset(wrap_dataset(dataset), with_objects),
        options.batch_size,
        shuffle=True,
        num_workers=options.workers,
        collate_fn=collate,
        device=options.device,
        strict=True,
    )
    for images, targets in loader:
        boxes, masks = (sum(len(target[key]) for target in targets) for key in ("boxes", "masks"))
        count, _, height, width = images.shape
        print(f"{count} images of {height}x{width} on {images.device}, with {boxes} boxes and {masks} masks")


if __name__ == "__main__":
    main()
