"""Torch's own DataLoader, its subclasses and its wrappers give the same batches under Headrace."""

import dataclasses
import io
import itertools
import multiprocessing
import os
import random

import headrace as hr
import numpy as np
import pytest
import torch
from exec_support import FILES, Photos, Streamed, augment, delivery, lazy_batches  # noqa: F401
from headrace._lazy._tensor import Lazy
from parity import assert_same, assert_same_batches, batches_of, installed, seen
from PIL import Image
from torch.utils.data import DataLoader, default_collate
from torchvision import transforms as V
from torchvision.transforms import v2
from versions import since


@pytest.mark.usefixtures("delivery")
@pytest.mark.parametrize(
    ("dataset", "options"),
    [
        (Photos, {"shuffle": True, "batch_size": 5, "workers": [0, 1]}),
        (
            Photos,
            {
                "workers": [2],
                "epochs": 2,
                "persistent_workers": True,
                "pin_memory": torch.cuda.is_available(),
            },
        ),
        (Photos, {"batch_size": None, "workers": [0, 1]}),
        (Streamed, {"batch_size": 5}),
    ],
)
def test_same_batches_and_all_lazy(dataset, options, device):
    tally = assert_same_batches(dataset, device, **options)
    assert tally.lazy == tally.images == 12 * options.get("epochs", 1)


@since("torch", "2.6")
def test_batches_out_of_order_are_those_in_order(device):
    def by_label(**options):
        batches, _ = batches_of(lambda: Photos(V.ToTensor()), device, 2, batch_size=1, **options)
        return sorted(batches, key=lambda batch: batch[2][3].item())

    expected = by_label()
    with installed(strict=True), lazy_batches():
        assert_same(by_label(in_order=False), expected, "batches")


@dataclasses.dataclass
class Odd:
    images: tuple
    again: torch.Tensor
    transposed: torch.Tensor


def odd(samples):
    images = tuple(image for image, _ in samples)
    return Odd(images, images[0], torch.arange(6).view(2, 3).T)


@pytest.mark.usefixtures("delivery")
def test_any_structure_keeps_its_classes_and_strides(device):
    assert_same_batches(
        lambda: Photos(v2.Compose([v2.RandomCrop(16), v2.ToImage()])), device, collate_fn=odd, workers=[0, 1]
    )


class Unopened(Photos):
    def __getitem__(self, index):
        image = Image.open(io.BytesIO(FILES[index]))
        return image, image.resize((8, 8)), np.array(image.resize((8, 8)))


@pytest.mark.usefixtures("delivery")
def test_images_and_arrays_in_a_batch_are_the_real_ones(device):
    tally = assert_same_batches(Unopened, device, strict=False, collate_fn=list, workers=[0, 1])
    assert tally.forced.total() == tally.images >= 24


def test_a_dataset_that_opens_images_with_headrace_keeps_them():
    class Native(Photos):
        def __getitem__(self, index):
            return hr.open_rgb(FILES[index])

    with installed(strict=True):
        assert type(next(iter(DataLoader(Native(), batch_size=None)))) is hr.Image


class Endless(DataLoader):
    """As YOLO's and timm's loaders, which keep one iterator for all epochs."""

    def __init__(self, *args, **kwargs):
        super().__init__(*args, **kwargs)
        object.__setattr__(self, "batch_sampler", Repeated(self.batch_sampler))
        self.iterator = self._get_iterator()

    def __iter__(self):
        assert all(worker.is_alive() for worker in getattr(self.iterator, "_workers", ()))
        return itertools.islice(self.iterator, 2)


@dataclasses.dataclass
class Repeated:
    sampler: object

    def __iter__(self):
        while True:
            yield from self.sampler


def webloader(workers):
    wds = pytest.importorskip("webdataset")
    loader = wds.WebLoader(Streamed(), batch_size=3, num_workers=workers)
    return loader.unbatched().shuffle(4, rng=random.Random(0)).batched(4)


def accelerated(workers):
    accelerate = pytest.importorskip("accelerate.data_loader")
    return accelerate.prepare_data_loader(DataLoader(Photos(), 2, True, num_workers=workers), None, 2, 1)


@pytest.mark.parametrize(
    "make", [lambda workers: Endless(Photos(), 5, True, num_workers=workers), webloader, accelerated]
)
def test_subclasses_and_wrappers(make, device):
    with lazy_batches():
        assert_same_batches(make, device, workers=[0, 1], epochs=2)


