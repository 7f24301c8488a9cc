"""The loaders under Lightning and accelerate, and on WebDataset and Hugging Face datasets."""

import io
import os
import subprocess
import sys
import tarfile
from unittest import mock

import headrace as hr
import pytest
import torch
from headrace._lazy._tensor import Lazy
from headrace._runtime._forcing import on_forced
from headrace.torch import DataLoader, collate, wrap_dataset
from loader_support import FILES, Photos, assert_right, augment, epoch, expected, fixed
from manual import PAGES, blocks
from PIL import ExifTags, Image
from support import encode, noise_photo
from torchvision.transforms import v2

os.environ |= {"HF_HUB_OFFLINE": "1", "HF_DATASETS_OFFLINE": "1"}


class NeverForced(Photos):
    def __getitem__(self, index):
        with on_forced(lambda *line: pytest.fail(f"pixels were forced at {line}")):
            return super().__getitem__(index)


def torchs_loader(dataset, batch_size, **options):
    return torch.utils.data.DataLoader(dataset, batch_size, collate_fn=collate, **options)


@pytest.fixture
def lightning(tmp_path, monkeypatch):
    """Makes a Trainer and a model that saves each rank's batches of each epoch."""
    library = pytest.importorskip("lightning")
    monkeypatch.setenv("GLOO_SOCKET_IFNAME", "lo")

    class Recorder(library.LightningModule):
        def __init__(self):
            super().__init__()
            self.scale = torch.nn.Parameter(torch.ones(()))
            self.seen = []

        def training_step(self, batch, number):
            assert type(batch[0]) is torch.Tensor
            assert batch[0].device == self.device
            self.seen.append(batch)
            return self.scale * batch[0].float().mean()

        def on_train_epoch_end(self):
            torch.save(self.seen, tmp_path / f"{self.global_rank}-{self.current_epoch}.pt")
            self.seen = []

        def configure_optimizers(self):
            return torch.optim.SGD(self.parameters(), 0.1)

    def make(device, **options):
        quiet = dict.fromkeys(["logger", "enable_checkpointing", "enable_progress_bar"], False)
        options = {"devices": 1, "max_epochs": 2, "enable_model_summary": False, **quiet, **options}
        accelerator = torch.device(device).type
        return library.Trainer(accelerator=accelerator, default_root_dir=tmp_path, **options), Recorder()

    with mock.patch.dict(os.environ):  # The Trainer leaves its address and ranks there.
        yield make


def test_lightning_trains_on_either_loader(lightning, device, tmp_path):
    for loader in (
        DataLoader(Photos(), 5, num_workers=1, persistent_workers=True, device=device, strict=True),
        torchs_loader(NeverForced(), 5, num_workers=1),
    ):
        trainer, model = lightning(device)
        trainer.fit(model, loader)
        assert_right(torch.load(tmp_path / "0-1.pt"), range(12))


def test_lightning_shards_either_loader_under_ddp():
    """In a new process: a forked rank cannot train once its parent has started CUDA or autograd's threads."""
    pytest.importorskip("lightning")
    command = [sys.executable, "-m", "pytest", "-q", "-o", "python_functions=forked_*", __file__]
    done = subprocess.run(command, capture_output=True, text=True)
    assert (done.returncode, "2 passed" in done.stdout) == (0, True), done.stdout + done.stderr


@pytest.mark.parametrize("ours", [True, False])
def forked_ranks_get_their_shards(lightning, tmp_path, ours):
    dataset = NeverForced(lambda image: torch.stack([fixed()(image), augment()(image).float()]))
    options = {"device": "cpu", "dtype": torch.float16, "seed": 5}
    loader = (
        DataLoader(dataset, 4, shuffle=True, **options) if ours else torchs_loader(dataset, 4, shuffle=True)
    )
    trainer, model = lightning("cpu", devices=2, strategy="ddp_fork")
    trainer.fit(model, loader)

    for rank, number in (0, 0), (0, 1), (1, 0), (1, 1):
        images, labels = epoch(torch.load(tmp_path / f"{rank}-{number}.pt"))
        sampler = torch.utils.data.DistributedSampler(dataset, 2, rank, seed=0)
        sampler.set_epoch(number)
        assert labels.tolist() == list(sampler)
        assert torch.equal(images[:, 0], expected(labels).to(torch.float16 if ours else torch.float32))
        if ours:
            assert torch.equal(images, epoch(DataLoader(dataset, 4, sampler=sampler, **options))[0])


def test_accelerate_prepares_either_loader(device):
    accelerate = pytest.importorskip("accelerate")
    accelerator = accelerate.Accelerator(cpu=device == "cpu")
    for loader in torchs_loader(NeverForced(), 5, num_workers=1), DataLoader(NeverForced(), 5):
        batches = list(accelerator.prepare(loader))
        assert {(type(images), images.device.type) for images, _ in batches} == {
            (torch.Tensor, torch.device(device).type)
        }
        assert_right(batches, range(12))


