"""Every fenced block of the manual runs or is checked against the tree, and its links and lists are right."""

import contextlib
import importlib
import re
import runpy
from pathlib import Path

import headrace as hr
import numpy as np
import PIL.Image
import PIL.ImageFile
import pytest
import torch
from checks import never_computed
from dask_support import cluster_client
from headrace import transforms as T
from headrace._tracing import _hooks
from manual import PAGES, ROOT, anchors, blocks, inline_scripts, links, prose
from manual_reader import Reader
from manual_shell import ROWS_WITH_A_PEER, ROWS_WITHOUT
from support import noise_photo
from test_frameworks import lightning, shards, table  # noqa: F401

COUNT = 12
OPTIONAL = re.compile(
    r"^(?:import|from) (accelerate|datasets|distributed|timm|transformers|webdataset)\b", re.MULTILINE
)


@pytest.fixture
def root(tmp_path, monkeypatch):
    """The folder `photos`, in the current one."""
    monkeypatch.chdir(tmp_path)
    Path("photos/class").mkdir(parents=True)
    for index in range(COUNT):
        noise_photo(64, 48, index).save(f"photos/class/{index:02}.jpg")
    return Path("photos")


@pytest.fixture
def paths(root):
    return sorted(root.glob("*/*"))


@pytest.fixture
def path(paths):
    return paths[0]


@pytest.fixture
def photo(path):
    return path


@pytest.fixture
def movie():
    from video_files import encoded

    return encoded()


@pytest.fixture
def labels_png(root):
    noise_photo(64, 48).quantize(5).save("labels.png")
    return "labels.png"


@pytest.fixture
def client(root, device):
    with cluster_client(device, workers=1) as client:
        yield client


@pytest.fixture
def trainer(request):
    return request.getfixturevalue("lightning")(str(hr.default_device()), max_epochs=1)[0]


@pytest.fixture
def model(request):
    return request.getfixturevalue("lightning")("cpu")[1]


def check_epochs(reader, count):
    assert len(reader.epochs) == count
    for epoch in reader.epochs:
        assert {batch.shape[1:] for batch in epoch} == {(3, 224, 224)}
        assert sum(map(len, epoch)) == COUNT


def check_first_batch(images):
    assert images.shape == (COUNT, 3, 224, 224)
    assert images.device.type == hr.default_device().type


def check_result(page, reader):
    """What the page says that its samples give."""
    names, after, scripts = reader.names, reader.after, reader.shell.printed
    match page:
        case "training":
            check_first_batch(after["Headrace's own loader"]["images"])
            check_first_batch(after["Transforms"]["images"])
            images, targets = after["Detection"]["images"], after["Detection"]["targets"]
            assert [image.shape[1:] for image in images] == [each["boxes"].canvas_size for each in targets]
            images, masks = after["Segmentation"]["images"], after["Segmentation"]["masks"]
            assert (masks.dtype, masks.shape) == (torch.int64, (4, *images.shape[2:]))
            check_epochs(reader, 5)
        case "lazy":
            assert (names["tensor"].shape, names["frames"].shape) == (
                (COUNT, 3, 224, 224),
                (2, 2, 3, 64, 176),
            )
            np.testing.assert_array_equal(names["images"].cpu(), names["pixels"])
            np.testing.assert_array_equal(names["out"].cpu(), names["pixels"])
        case "video":
            assert names["clips"].shape == (3, 4, 3, 224, 224)
        case "migrating":
            check_epochs(reader, 2)
            assert names["pixels"].shape == (COUNT, 3, 224, 224)
        case "gpus":
            assert re.match(r"epoch 0: loss \d", scripts["examples/train_imagenet.py"])
            assert f"hello from rank 0 on {hr.default_device().name}" in reader.printed[0]
            workers = sorted(line.split()[0] for line in reader.printed[1].splitlines())
            assert workers == (sorted(f"gpu{gpu.physical_index}" for gpu in hr.devices()) or ["cpu0"])
            assert [means.shape for means in names["mean_colours"]] == [(COUNT, 3)]
            np.testing.assert_array_equal(names["received"].numpy(), names["tensor"].numpy())
        case "performance":
            measured = re.findall(r"^([\w-]+) +\d", scripts["bench/run.py"], re.MULTILINE)
            assert measured == ROWS_WITH_A_PEER + ROWS_WITHOUT
            written = Path("docs/performance.md").read_text()
            assert (
                re.findall(r"^\| `([\w-]+)` \|.* \| [\d.,]+ \|$", written, re.MULTILINE) == ROWS_WITH_A_PEER
            )
            assert "<svg" in Path("docs/speed.svg").read_text()
            assert scripts["bench/scaling.py"].count(" MiB ") == 9
        case "command-line":
            assert (names["source"], names["image"].shape) == ("photos/class/11.jpg", (3, 224, 224))
            resized = PIL.Image.open(names["source"]).resize((170, 128), PIL.Image.Resampling.BILINEAR)
            thumbnail = np.load("thumbnails/000000.npy")[-1].transpose(1, 2, 0)
            np.testing.assert_array_equal(thumbnail, resized.crop((21, 0, 149, 128)))


@pytest.mark.parametrize("page", PAGES)
@pytest.mark.usefixtures("root")
def test_the_samples_run(page, request, device, monkeypatch):
    for library in OPTIONAL.findall(PAGES[page].read_text()):
        pytest.importorskip(library)
    # Samples change these, so have them put back.
    monkeypatch.setattr(hr.settings, "max_pixels", hr.settings.max_pixels)
    monkeypatch.setattr(PIL.ImageFile, "LOAD_TRUNCATED_IMAGES", False)
    reader = Reader(PAGES[page], request, device)
    with never_computed() if page == "lazy" else contextlib.nullcontext():
        for block in blocks(PAGES[page]):
            reader.follow(block)
    for line in inline_scripts(PAGES[page]):
        reader.shell.run(line)
    check_result(page, reader)


def test_links_resolve():
    broken = []
    for page in *PAGES.values(), ROOT / "CHANGELOG.md", ROOT / "CONTRIBUTING.md":
        for link in (link for link in links(page) if "://" not in link):
            name, _, anchor = link.partition("#")
            target = page.parent / name if name else page
            if not target.exists() or (anchor and anchor not in anchors(target)):
                broken.append((page.name, link))
    assert broken == []


def test_the_readme_lists_every_page():
    listed = re.findall(r"^\| \[.*?\]\(docs/(.*?)\.md\)", prose(PAGES["README"]), re.MULTILINE)
    assert sorted(listed) == sorted(set(PAGES) - {"README"})


def test_the_reference_is_current():
    pytest.importorskip("distributed")
    text = runpy.run_path(ROOT / "scripts" / "reference.py")["text"]()
    assert PAGES["reference"].read_text() == text, "run: python scripts/reference.py"


def test_the_list_of_lazy_calls_is_current():
    for library in _hooks.LIBRARIES:
        pytest.importorskip(library)
    text = runpy.run_path(ROOT / "scripts" / "lazy_calls.py")["text"]()
    assert PAGES["lazy"].read_text() == text, "run: python scripts/lazy_calls.py"


def test_the_reference_has_every_public_name_and_header():
    pytest.importorskip("distributed")
    text = " ".join(prose(PAGES["reference"]).split())
    modules = [hr, T, T.functional, *map(importlib.import_module, ["headrace.torch", "headrace.dask"])]
    names = [name for module in modules for name in module.__all__]
    names += [str(file.relative_to(ROOT / "include")) for file in ROOT.glob("include/**/*.hpp")]
    assert [name for name in names if not re.search(rf"`{name}[`(]", text)] == []
