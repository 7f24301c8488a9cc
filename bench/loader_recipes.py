"""What loader.py measures: each recipe as people run it with Pillow, and through Headrace."""

import argparse
import functools
import itertools
import sys
from collections.abc import Callable, Iterable, Iterator, Sequence
from pathlib import Path
from typing import Any, NamedTuple

import headrace as hr
import torch
from headrace import transforms as T
from headrace.torch import DataLoader
from PIL import Image
from torch.utils.data import RandomSampler, default_collate
from torchvision import transforms as v1
from torchvision.datasets import ImageFolder
from torchvision.transforms import v2

sys.path.append(str(Path(__file__).resolve().parents[1] / "examples"))

from dino_views import MEAN, STD, Views
from six_cameras import CAMERAS, Clips, augment

_CLASSES = 1000
_FRAME, _FRAMES, _QUALITY = (1600, 900), 48, 80
_TILE = 400, 300

_Batches = Callable[[Path, argparse.Namespace], Iterator[Any]]


def _endless(kind: type[Any], dataset: Any, args: argparse.Namespace, **options: Any) -> Iterator[Any]:
    sampler = RandomSampler(dataset, num_samples=10**9)
    loader: Iterable[Any] = kind(
        dataset, args.batch_size, sampler=sampler, num_workers=args.workers, **options
    )
    return iter(loader)


def _ours(dataset: Any, args: argparse.Namespace, **options: Any) -> Iterator[Any]:
    return _endless(DataLoader, dataset, args, device=args.device, strict=True, **options)


def _torchs(dataset: Any, args: argparse.Namespace) -> Iterator[Any]:
    move = functools.partial(torch.Tensor.to, device=args.device, non_blocking=True)
    pin = args.device.type == "cuda"
    for images, labels in _endless(torch.utils.data.DataLoader, dataset, args, pin_memory=pin):
        yield list(map(move, images)) if isinstance(images, list) else move(images), labels


def imagenet(root: Path, args: argparse.Namespace, **options: Any) -> Iterator[Any]:
    recipe = T.Compose(
        [T.RandomResizedCrop(224), T.RandomHorizontalFlip(), T.ToTensor(), T.Normalize(MEAN, STD)]
    )
    return _ours(ImageFolder(root, recipe, loader=hr.open_rgb), args, **options)


def imagenet_pillow(root: Path, args: argparse.Namespace) -> Iterator[Any]:
    """Torch's loader at its best: workers send bytes, and the device normalises them."""
    recipe = v2.Compose([v2.RandomResizedCrop(224), v2.RandomHorizontalFlip(), v2.PILToTensor()])
    normalize = v2.Compose([v2.ToDtype(torch.float32, scale=True), v2.Normalize(MEAN, STD)])
    for images, labels in _torchs(ImageFolder(root, recipe), args):
        yield normalize(images), labels


def _deit_transform() -> Any:
    from timm.data.transforms_factory import create_transform

    policy = "rand-m9-mstd0.5-inc1"
    return create_transform(
        224, is_training=True, auto_augment=policy, interpolation="bicubic", re_prob=0.25, re_mode="pixel"
    )


def _mixed(mix: Callable[..., Any], samples: list[Any]) -> Any:
    return mix(*default_collate(samples))


def _deit(root: Path, args: argparse.Namespace) -> Iterator[Any]:
    mix = T.RandomChoice(
        [T.MixUp(alpha=0.8, num_classes=_CLASSES), T.CutMix(alpha=1.0, num_classes=_CLASSES)]
    )
    dataset = ImageFolder(root, T.from_torchvision(_deit_transform()), loader=hr.open_rgb)
    for images, labels in _ours(dataset, args, collate_fn=functools.partial(_mixed, mix)):
        yield images, labels.to(args.device, non_blocking=True)


def _deit_pillow(root: Path, args: argparse.Namespace) -> Iterator[Any]:
    """As in DeiT's training loop, the device mixes."""
    from timm.data.mixup import Mixup

    mixer: Any = Mixup
    mix = mixer(mixup_alpha=0.8, cutmix_alpha=1.0, label_smoothing=0, num_classes=_CLASSES)
    for images, labels in _torchs(ImageFolder(root, _deit_transform()), args):
        yield mix(images, labels.to(args.device, non_blocking=True))


def _dino(root: Path, args: argparse.Namespace) -> Iterator[Any]:
    return _ours(ImageFolder(root, Views(), loader=hr.open_rgb), args)


def _dino_pillow(root: Path, args: argparse.Namespace) -> Iterator[Any]:
    return _torchs(ImageFolder(root, Views(v1)), args)


@functools.cache
def _frames(root: Path, given: Path | None) -> Sequence[Path]:
    """The given frames, or mosaics of the photos at their own scale, which have a camera frame's detail."""
    if given is not None:
        if not (files := sorted(given.glob("*.jpg"))):
            raise SystemExit(f"{given} holds no .jpg files")
        return files * CAMERAS
    photos = itertools.cycle(sorted((root / "0").iterdir()))
    files = [root / f"frame-{number}.jpg" for number in range(_FRAMES)]
    for file in files:
        frame = Image.new("RGB", _FRAME)
        for corner in itertools.product(range(0, _FRAME[0], _TILE[0]), range(0, _FRAME[1], _TILE[1])):
            with Image.open(next(photos)) as photo:
                frame.paste(photo, corner)
        frame.save(file, quality=_QUALITY)
    return files


class _PillowClips(Clips):
    """It is spared the matrices."""

    _normalise = v1.Compose([v1.ToTensor(), v1.Normalize(MEAN, STD)])

    def __getitem__(self, index: int) -> Any:
        frames: list[Any] = [Image.open(file) for file in self.files[index * CAMERAS : (index + 1) * CAMERAS]]
        return torch.stack([self._normalise(augment(frame, *self.size)) for frame in frames]), index


def _six_camera(root: Path, args: argparse.Namespace) -> Iterator[Any]:
    return _ours(Clips(_frames(root, args.frames)), args)


def _six_camera_pillow(root: Path, args: argparse.Namespace) -> Iterator[Any]:
    return _torchs(_PillowClips(_frames(root, args.frames)), args)


class Recipe(NamedTuple):
    headrace: _Batches
    pillow: _Batches
    batch_size: int
    workers: int
    unit: str = "images"


RECIPES = {
    "imagenet": Recipe(imagenet, imagenet_pillow, batch_size=256, workers=4),
    "deit": Recipe(_deit, _deit_pillow, batch_size=256, workers=8),
    "dino": Recipe(_dino, _dino_pillow, batch_size=64, workers=8),
    "six-camera": Recipe(_six_camera, _six_camera_pillow, batch_size=8, workers=8, unit="clips"),
}
