"""Folders and lists, as people give them."""

from pathlib import Path

import pytest
from headrace._cli.errors import CommandError
from headrace._cli.inputs import find

NAMES = ["set/a b.JPEG", "set/download", "set/sub/z.Png", "set/猫.jpg"]
LITTER = ["set/.DS_Store", "set/._a b.JPEG", "set/Thumbs.db", "set/__MACOSX/x.jpg", "set/.cache/x.jpg"]
LITTER += ["set/lost+found/x.jpg"]  # Only root may list it.


@pytest.fixture(autouse=True)
def dataset(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for name in NAMES + LITTER:
        Path(name).parent.mkdir(parents=True, exist_ok=True)
        Path(name).write_bytes(b"\xff\xd8\xff\xe0")
    Path("set/labels.csv").write_text("a,1")


def test_a_folder_gives_its_images_and_no_litter():
    Path("set/sub/loop").symlink_to("..")
    assert find(["set"]) == NAMES


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "utf-32"])
@pytest.mark.parametrize("newline", ["\n", "\r\n", "\r"])
def test_a_list_in_any_encoding(encoding, newline):
    lines = [NAMES[0], "", f" {NAMES[1]}\t", "  ", f'"{NAMES[2]}"', *LITTER[:3], NAMES[3]]
    Path("list.txt").write_bytes(newline.join(lines).encode(encoding))
    assert find(["@list.txt"]) == NAMES


def test_a_list_may_count_from_its_own_folder_and_keeps_missing_files():
    Path("set/list.txt").write_text("gone.jpg\ndownload\n/absolute.jpg\ndownload\n")
    assert find(["@set/list.txt"]) == ["set/gone.jpg", "set/download", "/absolute.jpg", "set/download"]


def test_an_accent_may_be_written_apart_from_its_letter():
    for name in "\xe9.jpg", "a\u0300.jpg", "\xfc.jpg", "u\u0308.jpg":
        Path("set", name).touch()
    Path("set/list.txt").write_text("e\u0301.jpg\n\xe0.jpg\nu\u0308.jpg\n\xf6.jpg\n", "utf-8")
    assert find(["@set/list.txt"]) == ["set/\xe9.jpg", "set/a\u0300.jpg", "set/u\u0308.jpg", "set/\xf6.jpg"]


def test_spaces_that_a_name_really_has_are_kept():
    Path(" a.jpg ").touch()
    Path("list.txt").write_text(" a.jpg \n")
    assert find(["@list.txt"]) == [" a.jpg "]


def test_backslashes_and_bytes_that_a_name_really_has_are_kept():
    names = ["a\\b.jpg", "caf\udce9.jpg"]
    for name in names:
        Path(name).touch()
    Path("list.txt").write_bytes(b"a\\b.jpg\ncaf\xe9.jpg\n")
    assert find(["@list.txt"]) == names


@pytest.mark.parametrize(
    ("data", "message"),
    [
        ("set/download\r\nset/猫.jpg\r\n".encode("shift-jis"), "line 2 .* encoding is not UTF-8"),
        ("set/download\n\nset/café.jpg".encode("cp1252"), "line 3 .* encoding is not UTF-8"),
        ("set/ソ.jpg".encode("shift-jis"), "encoding is not UTF-8"),  # Its second byte is a backslash.
        ("set/download".encode("utf-16")[:-1], "broken encoding"),
        (b"set/download\nset\\sub\\z.Png", "line 2 .* backslashes"),
        (b"set/download\0set/sub/z.Png\0", "NUL"),
        (b"set/download,3\nset/sub/z.Png,4", "line 1 is 'set/download,3'"),
    ],
)
def test_a_list_that_cannot_be_used_names_the_cause(data, message):
    Path("list.txt").write_bytes(data)
    with pytest.raises(CommandError, match=message):
        find(["@list.txt"])


def test_a_list_that_never_ends_is_refused_by_its_start():
    with pytest.raises(CommandError, match="NUL"):
        find(["@/dev/zero"])


def test_only_other_machines_need_see_a_lists_files():
    Path("list.txt").write_text("/far/a.jpg")
    assert find(["@list.txt"], elsewhere=True) == ["/far/a.jpg"]


@pytest.mark.parametrize(
    ("given", "message"),
    [("empty", "holds no images"), ("@blank", "holds no images"), ("@set/download", "leave out the @")],
)
def test_what_gives_nothing_is_refused(given, message):
    Path("empty").mkdir()
    Path("blank").write_text("\r\n")
    with pytest.raises(CommandError, match=message):
        find([given])


def test_a_line_longer_than_any_path_is_refused():
    Path("list.txt").write_text(f"{NAMES[0]}\n" + "x.jpg," * 20_000)
    with pytest.raises(CommandError, match=r"line 2 of list\.txt is longer than any path"):
        find(["@list.txt"])


def test_the_depth_of_folders_has_a_limit():
    deepest = Path("deep", *"d" * 200)
    deepest.mkdir(parents=True)
    (deepest / "a.jpg").touch()
    assert find(["deep"]) == [f"{deepest}/a.jpg"]
    (deepest / "d").mkdir()
    with pytest.raises(CommandError, match="more than 200 deep"):
        find(["deep"])


def test_links_that_multiply_are_refused():
    for level in range(12):
        Path(str(level)).mkdir()
        for name in "ab":
            Path(str(level), name).symlink_to(f"../{level + 1}")
    with pytest.raises(CommandError, match="more than 1000 ways"):
        find(["0"])
