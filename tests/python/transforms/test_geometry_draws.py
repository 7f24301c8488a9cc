"""The draws of the geometric transforms have torchvision's distributions."""

import headrace as hr
import numpy as np
import PIL.Image
import pytest
import torch
from draw_log import logged_draws
from headrace import transforms as T
from target_support import boxes, their_parameters
from torchvision.transforms import v2

COUNT = 1500


def numbers(parameters):
    return np.concatenate([np.ravel(parameters[name]) for name in sorted(parameters) if name != "applied"])


def assert_same_distributions(ours, theirs):
    """The two-sample Kolmogorov-Smirnov test, for each parameter and for the products of neighbours."""
    ours, theirs = (np.array([numbers(draw) for draw in draws], np.float32) for draws in (ours, theirs))
    ours, theirs = (np.hstack([table, table[:, 1:] * table[:, :-1]]).round(6) for table in (ours, theirs))
    limit = 2.2 * np.sqrt(1 / len(ours) + 1 / len(theirs))  # A level of 0.0001.
    for a, b in zip(np.sort(ours, 0).T, np.sort(theirs, 0).T, strict=True):
        values = np.union1d(a, b)
        gaps = np.searchsorted(a, values, "right") / len(a) - np.searchsorted(b, values, "right") / len(b)
        assert np.abs(gaps).max() < limit


@pytest.mark.parametrize(
    ("name", "arguments", "size"),
    [
        ("RandomZoomOut", {}, (50, 37)),
        ("RandomZoomOut", {"side_range": (1, 2), "p": 0.8}, (3, 4)),
        ("RandomResize", {"min_size": 4, "max_size": 8}, (50, 37)),
        ("RandomShortestSize", {"min_size": [20, 31, 48, 90], "max_size": 70}, (50, 37)),
        ("ScaleJitter", {"target_size": (200, 60)}, (50, 37)),
        ("RandomRotation", {"degrees": (-10, 70)}, (50, 37)),
        ("RandomAffine", {"degrees": 30, "translate": (0.05, 0.4), "scale": (0.5, 2), "shear": 9}, (50, 37)),
        ("RandomAffine", {"degrees": 0, "shear": (1, 2, -30, 5)}, (50, 37)),
        ("RandomPerspective", {"p": 0.7}, (51, 13)),
    ],
)
def test_draws(name, arguments, size):
    picture, reference = PIL.Image.new("L", size), getattr(v2, name)(**arguments)
    with hr.seed(0), logged_draws() as draws:
        getattr(T, name)(**arguments)(hr.Batch([hr.from_array(picture)] * COUNT))
    applied = [drawn for _, _, drawn in draws if drawn.get("applied", 1)]
    assert len(applied) / COUNT == pytest.approx(getattr(reference, "p", 1), abs=0.045)
    torch.manual_seed(0)
    theirs = [reference.make_params([picture]) for _ in range(COUNT)]
    assert_same_distributions([their_parameters(reference, drawn, picture) for drawn in applied], theirs)


def test_iou_crop():
    sample = [PIL.Image.new("L", (50, 37)), boxes(50, 37, count=3)]
    arguments = {"trials": 4, "min_aspect_ratio": 0.8}
    transform, reference = T.RandomIoUCrop(**arguments), v2.RandomIoUCrop(**arguments)
    with hr.seed(0), logged_draws() as draws:
        for _ in range(COUNT):
            transform(sample)
    ours = [their_parameters(reference, drawn, sample) for _, _, drawn in draws if drawn["applied"]]
    torch.manual_seed(0)
    theirs = [drawn for _ in range(COUNT) if (drawn := reference.make_params(sample))]
    assert len(ours) / COUNT == pytest.approx(len(theirs) / COUNT, abs=0.06)
    assert_same_distributions(ours, theirs)


@pytest.mark.parametrize(
    ("transform", "dtype"),
    [
        (T.RandomPerspective(), torch.float16),
        (T.RandomPerspective(fill=-1), torch.int64),
        (T.RandomZoomOut(fill=-1, side_range=(2, 2)), torch.int64),
    ],
)
def test_falling_back_keeps_the_odds(transform, dtype):
    tensor = T.ToDtype(dtype)(T.PILToTensor()(PIL.Image.new("L", (20, 20), 1)))
    with hr.seed(0):
        changed = [(transform(tensor) != 1).any().item() for _ in range(200)]
    assert np.mean(changed) == pytest.approx(0.5, abs=0.11)


def test_get_params():
    with hr.seed(0):
        assert 10 <= T.RandomRotation.get_params([10, 11]) <= 11
        angle, (x, y), scale, shear = T.RandomAffine.get_params([3, 3], (0.5, 0), (2, 2), [1, 1], [90, 20])
        start, end = T.RandomPerspective.get_params(90, 20, 0.2)
    assert (angle, abs(x) <= 45, y, scale, shear) == (3, True, 0, 2, (1, 0))
    assert start == [[0, 0], [89, 0], [89, 19], [0, 19]]
    assert start != end
    assert (np.abs(np.subtract(start, end)) <= (9, 2)).all()
