"""A batch of the user's own class is the same with and without workers."""

import collections
import dataclasses
import threading
import types
from collections.abc import Mapping

import numpy as np
import pytest
import torch
from headrace.torch import DataLoader, to_device
from loader_support import Photos, expected


class Slots:
    __slots__ = ("__hidden", "images")

    def __init__(self, images):
        self.images = self.__hidden = images


class FrozenSlots:
    __slots__ = ("images",)

    def __init__(self, images):
        object.__setattr__(self, "images", images)

    def __setattr__(self, name, value):
        raise AttributeError(name)


class Counted(tuple):
    def __new__(cls, images, count):
        self = super().__new__(cls, (images, count))
        self.note = "kept"
        return self


class Spread(tuple):
    def __new__(cls, *items):
        return super().__new__(cls, items)


class WithNewArguments(Counted):
    def __getnewargs__(self):
        return tuple(self)


@dataclasses.dataclass(frozen=True, slots=True)
class Record:
    images: object


class Table(Mapping):
    def __init__(self, name, images):
        self._items = {name: images}

    def __getitem__(self, name):
        return self._items[name]

    def __iter__(self):
        return iter(self._items)

    def __len__(self):
        return len(self._items)


def in_a_cycle(images):
    parent = types.SimpleNamespace()
    parent.child = types.SimpleNamespace(parent=parent, images=images)
    return parent


def in_an_array(images):
    array = np.empty(1, object)
    array[0] = images
    return array


CLASSES = [
    (Slots, lambda batch: batch.images),
    (Slots, lambda batch: batch._Slots__hidden),
    (FrozenSlots, lambda batch: batch.images),
    (
        lambda images: Counted(images, 3),
        lambda batch: batch[0] if (batch[1], batch.note) == (3, "kept") else None,
    ),
    (lambda images: Spread(images, 3), lambda batch: batch[0]),
    (lambda images: WithNewArguments(images, 3), lambda batch: batch[0]),
    (Record, lambda batch: batch.images),
    (lambda images: Table("x", images), lambda batch: batch["x"]),
    (lambda images: types.MappingProxyType({"x": images}), lambda batch: batch["x"]),
    (lambda images: collections.defaultdict(list, x=[images]), lambda batch: batch["x"][0]),
    (lambda images: collections.deque([images], 2), lambda batch: batch[0]),
    (lambda images: {images}, lambda batch: next(iter(batch))),
    (in_a_cycle, lambda batch: batch.child.parent.child.images),
    (in_an_array, lambda batch: batch[0]),
]


def collate(samples):
    images = torch.stack([image for image, _ in samples])
    computed = torch.stack([image for image, _ in samples])
    computed.numpy()[...] += 1
    return [make(images) for make, _ in CLASSES], computed


@pytest.mark.parametrize("workers", [0, 1])
@pytest.mark.filterwarnings("ignore:.*computed")
def test_images_arrive_in_any_class(device, workers):
    loader = DataLoader(
        Photos(), 3, collate_fn=collate, num_workers=workers, device=device, dtype=torch.float16
    )
    batches, computed = next(iter(loader))
    for batch, (make, images_of) in zip(batches, CLASSES, strict=True):
        assert type(batch) is type(make(None))
        images = images_of(batch)
        assert (type(images), images.device, images.dtype) == (
            torch.Tensor,
            torch.device(device),
            torch.float16,
        )
        assert torch.equal(images.cpu(), expected(range(3)).half())
    assert type(computed) is torch.Tensor
    assert torch.equal(computed, expected(range(3)) + 1)


def test_what_holds_nothing_lazy_is_neither_copied_nor_pickled():
    class Local:
        def __init__(self, **members):
            vars(self).update(members)

    image = Photos()[0][0]
    others = [
        threading.Lock(),
        (n for n in range(3)),
        lambda: 0,
        np.zeros(3),
        [1],
        torch.ones(2),
        Local(),
        b"x" * 99,
    ]
    batch = Local(image=image, others=others, mixed=[image, *others], view={"x": image}.values())
    made = to_device(batch, "cpu")
    assert (type(made), type(made.image)) == (Local, torch.Tensor)
    assert batch.image is image
    assert made.others is others
    assert all(new is old for new, old in zip(made.mixed, [made.image, *others], strict=True))
    assert torch.equal(next(iter(made.view)), made.image)
    assert to_device(others, "cpu") is others
