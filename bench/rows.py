"""The rows of the benchmark: what each measures, and against whom."""

import argparse
import importlib.util
import json
import os
import subprocess
import sys
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import encoding
import hard_files
import mixed
import nvjpeg
import unedited

HERE = Path(__file__).parent
RECIPES = HERE / "recipes.py"
TRAIN = "imagenet-train"
DALI = "nvidia.dali"
ON_TORCHS = "torch's loader with Pillow"

# Holds `images_per_second`; a peer's also its `name`, and one that could not run only `error`.
Result = dict[str, Any]
# Gives our result and the peer's.
Measure = Callable[[Path, argparse.Namespace], list[Result]]


@dataclass(frozen=True)
class Row:
    work: str
    measure: Measure
    folder: str = "photos"
    # A module of its peer, which few machines have.
    needs: str = "headrace"

    def can_run(self, args: argparse.Namespace) -> bool:
        try:
            return bool(getattr(args, self.folder) and importlib.util.find_spec(self.needs))
        except ModuleNotFoundError:
            return False


def result_of(*arguments: object, cores: int | None = None) -> Result:
    """What a Python program prints last. A process of its own keeps its memory and threads from the next."""
    allowed = ",".join(map(str, sorted(os.sched_getaffinity(0))[:cores]))
    command = ["taskset", "--cpu-list", allowed, sys.executable, *map(str, arguments)]
    done = subprocess.run(command, capture_output=True, text=True)
    if done.returncode:
        return {"error": done.stderr.strip().rpartition("\n")[2] or f"status {done.returncode}"}
    result: Result = json.loads(done.stdout.splitlines()[-1])
    return result


def as_flags(options: dict[str, object]) -> list[str]:
    return [f"--{name.replace('_', '-')}={value}" for name, value in options.items() if value is not None]


def flags(args: argparse.Namespace, **options: object) -> list[str]:
    shared = {"device": args.device, "seconds": args.seconds, "runs": args.runs, "pool_mb": args.pool_mb}
    return as_flags(shared | options)


def loader_flags(args: argparse.Namespace, **options: object) -> list[str]:
    trial = {name: value for name in ("workers", "batch_size") if (value := getattr(args, name)) is not None}
    return ["--json", *as_flags({"device": args.device, "seconds": args.seconds} | options | trial)]


def ours(folder: Path | str, args: argparse.Namespace, **options: object) -> Result:
    return result_of("-m", "headrace", "bench", "--json", *flags(args, **options), "--", folder)


def with_its_peer(result: Result) -> list[Result]:
    return [result, result.pop("peer", result)]


def sides(result: Result, our_key: str, peer_key: str, peer_name: str) -> list[Result]:
    if "error" in result:
        return [result, result]
    return [
        {"images_per_second": result[our_key]},
        {"name": peer_name, "images_per_second": result[peer_key]},
    ]


def nvjpeg_rates(path: Path, args: argparse.Namespace, encodes: bool = False) -> Result:
    if args.no_nvjpeg or args.device.type == "cpu":
        return {"error": "nvJPEG was not run"}
    where = path, args.peer_seconds or args.seconds, args.device.ordinal
    try:
        if encodes:
            return nvjpeg.encode_rates(*where, encoding.QUALITY)
        return nvjpeg.rates(*where, tuple(args.setups))
    except nvjpeg.Unavailable as error:
        return {"error": str(error)}


def against_nvjpeg(recipe: str, batch_size: int = 256, threads: int = 8, in_flight: int = 1) -> Measure:
    return lambda path, args: [
        ours(path, args, recipe=recipe, batch_size=batch_size, threads=threads, in_flight=in_flight),
        nvjpeg_rates(path, args),
    ]


def large_batch(path: Path, args: argparse.Namespace) -> list[Result]:
    large, usual = (ours(path, args, recipe=TRAIN, batch_size=size, threads=8) for size in (2560, 256))
    return [large, usual | {"name": "The same with batch 256"}]


def cvcuda_loop(path: Path, args: argparse.Namespace) -> list[Result]:
    return [result_of(HERE / "compat_loop.py", *flags(args), "--", path), nvjpeg_rates(path, args)]


def against_pipeline(peer: str) -> Measure:
    return lambda path, args: [
        ours(path, args, recipe=TRAIN, threads=8),
        result_of(HERE / "pipelines.py", peer, *flags(args), "--", path),
    ]


