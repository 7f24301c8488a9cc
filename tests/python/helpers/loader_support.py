"""Datasets for the loader's tests. They are in a module so that spawned workers can import them."""

import io

import headrace as hr
import torch
from headrace import transforms as T
from PIL import Image
from support import encode, noise_photo
from torch.utils.data import Dataset, IterableDataset, get_worker_info
from torchvision.transforms import v2

MEAN, STD = (0.485, 0.456, 0.406), (0.229, 0.224, 0.225)
FILES = [encode(noise_photo(40 + 3 * n, 60 - 2 * n, seed=n)) for n in range(12)]


def unzip(samples):
    """The `collate_fn` of detection scripts."""
    return tuple(zip(*samples, strict=True))


def fixed(module=T):
    to_float = [module.ToImage(), module.ToDtype(torch.float32, scale=True), module.ToPureTensor()]
    return module.Compose([module.Resize(20), module.CenterCrop(16), *to_float, module.Normalize(MEAN, STD)])


def augment():
    return T.Compose([T.RandomResizedCrop(16), T.RandomHorizontalFlip(), T.PILToTensor()])


def expected(indices, files=FILES):
    """What Pillow and torchvision make of these files."""
    return torch.stack([fixed(v2)(Image.open(io.BytesIO(files[int(n)])).convert("RGB")) for n in indices])


class Photos(Dataset):
    def __init__(self, transform=None, files=FILES):
        self.transform = transform or fixed()
        self.files = files

    def __len__(self):
        return len(self.files)

    def __getitem__(self, index):
        return self.transform(hr.open_rgb(self.files[index])), index


class Streamed(IterableDataset):
    def __init__(self, photos):
        self.photos = photos

    def __iter__(self):
        worker = get_worker_info()
        first, step = (worker.id, worker.num_workers) if worker else (0, 1)
        for index in range(first, len(self.photos), step):
            yield self.photos[index]


def epoch(batches):
    """One pass's images and labels, each in one host tensor."""
    images, labels = zip(*batches, strict=True)
    return torch.cat(images).cpu(), torch.cat(labels)


def assert_right(batches, indices, files=FILES):
    images, labels = epoch(batches)
    assert labels.tolist() == list(indices)
    assert torch.equal(images, expected(labels, files))
