"""ResNet training through Headrace's DataLoader, beside the same model on tensors that are ready."""

import argparse
import json
import statistics
from pathlib import Path
from typing import Any

import torch
import torchvision
from loader import arguments, class_folders, hardware, measure, prefetched
from loader_recipes import imagenet


def compare(name: str, root: Path, args: argparse.Namespace) -> dict[str, Any]:
    device = args.device
    model = torchvision.models.get_model(name).to(device, memory_format=torch.channels_last)
    optimizer = torch.optim.SGD(model.parameters(), lr=0.01)

    def train(images: torch.Tensor, labels: torch.Tensor) -> None:
        with torch.autocast(device.type, torch.bfloat16, enabled=device.type == "cuda"):
            loss = torch.nn.functional.cross_entropy(model(images), labels.to(device, non_blocking=True))
        optimizer.zero_grad()
        loss.backward()  # type: ignore[no-untyped-call]
        optimizer.step()

    batches = imagenet(root, args, memory_format=torch.channels_last, pin_memory=True)
    ready = [tensor.to(device) for tensor in next(batches)]
    runs: dict[str, list[float]] = {"ready": [], "headrace": []}
    for _ in range(args.repeats):
        runs["ready"].append(measure(lambda: train(*ready), args, untimed=3))
        # The untimed steps use up what the loader prepared during the pause.
        runs["headrace"].append(measure(lambda: train(*next(batches)), args, prefetched(args)))
    rates = {side: statistics.median(values) for side, values in runs.items()}
    return {**rates, "ratio": rates["headrace"] / rates["ready"], "runs": runs}


def main() -> None:
    parser = arguments(__doc__, repeats=3, seconds=1.0)
    parser.set_defaults(workers=2, batch_size=256)
    parser.add_argument("--models", nargs="+", default=["resnet50", "resnet18"])
    args = parser.parse_args()
    torch.backends.cudnn.benchmark = True
    with class_folders(args.folder) as root:
        models = {name: compare(name, root, args) for name in args.models}
    setup = {"hardware": hardware(args.device), "workers": args.workers, "batch_size": args.batch_size}
    if args.json:
        print(json.dumps({**setup, "models": models}))
        return
    print("{hardware}, {workers} workers, batch {batch_size}".format(**setup))
    for name, row in models.items():
        print(f"{name}: {row['headrace']:,.0f} images/s, {row['ratio']:.1%} of the ready {row['ready']:,.0f}")


if __name__ == "__main__":
    main()
