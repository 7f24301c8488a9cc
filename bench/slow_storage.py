"""The loader on the ImageNet recipe where every read of a file waits, beside the same with no delay."""

import json
import os
import statistics
import subprocess
import sys
import tempfile
from pathlib import Path

from loader import arguments, class_folders, hardware, steady_rates
from loader_recipes import RECIPES


def main() -> None:
    parser = arguments(__doc__, repeats=3, seconds=1.5)
    parser.add_argument("--delay-ms", type=float, default=2.0)
    args, recipe = parser.parse_args(), RECIPES["imagenet"]
    args.batch_size = args.batch_size or recipe.batch_size
    args.workers = recipe.workers if args.workers is None else args.workers
    if root := os.environ.get("SLOW_FOLDER"):
        print(statistics.median(steady_rates(recipe.headrace(Path(root), args), args)))
        return

    with class_folders(args.folder) as classes, tempfile.TemporaryDirectory() as build:
        library, source = f"{build}/slow_reads.so", Path(__file__).with_name("slow_reads.c")
        subprocess.run(["cc", "-O2", "-shared", "-fPIC", source, "-o", library, "-ldl"], check=True)

        def rate(delay_ms: float) -> float:
            slow = {"SLOW_FOLDER": str(classes), "SLOW_MICROSECONDS": str(round(delay_ms * 1000))}
            environment = {**os.environ, **slow, "LD_PRELOAD": library}
            return float(subprocess.check_output([sys.executable, *sys.argv], env=environment))

        result = {"hardware": hardware(args.device), "no_delay": rate(0), "delayed": rate(args.delay_ms)}
    report = "{hardware}: {no_delay:,.0f} images/s, and {delayed:,.0f} with {delay} ms added to each read"
    print(json.dumps(result) if args.json else report.format(**result, delay=args.delay_ms))


if __name__ == "__main__":
    main()
