"""Measures Headrace and its peers side by side, and draws the chart. A row needs its folder."""

import argparse
import json
import subprocess
import sys
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import chart
import encoding
import hard_files
import headrace as hr
import mixed
import nvjpeg
from headrace._cli.options import positive

RECIPES = Path(__file__).with_name("recipes.py")
COMPAT_LOOP = Path(__file__).with_name("compat_loop.py")
PNG_RATES = Path(__file__).with_name("png_rates.py")
ENCODING = Path(__file__).with_name("encoding.py")
PIPELINES = Path(__file__).with_name("pipelines.py")

# Holds `images_per_second`; a peer's also its `name`, and one that could not run only `error`.
Result = dict[str, Any]


@dataclass(frozen=True)
class Row:
    folder: str
    measure: Callable[[Path, argparse.Namespace], list[Result]]


def result_of(*arguments: object) -> Result:
    """What a Python program prints last. A process of its own keeps its memory and threads from the next."""
    done = subprocess.run([sys.executable, *map(str, arguments)], capture_output=True, text=True)
    if done.returncode:
        return {"error": done.stderr.strip().rpartition("\n")[2] or f"status {done.returncode}"}
    result: Result = json.loads(done.stdout.splitlines()[-1])
    return result


def flags(args: argparse.Namespace, **options: object) -> list[str]:
    shared = {"device": args.device, "seconds": args.seconds, "runs": args.runs, "pool_mb": args.pool_mb}
    return [f"--{name.replace('_', '-')}={value}" for name, value in (shared | options).items()]


def ours(folder: Path | str, args: argparse.Namespace, **options: object) -> Result:
    return result_of("-m", "headrace", "bench", "--json", *flags(args, **options), "--", folder)


def nvjpeg_rates(path: Path, args: argparse.Namespace, encodes: bool = False) -> Result:
    try:
        if args.no_nvjpeg or args.device.type == "cpu":
            raise nvjpeg.Unavailable("nvJPEG was not run")
        where = path, args.peer_seconds or args.seconds, args.device.ordinal
        return (
            nvjpeg.encode_rates(*where, encoding.QUALITY)
            if encodes
            else nvjpeg.rates(*where, tuple(args.setups))
        )
    except nvjpeg.Unavailable as error:
        return {"error": str(error)}


def against_nvjpegs_encoder(in_flight: int) -> Row:
    def measure(path: Path, args: argparse.Namespace) -> list[Result]:
        result = result_of(ENCODING, "encode", path.resolve(), *flags(args, in_flight=in_flight))
        return [result, nvjpeg_rates(path, args, encodes=True)]

    return Row("photos", measure)


def run_to_tars(path: Path, args: argparse.Namespace) -> list[Result]:
    result = result_of(ENCODING, "run", path.resolve(), *flags(args))
    return [result, result.pop("peer", result)]


def cvcuda_loop(path: Path, args: argparse.Namespace) -> list[Result]:
    return [result_of(COMPAT_LOOP, *flags(args), "--", path), nvjpeg_rates(path, args)]


def against_nvjpeg(folder: str, recipe: str, batch_size: int, threads: int = 8, in_flight: int = 1) -> Row:
    def measure(path: Path, args: argparse.Namespace) -> list[Result]:
        result = ours(path, args, recipe=recipe, batch_size=batch_size, threads=threads, in_flight=in_flight)
        return [result, nvjpeg_rates(path, args)]

    return Row(folder, measure)


def against_pipeline(peer: str) -> Row:
    def measure(path: Path, args: argparse.Namespace) -> list[Result]:
        return [
            ours(path, args, recipe="imagenet-train", threads=8),
            result_of(PIPELINES, peer, *flags(args), "--", path),
        ]

    return Row("photos", measure)


def against_pillow(kind: str) -> Row:
    def measure(path: Path, args: argparse.Namespace) -> list[Result]:
        result = result_of(PNG_RATES, *flags(args), "--", kind, path)
        return [result, result.pop("peer", result)]

    return Row("photos", measure)


def hard_file(kind: str) -> Row:
    return Row("photos", lambda folder, args: hard_files.times(kind, folder, args.device, args.seconds))


def latency(folder: Path, args: argparse.Namespace) -> list[Result]:
    import one_by_one

    return one_by_one.latency(folder, args.device, args.seconds, args.runs)


def cpu(folder: Path, args: argparse.Namespace) -> list[Result]:
    import one_by_one

    return [
        ours(folder, args, recipe="imagenet-train", device="cpu", threads=1, dtype="float32"),
        one_by_one.pillow_training(folder, args.seconds, args.runs),
    ]


def loader_rate(args: argparse.Namespace) -> Callable[[str, int], Result]:
    return lambda files, count: ours(files, args, recipe="imagenet-train", threads=16, in_flight=count)


def all_progressive(folder: Path, args: argparse.Namespace) -> list[Result]:
    return mixed.against_pillow(folder, loader_rate(args), args.seconds, args.runs)