def latency(folder: Path, args: argparse.Namespace) -> list[Result]:
    import one_by_one

    return one_by_one.latency(folder, args.device, args.seconds, args.runs)


def cpu(folder: Path, args: argparse.Namespace) -> list[Result]:
    import one_by_one

    return [
        ours(folder, args, recipe=TRAIN, device="cpu", threads=1, dtype="float32"),
        one_by_one.pillow_training(folder, args.seconds, args.runs),
    ]


def as_a_loader(args: argparse.Namespace) -> Callable[[str, int], Result]:
    return lambda files, count: ours(files, args, recipe=TRAIN, threads=16, in_flight=count)


def all_progressive(folder: Path, args: argparse.Namespace) -> list[Result]:
    return mixed.against_pillow(folder, as_a_loader(args), args.seconds, args.runs)


def some_progressive(folder: Path, args: argparse.Namespace) -> list[Result]:
    return mixed.against_clean(folder, as_a_loader(args))


def png(kind: str) -> Measure:
    return lambda path, args: with_its_peer(result_of(HERE / "png_rates.py", *flags(args), "--", kind, path))


def against_nvjpegs_encoder(in_flight: int) -> Measure:
    return lambda path, args: [
        result_of(HERE / "encoding.py", "encode", path.resolve(), *flags(args, in_flight=in_flight)),
        nvjpeg_rates(path, args, encodes=True),
    ]


def run_to_tars(path: Path, args: argparse.Namespace) -> list[Result]:
    return with_its_peer(result_of(HERE / "encoding.py", "run", path.resolve(), *flags(args)))


def hard_file(kind: str) -> Measure:
    return lambda folder, args: hard_files.times(kind, folder, args.device, args.seconds)


def loader(recipe: str, workers: int) -> Measure:
    def measure(path: Path, args: argparse.Namespace) -> list[Result]:
        options = loader_flags(args, recipe=recipe, workers=workers, repeats=args.runs)
        result = result_of(HERE / "loader.py", *options, "--", path)
        return sides(result, "headrace", "pillow", ON_TORCHS)

    return measure


def many_workers(path: Path, args: argparse.Namespace) -> list[Result]:
    options = loader_flags(args, workers=12, repeats=args.runs)
    return [result_of(HERE / "loader.py", "--alone", *options, "--", path), nvjpeg_rates(path, args)]


def slow_storage(path: Path, args: argparse.Namespace) -> list[Result]:
    result = result_of(HERE / "slow_storage.py", *loader_flags(args, repeats=args.runs), "--", path)
    return sides(result, "delayed", "no_delay", "The same with no delay")


def training(model: str, against: str, name: str, cores: int | None = None) -> Measure:
    def measure(path: Path, args: argparse.Namespace) -> list[Result]:
        options = loader_flags(args, model=model, against=against, workers=cores, repeats=args.runs)
        result = result_of(HERE / "training.py", *options, "--", path, cores=cores)
        return sides(result, "headrace", against, name)

    return measure


def video(size: str, against: str = "cpu", needs: str = "av") -> Row:
    def measure(path: Path, args: argparse.Namespace) -> list[Result]:
        # A batch of clips takes far longer than one of images.
        options = loader_flags(args, size=size, against=against, seconds=2 * args.seconds * args.runs)
        return with_its_peer(result_of(HERE / "video.py", *options, "--", path))

    return Row(f"Clips of {size}", measure, needs=needs)


def script(name: str) -> Row:
    def measure(path: Path, args: argparse.Namespace) -> list[Result]:
        chosen = tuple(row for row in unedited.ROWS if script_row(row) in args.rows)
        flags = loader_flags(args, seconds=args.seconds * args.runs)[1:]  # One timing, as long as all runs.
        result = unedited.results(path, chosen, tuple(flags))[name]
        mine, peer = sides(result, "headrace", "plain", "The same script without it")
        return [mine | {"note": result.get("note", ""), "report": result["headrace_says"]}, peer]

    return Row(unedited.title_of(name), measure)


def script_row(name: str) -> str:
    return "exec-" + name.removesuffix("_recipe").removesuffix("_default").replace("_", "-")


FRAMES, LARGE = f"{RECIPES}:frames", f"{RECIPES}:large"

