"""ResNet training through Headrace's DataLoader, beside a ready tensor, torch's loader or DALI."""

import argparse
import itertools
import json
import statistics
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path
from typing import Any

import torch
import torchvision
from loader import arguments, class_folders, hardware, measure, prefetched
from loader_recipes import imagenet, imagenet_pillow
from pipelines import dali_loader

# The set-ups of each, of which the fastest counts.
PEERS: dict[str, list[Callable[[Path, argparse.Namespace], Iterator[Any]]]] = {
    "pillow": [imagenet_pillow],
    "dali": [partial(dali_loader, engines_share=share) for share in (None, 1.0)],
}


def compare(root: Path, args: argparse.Namespace) -> dict[str, Any]:
    device = args.device
    model = torchvision.models.get_model(args.model).to(device, memory_format=torch.channels_last)
    optimizer = torch.optim.SGD(model.parameters(), lr=0.01)

    def rate(batches: Iterator[Any], untimed: int) -> float:
        def step() -> None:
            images, labels = next(batches)
            with torch.autocast(device.type, torch.bfloat16, enabled=device.type == "cuda"):
                loss = torch.nn.functional.cross_entropy(model(images), labels.to(device, non_blocking=True))
            optimizer.zero_grad()
            loss.backward()  # type: ignore[no-untyped-call]
            optimizer.step()

        return measure(step, args, untimed)

    # The untimed steps use up what a loader has prepared during a pause.
    ahead = prefetched(args)

    def rates(batches: Iterator[Any]) -> list[float]:
        return [rate(batches, 0 if run else ahead) for run in range(args.repeats)]

    ours = imagenet(root, args, memory_format=torch.channels_last, pin_memory=True)
    if args.against == "ready":
        ready = itertools.repeat([tensor.to(device) for tensor in next(ours)])
        pairs = [(rate(ours, ahead), rate(ready, 3)) for _ in range(args.repeats)]
        mine, peer = ([pair[side] for pair in pairs] for side in (0, 1))
    else:  # One loader at a time, since they would share the cores.
        mine = rates(ours)
        del ours
        peer = max((rates(setup(root, args)) for setup in PEERS[args.against]), key=statistics.median)
    runs = {"headrace": mine, args.against: peer}
    return {**{side: statistics.median(values) for side, values in runs.items()}, "runs": runs}


def main() -> None:
    parser = arguments(__doc__, repeats=3, seconds=1.0)
    parser.set_defaults(workers=2, batch_size=256)
    parser.add_argument("--model", default="resnet18")
    parser.add_argument("--against", choices=["ready", *PEERS], default="ready")
    args = parser.parse_args()
    torch.backends.cudnn.benchmark = True
    with class_folders(args.folder) as root:
        result = compare(root, args) | {"hardware": hardware(args.device)}
    ours, peer = result["headrace"], result[args.against]
    print(json.dumps(result) if args.json else f"{ours:,.0f} images/s, and {peer:,.0f} on {args.against}")


if __name__ == "__main__":
    main()
