"""WebDataset shards as the inputs and outputs of `headrace run`, against `tarfile` and `webdataset`."""

import io
import os
import re
import shutil
import subprocess
import tarfile
from pathlib import Path

import numpy as np
import pytest
from cli_support import NAMES, arrays, contents, manifest
from headrace._cli import pieces
from PIL import Image
from support import encode, failing_late, noise_photo

pytestmark = pytest.mark.usefixtures("workplace")

PHOTO = noise_photo(24, 16)
JPEG, PNG = encode(PHOTO), encode(PHOTO, "PNG")
AGAIN = encode(Image.open(io.BytesIO(JPEG)), quality=95)
RUN = "run --recipe decode --format jpeg --tar --out out"


def write_tar(path, members, format=tarfile.PAX_FORMAT):
    with tarfile.open(path, "w", format=format) as archive:
        for name, data in members:
            member = tarfile.TarInfo(name)
            member.size, member.mtime = len(data), 1.5
            archive.addfile(member, io.BytesIO(data))


def members(folder="out"):
    found = []
    for path in sorted(Path(folder).glob("*.tar")):
        with tarfile.open(path) as archive:
            found += [(member.name, archive.extractfile(member).read()) for member in archive]
    return found


def errors():
    return {row["source"]: row["error"] for row in manifest() if row["error"]}


@pytest.mark.parametrize(("format", "end", "options"), [("jpeg", "jpg", {"quality": 95}), ("png", "png", {})])
def test_files_become_shards(headrace, format, end, options):
    Path("photos/0a.jpg").write_bytes(failing_late(JPEG))
    headrace(f"{RUN} photos --batch-size 4 --format {format}")
    names = [f"{position:09}.{end}" for position in (0, 2, 3, 4, 5)]
    assert members() == [
        (name, encode(Image.open(path), format, **options)) for name, path in zip(names, NAMES, strict=True)
    ]
    assert [(row["file"], row["row"]) for row in manifest() if not row["error"]] == [
        (f"{int(name[:9]) // 4:06}.tar", name) for name in names
    ]
    assert subprocess.check_output(["tar", "tf", "out/000001.tar"], text=True).split() == names[3:]


@pytest.mark.parametrize("format", [tarfile.PAX_FORMAT, tarfile.GNU_FORMAT, tarfile.USTAR_FORMAT])
def test_samples_keep_their_keys_and_other_members(headrace, monkeypatch, format):
    keys = ["a", "v1.0/猫", "h\udce9", "d" * 90 + "/" + "e" * 60, "./f"]
    others = [("json", b"{}"), ("txt", b""), ("seg.png", PNG), ("cls", bytes(512))]
    write_tar(
        "in.tar",
        [(f"{key}.{end}", data) for key in keys for end, data in [*others[:2], ("JPEG", JPEG), *others[2:]]],
        format,
    )
    headrace(f"{RUN} in.tar --batch-size 3")
    assert members() == [(f"{key}.{end}", data) for key in keys for end, data in [("jpg", AGAIN), *others]]
    assert [row["source"] for row in manifest()] == [f"in.tar/{key}.JPEG" for key in keys]
    monkeypatch.setattr(pieces, "_BYTES_PER_THREAD", 1)
    headrace(f"{RUN}2 in.tar --batch-size 3")
    assert contents("out2") == contents("out")


def test_webdataset_reads_what_it_wrote(headrace):
    wds = pytest.importorskip("webdataset")
    Path("shards").mkdir()
    for shard in range(2):
        with open(f"shards/{shard}.tar", "wb") as file, wds.TarWriter(file) as writer:
            writer.write({"__key__": "same", "jpg": JPEG, "cls": shard, "json": {"a": 1}})
    headrace(f"{RUN} shards")
    with open("out/000000.tar", "rb") as file:
        stream = wds.tariterators.tar_file_expander([{"url": "", "stream": file}])
        samples = list(wds.tariterators.group_by_keys(stream))
    assert [(one["__key__"], one["jpg"], one["cls"], one["json"]) for one in samples] == [
        ("same", AGAIN, b"0", b'{"a": 1}'),
        ("000000001", AGAIN, b"1", b'{"a": 1}'),
    ]


