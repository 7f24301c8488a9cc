"""Decodes many damaged PNG files on the GPU's route, between good ones, and compares all with Pillow.

Usage: mutate_png.py [COUNT [DEVICE]]. It does not import torch, so it can run under compute-sanitizer.
"""

import multiprocessing
import sys
from collections import Counter
from pathlib import Path

sys.path.insert(0, str(Path(__file__).parents[1] / "python" / "helpers"))
from png_mutants import IN_BATCH, batch_of_mutants, verdicts_on


def main(count: int, device: str) -> None:
    verdicts: Counter[str] = Counter()
    # The other processes make the files and Pillow's answers. They start before CUDA does.
    with multiprocessing.get_context("fork").Pool() as processes:
        for batch in processes.imap_unordered(batch_of_mutants, range(-(-count // IN_BATCH))):
            verdicts += verdicts_on(batch, device)
    print(dict(verdicts))
    sys.exit(any(verdict.startswith("wrong") for verdict in verdicts))


if __name__ == "__main__":
    main(int(sys.argv[1]) if sys.argv[1:] else 100_000, sys.argv[2] if sys.argv[2:] else "cuda:0")
