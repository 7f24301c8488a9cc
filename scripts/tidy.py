"""Runs clang-tidy on those of a build's translation units that have changed since they last passed."""

import argparse
import hashlib
import json
import os
import shlex
import shutil
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

ROOT = Path(__file__).parents[1]
PROGRAM = shutil.which("clang-tidy-22") or "clang-tidy"
FLAGS = [
    "-DHWY_COMPILE_ONLY_STATIC",  # Highway would have its files parsed once for each instruction set.
    "-Wno-unknown-warning-option",
    "-Wno-ignored-optimization-argument",
    "-U__DEPRECATED",  # GCC 12's stable_sort calls a function that it marks as deprecated.
]


def fingerprint(unit: dict[str, str]) -> str:
    """Changes with the checks, the command, and each file of ours that the unit includes."""
    command = shlex.split(unit["command"])
    output = command.index("-o")
    rule = subprocess.run(
        [*command[:output], "-MM", *command[output + 2 :]],
        cwd=unit["directory"],
        capture_output=True,
        text=True,
    )
    digest = hashlib.sha256((ROOT / ".clang-tidy").read_bytes() + (unit["command"] + rule.stderr).encode())
    for name in shlex.split(rule.stdout.replace("\\\n", " "))[1:]:
        digest.update(Path(unit["directory"], name).read_bytes())
    return digest.hexdigest()


def passes(unit: dict[str, str], build: Path) -> bool:
    stamp = build / "tidy" / fingerprint(unit)
    if stamp.exists():
        return True
    command = [PROGRAM, "--quiet", f"-p={build}", f"--config-file={ROOT / '.clang-tidy'}", unit["file"]]
    result = subprocess.run(
        [*command, *(f"--extra-arg={flag}" for flag in FLAGS)], capture_output=True, text=True
    )
    if result.returncode:
        print(result.stdout + result.stderr, flush=True)
        return False
    stamp.parent.mkdir(exist_ok=True)
    stamp.touch()
    return True


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("build", type=Path, help="a folder with compile_commands.json")
    parser.add_argument("--jobs", type=int, default=len(os.sched_getaffinity(0)))
    args = parser.parse_args()
    units = {
        unit["file"]: unit
        for unit in json.loads((args.build / "compile_commands.json").read_text())
        if "/nanobind-" not in unit["command"].partition(" -o ")[2]
    }
    with ThreadPoolExecutor(args.jobs) as pool:
        passed = list(pool.map(lambda unit: passes(unit, args.build), units.values()))
    print(f"clang-tidy: {sum(passed)} of {len(passed)} translation units are clean")
    sys.exit(not all(passed))


if __name__ == "__main__":
    main()
