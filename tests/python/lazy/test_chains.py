"""Seeded random chains of all operations equal their replay in Pillow and NumPy, also after pickling."""

import pickle

import headrace as hr
import numpy as np
import pytest
from chains import grow
from checks import jpeg
from headrace import _core
from headrace import transforms as T
from headrace._cli.replay import replay
from headrace._lazy._values import node_of
from support import noise_photo


def check(nodes, device):
    batch = pickle.loads(pickle.dumps(_core.Batch(nodes)))
    for node, tensor in zip(nodes, _core.compute(batch, device, None, None, "HWC", "raise"), strict=True):
        assert np.array_equal(tensor.numpy(), replay(node)), (node.source().size, node.operations())


@pytest.mark.parametrize("mode", ["L", "LA", "RGB", "RGBA"])
def test_small_images(device, mode):
    rng = np.random.default_rng(len(mode))
    pictures = [noise_photo(*size, mode=mode) for size in ((1, 1), (2, 3), (1, 37), (41, 1), (30, 21))]
    sources = [hr.from_array(picture)._content for picture in pictures]
    sources += [hr.open(jpeg(53, 38, seed)).convert(mode)._content for seed in range(3)]
    for _ in range(12):
        check(grow(rng, sources, count=12, length=7), device)


def test_resizes_without_antialiasing(device):
    tensors = [convert(hr.open(jpeg(45, 32))) for convert in (T.ToImage(), T.ToTensor())]
    sizes = (1, 1), (32, 15), (9, 14), (70, 101)
    check([node_of(T.Resize(size, antialias=False)(each)) for each in tensors for size in sizes], device)


def test_photos(device, photos):
    rng = np.random.default_rng(0)
    check(grow(rng, [hr.open_rgb(path)._content for path in photos[:4]], count=16, length=5), device)
