"""Decoders skip what a crop leaves out. That must change no pixel, however the file is laid out."""

import headrace as hr
import numpy as np
import pytest
from checks import assert_computes_to, pillow
from PIL import Image
from support import cjpeg, encode

WIDTH, HEIGHT = 77, 101
NOISE = Image.fromarray(np.random.default_rng(1).integers(0, 256, (HEIGHT, WIDTH, 3), dtype=np.uint8))
SAMPLINGS = ["1x1", "2x1", "1x2", "2x2", "3x1", "4x1", "1x4", "4x2", "2x4", "2x2,2x1,1x2", "1x1,2x2,2x2"]
SAMPLINGS += ["4x1,2x1,1x1", "1x4,1x2,1x1"]
LAYOUTS = [("-sample", sampling) for sampling in SAMPLINGS] + [("-grayscale", "-sample", "2x2"), ("-rgb",)]
NARROW = [(x, n) for x in range(34) for n in (1, 2, 4, 5, 7)] + [(WIDTH - n, n) for n in range(1, 20)]
# The narrow crops take turns at every first row.
BOXES = [(x, y := i % HEIGHT, x + n, min(y + 1 + i % 7, HEIGHT)) for i, (x, n) in enumerate(NARROW)]


def assert_crops(data, reference, device):
    batch = hr.Batch([bytes(bytearray(data)) for _ in BOXES], mode=None).crop(BOXES)
    assert_computes_to(batch, [reference.crop(box) for box in BOXES], device, BOXES)


@pytest.mark.parametrize("layout", LAYOUTS, ids=lambda layout: "".join(layout))
@pytest.mark.parametrize("scans", [(), ("-progressive",)], ids=["sequential", "progressive"])
def test_narrow_crops(layout, scans, device):
    data = cjpeg(NOISE, "-quality", 92, *layout, *scans)
    assert_crops(data, pillow(data), device)


@pytest.mark.parametrize("sampling", ["1x1", "2x1", "2x2"])
def test_one_scan_for_each_component(sampling, tmp_path, device):
    (tmp_path / "scans").write_text("0; 1; 2;")
    data = cjpeg(NOISE, "-quality", 92, "-sample", sampling, "-scans", tmp_path / "scans")
    assert_crops(data, pillow(data), device)


def test_progressive_cmyk(device):
    data = encode(NOISE.convert("CMYK"), progressive=True)
    assert_crops(data, pillow(data), device)


def test_smoothed_blocks_see_their_neighbours_outside_a_crop(tmp_path, device):
    (tmp_path / "scans").write_text("0,1,2: 0-0, 0, 0;")
    data = cjpeg(NOISE, "-quality", 92, "-scans", tmp_path / "scans")
    # Smoothing differs between releases of libjpeg, so the reference is our own whole image.
    assert_crops(data, Image.fromarray(np.asarray(hr.Batch([data])[0])), device)
