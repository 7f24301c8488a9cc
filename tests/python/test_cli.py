"""`headrace run`, `bench` and `preview`, against Pillow and torchvision."""

import collections
import csv
import errno
import json
import os
import re
import subprocess
import sys
from pathlib import Path

import headrace as hr
import numpy as np
import pytest
from headrace._cli import main, pool, recipes, verify
from headrace._cli.presets import PRESETS
from headrace._random import traced
from PIL import Image
from support import encode, noise_photo

SIZES = [(90, 60), (50, 80), (90, 60), (300, 260), (33, 33)]
NAMES = [f"photos/{i}.jpg" for i in range(len(SIZES))]


@pytest.fixture(autouse=True)
def workplace(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(sys, "path", sys.path[:])
    Path("photos").mkdir()
    for seed, (name, size) in enumerate(zip(NAMES, SIZES, strict=True)):
        noise_photo(*size, seed).save(name)


@pytest.fixture
def headrace(device, capsys):
    def call(command, status=0):
        name, *rest = command.split()
        try:
            returned = main([name, "--device", device, *rest])
        except SystemExit as end:
            returned = end.code
        out, err = capsys.readouterr()
        assert returned == status, err
        assert not status or err.count("\n") == 1
        return err if status else out

    return call


def manifest(folder="out"):
    with open(f"{folder}/manifest.csv", newline="", encoding="utf-8", errors="surrogateescape") as file:
        return list(csv.DictReader(file))


def arrays(folder="out"):
    return [np.load(f"{folder}/{row['file']}")[int(row["row"])] for row in manifest(folder) if row["file"]]


def contents(folder):
    return {path: path.read_bytes() for path in Path(folder).rglob("*") if path.is_file()}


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


@pytest.mark.parametrize(
    ("options", "status", "message"),
    [
        ("missing --recipe decode", 1, "'missing' does not exist"),
        ("@missing.txt --recipe decode", 1, "missing.txt: No such file"),
        ("photos --recipe imagenet", 1, "imagenet-train, imagenet-eval"),
        ("photos --recipe mine.py:other", 1, "other is not defined"),
        ("photos --recipe mine.py:broken", 1, "ZeroDivisionError"),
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


QUICK = "--pool-mb 0.2 --seconds 0.01 --runs 3 --batch-size 4"


@pytest.mark.parametrize(("recipe", "dtype"), [("imagenet-train", "float16"), ("decode", "uint8")])
def test_bench_reports_what_it_timed(headrace, recipe, dtype):
    Path("photos/bad.jpg").write_bytes(Path(NAMES[3]).read_bytes()[:3000])
    result = json.loads(headrace(f"bench photos --recipe {recipe} {QUICK} --json"))
    assert result["images_per_second"] == sorted(result["runs"])[1] > 0
    assert result["pool_bytes"] >= 200_000
    assert [result[key] for key in ("dtype", "files", "left_out", "checked", "exact")] == [
        dtype,
        5,
        1,
        12,
        True,
    ]


def test_bench_counts_its_callers_among_the_threads(headrace, monkeypatch):
    monkeypatch.setattr(hr.settings, "threads", hr.settings.threads)
    result = json.loads(headrace(f"bench photos {QUICK} --threads 4 --in-flight 3 --json"))
    assert (result["threads"], result["in_flight"], result["exact"]) == (4, 3, True)
    assert hr.settings.threads == 2


def test_bench_fails_on_one_wrong_value(headrace, monkeypatch):
    def replay(node, right=verify.replay):
        pixels = right(node)
        pixels.view(np.uint16)[5, 5, 1] ^= 1
        return pixels

    monkeypatch.setattr(verify, "replay", replay)
    assert re.search(r"photos/\d.jpg: 1 of 150528 values differ", headrace(f"bench photos {QUICK}", 1))


def test_the_pool_holds_no_object_twice():
    files = pool.Pool(NAMES, 200_000, 7, "cpu")
    assert len(set(map(id, files.data))) == len(files.data) > 7
    for _ in files.data:
        place, batch = files.take()
        assert batch == [Path(files.name(place + row)).read_bytes() for row in range(7)]


def test_the_module_runs_without_torch(device):
    Path("torch.py").write_text("raise SystemExit('torch was imported')")
    command = [sys.executable, "-m", "headrace", "bench", "photos", "--device", device, *QUICK.split()]
    assert "equal Pillow's in every byte" in subprocess.check_output(command, text=True)


def cell(sheet, row, column, size=224):
    left, top = 8 + column * (size + 8), 24 + row * (size + 24)
    return np.asarray(Image.open(sheet))[top : top + size, left : left + size]


def test_the_sheet_shows_each_source_and_what_run_gives(headrace):
    assert "5 of 5 sources drawn" in headrace(
        "preview photos --recipe imagenet-train --out a/b.png --draws 2"
    )
    assert Image.open("a/b.png").size == (8 + 3 * 232, 8 + 5 * 248)
    np.testing.assert_array_equal(cell("a/b.png", 1, 0)[:80, :50], Image.open(NAMES[1]))
    for draw in range(2):
        headrace(f"run photos --recipe imagenet-train --dtype uint8 --seed {draw} --out {draw}")
        for row, pixels in enumerate(arrays(str(draw))):
            np.testing.assert_array_equal(cell("a/b.png", row, 1 + draw), pixels.transpose(1, 2, 0))


def test_preview_of_a_users_grey_floats(headrace):
    steps = "T.Grayscale(), T.ToImage(), T.ToDtype('float32', True), T.Normalize([0.5], [0.2])"
    Path("mine.py").write_text(f"from headrace import transforms as T\nrecipe = T.Compose([{steps}])")
    headrace(f"preview {NAMES[4]} --recipe mine.py:recipe --out sheet.png --size 33")
    np.testing.assert_array_equal(
        cell("sheet.png", 0, 6, 33), Image.open(NAMES[4]).convert("L").convert("RGB")
    )


def test_preview_undoes_only_the_last_conversion(headrace):
    steps = "T.ToTensor(), T.ToPILImage(), T.ToTensor()"
    Path("mine.py").write_text(f"from headrace import transforms as T\nrecipe = T.Compose([{steps}])")
    headrace(f"preview {NAMES[4]} --recipe mine.py:recipe --out sheet.png --size 33 --draws 1")
    np.testing.assert_array_equal(cell("sheet.png", 0, 1, 33), Image.open(NAMES[4]))


def test_a_sheet_that_cannot_be_written_is_refused_before_any_draw(headrace):
    Path("mine.py").write_text("def recipe(image):\n    raise SystemExit(7)")
    Path("folder.png").mkdir()
    for options, words in {
        "a.webp --draws 70": "16480x1248, but a side of a .webp file is at most 16,383",
        "a.jpg --draws 300": "at most 65,500",
        "a.png --size 100000": "over the limit",
        "folder.png": "is a folder",
    }.items():
        assert words in headrace(f"preview photos --recipe mine.py:recipe --out {options}", 1)


def test_preview_of_bad_input(headrace):
    Path("photos/bad\u00e9.jpg").write_text("no image")
    assert "1 failed" in headrace("preview photos --recipe decode --out sheet.png --draws 1")
    assert "none of the 1 files" in headrace("preview photos/bad\u00e9.jpg --recipe decode --out b.png", 1)
    assert "must end in .png" in headrace("preview photos --recipe decode --out sheet", 1)
    before = Path(NAMES[0]).read_bytes()
    assert "one of the inputs" in headrace(f"preview photos --recipe decode --out {NAMES[0]}", 1)
    assert Path(NAMES[0]).read_bytes() == before
    assert not Path("b.png").exists()


def test_evaluation_presets_equal_their_sources(device):
    from torchvision import models

    data = pytest.importorskip("timm.data")
    clip = {"mean": data.OPENAI_CLIP_MEAN, "std": data.OPENAI_CLIP_STD, "crop_pct": 1.0}
    for name, theirs in {
        "imagenet-v2-eval": models.ResNet50_Weights.IMAGENET1K_V2.transforms(),
        "deit-eval": data.create_transform(224, interpolation="bicubic", crop_pct=0.875),
        "clip-eval": data.create_transform(224, interpolation="bicubic", **clip),
    }.items():
        ours = hr.stack(recipes.load(name)(hr.Batch(NAMES[3:4])), device=device).numpy()[0]
        np.testing.assert_array_equal(ours, theirs(Image.open(NAMES[3])).numpy(), strict=True)


def test_training_presets_run_as_pictures_and_as_floats(headrace):
    pytest.importorskip("timm")
    for name, side in {
        "imagenet-v2-train": 176,
        "deit-train": 224,
        "clip-train": 224,
        "dino-local": 96,
    }.items():
        for dtype in "uint8", "float32":
            headrace(f"run {NAMES[0]} {NAMES[0]} --recipe {name} --dtype {dtype} --out {name}{dtype}")
            first, _ = arrays(name + dtype)
            assert (first.shape, first.dtype) == ((3, side, side), dtype)
            assert (first.min() < 0) == (dtype == "float32")


@pytest.mark.parametrize(
    ("name", "side", "scale", "blur", "solarize"),
    [
        ("dino-global-1", 224, (0.4, 1), 1, 0),
        ("dino-global-2", 224, (0.4, 1), 0.1, 0.2),
        ("dino-local", 96, (0.05, 0.4), 0.5, 0),
    ],
)
def test_dinos_views_have_its_numbers(name, side, scale, blur, solarize, monkeypatch):
    sigmas, record = [], hr.Image.filter
    monkeypatch.setattr(hr.Image, "filter", lambda image, by: sigmas.append(by.radius) or record(image, by))
    with hr.seed(0), traced() as draws:
        views = recipes.load(name)(hr.Batch(NAMES[3:4] * 1000))
    drawn = collections.defaultdict(list)
    for transform, _, parameters in draws:
        drawn[transform].append(parameters)
    areas = [crop["width"] * crop["height"] / (300 * 260) for crop in drawn["RandomResizedCrop"]]
    assert views[0].shape == (3, side, side)
    assert (min(areas), max(areas)) == pytest.approx(scale, abs=0.02)
    assert (min(sigmas), max(sigmas)) == pytest.approx((0.1, 2), abs=0.1)
    assert len(sigmas) / 1000 == pytest.approx(blur, abs=0.04)
    assert np.mean([each["applied"] for each in drawn["RandomSolarize"]]) == pytest.approx(solarize, abs=0.04)


def test_dinos_draws_do_not_depend_on_the_batch_size(headrace):
    for size in 2, 5:
        headrace(f"run photos --recipe dino-global-1 --dtype uint8 --batch-size {size} --out {size}")
    np.testing.assert_array_equal(arrays("2"), arrays("5"))


def test_the_page_lists_every_preset():
    page = (Path(__file__).parents[2] / "docs" / "command-line.md").read_text()
    table = page.partition("| `--recipe` | Steps |")[2].partition("\n\n")[0]
    assert re.findall(r"^\| `([\w-]+)`", table, re.MULTILINE) == list(PRESETS)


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


def test_out_cannot_be_an_input(headrace):
    assert "both an input and --out" in headrace("run photos --recipe decode --out photos/", status=1)
