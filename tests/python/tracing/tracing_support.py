"""Datasets that know nothing of Headrace, where pickles and workers find them, and a strict comparison."""

import io
import random

import numpy as np
import PIL.Image
import torch
from loader_support import FILES
from torch.utils._pytree import tree_flatten
from torch.utils.data import Dataset, IterableDataset
from torchvision.tv_tensors import TVTensor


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


def seed_all(seed):
    random.seed(seed)
    np.random.seed(seed)
    torch.default_generator.manual_seed(seed)


def next_draws():
    return random.random(), np.random.random(), torch.rand(()).item()


def assert_same(result, expected, label=None):
    """Compares nested samples: values, the libraries' classes, and the order of each tensor in memory."""
    (leaves, nesting), (expected_leaves, expected_nesting) = tree_flatten(result), tree_flatten(expected)
    assert nesting == expected_nesting, label
    for leaf, wanted in zip(leaves, expected_leaves, strict=True):
        if isinstance(wanted, PIL.Image.Image):
            assert (leaf.mode, leaf.size, leaf.info) == (wanted.mode, wanted.size, wanted.info), label
            assert leaf.tobytes() == wanted.tobytes(), label
        elif isinstance(wanted, torch.Tensor):
            assert isinstance(leaf, type(wanted)), label
            assert isinstance(leaf, TVTensor) == isinstance(wanted, TVTensor), label
            assert leaf.dtype == wanted.dtype, label
            assert torch.equal(leaf, wanted), label
            assert _order(leaf) == _order(wanted), label
        else:
            assert np.array_equal(leaf, wanted), label


def _order(tensor):
    return sorted((axis for axis, length in enumerate(tensor.shape) if length > 1), key=tensor.stride)
