"""What `headrace run` writes, against Pillow and torchvision."""

import os
import random
from pathlib import Path

import headrace as hr
import numpy as np
import pytest
from cli_support import NAMES, arrays, contents, manifest
from headrace._cli import main, pieces, reading
from PIL import Image
from support import encode

pytestmark = pytest.mark.usefixtures("workplace")


def test_shards_equal_torchvision(headrace):
    from torchvision import transforms as tv
    from torchvision.transforms import v2

    normalize = v2.Normalize((0.485, 0.456, 0.406), (0.229, 0.224, 0.225))
    reference = tv.Compose([v2.Resize(256), v2.CenterCrop(224), tv.ToTensor(), normalize])
    headrace("run photos --recipe imagenet-eval --out out --batch-size 2")
    assert [(row["source"], row["file"], row["row"]) for row in manifest()] == [
        (name, f"{i // 2:06}.npy", str(i % 2)) for i, name in enumerate(NAMES)
    ]
    for name, array in zip(NAMES, arrays(), strict=True):
        np.testing.assert_array_equal(array, reference(Image.open(name)).numpy(), strict=True)


def test_unequal_sizes_get_their_own_files(headrace):
    headrace("run photos --recipe decode --out out")
    for name, array in zip(NAMES, arrays(), strict=True):
        np.testing.assert_array_equal(array.transpose(1, 2, 0), Image.open(name))


@pytest.mark.parametrize(("format", "options"), [("png", {}), ("jpeg", {"quality": 95})])
def test_pictures_are_what_pillow_writes(headrace, format, options):
    Path("mine.py").write_text("def small(image):\n    return image.resize((20, 10))\n")
    headrace(f"run photos --recipe mine.py:small --out out --format {format}")
    assert [Path("out", row["file"]).read_bytes() for row in manifest()] == [
        encode(Image.open(name).resize((20, 10)), format, **options) for name in NAMES
    ]


def test_draws_depend_on_the_seed_and_the_index_alone(headrace):
    same = f"run {' '.join([NAMES[3]] * 4)} --recipe imagenet-train --dtype uint8"
    headrace(f"{same} --out a --seed 5")
    headrace(f"{same} --out b --seed 5 --batch-size 3")
    headrace(f"{same} --out c --seed 6")
    Path("bad.jpg").touch()
    headrace(f"{same.replace(NAMES[3], 'bad.jpg', 1)} --out d --seed 5 --format png --dtype uint8")
    np.testing.assert_array_equal(arrays("a"), arrays("b"))
    assert len({array.tobytes() for array in arrays("a") + arrays("c")}) == 8
    pictures = [np.asarray(Image.open(f"d/{row['file']}")) for row in manifest("d")[1:]]
    np.testing.assert_array_equal(np.transpose(pictures, (0, 3, 1, 2)), arrays("a")[1:])


def test_a_recipes_own_draws_follow_the_seed_too(headrace):
    Path("mine.py").write_text(
        "import random, numpy as np, torch\n"
        "def paint(image):\n"
        "    colour = random.randrange(256), np.random.randint(256), torch.randint(256, ()).item()\n"
        "    return image.crop((0, 0, 1, 1)).point([level for level in colour for _ in range(256)])"
    )
    state = random.getstate()
    for options in "a", "b --batch-size 2", "c --seed 1":
        headrace(f"run photos --recipe mine.py:paint --out {options}")
    np.testing.assert_array_equal(arrays("a"), arrays("b"))
    assert len({array.tobytes() for array in arrays("a") + arrays("c")}) == 2 * len(NAMES)
    assert random.getstate() == state


@pytest.mark.parametrize("format", ["npy", "png"])
def test_a_shard_is_made_in_pieces_that_change_no_byte(headrace, monkeypatch, format):
    Path("photos/00.jpg").write_bytes(Path(NAMES[3]).read_bytes()[:3000])
    headrace(f"run photos --recipe decode --format {format} --out whole")
    stacked, stack = [], hr.stack
    monkeypatch.setattr(pieces, "_BYTES_PER_THREAD", 1)
    monkeypatch.setattr(hr, "stack", lambda batch, **how: stacked.append(len(batch)) or stack(batch, **how))
    headrace(f"run photos --recipe decode --format {format} --out out")
    assert set(stacked) == {1}
    assert contents("out") == contents("whole")


@pytest.mark.parametrize("command", ["run --out out", "preview --out sheet.png"])
def test_lack_of_memory_ends_the_command_and_blames_no_file(headrace, command):
    Path("mine.py").write_text("greedy = lambda image: bytearray(2**60) if image.width == 300 else image")
    assert f"out of memory while working on {NAMES[3]};" in headrace(
        f"{command} photos --recipe mine.py:greedy", 1
    )
    assert not Path("out/manifest.csv").exists()