# Each is a table in docs/performance.md.
TABLES: dict[str, dict[str, Row]] = {
    "scripts": {script_row(name): script(name) for name in unedited.ROWS},
    "batches": {
        "train-8": Row("Photos, `imagenet-train`, float16, batch 256", against_nvjpeg(TRAIN)),
        "train-8x2": Row("The same, with two batches in flight", against_nvjpeg(TRAIN, in_flight=2)),
        "train-4": Row("One batch, on four threads", against_nvjpeg(TRAIN, threads=4)),
        "train-1": Row("One batch, on one thread", against_nvjpeg(TRAIN, threads=1)),
        "batch-2560": Row("As `train-8`, with batch 2,560", large_batch),
        "dali": Row("As `train-8`", against_pipeline("dali"), needs=DALI),
        "cvcuda": Row("As `train-8`", against_pipeline("cvcuda"), needs="cvcuda"),
        "decode": Row("Photos, whole, decoding only", against_nvjpeg("decode")),
        "decode-x2": Row("The same, with two batches in flight", against_nvjpeg("decode", in_flight=2)),
        "frames": Row("Frames, the six-camera recipe, batch 48", against_nvjpeg(FRAMES, 48), "frames"),
        "frames-x2": Row("The same, with two batches in flight", against_nvjpeg(FRAMES, 48, 8, 2), "frames"),
        "cvcuda-loop": Row("Frames, a CV-CUDA loop with only its imports changed", cvcuda_loop, "frames"),
        "large": Row("Large photos, resized to 224, batch 16", against_nvjpeg(LARGE, 16), "large"),
        "latency": Row("One photo at a time, resized to 224", latency),
        "cpu": Row("The CPU back end on one thread, `imagenet-train`, float32", cpu),
    },
    "formats": {
        "png": Row("The photos as PNG, to a training batch", png("png")),
        "png-scenes": Row("PNGs of 2048x1024 with a palette mask, batch 16", png("png-scenes")),
        "all-progressive": Row("The photos as progressive JPEG, to a training batch", all_progressive),
        "mixed": Row("The same with 2% progressive files, 8 batches in flight", some_progressive),
        "encode": Row("`hr.encode` of the photos at quality 75, one caller", against_nvjpegs_encoder(1)),
        "encode-x4": Row("The same with four callers", against_nvjpegs_encoder(4)),
        "run-to-tars": Row("`headrace run`, photos to 256-pixel JPEGs in tar shards", run_to_tars),
    },
    "hard files": {kind: Row(file.description, hard_file(kind)) for kind, file in hard_files.KINDS.items()},
    "loader": {
        "loader-4": Row("The ImageNet recipe, 4 workers", loader("imagenet", 4)),
        "loader-12": Row("The same, 12 workers", many_workers),
        "slow-storage": Row("The same, 4 workers, 2 ms added to each read", slow_storage),
        "loader-deit": Row("DeiT's recipe under `from_torchvision`, 8 workers", loader("deit", 8)),
        "loader-dino": Row("DINO's ten views, 8 workers", loader("dino", 8)),
        "loader-cameras": Row("Clips of six cameras, 8 workers", loader("six-camera", 8)),
        "resnet50": Row("Training ResNet-50, 2 workers", training("resnet50", "ready", "On a ready tensor")),
        "resnet18": Row("Training ResNet-18, 2 workers", training("resnet18", "ready", "On a ready tensor")),
        "job-2": Row(
            "The same with the whole job on 2 cores", training("resnet18", "pillow", ON_TORCHS, cores=2)
        ),
        "job-4": Row(
            "The same on 4 cores, with 4 workers", training("resnet18", "pillow", ON_TORCHS, cores=4)
        ),
        "job-2-dali": Row("As `job-2`", training("resnet18", "dali", "DALI", cores=2), needs=DALI),
        "job-4-dali": Row("As `job-4`", training("resnet18", "dali", "DALI", cores=4), needs=DALI),
    },
    "video": {
        "video-256": video("340x256"),
        "video-720": video("1280x720"),
        "video-256-nvdec": video("340x256", "nvdec", needs="PyNvVideoCodec"),
        "video-720-nvdec": video("1280x720", "nvdec", needs="PyNvVideoCodec"),
    },
}
ROWS = {name: row for table in TABLES.values() for name, row in table.items()}
