"""Workers read a batch's files on other threads, and a Dataset still gets what is on disk when it asks."""

import os
import threading
import time
from pathlib import Path

import headrace as hr
import numpy as np
import pytest
import torch
from headrace.torch import DataLoader, wrap_dataset
from loader_support import FILES, expected, fixed
from PIL import Image
from torch.utils.data import ConcatDataset, Dataset, Subset
from torchvision.transforms import v2

BATCH = 4
FOLDERS = ["kept", "rewritten", "replaced", "removed", "relinked"]


@pytest.fixture(autouse=True)
def spare_cores(monkeypatch):
    monkeypatch.setattr(hr._core, "share_of_cores", lambda: 2)


@pytest.fixture(scope="module")
def root(tmp_path_factory):
    root = tmp_path_factory.mktemp("read-ahead")
    longest = max(map(len, FILES))
    for folder in FOLDERS:
        (root / folder).mkdir()
        for index, file in enumerate(FILES):
            (root / folder / f"photo-{index}.jpg").write_bytes(file.ljust(longest, b"\0"))
    (root / "link").symlink_to("relinked")
    time.sleep(3)  # Files that have just changed are not read ahead.
    return root


def wait_for_readers():
    """Until every other thread sleeps. A reader that has not started yet has no name to know it by."""
    own = str(threading.get_native_id())
    others = [path for path in Path("/proc/self/task").glob("*/stat") if path.parent.name != own]
    while any(path.read_text().rpartition(") ")[2][0] != "S" for path in others):
        time.sleep(0.001)


def bytes_read():
    return int(Path("/proc/thread-self/io").read_text().split()[1])


class Listed(Dataset):
    """Gives each image, and whether this thread had to read it."""

    def __init__(self, records, path_of, load=lambda path: fixed()(hr.open_rgb(path))):
        self.records, self.path_of, self.load = records, path_of, load

    def __len__(self):
        return len(self.records)

    def __getitem__(self, index):
        wait_for_readers()
        before = bytes_read()
        image = self.load(self.path_of(self.records, index))
        return image, bytes_read() - before > min(map(len, FILES))


def through_pillow(path):
    with open(path, "rb") as file:
        return fixed(v2)(Image.open(file).convert("RGB"))


def datasets(folder):
    names = [f"photo-{index}" for index in range(len(FILES))]
    paths = [f"{folder}/{name}.jpg" for name in names]

    def whole(records, index):
        return records[index]

    backwards = [Listed(paths[6:], whole), Listed(paths[5::-1], whole)]
    return {
        "paths": Listed(list(map(Path, paths)), whole),
        "pairs": Listed([(path, 0) for path in paths], lambda records, index: records[index][0]),
        "stems": Listed(np.array(names), lambda records, index: folder / f"{records[index]}.jpg"),
        "nested": Listed(
            [{"label": "photo", "views": [{"file": path}]} for path in paths],
            lambda records, index: records[index]["views"][0]["file"],
        ),
        "joined": Subset(ConcatDataset(backwards), [11, 10, 9, 8, 7, 6]),
        "file objects": wrap_dataset(Listed(paths, whole, through_pillow)),
    }


def one_pass(dataset, **options):
    batches = list(DataLoader(dataset, BATCH, num_workers=1, device="cpu", **options))
    return [torch.cat(column) for column in zip(*batches, strict=True)]


@pytest.mark.parametrize("kind", list(datasets(Path())))
def test_batches_after_the_first_are_read_ahead(kind, root):
    dataset = datasets(root / "kept")[kind]
    images, read_here = one_pass(dataset)
    assert torch.equal(images, expected(range(len(dataset))))
    assert read_here.tolist() == [index < BATCH for index in range(len(dataset))]


@pytest.mark.parametrize(("is_slow", "ahead"), [(False, [1, 9]), (True, range(1, 12))])
def test_a_worker_with_no_spare_core_reads_ahead_only_from_slow_storage(is_slow, ahead, root, monkeypatch):
    real, listed = hr._core.read_ahead, [[]]

    def read_ahead(paths):
        real(paths)
        listed.append(paths)
        return is_slow and bool(listed[-2])

    monkeypatch.setattr(hr._core, "share_of_cores", lambda: 1)
    monkeypatch.setattr(hr._core, "read_ahead", read_ahead)
    dataset = Subset(datasets(root / "kept")["paths"], list(range(len(FILES))) * BATCH)
    images, read_here = one_pass(dataset, multiprocessing_context="fork")
    assert torch.equal(images, expected(dataset.indices))
    assert read_here.tolist() == [index // BATCH not in ahead for index in range(len(dataset))]


def test_a_wrong_guess_changes_nothing(root):
    paths = sorted(map(str, (root / "kept").iterdir()), key=lambda path: (len(path), path))
    order = [0, 1, 2, 3, 11, 10, 9, 8, 4, 4, 0, 11]
    images, _ = one_pass(Listed(paths, lambda records, index: records[order[index]]))
    assert torch.equal(images, expected(order))


@pytest.mark.parametrize("change", FOLDERS[1:])
def test_a_file_that_changes_after_it_was_read_ahead_is_read_again(change, root):
    first = (root / "kept" / "photo-0.jpg").read_bytes()

    def changed(paths, index):
        path = Path(paths[index])
        if index != 6:
            return path
        if change == "rewritten":
            times = path.stat()
            path.write_bytes(first)
            os.utime(path, ns=(times.st_atime_ns, times.st_mtime_ns))
        elif change == "replaced":
            path.with_suffix(".new").write_bytes(first)
            path.with_suffix(".new").replace(path)
        elif change == "removed":
            path.unlink()
        else:
            for other in range(len(FILES)):
                (root / f"photo-{other}.jpg").write_bytes(first if other == index else FILES[other])
            (root / "link").unlink()
            (root / "link").symlink_to(".")
        return path

    folder = root / ("link" if change == "relinked" else change)
    dataset = Listed([f"{folder}/photo-{index}.jpg" for index in range(len(FILES))], changed)
    if change == "removed":
        with pytest.raises(FileNotFoundError, match="photo-6"):
            one_pass(dataset)
    else:
        assert torch.equal(one_pass(dataset)[0], expected([0, 1, 2, 3, 4, 5, 0, 7, 8, 9, 10, 11]))
