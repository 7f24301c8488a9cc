"""Datasets that know nothing of Headrace. They are in a module so that spawned workers can import them."""

import contextlib
import io
from unittest import mock

import numpy as np
import pytest
from PIL import Image
from support import encode, noise_photo
from torch.utils.data import Dataset, IterableDataset, get_worker_info
from torchvision import transforms as V

FILES = [encode(noise_photo(40 + 3 * n, 60 - 2 * n, seed=n)) for n in range(12)]


def augment():
    normalize = V.Normalize((0.485, 0.456, 0.406), (0.229, 0.224, 0.225))
    return V.Compose([V.RandomResizedCrop(16), V.RandomHorizontalFlip(), V.ToTensor(), normalize])


class Photos(Dataset):
    def __init__(self, transform=None, files=FILES, length=None):
        self.transform, self.files, self.length = transform or augment(), files, length or len(files)

    def __len__(self):
        return self.length

    def open(self, index):
        return Image.open(io.BytesIO(self.files[index % len(self.files)])).convert("RGB")

    def __getitem__(self, index):
        return self.transform(self.open(index)), index


class Streamed(IterableDataset):
    def __init__(self, photos=None):
        self.photos = photos or Photos()

    def __iter__(self):
        worker = get_worker_info()
        first, step = (worker.id, worker.num_workers) if worker else (0, 1)
        for index in range(first, len(self.photos), step):
            yield self.photos[index]


def needs_pixels(image):
    image.entropy()
    return augment()(image)


def true_arrays_only(array):
    """As a C extension does, it raises TypeError for anything else."""
    return np.ndarray.view(array)


@pytest.fixture(params=["as it is", "lazy batches"])
def delivery(request):
    """Without a GPU, the fetch makes the pixels. This also has batches reach the script lazily."""
    with lazy_batches() if request.param == "lazy batches" else contextlib.nullcontext():
        yield


@pytest.fixture(params=["as it is", "before Python 3.12"])
def observer(request, monkeypatch):
    if request.param != "as it is":
        monkeypatch.setattr("headrace._exec._observing._tool", lambda: None)


def lazy_batches():
    return mock.patch("headrace._exec._feed.has_gpu", return_value=True)
