"""The recipes that `--recipe` knows by name."""

import re
from pathlib import Path

import headrace as hr
import numpy as np
import pytest
from cli_support import NAMES, arrays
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
    for name, side in {"imagenet-v2-train": 176, "deit-train": 224, "clip-train": 224}.items():
        for dtype in "uint8", "float32":
            headrace(f"run {NAMES[0]} {NAMES[0]} --recipe {name} --dtype {dtype} --out {name}{dtype}")
            first, _ = arrays(name + dtype)
            assert (first.shape, first.dtype) == ((3, side, side), dtype)
            assert (first.min() < 0) == (dtype == "float32")


def test_the_page_lists_every_preset():
    page = (Path(__file__).parents[2] / "docs" / "command-line.md").read_text()
    table = page.partition("| `--recipe` | Steps |")[2].partition("\n\n")[0]
    assert re.findall(r"^\| `([\w-]+)`", table, re.MULTILINE) == list(PRESETS)