def test_an_archive_that_tar_made_of_a_folder(headrace):
    """Its members are in no order, and it has folders, links and hidden files."""
    Path("set").mkdir()
    for name, data in (
        ("a.jpg", JPEG),
        ("a.txt", b"A"),
        ("b.txt", b"B"),
        ("._a.jpg", b"notes"),
        ("README", b""),
    ):
        Path("set", name).write_bytes(data)
    os.link("set/a.jpg", "set/b.jpg")
    os.symlink("a.jpg", "set/c.jpg")
    order = ["", "._a.jpg", "a.jpg", "b.jpg", "c.jpg", "b.txt", "README", "a.txt"]
    subprocess.run(["tar", "cf", "in.tar", "--no-recursion", *(f"set/{name}" for name in order)], check=True)
    headrace(f"{RUN} in.tar")
    assert members() == [("set/a.jpg", AGAIN), ("set/a.txt", b"A"), ("set/b.jpg", AGAIN), ("set/b.txt", b"B")]
    assert "is a link" in errors()["in.tar/set/c.jpg"]


def test_joined_archives_are_read_to_their_end(headrace):
    for name in "ab":
        write_tar(f"{name}.tar", [(f"{name}.jpg", JPEG)])
    Path("in.tar").write_bytes(Path("a.tar").read_bytes() + Path("b.tar").read_bytes())
    headrace(f"{RUN} in.tar")
    assert members() == [("a.jpg", AGAIN), ("b.jpg", AGAIN)]


@pytest.mark.parametrize("options", ["--tar", ""])
def test_names_never_lead_out_of_the_folder(headrace, options):
    keys = ["000000001", "../up", f"{Path.cwd()}/root", "a/../../b", "c:/drive", "d\\e"]
    write_tar("in.tar", [(f"{key}.{end}", JPEG) for key in keys for end in ("jpg", "x\\..\\y")])
    before = set(os.listdir()), set(os.listdir(".."))
    headrace(f"run in.tar --recipe decode --format jpeg --out out {options}")
    assert (set(os.listdir()) - {"out"}, set(os.listdir(".."))) == before
    assert not errors()
    safe = ["000000001", "000000001_", *(f"{position:09}" for position in range(2, 6))]
    assert [name for name, _ in members()] == [
        f"{key}.{end}" for key in safe for end in ("jpg", "x_.._y") if options == "--tar"
    ]


def test_which_member_is_the_image(headrace):
    write_tar("in.tar", [("a.png", PNG), ("a.jpg", JPEG), ("b.depth.png", PNG), ("c.txt", b"")])
    headrace(f"{RUN} in.tar --format png")
    assert [name for name, _ in members()] == ["a.jpg.png", "a.png", "b.depth.png"]
    assert errors() == {"in.tar/c": "the sample has no image"}
    headrace("run in.tar --recipe decode --member .PNG --out chosen")
    np.testing.assert_array_equal(arrays("chosen"), [np.transpose(PHOTO, (2, 0, 1))])
    write_tar("dots.tar", [("cat.1.jpg", JPEG), ("cat.2.jpg", JPEG)])
    assert "such as 1.jpg and 2.jpg" in headrace(f"{RUN}2 dots.tar", 1)


def test_bad_images_cost_their_own_samples_and_pillow_opens_others(headrace):
    files = [b"<html>", encode(PHOTO, "TIFF"), b"", failing_late(JPEG), JPEG]
    write_tar("in.tar", [(f"{key}.{end}", data) for key, data in enumerate(files) for end in ("jpg", "bin")])
    assert "3 failed" in headrace(f"{RUN} in.tar --batch-size 2")
    assert members() == [
        ("1.jpg", encode(PHOTO, quality=95)),
        ("1.bin", files[1]),
        ("4.jpg", AGAIN),
        ("4.bin", JPEG),
    ]
    assert not Path("out/000001.tar").exists()


