"""Measures Headrace beside its peers, and writes the tables and the chart. A row needs its folder."""

import argparse
import json
import sys
import time
from pathlib import Path
from typing import Any

import headrace as hr
import publish
from headrace._cli.options import positive
from rows import ROWS


def arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--photos", type=Path, metavar="DIR", help="photos like ImageNet's")
    parser.add_argument("--frames", type=Path, metavar="DIR", help="camera frames of 1600x900")
    parser.add_argument("--large", type=Path, metavar="DIR", help="photos of about 12 megapixels")
    parser.add_argument("--rows", nargs="+", choices=ROWS, help="(default: all with a folder and a peer)")
    parser.add_argument("--device", help="(default: a GPU if there is one)")
    parser.add_argument("--seconds", type=positive(float), default=1.0, help="of each run")
    parser.add_argument("--runs", type=positive(int), default=5, help="for the median")
    parser.add_argument("--peer-seconds", type=positive(float), help="of each of nvJPEG's 16 set-ups")
    parser.add_argument("--setups", nargs="+", default=[], help="of nvJPEG, by their start (default: all)")
    parser.add_argument("--no-nvjpeg", action="store_true", help="save the time that nvJPEG takes")
    parser.add_argument("--pool-mb", type=positive(float), default=1000.0)
    parser.add_argument("--workers", type=int, help="of every loader, for a quick trial")
    parser.add_argument("--batch-size", type=positive(int), help="of every loader, for a quick trial")
    parser.add_argument("--out", type=Path, default=Path("build/bench/results.json"), help="for the JSON")
    parser.add_argument("--docs", type=Path, metavar="DIR", help="rewrite its performance.md and speed.svg")
    args = parser.parse_args()
    args.rows = args.rows or [name for name, row in ROWS.items() if row.can_run(args)] or list(ROWS)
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
    return f"{name:20}{rates[0]:>10}{rates[1]:>10}{ratio:>9}  {'; '.join(notes)}"


def main() -> None:
    args = arguments()
    args.out.parent.mkdir(parents=True, exist_ok=True)
    rows: dict[str, dict[str, Any]] = {}
    print(f"{args.device.name}, images/s\n{'':20}{'Headrace':>10}{'peer':>10}{'ratio':>9}", flush=True)
    for name in args.rows:
        start = time.monotonic()
        headrace, peer = ROWS[name].measure(getattr(args, ROWS[name].folder), args)
        both = "error" not in headrace and "error" not in peer
        ratio = headrace["images_per_second"] / peer["images_per_second"] if both else None
        rows[name] = {"headrace": headrace, "peer": peer, "ratio": ratio, "seconds": time.monotonic() - start}
        print(line(name, rows[name]), flush=True)
        args.out.write_text(json.dumps({"hardware": args.device.name, "rows": rows}, indent=2) + "\n")
    if args.docs:
        publish.write(args.out, args.docs)
    sys.exit(any("error" in row["headrace"] for row in rows.values()))


if __name__ == "__main__":
    main()
