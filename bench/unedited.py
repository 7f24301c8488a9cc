"""Ordinary scripts with and without `headrace exec`, with equal workers, to a batch on the device.

The scripts are in scripts/. They all import their libraries at once, and are then timed one by one.
"""

import contextlib
import functools
import itertools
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


def title_of(row: str) -> str:
    return str(re.findall('"""(.*)"""', (SCRIPTS / f"{row}.py").read_text())[0])


@functools.cache
def results(folder: Path, rows: tuple[str, ...], options: tuple[str, ...]) -> dict[str, dict[str, Any]]:
    """Each script's two rates and Headrace's report, or its error. `options` go to the scripts."""
    with data_from(folder) as root:
        arguments = [str(root), *options]
        found = dict(measured(list(rows), [PLAIN, EXACT], arguments))
        needy = [row for row, result in found.items() if "--allow-rounding" in result[f"{EXACT}_says"]]
        for row, result in measured(needy, [ROUNDING], arguments):
            found[row] |= {EXACT: result[ROUNDING], "note": ", with `--allow-rounding`"}
    for result in found.values():
        if None in result.values():
            result["error"] = result[f"{PLAIN}_says"] or result[f"{EXACT}_says"]
    return found
