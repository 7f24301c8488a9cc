"""Pictures, traces and comparisons of distributions, for the tests of colour transforms and policies."""

import collections
import math

import headrace as hr
import numpy as np
import PIL.Image
from draw_log import logged_draws
from support import noise_photo

COUNT = 3000
SIZES = [(1, 1), (2, 3), (1, 40), (57, 2), (33, 33), (64, 47)]


def pictures(modes=("RGB", "L")):
    return [noise_photo(*size, seed, mode) for mode in modes for seed, size in enumerate(SIZES)]


def small_photos(photos, count=3):
    """Each as a lazy image and as Pillow's."""
    box = (40, 30, 200, 150)
    return [
        (hr.open_rgb(path).crop(box), PIL.Image.open(path).convert("RGB").crop(box))
        for path in photos[:count]
    ]


def traced(transform, *inputs, seed=0):
    """The result of a call, and the transform's name and the parameters of each draw."""
    with hr.seed(seed), logged_draws() as draws:
        result = transform(*inputs)
    return result, [(name, parameters) for name, _, parameters in draws]


def many_draws(transform, image, count=COUNT):
    """The parameters of each draw, for each of many samples."""
    with hr.seed(0), logged_draws() as draws:
        transform(hr.Batch([image] * count, mode=None))
    samples = [[] for _ in range(count)]
    for _, sample, parameters in draws:
        samples[sample].append(parameters)
    return samples


def assert_same_spread(ours, theirs):
    """The two-sample Kolmogorov-Smirnov test at a level of 0.001, for samples of any lengths."""
    ours, theirs = np.sort(ours), np.sort(theirs)
    values = np.union1d(ours, theirs)
    shares = [np.searchsorted(sample, values, "right") / len(sample) for sample in (ours, theirs)]
    assert np.abs(shares[0] - shares[1]).max() < 1.95 * math.sqrt(1 / len(ours) + 1 / len(theirs))


def assert_same_odds(ours, theirs):
    """The two-sample chi-squared test at a level of 0.001, for equally many outcomes."""
    assert len(ours) == len(theirs)
    ours, theirs = collections.Counter(ours), collections.Counter(theirs)
    outcomes = ours.keys() | theirs.keys()
    statistic = sum((ours[key] - theirs[key]) ** 2 / (ours[key] + theirs[key]) for key in outcomes)
    freedom = max(len(outcomes) - 1, 1)
    assert statistic < freedom * (1 - 2 / (9 * freedom) + 3.09 * math.sqrt(2 / (9 * freedom))) ** 3