@pytest.mark.parametrize(
    ("harm", "message"), [("cut", "cut short"), ("unended", "cut short"), ("header", "no valid header")]
)
def test_a_damaged_archive_gives_only_its_whole_samples(headrace, harm, message):
    write_tar(
        "in.tar", [(f"{key}.{end}", JPEG) for key in "abc" for end in ("jpg", "bin")], tarfile.GNU_FORMAT
    )
    with tarfile.open("in.tar") as archive:
        at = archive.getmember("b.bin").offset
    data = Path("in.tar").read_bytes()
    harmed = {"cut": data[: at + 600], "unended": data[:at], "header": data[:at] + b"?" + data[at + 1 :]}
    Path("in.tar").write_bytes(harmed[harm])
    headrace(f"{RUN} in.tar")
    assert members() == [("a.jpg", AGAIN), ("a.bin", JPEG)]
    assert {source: message in error for source, error in errors().items()} == {
        "in.tar/b.jpg": True,
        "in.tar/": True,
    }


def test_a_resume_notices_other_members_and_harm(headrace):
    def resume(captions, images=(JPEG,) * 3):
        pairs = zip(captions, images, strict=True)
        write_tar(
            "in.tar",
            [one for key, (text, image) in enumerate(pairs) for one in [(f"{key}.jpg", image), text]],
        )
        summary = headrace(f"{RUN} in.tar --batch-size 1")
        shutil.rmtree("out2", ignore_errors=True)
        headrace(f"{RUN}2 in.tar --batch-size 1")
        assert contents("out") == contents("out2")
        return int(re.match(r"\d+", summary)[0])

    captions = [(f"{key}.txt", b"old") for key in range(3)]
    assert [resume(captions), resume(captions)] == [3, 0]
    captions[:2] = ("0.txt", b"new"), ("1.cls", b"old")
    assert resume(captions) == 2
    os.truncate("out/000002.tar", 1024)
    assert resume(captions) == 1
    assert resume(captions, [JPEG, b"bad", JPEG]) == 0


def test_an_archive_that_changes_during_the_run_fails_it(headrace):
    write_tar("in.tar", [(f"{key}.jpg", JPEG) for key in range(9)])
    Path("mine.py").write_text("import os\nmeddle = lambda image: os.utime('in.tar', (1, 1)) or image")
    assert "in.tar changed" in headrace(
        "run in.tar --recipe mine.py:meddle --batch-size 1 --format jpeg --tar --out out", 1
    )


def test_a_folder_of_images_leaves_its_archives_alone(headrace):
    write_tar("photos/old.tar", [("a.jpg", JPEG)])
    assert "5 images written" in headrace(f"{RUN} photos")
    Path("list.txt").write_text("photos/old.tar\nphotos/0.jpg")
    assert "2 images written" in headrace(f"{RUN}2 @list.txt")


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ("in.tar.gz", "is compressed"),
        ("empty.tar", "holds no samples"),
        ("photos --format npy", "add --format jpeg"),
        ("photos --member png", "no input is one"),
    ],
)
def test_a_mistake_is_one_line_and_leaves_nothing(headrace, options, message):
    Path("in.tar.gz").touch()
    write_tar("empty.tar", [])
    assert message in headrace(f"{RUN} {options}", 1)
    assert not Path("out").exists()


def test_an_endless_name_costs_only_its_own_sample(headrace):
    write_tar("in.tar", [("a" * 200_000 + ".jpg", JPEG), ("b.jpg", JPEG)])
    headrace("run in.tar --recipe decode --out out")
    assert [row["error"] for row in manifest()] == ["its name has 200004 characters, but may have 4096", ""]
