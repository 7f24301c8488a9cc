"""Classifies a folder of images on every GPU, with a model that each worker loads once.

python examples/dask_inference.py PHOTOS --out predictions.csv [--model NAME] [--weights FILE]
"""

import argparse
import contextlib
import csv
from functools import partial
from pathlib import Path
from typing import Any

import headrace as hr
import timm
import torch
from distributed import Client
from headrace import transforms as T
from headrace.dask import LocalCUDACluster, map_batches
from torch.utils.dlpack import from_dlpack

EXTENSIONS = {".jpg", ".jpeg", ".png", ".webp"}


def load(name: str, weights: Path | None) -> Any:
    """Runs once in each worker, whose default device is its own GPU."""
    model = timm.create_model(name, pretrained=weights is None, checkpoint_path=weights)
    return model.eval().to(str(hr.default_device()))


def classify(tensor: hr.Tensor, model: Any) -> list[tuple[object, ...]]:
    """For each image, its class and that class's probability, or why it has none."""
    with torch.inference_mode():
        scores, classes = model(from_dlpack(tensor)).softmax(1).max(1)
    errors = {error.index: error.reason for error in tensor.failures}
    return [
        ("", "", errors[row]) if row in errors else (label, f"{score:.4f}", "")
        for row, (label, score) in enumerate(zip(classes.tolist(), scores.tolist(), strict=True))
    ]


def preprocessing(name: str) -> T.Compose:
    """The steps with which the model was evaluated."""
    config = timm.get_pretrained_cfg(name)
    if config is None:
        raise SystemExit(f"--model is {name!r}, but must be one of timm.list_pretrained()")
    side = config.input_size[-1]
    resize = T.Resize(int(side / config.crop_pct), hr.Resampling[config.interpolation.upper()])
    return T.Compose([resize, T.CenterCrop(side), T.ToTensor(), T.Normalize(config.mean, config.std)])


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("photos", type=Path)
    parser.add_argument("--out", type=Path, default=Path("predictions.csv"))
    parser.add_argument(
        "--model", default="resnet18.a1_in1k", help="one of timm's, from the Hugging Face hub"
    )
    parser.add_argument("--weights", type=Path, help="a local file, in place of the hub's")
    parser.add_argument("--batch-size", type=int, default=64)
    parser.add_argument("--scheduler", help="the address of a running cluster (default: this machine's GPUs)")
    args = parser.parse_args()
    paths = sorted(path for path in args.photos.rglob("*") if path.suffix.lower() in EXTENSIONS)
    if not paths:
        parser.error(f"{args.photos} holds no images")
    setup = partial(load, args.model, args.weights and args.weights.resolve())

    with contextlib.ExitStack() as stack:
        cluster = args.scheduler or stack.enter_context(LocalCUDACluster(dashboard_address=None))
        client = stack.enter_context(Client(cluster))
        futures = map_batches(
            client, paths, preprocessing(args.model), classify, args.batch_size, setup, on_error="zeros"
        )
        rows = (row for future in futures for row in future.result())
        with args.out.open("w", newline="", encoding="utf-8", errors="surrogateescape") as file:
            writer = csv.writer(file)
            writer.writerow(["source", "class", "probability", "error"])
            writer.writerows((path, *row) for path, row in zip(paths, rows, strict=True))
    print(f"{len(paths):,} images; see {args.out}")


if __name__ == "__main__":
    main()