def some_progressive(folder: Path, args: argparse.Namespace) -> list[Result]:
    return mixed.against_clean(folder, loader_rate(args))


ROWS = {
    "train-4": against_nvjpeg("photos", "imagenet-train", 256, threads=4),
    "train-8": against_nvjpeg("photos", "imagenet-train", 256),
    "train-8x2": against_nvjpeg("photos", "imagenet-train", 256, in_flight=2),
    "decode": against_nvjpeg("photos", "decode", 256),
    "decode-x2": against_nvjpeg("photos", "decode", 256, in_flight=2),
    "frames": against_nvjpeg("frames", f"{RECIPES}:frames", 48),
    "frames-x2": against_nvjpeg("frames", f"{RECIPES}:frames", 48, in_flight=2),
    "cvcuda-loop": Row("frames", cvcuda_loop),
    "large": against_nvjpeg("large", f"{RECIPES}:large", 16),
    "dali": against_pipeline("dali"),
    "cvcuda": against_pipeline("cvcuda"),
    "all-progressive": Row("photos", all_progressive),
    "mixed": Row("photos", some_progressive),
    **{kind: against_pillow(kind) for kind in ("png", "png-scenes")},
    "encode": against_nvjpegs_encoder(1),
    "encode-x4": against_nvjpegs_encoder(4),
    "run-to-tars": Row("photos", run_to_tars),
    **{kind: hard_file(kind) for kind in hard_files.KINDS},
    "latency": Row("photos", latency),
    "cpu": Row("photos", cpu),
}


def arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--photos", type=Path, metavar="DIR", help="photos like ImageNet's")
    parser.add_argument("--frames", type=Path, metavar="DIR", help="camera frames of 1600x900")
    parser.add_argument("--large", type=Path, metavar="DIR", help="photos of about 12 megapixels")
    parser.add_argument("--rows", nargs="+", choices=ROWS, help="(default: all that have their folder)")
    parser.add_argument("--device", help="(default: a GPU if there is one)")
    parser.add_argument("--seconds", type=positive(float), default=1.0, help="of each run")
    parser.add_argument("--runs", type=positive(int), default=5, help="for the median")
    parser.add_argument("--peer-seconds", type=positive(float), help="of each of nvJPEG's 16 set-ups")
    parser.add_argument("--setups", nargs="+", default=[], help="of nvJPEG, by their start (default: all)")
    parser.add_argument("--no-nvjpeg", action="store_true", help="save the time that nvJPEG takes")
    parser.add_argument("--pool-mb", type=positive(float), default=1000.0)
    parser.add_argument("--out", type=Path, default=Path("build/bench/results.json"), help="for the JSON")
    parser.add_argument("--chart", type=Path, help="an SVG file (default: beside the JSON)")
    args = parser.parse_args()
    args.rows = args.rows or [name for name, row in ROWS.items() if getattr(args, row.folder)] or list(ROWS)
    for name in args.rows:
        folder = getattr(args, ROWS[name].folder)
        if folder is None or not folder.is_dir():
            parser.error(f"the row {name} needs a folder as --{ROWS[name].folder}")
    try:
        args.device = hr.Device(args.device)
    except (ValueError, hr.DeviceError) as error:
        parser.error(str(error))
    return args


def line(name: str, row: dict[str, Any]) -> str:
    sides = [row["headrace"], row["peer"]]
    rates = [f"{side['images_per_second']:,.0f}" if "error" not in side else "-" for side in sides]
    notes = [side["error"] for side in sides if "error" in side] or [row["peer"]["name"]]
    notes += [f"{side['milliseconds']:.3f} ms" for side in sides if "milliseconds" in side]
    if "batch_with_it" in row["headrace"]:
        notes.append("a batch {batch_with_it:.2f} ms, {batch_without_it:.2f} without it".format(**sides[0]))
    ratio = f"{row['ratio']:.2f}x" if row["ratio"] else "-"
    return f"{name:16}{rates[0]:>10}{rates[1]:>10}{ratio:>9}  {'; '.join(notes)}"


def main() -> None:
    args = arguments()
    args.out.parent.mkdir(parents=True, exist_ok=True)
    rows: dict[str, dict[str, Any]] = {}
    print(f"{args.device.name}, images/s\n{'':16}{'Headrace':>10}{'peer':>10}{'ratio':>9}", flush=True)
    for name in args.rows:
        headrace, peer = ROWS[name].measure(getattr(args, ROWS[name].folder), args)
        both = "error" not in headrace and "error" not in peer
        ratio = headrace["images_per_second"] / peer["images_per_second"] if both else None
        rows[name] = {"headrace": headrace, "peer": peer, "ratio": ratio}
        print(line(name, rows[name]), flush=True)
        args.out.write_text(json.dumps({"hardware": args.device.name, "rows": rows}, indent=2) + "\n")
    chart.draw(args.out, args.chart or args.out.with_suffix(".svg"))
    sys.exit(any("error" in row["headrace"] for row in rows.values()))


if __name__ == "__main__":
    main()
