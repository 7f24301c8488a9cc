"""The output folder of `headrace run`: whose it is, and resuming."""

import errno
import json
import os
import re
import sys
from pathlib import Path

import numpy as np
import pytest
from cli_support import NAMES, arrays, contents, manifest
from PIL import Image
from support import noise_photo

pytestmark = pytest.mark.usefixtures("workplace")


def test_a_folder_belongs_to_one_run(headrace):
    command = "run photos --recipe imagenet-train --format png --out photos/out"
    headrace(command)
    before = contents("photos")
    assert json.loads(Path("photos/out/run.json").read_text())["headrace_run_version"] == 1
    headrace(command)
    assert "seed" in headrace(f"{command} --seed 1", 1)
    assert "recipe" in headrace(f"{command} --recipe decode", 1)
    assert "inputs" in headrace(command.replace("run", f"run {NAMES[0]}"), 1)
    assert "holds other files" in headrace(f"run {NAMES[0]} --recipe decode --out photos", 1)
    assert contents("photos") == before
    Path("photos/out/run.json").write_text('{"headrace_run_version": 2}')
    assert "upgrade" in headrace(command, 1)


def test_a_run_resumes_and_counts_earlier_failures(headrace):
    Path("photos/0a.jpg").write_text("<html>")
    command = "run photos --recipe imagenet-train --out out --batch-size 2"
    headrace(command)
    whole, first = contents("out"), os.stat("out/000000.npy").st_ino
    for lost in "manifest.csv", ".parts/000001.csv", "000002.npy":
        Path("out", lost).unlink()
    assert re.match("4 images written on .*, 1 kept from an earlier run, 1 failed", headrace(command))
    assert (contents("out"), os.stat("out/000000.npy").st_ino) == (whole, first)
    assert re.match("0 images written on .*, 5 kept from an earlier run, 1 failed", headrace(command))


def test_changed_files_and_imports_are_refused(headrace):
    def run(size, status):
        Path("sizes.py").write_text(f"size = {size}")
        sys.modules.pop("sizes", None)
        return headrace("run photos --recipe mine.py:small --out out", status)

    Path("mine.py").write_text("from sizes import size\nsmall = lambda image: image.resize(size)")
    run((8, 8), 0)
    assert "differs in: recipe_imports;" in run((10, 10), 1)
    noise_photo(20, 20).save(NAMES[0])
    assert "differs in: input_sizes;" in run((8, 8), 1)


def test_a_folder_of_version_1_is_resumed(headrace):
    pixel = b"\x93NUMPY\x01\x00v\x00{'descr': '|u1', 'fortran_order': False, 'shape': (1, 3, 1, 1), }"
    stored = {
        "run.json": b'{"headrace_run_version": 1, "inputs": "sha256:'
        b'f7cd79aa233de9783398b6cec6dfb7a88a9353a03299d4c82cc22531ed26ce44", "count": 3, '
        b'"recipe": "decode", "seed": 0, "format": "npy", "dtype": null, "quality": null, "batch_size": 2}',
        "000000.npy": pixel.ljust(127) + b"\n\x01\x02\x03",
        ".parts/000000.csv": b'"photos/0.jpg","000000.npy","0",""\r\n"photos/1.jpg","","","it is empty"\r\n',
        ".0123.unfinished": b"half",
    }
    Path("out/.parts").mkdir(parents=True)
    for name, content in stored.items():
        Path("out", name).write_bytes(content)
    summary = headrace(f"run {' '.join(NAMES[:3])} --recipe decode --out out --batch-size 2")
    assert "1 kept from an earlier run, 1 failed" in summary
    assert [row["error"] for row in manifest()] == ["", "it is empty", ""]
    kept, new = arrays()
    assert kept.ravel().tolist() == [1, 2, 3]
    np.testing.assert_array_equal(new.transpose(1, 2, 0), Image.open(NAMES[2]))
    assert not Path("out/.0123.unfinished").exists()


def test_of_two_jobs_that_claim_a_folder_at_once_one_is_refused(headrace, monkeypatch):
    def fsync(file, real=os.fsync):
        monkeypatch.setattr(os, "fsync", real)
        Path("out/run.json").write_bytes(Path("rival/run.json").read_bytes())

    headrace("run photos --recipe decode --out rival --seed 1")
    monkeypatch.setattr(os, "fsync", fsync)
    assert "differs in: seed" in headrace("run photos --recipe decode --out out", 1)
    assert os.listdir("out") == ["run.json"]


def test_a_full_disk_leaves_no_part_of_a_shard(headrace, monkeypatch):
    def save(file, *args, **options):
        file.write(b"half")
        raise OSError(errno.ENOSPC, "No space left on device")

    with monkeypatch.context() as patch:
        patch.setattr(np, "save", save)
        assert "out/000000.npy: No space left" in headrace("run photos --recipe decode --out out", 1)
    assert os.listdir("out") == ["run.json"]
    headrace("run photos --recipe decode --out out")
    assert len(arrays()) == len(NAMES)


def test_out_cannot_be_an_input(headrace):
    assert "both an input and --out" in headrace("run photos --recipe decode --out photos/", status=1)
