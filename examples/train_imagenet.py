"""Trains a ResNet on a folder that holds train/CLASS/*.jpg and val/CLASS/*.jpg.

python train_imagenet.py FOLDER
torchrun --nproc-per-node 8 train_imagenet.py FOLDER
"""

import argparse
import os
import time
from pathlib import Path
from typing import Any

import headrace as hr
import torch
import torch.distributed as dist
import torchvision
from headrace import transforms as T
from headrace.torch import DataLoader
from torch import nn
from torch.utils.data import DistributedSampler
from torchvision.datasets import ImageFolder

MEAN, STD = (0.485, 0.456, 0.406), (0.229, 0.224, 0.225)


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--model", default="resnet50")
    parser.add_argument("--epochs", type=int, default=90)
    parser.add_argument("--batch-size", type=int, default=256, help="for each rank")
    parser.add_argument("--lr", type=float, default=0.1)
    parser.add_argument("--size", type=int, default=224)
    parser.add_argument("--workers", type=int, default=2)
    parser.add_argument(
        "--device", choices=["cuda", "cpu"], default="cuda" if torch.cuda.is_available() else "cpu"
    )
    parser.add_argument("--backend", choices=["nccl", "gloo"], help="with gloo, ranks may share a GPU")
    parser.add_argument("--save", type=Path, help="a file for the weights, written after each epoch")
    return parser.parse_args()


def make_loaders(
    args: argparse.Namespace, device: torch.device, rank: int, ranks: int
) -> tuple[DataLoader[Any], DataLoader[Any]]:
    normalize = [T.ToTensor(), T.Normalize(MEAN, STD)]
    augment = T.Compose([T.RandomResizedCrop(args.size), T.RandomHorizontalFlip(), *normalize])
    centre = T.Compose([T.Resize(args.size * 256 // 224), T.CenterCrop(args.size), *normalize])
    train = ImageFolder(args.folder / "train", augment, loader=hr.open_rgb)
    val = ImageFolder(args.folder / "val", centre, loader=hr.open_rgb)
    options = {
        "batch_size": args.batch_size,
        "num_workers": args.workers,
        "persistent_workers": args.workers > 0,
        "device": device,
        "memory_format": torch.channels_last,
    }
    shard: DistributedSampler[Any] = DistributedSampler(train, ranks, rank)
    # Batch normalisation cannot train on one image, which is what a last batch may hold.
    drop_last = len(shard) > args.batch_size
    return (
        DataLoader(train, sampler=shard, drop_last=drop_last, on_error="skip", **options),
        DataLoader(val, sampler=range(rank, len(val), ranks), on_error="zeros", **options),
    )


def run_epoch(
    model: nn.Module, loader: DataLoader[Any], device: torch.device, optimizer: torch.optim.Optimizer | None
) -> tuple[float, float, float]:
    """Trains, or evaluates without an optimizer. Returns the loss, accuracy and image count of all ranks."""
    model.train(optimizer is not None)
    mixed = device.type == "cuda" and torch.cuda.is_bf16_supported(including_emulation=False)
    totals = torch.zeros(3, dtype=torch.float64, device=device)
    for images, labels in loader:  # The images are on the device already.
        labels = labels.to(device, non_blocking=True)
        with torch.set_grad_enabled(model.training), torch.autocast(device.type, torch.bfloat16, mixed):
            scores = model(images)
            loss = nn.functional.cross_entropy(scores, labels)
        if optimizer is not None:
            optimizer.zero_grad()
            loss.backward()  # type: ignore[no-untyped-call]
            optimizer.step()
        totals[0] += loss.detach() * len(labels)
        totals[1] += (scores.argmax(1) == labels).sum()
        totals[2] += len(labels)
    if dist.is_initialized():
        dist.all_reduce(totals)
    loss_sum, correct, count = totals.tolist()
    return loss_sum / count, correct / count, count


def main() -> None:
    args = parse_arguments()
    rank, ranks = int(os.environ.get("RANK", 0)), int(os.environ.get("WORLD_SIZE", 1))
    device = torch.device(args.device)
    if args.device == "cuda":
        device = torch.device("cuda", int(os.environ.get("LOCAL_RANK", 0)) % torch.cuda.device_count())
        torch.cuda.set_device(device)
        torch.backends.cudnn.benchmark = True
    if ranks > 1:
        dist.init_process_group(args.backend or ("nccl" if args.device == "cuda" else "gloo"))
    torch.manual_seed(0)

    train, val = make_loaders(args, device, rank, ranks)
    classes = train.dataset.classes  # type: ignore[attr-defined]
    model = torchvision.models.get_model(args.model, num_classes=len(classes))
    model.to(device, memory_format=torch.channels_last)
    parallel = nn.parallel.DistributedDataParallel(model) if ranks > 1 else model
    optimizer = torch.optim.SGD(model.parameters(), args.lr, momentum=0.9, weight_decay=1e-4)
    schedule = torch.optim.lr_scheduler.CosineAnnealingLR(optimizer, args.epochs)

    for epoch in range(args.epochs):
        train.set_epoch(epoch)
        start = time.perf_counter()
        loss, _, count = run_epoch(parallel, train, device, optimizer)
        rate = count / (time.perf_counter() - start)
        schedule.step()
        _, accuracy, _ = run_epoch(model, val, device, None)
        if rank == 0:
            print(
                f"epoch {epoch}: loss {loss:.4f}, accuracy {accuracy:.1%}, {rate:,.0f} images/s", flush=True
            )
            if args.save:
                torch.save(model.state_dict(), args.save)
    if ranks > 1:
        dist.destroy_process_group()


if __name__ == "__main__":
    main()
