"""`headrace check`."""

import json
import os
import subprocess
import sys
from pathlib import Path

import pytest
from format_files import missing_scans
from headrace._cli import main
from support import encode, failing_late, noise_photo

PHOTO = noise_photo(40, 30)
JPEG = encode(PHOTO)
GOOD = {
    "a b.JPG": JPEG,
    "grey.jpg": encode(PHOTO.convert("L")),
    "h\udce9.bmp": encode(PHOTO, "BMP"),
    "really.JPEG": encode(PHOTO.convert("RGBA"), "PNG"),
    "猫.jpg": missing_scans(),
}
BAD = {"deep.png": encode(PHOTO.convert("L").convert("I;16"), "PNG")[:-200]}
BAD |= {"cut.jpg": JPEG[:-100], "empty.png": b"", "late.jpg": failing_late(JPEG), "page.jpg": b"<html>"}


@pytest.fixture(autouse=True)
def dataset(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for folder, files in ("good", GOOD | {"._a b.JPG": b"\0\5\x16\7", "Thumbs.db": b"?"}), ("bad", BAD):
        Path(folder).mkdir()
        for name, content in files.items():
            Path(folder, name).write_bytes(content)


def test_json_names_every_file_that_matters(device, capsys):
    Path("bad/link.jpg").symlink_to("nowhere")
    assert main(["check", "good", "bad", "--json", "--device", device]) == 3
    out, err = capsys.readouterr()
    result = json.loads(out)
    assert (result["files"], err) == (11, "headrace check: 6 of 11 files cannot be decoded\n")
    formats = {(kind["format"], kind["mode"]): kind["files"] for kind in result["formats"]}
    assert formats == {("JPEG", "RGB"): 2, ("JPEG", "L"): 1, ("BMP", "RGB"): 1, ("PNG", "RGBA"): 1}
    reasons = {file["source"][4:]: file["reason"] for file in result["bad"]}
    causes = {"cut.jpg": "truncated", "empty.png": "empty", "link.jpg": "No such", "page.jpg": "<html>"}
    assert reasons.keys() == {*BAD, "link.jpg"}
    assert all(cause in reasons[name] for name, cause in causes.items())
    slow = {file["source"][5:]: file["decoder"] for file in result["slow"]}
    assert slow == {"h\udce9.bmp": "pillow", "猫.jpg": "host"}
    assert "progressive" in result["slow"][-1]["reason"]
    assert result["misnamed"] == [{"source": "good/really.JPEG", "format": "PNG"}]


def test_the_text_is_short_and_slow_files_pass(device, capsys):
    for number in range(7):
        os.link("good/猫.jpg", f"good/{number}.jpg")
    assert main(["check", "good", "--device", device]) == 0
    text = capsys.readouterr().out
    assert text.startswith("12 files: 0 bad, 9 slow, 1 misnamed\n")
    for part in "9  JPEG RGB", "8  on host threads", "and 3 more", "1  really PNG", r"good/h\udce9.bmp":
        assert part in text


def test_lists_in_other_scripts_work_in_an_ascii_locale():
    for encoding in "utf-16", "utf-8-sig":
        Path(encoding).write_text("good/猫.jpg\r\n", encoding)
    done = subprocess.run(
        [sys.executable, "-m", "headrace", "check", "--device=cpu", "@utf-16", "@utf-8-sig"],
        env=os.environ | {"LC_ALL": "C", "PYTHONUTF8": "0", "PYTHONCOERCECLOCALE": "0"},
        capture_output=True,
        text=True,
    )
    assert done.stdout.startswith("2 files: 0 bad"), done.stderr
