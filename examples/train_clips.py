"""Trains a video classifier on random clips. The workers read packets, and the GPU decodes them.

python examples/train_clips.py FOLDER
"""

import argparse
import random
from pathlib import Path
from typing import Any

import headrace as hr
import torch
from headrace import transforms as T
from headrace.torch import DataLoader
from torch import nn

MEAN, STD = (0.45, 0.45, 0.45), (0.225, 0.225, 0.225)
EXTENSIONS = {".mp4", ".mov", ".mkv", ".webm", ".avi"}


class Clips(torch.utils.data.Dataset[Any]):
    """One random clip of each video. The name of a video's folder is its class."""

    def __init__(self, folder: Path, frames: int, stride: int, size: int) -> None:
        self.paths = sorted(path for path in folder.glob("*/*") if path.suffix.lower() in EXTENSIONS)
        self.classes = sorted({path.parent.name for path in self.paths})
        self.frames, self.stride = frames, stride
        self.transform = T.Compose(
            [
                T.RandomResizedCrop(size, scale=(0.3, 1.0)),
                T.RandomHorizontalFlip(),
                T.ToTensor(),
                T.Normalize(MEAN, STD),
            ]
        )

    def __len__(self) -> int:
        return len(self.paths)

    def __getitem__(self, index: int) -> tuple[Any, int]:
        path = self.paths[index]
        video = hr.open_video(path)
        start = random.randrange(max(len(video) - (self.frames - 1) * self.stride, 1))
        # A short video repeats its last frame.
        numbers = [min(start + i * self.stride, len(video) - 1) for i in range(self.frames)]
        return self.transform(video[numbers]), self.classes.index(path.parent.name)


def small_model(classes: int) -> nn.Module:
    layers: list[nn.Module] = []
    for before, after in (3, 16), (16, 32), (32, 64):
        layers += [nn.Conv3d(before, after, 3, (1, 2, 2), 1), nn.BatchNorm3d(after), nn.ReLU()]
    return nn.Sequential(*layers, nn.AdaptiveAvgPool3d(1), nn.Flatten(), nn.Linear(64, classes))


def main(arguments: list[str] | None = None) -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path, help="with a folder of videos for each class")
    parser.add_argument("--device", default=str(hr.default_device()))
    parser.add_argument("--frames", type=int, default=16)
    parser.add_argument("--stride", type=int, default=4)
    parser.add_argument("--size", type=int, default=224)
    parser.add_argument("--batch-size", type=int, default=16)
    parser.add_argument("--epochs", type=int, default=10)
    parser.add_argument("--workers", type=int, default=4)
    args = parser.parse_args(arguments)

    dataset = Clips(args.folder, args.frames, args.stride, args.size)
    loader = DataLoader(
        dataset, args.batch_size, shuffle=True, num_workers=args.workers, device=args.device, on_error="skip"
    )
    model = small_model(len(dataset.classes)).to(args.device)
    optimizer = torch.optim.AdamW(model.parameters(), 3e-3)
    for epoch in range(args.epochs):
        losses = []
        for clips, labels in loader:
            # The loader gives [N, T, C, H, W], and Conv3d takes [N, C, T, H, W].
            loss = nn.functional.cross_entropy(model(clips.transpose(1, 2)), labels.to(args.device))
            optimizer.zero_grad()
            torch.autograd.backward(loss)
            optimizer.step()
            losses.append(loss.detach())
        print(f"epoch {epoch}: loss {torch.stack(losses).mean():.3f}")


if __name__ == "__main__":
    main()
