"""Apply a recipe to images, and write the results and a manifest to a folder."""

import argparse
import contextlib
import functools
import importlib.util
import sys
from collections import deque
from collections.abc import Generator
from concurrent.futures import Future
from pathlib import Path

import headrace as hr
from headrace._cli import inputs, options, progress, quarantine, recipes, shards, tars, tls
from headrace._cli.conditions import Conditions
from headrace._cli.errors import CommandError, printable
from headrace._cli.folder import Folder, Job, Receipt, digest_of
from headrace._cli.pieces import Work
from headrace._cli.reading import Part
from headrace._cli.writer import Writer
from headrace._runtime import _settings

_DEFAULT_QUALITY = 95


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.epilog = (
        "A shard holds one batch. Images of other sizes go into further files, such as 000000-1.npy. Memory "
        "does not grow with the batch size: allow four pieces of 64 MiB for each thread, each at most 1 "
        "GiB, and one image for each thread. Relative paths in a list count from the current folder, or "
        "from the list's if more are found there. JPEGs are written without the source's metadata.\n\n"
        "In a .tar, members whose names agree up to the first dot are one sample. Hidden members, and those "
        "without a dot, belong to none. A sample keeps its key, unless its shard already has that key or the "
        "key could lead out of a folder; it then gets its position. A sample without a readable image is "
        "left out and listed in the manifest, as is the last one before damage in an archive. There, source "
        "is the archive's path and the member's name, and row is the picture's name in its shard."
    )
    options.add_inputs(parser, "a folder, an image, a WebDataset .tar, or @list.txt")
    options.add_recipe(parser)
    parser.add_argument(
        "--out", type=Path, required=True, metavar="DIR", help="a new or empty folder, or one to resume"
    )
    options.add_device(parser, gpus=True, scheduler=True)
    parser.add_argument(
        "--format", choices=["npy", "jpeg", "png"], default="npy", help="shards or pictures (default: npy)"
    )
    parser.add_argument(
        "--tar",
        action="store_true",
        help="write pictures to WebDataset shards, with each sample's other members",
    )
    parser.add_argument(
        "--member",
        type=lambda suffix: suffix.lower().removeprefix("."),
        metavar="SUFFIX",
        help="the image of each sample in a .tar, such as png or left.jpg (default: its JPEG or only image)",
    )
    parser.add_argument(
        "--dtype",
        choices=["uint8", "float16", "float32"],
        help="the type of npy shards (default: the recipe's)",
    )
    parser.add_argument(
        "--quality",
        type=options.positive(int),
        metavar="Q",
        help=f"the JPEG quality (default: {_DEFAULT_QUALITY})",
    )
    tls.add_arguments(parser)


def _job(args: argparse.Namespace, sources: list[str], recipe: recipes.Recipe) -> Job:
    if args.dtype not in (None, "uint8") and args.format != "npy":
        raise CommandError(f"--dtype is {args.dtype}, but {args.format} holds uint8; use --format npy")
    if args.tar and args.format == "npy":
        raise CommandError("--tar holds pictures, but the format is npy; add --format jpeg or --format png")
    if args.quality and (args.format != "jpeg" or args.quality > 100):
        raise CommandError(f"--quality is {args.quality}, but it needs --format jpeg and is at most 100")
    return Job(
        inputs=digest_of(sources),
        count=len(sources),
        recipe=recipe.identity,
        seed=args.seed,
        format=args.format + (".tar" if args.tar else ""),
        dtype=args.dtype,
        quality=(args.quality or _DEFAULT_QUALITY) if args.format == "jpeg" else None,
        batch_size=args.batch_size,
        recipe_imports=recipe.imports_identity,
    )


