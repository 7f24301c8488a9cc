"""The arguments that commands share."""

import argparse
import math
from collections.abc import Callable
from typing import TypeVar

import headrace as hr
from headrace._cli.presets import PRESETS

_Number = TypeVar("_Number", int, float)


def positive(kind: Callable[[str], _Number]) -> Callable[[str], _Number]:
    """An argument type for finite numbers above zero."""

    def parse(text: str) -> _Number:
        try:
            if 0 < (value := kind(text)) < math.inf:
                return value
        except ValueError:
            pass
        what = "a whole number" if kind is int else "a number"
        raise argparse.ArgumentTypeError(f"got {text!r}, but it must be {what} above 0")

    return parse


def add_inputs(parser: argparse.ArgumentParser, kinds: str = "a folder, an image, or @list.txt") -> None:
    parser.add_argument("inputs", nargs="+", metavar="INPUT", help=kinds)


def add_recipe(parser: argparse.ArgumentParser, default: str | None = None) -> None:
    choices = f"{', '.join(PRESETS)}, or file.py:name" + (f" (default: {default})" if default else "")
    parser.add_argument("--recipe", metavar="R", default=default, required=default is None, help=choices)
    parser.add_argument("--seed", type=int, default=0, metavar="N", help="the recipe's seed (default: 0)")


def add_device(
    parser: argparse.ArgumentParser, *, gpus: bool = False, scheduler: bool = False, batches: bool = True
) -> None:
    where = parser.add_mutually_exclusive_group()
    where.add_argument(
        "--device", metavar="D", help="cpu, cuda, cuda:1 or a UUID (default: a GPU if there is one)"
    )
    if gpus:
        where.add_argument("--gpus", metavar="all|LIST", help="one process on each GPU, as 0,1 or UUIDs")
    if scheduler:
        where.add_argument("--scheduler", metavar="ADDRESS", help="the address of a running Dask cluster")
    parser.add_argument(
        "--threads", type=positive(int), metavar="N", help="host threads (default: all cores)"
    )
    if batches:
        parser.add_argument(
            "--batch-size",
            type=positive(int),
            default=256,
            metavar="N",
            help="images in a batch (default: 256)",
        )


def device_of(args: argparse.Namespace) -> hr.Device:
    """Applies `--threads`, and returns the device that `--device` names."""
    if args.threads:
        hr.settings.threads = args.threads
    return hr.Device(args.device)
