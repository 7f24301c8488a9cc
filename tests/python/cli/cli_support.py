"""A folder of photos for the commands, and ways to read what they write."""

import csv
from pathlib import Path

import numpy as np
from support import noise_photo

SIZES = [(90, 60), (50, 80), (90, 60), (300, 260), (33, 33)]
NAMES = [f"photos/{i}.jpg" for i in range(len(SIZES))]


def make_photos():
    Path("photos").mkdir()
    for seed, (name, size) in enumerate(zip(NAMES, SIZES, strict=True)):
        noise_photo(*size, seed).save(name)


def manifest(folder="out"):
    with open(f"{folder}/manifest.csv", newline="", encoding="utf-8", errors="surrogateescape") as file:
        return list(csv.DictReader(file))


def arrays(folder="out"):
    return [np.load(f"{folder}/{row['file']}")[int(row["row"])] for row in manifest(folder) if row["file"]]


def contents(folder):
    return {path.relative_to(folder): path.read_bytes() for path in Path(folder).rglob("*") if path.is_file()}
