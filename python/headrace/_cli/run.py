"""Apply a recipe to images, and write the results and a manifest to a folder."""

import argparse
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from headrace._cli import inputs, options, progress, recipes, shards
from headrace._cli.errors import CommandError
from headrace._cli.folder import Folder, Job, digest_of

_DEFAULT_QUALITY = 95


def add_arguments(parser: argparse.ArgumentParser) -> None:
    options.add_inputs(parser)
    options.add_recipe(parser)
    parser.add_argument("--out", type=Path, required=True, metavar="DIR", help="a new or empty folder")
    options.add_device(parser)
    parser.add_argument("--format", choices=["npy", "jpeg", "png"], default="npy", help="(default: npy)")
    parser.add_argument(
        "--dtype", choices=["uint8", "float16", "float32"], help="of npy shards (default: the recipe's)"
    )
    parser.add_argument(
        "--quality", type=options.positive(int), metavar="Q", help=f"of JPEGs (default: {_DEFAULT_QUALITY})"
    )


def _job(args: argparse.Namespace, sources: list[str], recipe: recipes.Recipe) -> Job:
    if args.dtype not in (None, "uint8") and args.format != "npy":
        raise CommandError(f"--dtype is {args.dtype}, but {args.format} holds uint8; use --format npy")
    if args.quality and (args.format != "jpeg" or args.quality > 100):
        raise CommandError(f"--quality is {args.quality}, but it needs --format jpeg and is at most 100")
    return Job(
        inputs=digest_of(sources),
        count=len(sources),
        recipe=recipe.identity,
        seed=args.seed,
        format=args.format,
        dtype=args.dtype,
        quality=(args.quality or _DEFAULT_QUALITY) if args.format == "jpeg" else None,
        batch_size=args.batch_size,
    )


def _written(computed: Iterator[shards.Shard], folder: Folder) -> Iterator[shards.Shard]:
    """Writes each shard while the next is computed."""
    shard: shards.Shard | None = next(computed)
    # A recipe or device that does not work has failed by now, and has left no folder to clear away.
    folder.claim()
    with ThreadPoolExecutor(1) as writer:
        while shard is not None:
            writing = writer.submit(shards.write, shard, folder)
            following = next(computed, None)
            writing.result()
            yield shard
            shard = following


def main(args: argparse.Namespace) -> None:
    recipe = recipes.load(args.recipe, pictures=args.format != "npy" or args.dtype == "uint8")
    device = options.device_of(args)
    sources = inputs.find(args.inputs, skip=args.out)
    job = _job(args, sources, recipe)
    folder = Folder(args.out, job)
    computed = (
        shards.compute(
            job, number, sources[number * job.batch_size : (number + 1) * job.batch_size], recipe, device
        )
        for number in job.shards
    )
    failed = 0
    with progress.bar(job.count, "images") as bar:
        for shard in _written(computed, folder):
            failed += len(shard.errors)
            if failed:
                bar.set_postfix(failed=failed, refresh=False)
            bar.update(len(shard.sources))
    manifest = folder.finish()
    if failed == job.count:
        raise CommandError(f"none of the {failed:,} files could be decoded; {manifest} says why")
    print(f"{job.count - failed:,} images written on {device}, {failed:,} failed; see {manifest}")
