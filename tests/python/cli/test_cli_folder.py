"""The output folder of `headrace run`: whose it is, and resuming."""

import contextlib
import json
import os
import re
import resource
import shutil
import sys
from pathlib import Path

import numpy as np
import pytest
from cli_support import NAMES, arrays, contents, manifest
from headrace._cli import main
from headrace._cli.drafts import Draft
from PIL import Image

pytestmark = pytest.mark.usefixtures("workplace")


@contextlib.contextmanager
def file_size_limit(size):
    before = resource.getrlimit(resource.RLIMIT_FSIZE)
    resource.setrlimit(resource.RLIMIT_FSIZE, (size, before[1]))
    try:
        yield
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, before)


def test_a_folder_belongs_to_one_run(headrace):
    command = "run photos --recipe imagenet-train --format png --out photos/out"
    headrace(command)
    before = contents("photos")
    assert json.loads(Path("photos/out/run.json").read_text())["headrace_run_version"] == 2
    headrace(command)
    assert "seed" in headrace(f"{command} --seed 1", 1)
    assert "recipe" in headrace(f"{command} --recipe decode", 1)
    assert "inputs" in headrace(command.replace("run", f"run {NAMES[0]}"), 1)
    assert "holds other files" in headrace(f"run {NAMES[0]} --recipe decode --out photos", 1)
    assert contents("photos") == before
    Path("photos/out/run.json").write_text('{"headrace_run_version": 3}')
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


def test_changed_imports_are_refused(headrace):
    def run(size, status):
        Path("sizes.py").write_text(f"size = {size}")
        sys.modules.pop("sizes", None)
        return headrace("run photos --recipe mine.py:small --out out", status)

    Path("mine.py").write_text("from sizes import size\nsmall = lambda image: image.resize(size)")
    run((8, 8), 0)
    assert "differs in: recipe_imports;" in run((10, 10), 1)


def test_a_folder_of_version_1_is_made_again(headrace, device, capsys):
    """Release 0.1.0 wrote it, of three files of which the second was empty."""
    shutil.unpack_archive(Path(__file__).parents[1] / "release" / "stored" / "run-0.1.0.zip", "old")
    os.chdir("old")
    stored = arrays()
    Path("out/.parts/.0123.unfinished").write_bytes(b"half")
    Image.new("RGB", (2, 1), "red").save("photos/1.png")
    command = "run photos --recipe decode --batch-size 2"
    assert "differs in: seed" in headrace(f"{command} --out out --seed 1", 1)
    assert main(f"{command} --out out --device {device}".split()) == 0
    assert re.search("made again.*an earlier release", capsys.readouterr().err)
    first, second, third = arrays()
    np.testing.assert_array_equal([first, third], stored)
    np.testing.assert_array_equal(second.transpose(1, 2, 0), Image.open("photos/1.png"))
    headrace(f"{command} --out new")
    assert contents("out") == contents("new")


def test_a_shard_that_changes_under_a_run_fails_it(headrace):
    Path("mine.py").write_text(
        "import pathlib, time\n"
        "def meddle(image):\n"
        "    if image.size == (33, 33):\n"
        "        while not (receipt := pathlib.Path('out/.parts/000000.json')).exists():\n"
        "            time.sleep(0.01)\n"
        "        receipt.write_text('{}')\n"
        "    return image"
    )
    assert "changed shard 0" in headrace("run photos --recipe mine.py:meddle --out out --batch-size 1", 1)
    assert not Path("out/manifest.csv").exists()


def test_a_run_that_another_overtakes_takes_its_shard(headrace, monkeypatch):
    command = "run photos --recipe decode --out out"

    def commit(draft, *arguments, real=Draft.commit):
        monkeypatch.setattr(Draft, "commit", real)
        assert main([*command.split(), "--device=cpu"]) == 0
        return real(draft, *arguments)

    monkeypatch.setattr(Draft, "commit", commit)
    headrace(command)
    headrace("run photos --recipe decode --out alone")
    assert contents("out") == contents("alone")


def test_of_two_jobs_that_claim_a_folder_at_once_one_is_refused(headrace, monkeypatch):
    def fsync(file, real=os.fsync):
        monkeypatch.setattr(os, "fsync", real)
        Path("out/run.json").write_bytes(Path("rival/run.json").read_bytes())

    headrace("run photos --recipe decode --out rival --seed 1")
    monkeypatch.setattr(os, "fsync", fsync)
    assert "differs in: seed" in headrace("run photos --recipe decode --out out", 1)
    assert os.listdir("out") == ["run.json"]


@pytest.mark.parametrize("format", ["npy", "jpeg", "png", "jpeg --tar"])
def test_a_short_write_fails_the_run_and_leaves_no_cut_file(headrace, format):
    """Each file in turn is the first that does not fit, by one byte."""
    Image.new("RGB", (8, 8)).save("a.png")
    sources = " ".join(["a.png"] * 5 + [f"{'./' * 200}a.png"] * 3 + [NAMES[0]])
    command = f"run {sources} --recipe decode --format {format} --batch-size 2 --out"
    headrace(f"{command} whole")
    whole = contents("whole")
    for size in sorted({len(data) for data in whole.values()}):
        with file_size_limit(size - 1):
            assert re.search("cannot write out.*File too large", headrace(f"{command} out", 1))
        assert contents("out").items() < whole.items()
        assert not Path("out/manifest.csv").exists()
    headrace(f"{command} out")
    assert contents("out") == whole


def test_a_short_write_of_the_manifest_or_a_sheet_leaves_none(headrace):
    Image.new("RGB", (1, 1)).save("a.png")
    command = f"run {'a.png ' * 40} --recipe decode --out out --batch-size 10"
    with file_size_limit(500):
        assert "cannot write out/manifest.csv" in headrace(command, 1)
        assert "cannot write sheet.jpg" in headrace("preview a.png --recipe decode --out sheet.jpg", 1)
    assert [name for name in os.listdir() + os.listdir("out") if re.search("manif|sheet|unfin", name)] == []


def test_other_runs_beside_out_are_no_inputs(headrace):
    for name in "first", "second", "first":
        headrace(f"run photos --recipe decode --format jpeg --out photos/{name}")
        assert [row["source"] for row in manifest(f"photos/{name}")] == NAMES
    assert "15 images" in headrace("run photos --recipe decode --out all")


def test_out_cannot_be_an_input(headrace):
    assert "both an input and --out" in headrace("run photos --recipe decode --out photos/", status=1)
