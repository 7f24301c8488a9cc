"""`headrace check` and `headrace preview` on videos."""

import json
from pathlib import Path

import numpy as np
import pytest
from headrace._cli import main
from PIL import Image
from video_files import encoded, reference, with_broken_frame

SMALL = (64, 48)


@pytest.fixture(autouse=True)
def clips(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("clips").mkdir()
    Path("clips/a.MP4").write_bytes(encoded(size=SMALL))
    Path("clips/b.avi").write_bytes(encoded("mpeg4", "avi", SMALL))
    Path("clips/c.mp4").write_bytes(with_broken_frame(encoded(size=SMALL), 16))
    Path("clips/d.webm").write_bytes(b"junk")


def test_check_decodes_every_frame(device, capsys):
    assert main(["check", "clips", "--json", "--device", device]) == 3
    result = json.loads(capsys.readouterr().out)
    assert [(kind["format"], kind["mode"]) for kind in result["formats"]] == [
        ("H.264 video", "yuv420p"),
        ("MPEG-4 video", "yuv420p"),
    ]
    assert result["slow"] == [
        {"source": "clips/b.avi", "decoder": "host", "reason": "not H.264, HEVC or VP9"}
    ]
    assert [(bad["source"], bad["reason"][:9]) for bad in result["bad"]] == [
        ("clips/c.mp4", "frame 13:"),
        ("clips/d.webm", "not a rea"),
    ]


def test_preview_shows_the_middle_frame(headrace):
    assert "2 of 4 sources drawn" in headrace("preview clips --recipe imagenet-train --out a.png --draws 1")
    np.testing.assert_array_equal(
        np.asarray(Image.open("a.png"))[24:72, 8:72], reference(encoded(size=SMALL))[15]
    )
