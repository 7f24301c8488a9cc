"""Apply a recipe to images, and write the results and a manifest to a folder."""

import argparse
import importlib.util
from collections.abc import Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import headrace as hr
from headrace._cli import inputs, options, progress, recipes, shards, tls
from headrace._cli.errors import CommandError
from headrace._cli.folder import Folder, Job, digest_of, digest_of_sizes

_DEFAULT_QUALITY = 95


def add_arguments(parser: argparse.ArgumentParser) -> None:
    options.add_inputs(parser)
    options.add_recipe(parser)
    parser.add_argument("--out", type=Path, required=True, metavar="DIR", help="a new or empty folder")
    options.add_device(parser, gpus=True, scheduler=True)
    parser.add_argument("--format", choices=["npy", "jpeg", "png"], default="npy", help="(default: npy)")
    parser.add_argument(
        "--dtype", choices=["uint8", "float16", "float32"], help="of npy shards (default: the recipe's)"
    )
    parser.add_argument(
        "--quality", type=options.positive(int), metavar="Q", help=f"of JPEGs (default: {_DEFAULT_QUALITY})"
    )
    tls.add_arguments(parser)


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
        input_sizes=digest_of_sizes(sources),
        recipe_imports=recipe.imports_identity,
    )


def _here(work: shards.Work, parts: Iterable[shards.Part], device: hr.Device) -> Iterator[tuple[int, int]]:
    """Writes each shard while the next is computed. Yields its number, and how many sources failed."""
    computed = (shards.compute(work, number, sources, device) for number, sources in parts)
    shard = next(computed, None)
    # A recipe or device that does not work has failed by now, and has left no folder to clear away.
    work.folder.claim()
    with ThreadPoolExecutor(1) as writer:
        while shard is not None:
            writing = writer.submit(shards.write, shard, work.folder)
            following = next(computed, None)
            writing.result()
            yield shard.number, len(shard.errors)
            shard = following


def _on_cluster(
    args: argparse.Namespace, work: shards.Work, parts: list[shards.Part]
) -> Iterator[tuple[int, int]]:
    if importlib.util.find_spec("distributed") is None:
        raise CommandError("--gpus and --scheduler need Dask; pip install 'headrace[dask]'")
    from headrace._cli import dispatch

    if parts:
        with dispatch.connect(args) as client:
            yield from dispatch.run(client, work, parts, args.threads)


def main(args: argparse.Namespace) -> None:
    if args.scheduler is None and (args.tls_ca_file or args.tls_cert or args.tls_key):
        raise CommandError("the TLS options need --scheduler")
    recipe = recipes.load(args.recipe, pictures=args.format != "npy" or args.dtype == "uint8")
    device = options.device_of(args) if args.gpus is None and args.scheduler is None else None
    sources = inputs.find(args.inputs, skip=args.out)
    job = _job(args, sources, recipe)
    folder = Folder(args.out, job)
    earlier = {number: folder.failures_in(number) for number in job.shards} if folder.check() else {}
    parts: list[shards.Part] = [
        (number, [sources[place] for place in job.places(number)])
        for number in job.shards
        if earlier.get(number) is None
    ]
    kept = job.count - sum(len(part) for _, part in parts)
    failed = sum(filter(None, earlier.values()))
    kept_good = kept - failed
    work = shards.Work(folder, recipe)
    made = _on_cluster(args, work, parts) if device is None else _here(work, parts, device)
    with progress.bar(job.count, "images", initial=kept) as bar:
        for number, failures in made:
            failed += failures
            if failed:
                bar.set_postfix(failed=failed, refresh=False)
            bar.update(len(job.places(number)))
    manifest = folder.finish()
    if failed == job.count:
        raise CommandError(f"none of the {failed:,} files could be decoded; {manifest} says why")
    where = device or args.scheduler or f"GPUs {args.gpus}"
    before = f", {kept_good:,} kept from an earlier run" if kept else ""
    written = job.count - failed - kept_good
    print(f"{written:,} images written on {where}{before}, {failed:,} failed; see {manifest}")
