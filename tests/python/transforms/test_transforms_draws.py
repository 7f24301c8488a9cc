"""The draws have torchvision's distributions."""

import headrace as hr
import numpy as np
import PIL.Image
import pytest
import torch
from headrace import transforms as T
from replay import drawing
from torchvision.transforms import v2

COUNT = 6000


def our_draws(transform, picture):
    _, draws = drawing(transform, hr.Batch([hr.from_array(picture)] * COUNT))
    return [draws[sample] for sample in range(COUNT)]


def assert_same_distribution(ours, theirs):
    """The two-sample Kolmogorov-Smirnov test, at a level of 0.001."""
    ours, theirs = np.sort(ours), np.sort(theirs)
    values = np.union1d(ours, theirs)
    gap = np.abs(np.searchsorted(ours, values, "right") - np.searchsorted(theirs, values, "right")).max()
    assert gap / COUNT < 1.95 * np.sqrt(2 / COUNT)


@pytest.mark.parametrize(
    ("name", "arguments", "size"),
    [
        ("RandomResizedCrop", {}, (500, 375)),
        ("RandomResizedCrop", {}, (4, 5)),
        ("RandomResizedCrop", {}, (300, 40)),
        ("RandomResizedCrop", {"scale": (0.6, 1), "ratio": (0.3, 2)}, (50, 170)),
        ("RandomCrop", {}, (10, 60)),
        ("RandomCrop", {"padding": (1, 0, 2, 3), "pad_if_needed": True}, (2, 9)),
    ],
)
def test_crops(name, arguments, size):
    picture = PIL.Image.new("L", size)
    ours = [draws[0] for draws in our_draws(getattr(T, name)(8, **arguments), picture)]
    torch.manual_seed(0)
    reference = getattr(v2, name)(8, **arguments)
    theirs = [reference.make_params([picture]) for _ in range(COUNT)]
    measures = [lambda d: d["top"], lambda d: d["left"], lambda d: d["top"] * d["left"]]
    if name == "RandomResizedCrop":
        measures += [
            lambda d: d["width"] * d["height"],
            lambda d: d["width"] / d["height"],
            lambda d: d["top"] + d["height"],
            lambda d: d["left"] + d["width"],
        ]
    for measure in measures:
        assert_same_distribution(list(map(measure, ours)), list(map(measure, theirs)))


def test_a_crop_that_never_fits_falls_back_as_torchvisions():
    for size in [(100, 7), (7, 100), (30, 31), (1, 1)]:
        picture = PIL.Image.new("L", size)
        _, draws = drawing(T.RandomResizedCrop(4, scale=(5, 6)), picture)
        assert draws[0] == [v2.RandomResizedCrop(4, scale=(5, 6)).make_params([picture])]


@pytest.mark.parametrize("p", [0, 0.2, 0.5, 1])
def test_flips_are_independent_coins(p):
    transform = T.Compose([T.RandomHorizontalFlip(p), T.RandomVerticalFlip(p)])
    flips = np.array(
        [[draw["applied"] for draw in draws] for draws in our_draws(transform, PIL.Image.new("L", (2, 2)))]
    )
    neighbours = flips[:, 0] * np.roll(flips[:, 0], 1)
    for events, chance in [
        (flips[:, 0], p),
        (flips[:, 1], p),
        (flips.prod(axis=1), p * p),
        (neighbours, p * p),
    ]:
        assert abs(events.mean() - chance) <= 4 * np.sqrt(chance * (1 - chance) / COUNT)
