"""Ordinary scripts with and without `headrace exec`, with equal workers, to a batch on the device.

The scripts are in scripts/. They all import their libraries at once, and are then timed one by one.
"""

import argparse
import contextlib
import itertools
import json
import re
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from PIL import Image

SCRIPTS = Path(__file__).parent / "scripts"
ROWS = (
    "imagenet",
    "timm_default",
    "dino",
    "cameras",
    "albumentations_recipe",
    "mosaic",
    "clip",
    "nothing_lazy",
)
PLAIN, EXACT, ROUNDING = "plain", "headrace", "rounding"
LAUNCHERS = {
    PLAIN: [],
    EXACT: ["-m", "headrace", "exec"],
    ROUNDING: ["-m", "headrace", "exec", "--allow-rounding"],
}
_CLASSES, _FRAMES, _FRAME, _TILE = 4, 24, (1600, 900), (400, 300)


@contextlib.contextmanager
def data_from(folder: Path) -> Iterator[Path]:
    """Classes that each link to all the photos, and camera frames made of the photos at their own scale."""
    files = sorted(path.resolve() for path in folder.rglob("*") if path.suffix.lower() in (".jpg", ".jpeg"))
    if not files:
        raise SystemExit(f"{folder} holds no JPEGs")
    with tempfile.TemporaryDirectory() as root:
        for label in range(_CLASSES):
            Path(root, "photos", str(label)).mkdir(parents=True)
            for number, file in enumerate(files):
                Path(root, "photos", str(label), f"{number}.jpg").symlink_to(file)
        Path(root, "frames").mkdir()
        photos = itertools.cycle(files)
        for number in range(_FRAMES):
            frame = Image.new("RGB", _FRAME)
            for corner in itertools.product(range(0, _FRAME[0], _TILE[0]), range(0, _FRAME[1], _TILE[1])):
                with Image.open(next(photos)) as photo:
                    frame.paste(photo, corner)
            frame.save(Path(root, "frames", f"{number}.jpg"), quality=80)
        yield Path(root)


class Run:
    """One script's process, which waits for its turn."""

    def __init__(self, row: str, way: str, arguments: list[str], stack: contextlib.ExitStack) -> None:
        command = [sys.executable, *LAUNCHERS[way], str(SCRIPTS / f"{row}.py"), *arguments, "--wait"]
        self._errors = stack.enter_context(tempfile.TemporaryFile("w+"))  # noqa: SIM115
        pipes: Any = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "stderr": self._errors}
        self._process: Any = stack.enter_context(subprocess.Popen(command, text=True, **pipes))
        stack.callback(self._process.kill)

    def wait_until_ready(self) -> None:
        self._process.stdout.readline()

    def measure(self) -> tuple[float | None, str]:
        """Samples a second, unless the script failed, and what it wrote to stderr."""
        with contextlib.suppress(BrokenPipeError):
            print(file=self._process.stdin, flush=True)
        rate = self._process.stdout.readline()
        self._process.wait()
        self._errors.seek(0)
        return float(rate) if rate else None, self._errors.read()


def measured(rows: list[str], ways: list[str], arguments: list[str]) -> Iterator[tuple[str, dict[str, Any]]]:
    with contextlib.ExitStack() as stack:
        runs = {(row, way): Run(row, way, arguments, stack) for row in rows for way in ways}
        for run in runs.values():
            run.wait_until_ready()
        for row in rows:
            result: dict[str, Any] = {}
            for way in ways:
                result[way], errors = runs[row, way].measure()
                report = errors[max(errors.find("headrace: "), 0) :] if result[way] else errors[-2000:]
                result[f"{way}_says"] = report.strip() if way != PLAIN or not result[way] else ""
            yield row, result


def show(row: str, result: dict[str, Any], way: str, as_json: bool) -> None:
    title = re.findall('"""(.*)"""', (SCRIPTS / f"{row}.py").read_text())[0]
    title += ", with --allow-rounding" * (way == ROUNDING)
    plain, ours, says = result[PLAIN], result[way], result[f"{PLAIN}_says"] or result[f"{way}_says"]
    if as_json:
        print(json.dumps({"script": title, "plain": plain, "headrace": ours, "report": says}), flush=True)
        return
    figures = f"{plain:9,.0f} {ours:9,.0f} {ours / plain:6.2f}x" if plain and ours else "   failed"
    print(f"{title:48}{figures}", *(f"    {line}" for line in says.splitlines()), sep="\n", flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path, help="a folder of photos")
    parser.add_argument("--script", nargs="+", action="extend", choices=ROWS, help="(default: all)")
    parser.add_argument("--device")
    parser.add_argument("--workers", type=int, default=8)
    parser.add_argument("--batch-size", type=int, help="(default: each script's own)")
    parser.add_argument("--seconds", type=float, default=1.5, help="the least time for one measurement")
    parser.add_argument("--json", action="store_true")
    args = parser.parse_args()
    given = {name: getattr(args, name) for name in ("device", "workers", "batch_size", "seconds")}
    options = [f"--{name.replace('_', '-')}={value}" for name, value in given.items() if value is not None]
    if not args.json:
        print(
            f"{f'Samples a second, with {args.workers} workers':48}{'python':>9} {'headrace':>9}", flush=True
        )
    results = {}
    with data_from(args.folder) as root:
        for row, result in measured(args.script or list(ROWS), [PLAIN, EXACT], [str(root), *options]):
            results[row] = result
            show(row, result, EXACT, args.json)
        needy = [row for row, result in results.items() if "--allow-rounding" in result[f"{EXACT}_says"]]
        for row, result in measured(needy, [ROUNDING], [str(root), *options]):
            results[row] |= result
            show(row, results[row], ROUNDING, args.json)
    if any(None in result.values() for result in results.values()):
        raise SystemExit("a script failed")


if __name__ == "__main__":
    main()