@pytest.mark.usefixtures("delivery")
@pytest.mark.parametrize(("dataset", "workers"), [(Photos, 0), (Photos, 1), (Streamed, 0)])
def test_torchdatas_loader_resumes_from_the_same_state(dataset, workers, device):
    stateful = pytest.importorskip("torchdata.stateful_dataloader")

    def make():
        return stateful.StatefulDataLoader(dataset(), 4, dataset is Photos or None, num_workers=workers)

    def saved():
        torch.manual_seed(0)
        next(iter(loader := make()))
        torch.save(loader.state_dict(), file := io.BytesIO())
        return file.getvalue()

    def rest(state):
        torch.manual_seed(1)
        (loader := make()).load_state_dict(torch.load(io.BytesIO(state), weights_only=True))
        return [(images.to(device).cpu(), labels) for images, labels in loader]

    expected = rest(state := saved())
    assert len(expected) == 2
    with installed(strict=dataset is Photos), lazy_batches():
        found, own_state = rest(state), saved()
    for batches in found, rest(own_state):
        torch.testing.assert_close(batches, expected, rtol=0, atol=0)


@pytest.mark.parametrize("workers", [0, 1])
def test_the_sampler_and_dataset_run_no_earlier(workers):
    def counts():
        fetched, sampled = multiprocessing.Value("i"), []

        def count(image):
            fetched.value += 1
            return augment()(image)

        sampler = (sampled.append(index) or index for index in range(12))
        loader = DataLoader(Photos(count), 2, sampler=sampler, num_workers=workers)
        return [(len(sampled), None if workers else fetched.value) for _ in loader]

    expected = counts()
    with installed(strict=True):
        assert counts() == expected


class Caching(Photos):
    """It keeps its images, and paints on them in every epoch."""

    def __init__(self):
        super().__init__()
        self.kept = {}

    def __getitem__(self, index):
        if index not in self.kept:
            self.kept[index] = self.transform(self.open(index))
        self.kept[index][:, random.randrange(16)] = 0
        return self.kept[index]


@pytest.mark.usefixtures("delivery")
@pytest.mark.parametrize("options", [{"workers": [0]}, {"workers": [1], "persistent_workers": True}])
def test_a_cache_stays_right(options, device):
    assert_same_batches(Caching, device, epochs=3, **options)


@pytest.mark.usefixtures("delivery")
@pytest.mark.parametrize("workers", [0, 1])
def test_a_batch_acts_as_the_tensor_that_it_was(workers, device):
    def with_view(samples):
        images = default_collate(samples)[0]
        return images, images[1]

    def used():
        torch.manual_seed(0)
        for images, second in DataLoader(Photos(), 2, num_workers=workers, collate_fn=with_view):
            yield seen(images.to(device, torch.float16, memory_format=torch.channels_last), device)
            images[1, :, 2:5] = 7
            first, again = images.to(device), images.to(device)
            yield seen([first, again, second, images.mean()], device), first is again

    expected = list(map(list, used()))
    with installed():
        assert_same(list(map(list, used())), expected, "uses")


def test_the_loop_may_write_into_what_a_dataset_keeps():
    def epochs():
        torch.manual_seed(0)
        random.seed(0)
        loader = DataLoader(Caching(), batch_size=None)
        return [seen(image.add_(1), "cpu") for _ in range(2) for image in loader]

    expected = epochs()
    with installed():
        assert_same(epochs(), expected, "images")


def test_lazy_batches_outlive_their_workers_and_leave_nothing_behind(device):
    def kept():
        torch.manual_seed(0)
        loader = DataLoader(Photos(length=24), 2, num_workers=1, persistent_workers=True)
        next(iter(loader))
        return [images[1] for images, _ in loader]

    expected = seen(kept(), device)
    earlier = rings()
    with installed(strict=True), lazy_batches():
        images = kept()
        assert all(isinstance(image, Lazy) for image in images)
        assert rings() > 0
        assert_same(seen(images, device), expected, "images")
    del images
    assert rings() <= earlier


def rings():
    links = (os.path.realpath(f"/proc/self/fd/{name}") for name in os.listdir("/proc/self/fd"))
    return sum("headrace-ring" in link for link in links)


def test_outside_a_fetch_nothing_is_lazy():
    with installed():
        for _ in DataLoader(Photos(), 6):
            assert not isinstance(Image.open(io.BytesIO(FILES[0])), hr.Image)
            assert type(V.ToTensor()(Image.new("RGB", (4, 4)))) is torch.Tensor
