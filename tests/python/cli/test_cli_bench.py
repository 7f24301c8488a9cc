"""`headrace bench` on one device."""

import json
import re
import subprocess
import sys
from pathlib import Path

import headrace as hr
import numpy as np
import pytest
from cli_support import NAMES
from headrace._cli import main, pool, verify
from PIL import Image

pytestmark = pytest.mark.usefixtures("workplace")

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


@pytest.mark.parametrize("option", ["--batch-size=100001", "--in-flight=4097"])
def test_bench_refuses_counts_past_their_limits(option, capsys):
    assert main(["bench", "photos", option]) == 1
    assert "but the limit is" in capsys.readouterr().err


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


def test_bench_names_and_leaves_out_an_image_too_thin_to_resize(device, capsys):
    Image.new("RGB", (1, 3000)).save("photos/thin.png")
    options = ["--recipe=imagenet-eval", "--json", "--device", device, *QUICK.split()]
    assert main(["bench", "photos", *options]) == 0
    out, err = capsys.readouterr()
    assert [json.loads(out)[key] for key in ("files", "left_out")] == [5, 1]
    assert re.search(r"photos/thin.png: .*raise settings.max_pixels to allow it$", err)
    assert main(["bench", "photos/thin.png", *options]) == 1
    assert "can be timed: photos/thin.png: " in capsys.readouterr().err


@pytest.mark.parametrize("options", ["--dtype uint8", "--recipe mine.py:unequal"])
def test_bench_takes_what_run_takes(headrace, options):
    Path("mine.py").write_text("from headrace import transforms as T\nunequal = T.Resize(20)")
    result = json.loads(headrace(f"bench photos {options} {QUICK} --json"))
    assert (result["dtype"], result["checked"], result["exact"]) == ("uint8", 12, True)
