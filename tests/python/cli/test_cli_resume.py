"""A resumed run ends with the folder that a new run would make, and keeps what it can."""

import os
import re
import shutil
from pathlib import Path

import headrace as hr
import numpy as np
import pytest
from cli_support import NAMES, arrays, contents, manifest
from headrace._cli import main
from headrace._cli.presets import PRESETS
from PIL import Image, ImageFile

pytestmark = pytest.mark.usefixtures("workplace")


@pytest.fixture
def resume(headrace, device, capsys):
    """Runs into `out`, and compares that with a new run. Gives the images kept, and the notes."""

    def call(options):
        command = f"run photos --batch-size 2 {options} --out"
        assert main(f"{command} out --device {device}".split()) == 0
        summary, notes = capsys.readouterr()
        headrace(f"{command} new")
        assert contents("out") == contents("new")
        shutil.rmtree("new")
        return sum(map(int, re.findall(r"(\d+) kept", summary))), notes

    return call


def flip_a_bit(path):
    data = bytearray(path.read_bytes())
    data[len(data) // 2] ^= 1
    path.write_bytes(data)


@pytest.mark.parametrize("harm", [flip_a_bit, lambda path: os.truncate(path, 20), os.remove])
@pytest.mark.parametrize(
    ("format", "name"),
    [
        ("npy", "000000-1.npy"),
        ("jpeg", "000000/000000001.jpg"),
        ("npy", ".parts/000000.csv"),
        ("npy", ".parts/000000.json"),
    ],
)
def test_a_harmed_file_is_made_again(resume, format, name, harm):
    resume(f"--recipe decode --format {format}")
    harm(Path("out", name))
    harm(Path("out/manifest.csv"))
    kept, notes = resume(f"--recipe decode --format {format}")
    assert (kept, "shard 0 is made again" in notes) == (3, True)


@pytest.mark.parametrize("format", ["bmp", "tiff", "png"])
def test_a_replaced_input_with_the_same_size_and_time_is_noticed(resume, format):
    name = f"photos/5.{format}"
    Image.new("RGB", (8, 8), (10, 10, 10)).save(name, compress_level=0)
    resume("--recipe decode")
    before = os.stat(name)
    Image.new("RGB", (8, 8), (200, 200, 200)).save(name, compress_level=0)
    os.utime(name, ns=(before.st_atime_ns, before.st_mtime_ns))
    assert os.stat(name).st_size == before.st_size
    assert resume("--recipe decode")[0] == 4
    assert (arrays()[-1] == 200).all()


@pytest.mark.parametrize("format", ["npy", "png"])
def test_the_outputs_of_an_input_that_went_bad_are_removed(resume, format):
    resume(f"--recipe decode --format {format}")
    Path(NAMES[1]).write_text("<html>")
    assert resume(f"--recipe decode --format {format}")[0] == 3


def test_the_outputs_of_an_input_that_is_gone_are_not(headrace):
    Path("list.txt").write_text("\n".join(NAMES))
    command = "run @list.txt --recipe decode --out out"
    headrace(command)
    before = contents("out")
    os.remove(NAMES[1])
    assert f"{NAMES[1]}, which cannot be read now" in headrace(command, 1)
    assert contents("out") == before
    os.remove("out/.parts/000000.csv")
    assert "1 failed" in headrace(command)


@pytest.mark.parametrize(
    "step",
    ["image.point(lambda level: min(level, most))", "Image.fromarray(np.minimum(np.asarray(image), most))"],
)
def test_a_recipe_that_gives_other_pixels_for_one_image_is_noticed(resume, step):
    Path("mine.py").write_text(
        "import pathlib, numpy as np\nfrom PIL import Image\nmost = int(pathlib.Path('most').read_text())\n"
        f"darken = lambda image: {step} if image.width == 300 else image"
    )
    Path("most").write_text("100")
    resume("--recipe mine.py:darken")
    assert resume("--recipe mine.py:darken") == (5, "")
    Path("most").write_text("50")
    assert resume("--recipe mine.py:darken")[0] == 3
    np.testing.assert_array_equal(arrays()[3].transpose(1, 2, 0), np.minimum(Image.open(NAMES[3]), 50))


def test_other_libraries_and_settings_are_noticed(resume, monkeypatch):
    resume("--recipe decode")
    for change in [
        ("PIL.__version__", "99.0"),
        ("headrace.__version__", "99.0"),
        (ImageFile, "LOAD_TRUNCATED_IMAGES", True),
        (hr.settings, "pillow_version", hr.settings.pillow_version + 1),
    ]:
        monkeypatch.setattr(*change)
        kept, notes = resume("--recipe decode")
        assert (kept, "it was made with" in notes) == (0, True)


@pytest.mark.parametrize(("setting", "low"), [("max_pixels", 10_000), ("max_scans", 2)])
def test_a_file_past_a_limit_is_tried_again(resume, monkeypatch, setting, low):
    Image.open(NAMES[3]).copy().save(NAMES[3], progressive=True)
    with monkeypatch.context() as patch:
        patch.setattr(hr.settings, setting, low)
        resume("--recipe decode")
        assert resume("--recipe decode") == (4, "")
    assert setting in manifest()[3]["error"]
    assert resume("--recipe decode")[0] == 3
    np.testing.assert_array_equal(arrays()[3].transpose(1, 2, 0), Image.open(NAMES[3]))


def test_a_file_that_failed_as_it_was_decoded_is_tried_again(resume, monkeypatch):
    def stack(batch, real=hr.stack, **options):
        nodes = [hr._core.stand_in("", "not now") if n.size == (33, 33) else n for n in batch._batch.nodes()]
        return real(hr.Batch._of(hr._core.Batch(nodes)), **options)

    with monkeypatch.context() as patch:
        patch.setattr(hr, "stack", stack)
        resume("--recipe decode")
        assert resume("--recipe decode") == (4, "")
    assert manifest()[4]["error"] == "not now"
    kept, notes = resume("--recipe decode")
    assert (kept, "can be decoded now" in notes) == (4, True)


def test_a_resume_that_fails_leaves_no_manifest(headrace):
    Path("mine.py").write_text(
        "import os\nrecipe = lambda image: image if not os.path.exists('new') else "
        "image.rotate(90) if image.width != 33 else 1 / 0"
    )
    command = "run photos --recipe mine.py:recipe --out out --batch-size 2"
    headrace(command)
    Path("new").touch()
    assert main([*command.split(), "--device=cpu"]) == 1
    assert not Path("out/manifest.csv").exists()


@pytest.mark.parametrize("preset", sorted(PRESETS.keys() - {"deit-train"}))
def test_nothing_is_made_again_in_another_place_with_other_threads(headrace, monkeypatch, preset):
    command = f"run photos --recipe {preset} --out out"
    monkeypatch.setattr(hr.settings, "threads", 1)
    headrace(command)
    for name in "photos", "out":
        shutil.copytree(name, f"copy/{name}", copy_function=shutil.copy)
    os.chdir("copy")
    assert headrace(f"{command} --threads 3").startswith("0 images written")
