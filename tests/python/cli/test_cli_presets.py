"""The recipes that `--recipe` knows by name."""

import collections
import re
from pathlib import Path

import headrace as hr
import numpy as np
import pytest
from cli_support import NAMES, arrays
from draw_log import logged_draws
from headrace._cli import recipes
from headrace._cli.presets import PRESETS
from PIL import Image

pytestmark = pytest.mark.usefixtures("workplace")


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
    with hr.seed(0), logged_draws() as draws:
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
    page = (Path(__file__).parents[3] / "docs" / "command-line.md").read_text()
    table = page.partition("| `--recipe` | Steps |")[2].partition("\n\n")[0]
    assert re.findall(r"^\| `([\w-]+)`", table, re.MULTILINE) == list(PRESETS)