def _with_cores_to_spare(device: hr.Device) -> contextlib.AbstractContextManager[None]:
    """At a GPU's pace, readers and writers need cores of their own. The pool polls on all that it has."""
    threads = hr.settings.threads
    return (
        contextlib.nullcontext()
        if device.type == "cpu"
        else _settings.imposed({"threads": threads - threads // 4})
    )


def _here(work: Work, parts: list[Part], device: hr.Device) -> Generator[shards.Outcome, None, None]:
    """Applies the recipe to each shard while later ones are read, and earlier ones are made."""
    is_careful = functools.cache(functools.partial(quarantine.was_needed, work.folder))
    reader = work.reader(part for part in parts if not is_careful(part[0]))
    with contextlib.closing(reader), Writer(work.folder) as writer, _with_cores_to_spare(device):
        started: deque[Future[shards.Outcome]] = deque()
        for part in parts:
            barred = quarantine.find(quarantine.pickled(work), part, device) if is_careful(part[0]) else {}
            started.append(shards.start(work, part, device, reader, writer, barred))
            while started and started[0].done():
                yield started.popleft().result()
        for outcome in started:
            yield outcome.result()


def _sources(args: argparse.Namespace) -> list[str]:
    found = inputs.find(args.inputs, skip=args.out, elsewhere=args.scheduler is not None, with_tars=True)
    archives = list(filter(tars.is_tar, found))
    if not archives:
        if args.member:
            raise CommandError("--member chooses among the members of a .tar, but no input is one")
        return found
    samples = tars.samples_in(archives, inputs.extensions(), args.member)
    sources = [source for path in found for source in (next(samples) if tars.is_tar(path) else [path])]
    if not sources:
        raise CommandError(f"{archives[0]!r} holds no samples")
    if not args.tar and any(isinstance(source, tars.Sample) and source.members[1:] for source in sources):
        print("headrace run: only the samples' images are written; --tar keeps the rest", file=sys.stderr)
    return sources


def _on_cluster(
    args: argparse.Namespace, work: Work, parts: list[Part]
) -> Generator[shards.Outcome, None, None]:
    if importlib.util.find_spec("distributed") is None:
        raise CommandError("--gpus and --scheduler need Dask; pip install 'headrace[dask]'")
    from headrace._cli import dispatch

    with dispatch.connect(args) as client:
        yield from dispatch.run(client, work, parts, args.threads)


def main(args: argparse.Namespace) -> None:
    if args.scheduler is None and (args.tls_ca_file or args.tls_cert or args.tls_key):
        raise CommandError("the TLS options need --scheduler")
    recipe = recipes.load(args.recipe, pictures=args.format != "npy" or args.dtype == "uint8")
    device = options.device_of(args) if args.gpus is None and args.scheduler is None else None
    sources = _sources(args)
    job = _job(args, sources, recipe)
    folder = Folder(args.out, job)
    folder.check()
    parts: list[Part] = [(number, [sources[place] for place in job.places(number)]) for number in job.shards]
    work = Work(folder, recipe, Conditions.here())
    outcomes = _on_cluster(args, work, parts) if device is None else _here(work, parts, device)
    receipts: dict[int, Receipt] = {}
    failed = kept = 0
    told = {""}
    with contextlib.closing(outcomes), progress.bar(job.count, "images") as bar:
        for outcome in outcomes:
            receipts[outcome.number] = outcome.receipt
            count = len(job.places(outcome.number))
            failed += outcome.failures
            kept += count - outcome.failures if outcome.kept else 0
            if outcome.objection not in told:
                told.add(outcome.objection)
                note = f"shard {outcome.number} is made again, as are any like it: {outcome.objection}"
                bar.write(f"headrace run: {printable(note)}", sys.stderr)
            if failed:
                bar.set_postfix(failed=failed, refresh=False)
            bar.update(count)
    folder.finish(receipts)
    if failed == job.count:
        raise CommandError(f"none of the {failed:,} files could be decoded; {folder.manifest_path} says why")
    where = device or args.scheduler or f"GPUs {args.gpus}"
    before = f", {kept:,} kept from an earlier run" if kept else ""
    written = job.count - failed - kept
    print(f"{written:,} images written on {where}{before}, {failed:,} failed; see {folder.manifest_path}")