def test_accelerate_shards_lazy_batches():
    data_loader = pytest.importorskip("accelerate.data_loader")
    for rank, indices in enumerate([[0, 1, 2, 6, 7, 8], [3, 4, 5, 9, 10, 11]]):
        loader = torchs_loader(NeverForced(), 3, num_workers=1)
        batches = list(data_loader.prepare_data_loader(loader, num_processes=2, process_index=rank))
        assert all(
            isinstance(images, Lazy) and images._recorded_images() is not None for images, _ in batches
        )
        assert_right(batches, indices)


@pytest.fixture
def shards(tmp_path):
    paths = [str(tmp_path / f"{number}.tar") for number in range(2)]
    for number, path in enumerate(paths):
        with tarfile.open(path, "w") as archive:
            for index in range(6 * number, 6 * number + 6):
                for extension, data in ("jpg", FILES[index]), ("cls", b"%d" % index):
                    member = tarfile.TarInfo(f"{index}.{extension}")
                    member.size = len(data)
                    archive.addfile(member, io.BytesIO(data))
    return paths


def test_webdataset(shards, device):
    wds = pytest.importorskip("webdataset")

    def samples(transform):
        decoded = wds.WebDataset(shards, shardshuffle=False).decode(wds.handle_extension("jpg", hr.open_rgb))
        return decoded.to_tuple("jpg", "cls").map_tuple(transform, None)

    options = {"device": device, "strict": True}
    assert_right(DataLoader(samples(fixed()), 5, **options), range(12))
    batched = samples(fixed()).batched(3, collation_fn=collate)
    assert_right(DataLoader(batched, None, num_workers=2, **options), [0, 1, 2, 6, 7, 8, 3, 4, 5, 9, 10, 11])
    loader = DataLoader(samples(augment()), 3, num_workers=2, seed=0, **options)
    first, second = epoch(loader)[0], epoch(loader)[0]
    loader.set_epoch(0)
    assert torch.equal(epoch(loader)[0], first)
    assert not any(map(torch.equal, first, second))


@pytest.fixture
def table(tmp_path):
    """Half of its images are stored as bytes, and half as paths."""
    datasets = pytest.importorskip("datasets")
    files = [{"bytes": data, "path": None} for data in FILES]
    for index in range(0, 12, 2):
        (path := tmp_path / f"{index}.jpg").write_bytes(FILES[index])
        files[index] = {"bytes": None, "path": str(path)}
    columns = {"image": files, "label": list(range(12))}
    return datasets.Dataset.from_dict(columns).cast_column("image", datasets.Image())


def test_hugging_face_datasets(table, device):
    def prepare(rows):
        images = [hr.open_rgb(file["bytes"] or file["path"]) for file in rows["image"]]
        return {"pixel_values": [fixed()(image) for image in images], "labels": rows["label"]}

    table = table.cast_column("image", type(table.features["image"])(decode=False))
    streamed = table.to_iterable_dataset().map(prepare, batched=True, remove_columns=table.column_names)
    table.set_transform(prepare)
    for dataset, workers in (table, 0), (table, 2), (streamed, 1):
        loader = DataLoader(dataset, 5, num_workers=workers, device=device, strict=True)
        assert_right([(batch["pixel_values"], batch["labels"]) for batch in loader], range(12))


def test_the_manuals_recipe_turns_photos_upright_as_the_column_does(device):
    datasets = pytest.importorskip("datasets")
    files = []
    for orientation in range(1, 9):
        exif = Image.Exif()
        exif[ExifTags.Base.Orientation] = orientation
        files.append({"bytes": encode(noise_photo(40, 30), exif=exif), "path": None})
    table = datasets.Dataset.from_dict({"image": files, "label": range(8)})
    table = table.cast_column("image", datasets.Image())
    names = {"hr": hr, "DataLoader": DataLoader, "table": table, "transform": fixed()}
    exec(next(block.code for block in blocks(PAGES["training"]) if "cast_column" in block.code), names)
    (batch,) = DataLoader(names["table"], 8, device=device, strict=True)
    assert torch.equal(batch["pixel_values"].cpu(), torch.stack([fixed(v2)(row["image"]) for row in table]))


def test_wrap_dataset_keeps_the_libraries_own_decoding_lazy(shards, table, device):
    wds = pytest.importorskip("webdataset")
    samples = wds.WebDataset(shards, shardshuffle=False).decode("pil").to_tuple("jpg", "cls")
    loader = DataLoader(wrap_dataset(samples.map_tuple(fixed(), None)), 5, device=device, strict=True)
    assert_right(loader, range(12))
    table.set_transform(lambda rows: rows | {"image": [fixed()(x.convert("RGB")) for x in rows["image"]]})
    loader = DataLoader(wrap_dataset(table), 5, num_workers=1, device=device, strict=True)
    assert_right([(batch["image"], batch["label"]) for batch in loader], range(12))
