"""`headrace preview`."""

from pathlib import Path

import numpy as np
import pytest
from cli_support import NAMES, arrays
from PIL import Image

pytestmark = pytest.mark.usefixtures("workplace")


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
