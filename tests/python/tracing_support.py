"""Datasets that know nothing of Headrace. They are in a module so that pickles and workers can find them."""

import io

import PIL.Image
from loader_support import FILES
from torch.utils.data import Dataset, IterableDataset


class Theirs(Dataset):
    def __init__(self, transform):
        self.transform = transform

    def __len__(self):
        return len(FILES)

    def __getitem__(self, index):
        return self.transform(PIL.Image.open(io.BytesIO(FILES[index])).convert("RGB")), index


class TheirStream(IterableDataset):
    def __init__(self, transform):
        self.dataset = Theirs(transform)

    def __iter__(self):
        return (self.dataset[index] for index in range(len(FILES)))