def test_bad_files_are_listed_and_harm_no_other(headrace):
    headrace("run photos --recipe imagenet-eval --out good")
    Path("photos/0a.jpg").write_text("<html>")
    Path("photos/0b.jpg").write_bytes(Path(NAMES[3]).read_bytes()[:3000])
    Path("photos/0c.jpg").symlink_to("nowhere")
    assert "5 images written" in headrace("run photos --recipe imagenet-eval --out out")
    assert [row["source"][7:] for row in manifest() if row["error"]] == ["0a.jpg", "0b.jpg", "0c.jpg"]
    assert Path("out/000000.npy").read_bytes() == Path("good/000000.npy").read_bytes()
    np.testing.assert_array_equal(arrays(), arrays("good"))
    assert "none of the 1 files" in headrace("run photos/0b.jpg --recipe decode --out none", 1)


def test_names_stay_text_and_can_be_read_back(headrace):
    names = [
        "=1+1.jpg",
        "+a.jpg",
        "-b.jpg",
        "@c.jpg",
        "'d.jpg",
        "\te.jpg",
        'f,"\n;=g.jpg',
        "猫.jpg",
        "h\udce9.jpg",
    ]
    for name in names:
        os.link(NAMES[4], name)
    assert main(["run", "--device=cpu", "--recipe=decode", "--out=out", "--", *names]) == 0
    assert [row["error"] for row in manifest()] == [""] * len(names)
    assert not [row for row in manifest() if row["source"][0] in "=+-@\t"]
    assert [row["source"].removeprefix("'") for row in manifest()] == names


@pytest.mark.parametrize(
    ("options", "status", "message"),
    [
        ("missing --recipe decode", 1, "'missing' does not exist"),
        ("@missing.txt --recipe decode", 1, "missing.txt: No such file"),
        ("photos --recipe imagenet", 1, "imagenet-train, imagenet-eval"),
        ("photos --recipe mine.py:other", 1, "other is not defined"),
        ("photos --recipe mine.py:broken", 1, "ZeroDivisionError: division by zero (at mine.py:3)"),
        ("photos --recipe mine.py:floats --format png", 1, "--format npy"),
        ("photos --recipe decode --device cuda:99", 1, "headrace run: "),
        ("photos --recipe decode --batch-size 0", 2, "above 0"),
    ],
)
def test_a_mistake_is_one_line_and_leaves_nothing(headrace, options, status, message):
    Path("mine.py").write_text(
        "from headrace.transforms import *\nfloats = ToTensor()\nbroken = lambda _: 1 / 0"
    )
    assert message in headrace(f"run {options} --out out", status)
    assert not Path("out").exists()


def test_a_long_thin_image_costs_only_its_own_row(headrace):
    Path("tall.py").write_text(
        "from headrace import transforms as T\nrecipe = T.Compose([T.Resize(256), T.RandomCrop(32)])"
    )
    Path("photos/2a.png").touch()
    headrace("run photos --recipe tall.py:recipe --out wanted")
    Image.new("RGB", (1, 3000)).save("photos/2a.png")
    for size in 1, 4:
        headrace(f"run photos --recipe tall.py:recipe --out out{size} --batch-size {size}")
        (bad,) = [row for row in manifest(f"out{size}") if row["error"]]
        assert bad["source"] == "photos/2a.png"
        assert bad["error"].endswith("raise settings.max_pixels to allow it")
        np.testing.assert_array_equal(arrays(f"out{size}"), arrays("wanted"))
    assert "1 failed" in headrace("preview photos --recipe tall.py:recipe --out sheet.png --draws 1")


def test_an_image_too_long_for_jpeg_is_listed(headrace):
    Image.new("RGB", (65501, 1)).save("photos/long.png")
    headrace("run photos --recipe decode --format jpeg --out out")
    assert ["--format png" in row["error"] for row in manifest()] == [False] * len(NAMES) + [True]


def test_a_circular_link_is_a_bad_file(headrace):
    for name in "loop", "loop.jpg":
        os.symlink(name, f"photos/{name}")
    headrace("run photos --recipe decode --out out")
    assert [row["source"] for row in manifest() if row["error"]] == ["photos/loop.jpg"]


@pytest.mark.parametrize("recipe", ["imagenet-train", "mine.py:crop"])
def test_reading_ahead_in_stretches_changes_no_byte(headrace, monkeypatch, recipe):
    Path("mine.py").write_text(
        "from headrace import transforms as T\ncrop = lambda image: T.RandomCrop(9)(image)"
    )
    Path("photos/1a.jpg").write_text("<html>")
    command = f"run photos photos photos --recipe {recipe} --format jpeg --tar --batch-size 9 --out"
    headrace(f"{command} whole")
    for module in pieces, reading:
        monkeypatch.setattr(module, "STRETCH", 2)
    headrace(f"{command} out")
    os.truncate("out/000000.tar", 9)
    headrace(f"{command} out")
    assert contents("out") == contents("whole")


def test_a_receipt_of_endless_nesting_is_damage(headrace):
    headrace("run photos --recipe decode --out out")
    receipt = Path("out/.parts/000000.json")
    whole = receipt.read_bytes()
    receipt.write_text("[" * 100_000)
    headrace("run photos --recipe decode --out out")
    assert receipt.read_bytes() == whole
