"""A driving model's input: six frames to a sample, each with its own resize, crop, flip and angle.

The Dataset draws the parameters, calls Pillow's methods and stacks the frames, and still decodes nothing.

python examples/six_cameras.py FOLDER
"""

import argparse
import random
from collections.abc import Sequence
from pathlib import Path

import headrace as hr
import numpy as np
import torch
from headrace import transforms as T
from headrace.torch import DataLoader
from torch.utils.data import Dataset

CAMERAS = 6
MEAN, STD = (0.485, 0.456, 0.406), (0.229, 0.224, 0.225)


def augment(image: hr.Image, width: int, height: int) -> hr.Image:
    """Keeps the bottom of the frame, where the road is. The crop may hang over its right edge."""
    scale = width / image.width * random.uniform(0.88, 1.25)
    image = image.resize((int(image.width * scale), int(image.height * scale)))
    left, top = random.randint(0, max(image.width - width, 0)), image.height - height
    image = image.crop((left, top, left + width, top + height))
    if random.random() < 0.5:
        image = image.transpose(hr.Transpose.FLIP_LEFT_RIGHT)
    return image.rotate(random.uniform(-5.4, 5.4))


class Clips(Dataset[tuple[torch.Tensor, torch.Tensor]]):
    """Each run of six files gives [6, 3, H, W] frames, and a 3x3 matrix from each camera's pixels to them."""

    def __init__(self, files: Sequence[Path], size: tuple[int, int] = (704, 256)) -> None:
        self.files = files
        self.size = size
        self.normalise = T.Compose([T.ToTensor(), T.Normalize(MEAN, STD)])

    def __len__(self) -> int:
        return len(self.files) // CAMERAS

    def __getitem__(self, index: int) -> tuple[torch.Tensor, torch.Tensor]:
        files = self.files[index * CAMERAS : (index + 1) * CAMERAS]
        images = [augment(hr.open_rgb(file), *self.size) for file in files]
        matrices = np.array([image.matrix for image in images], np.float32)
        return torch.stack([self.normalise(image) for image in images]), torch.from_numpy(matrices)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument(
        "folder", type=Path, help="of JPEG frames, whose names sort by moment and then camera"
    )
    parser.add_argument("--device")
    parser.add_argument("--batch-size", type=int, default=8)
    parser.add_argument("--workers", type=int, default=4)
    args = parser.parse_args()

    clips = Clips(sorted(args.folder.glob("*.jpg")))
    if not clips:
        parser.error(f"{args.folder} holds fewer than {CAMERAS} .jpg files")
    loader = DataLoader(
        clips, args.batch_size, shuffle=True, num_workers=args.workers, device=args.device, strict=True
    )
    for frames, matrices in loader:
        print(f"frames {tuple(frames.shape)} on {frames.device}, matrices {tuple(matrices.shape)}")


if __name__ == "__main__":
    main()
