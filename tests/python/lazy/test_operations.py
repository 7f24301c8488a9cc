"""Recorded operations equal the same calls on Pillow images."""

import itertools
import random

import headrace as hr
import numpy as np
import pytest
import torch
from checks import assert_computes_to, hwc, jpeg, pillow
from headrace import transforms
from headrace._cli.replay import replay
from headrace._lazy._values import node_of
from PIL import Image
from support import noise_photo
from torchvision.transforms import v2

MODES = ["1", "L", "LA", "P", "RGB", "RGBA", "CMYK"]
FILTERS = [hr.Resampling(number) for number in range(6)]


def picture(mode, width, height, seed=0):
    if mode in ("1", "P"):
        return noise_photo(width, height, seed).convert(mode)
    return noise_photo(width, height, seed, mode)


def draw_call(rng, image):
    width, height = image.size
    kind = rng.choice(["crop", "resize", "resize", "transpose", "convert"])
    if kind == "transpose":
        return kind, (rng.choice(list(hr.Transpose)),)
    if kind == "convert":
        return kind, (rng.choice(["L", "LA", "RGB", "RGBA", "CMYK"]),)
    if kind == "crop":
        margin = rng.choice([0, 0, 6])
        left, top = rng.randrange(-margin, width), rng.randrange(-margin, height)
        return kind, (
            (left, top, rng.randint(left + 1, width + margin), rng.randint(top + 1, height + margin)),
        )
    size = tuple(
        rng.choice([side, rng.randint(1, 8), rng.randint(1, 90), rng.randint(1, 90)]) for side in image.size
    )
    box = None
    if rng.random() < 0.4:
        left, top = rng.uniform(0, width * 0.6), rng.uniform(0, height * 0.6)
        box = (left, top, rng.uniform(width * 0.65, width), rng.uniform(height * 0.65, height))
    return kind, (size, rng.choice(FILTERS), box)


def random_chains(open_pair, count, seed):
    rng = random.Random(seed)
    images, expected, labels = [], [], []
    for index in range(count):
        image, reference = open_pair(rng.randint(1, 80), rng.randint(1, 80), index)
        calls = [reference.size]
        for _ in range(rng.randint(1, 6)):
            name, arguments = draw_call(rng, reference)
            image, reference = getattr(image, name)(*arguments), getattr(reference, name)(*arguments)
            calls.append((name, *arguments))
        assert (image.mode, image.size) == (reference.mode, reference.size)
        images.append(image)
        expected.append(reference)
        labels.append(calls)
    return images, expected, labels


def from_pixels(mode):
    def open_pair(width, height, seed):
        reference = picture(mode, width, height, seed)
        return hr.from_array(reference), reference

    return open_pair


def from_jpeg(mode):
    def open_pair(width, height, seed):
        data = jpeg(width, height, seed, mode, subsampling=seed % 3 if mode == "RGB" else 0)
        return hr.open(data), pillow(data)

    return open_pair


@pytest.mark.parametrize("mode", MODES)
def test_random_chains_on_pixels(mode, device):
    images, expected, labels = random_chains(from_pixels(mode), 250, mode)
    assert_computes_to(images, expected, device, labels)


@pytest.mark.parametrize("mode", ["L", "RGB", "CMYK"])
def test_random_chains_on_files(mode, device):
    images, expected, labels = random_chains(from_jpeg(mode), 300, mode)
    assert_computes_to(images, expected, device, labels)


@pytest.mark.parametrize("open_pair", [from_jpeg("RGB"), from_jpeg("CMYK"), *map(from_pixels, MODES)])
def test_replay_is_a_faithful_reference(open_pair):
    for image, expected, label in zip(*random_chains(open_pair, 40, 7), strict=True):
        assert np.array_equal(replay(node_of(image)), hwc(expected)), label


@pytest.mark.parametrize("padding_mode", ["constant", "edge", "reflect", "symmetric"])
@pytest.mark.parametrize("dtype", [torch.float32, torch.float16, torch.bfloat16])
def test_replay_of_a_recipe_equals_torchvision(dtype, padding_mode):
    def recipe(library):
        crop = library.RandomCrop((36, 46), padding=3, fill=77, padding_mode=padding_mode)
        to_float = [library.ToImage(), library.ToDtype(dtype, scale=True)]
        return library.Compose([crop, *to_float, library.Normalize((0.4, 0.5, 0.6), (0.2, 0.3, 0.25))])

    expected = recipe(v2)(pillow(jpeg())).permute(1, 2, 0).float()
    assert np.array_equal(replay(node_of(recipe(transforms)(hr.open(jpeg())))), expected.numpy())


@pytest.mark.parametrize("resample", FILTERS, ids=lambda resample: resample.name)
def test_resize_at_extreme_scales(resample, device):
    cases = [
        ((1, 1), (70, 50)),
        ((2, 3), (300, 200)),
        ((1500, 40), (1, 1)),
        ((40, 1500), (3, 2)),
        ((3, 900), (7, 100)),  # Pillow resizes such tall images vertically first.
        ((3, 900), (2, 1000)),
        ((500, 375), (224, 224)),
        ((64, 64), (63, 65)),
        ((10, 10), (3000, 2)),
    ]
    sources = [picture("RGB", *size) for size, _ in cases]
    images = [
        hr.from_array(source).resize(size, resample) for source, (_, size) in zip(sources, cases, strict=True)
    ]
    expected = [source.resize(size, resample) for source, (_, size) in zip(sources, cases, strict=True)]
    assert_computes_to(images, expected, device, cases)


def test_resize_orders_its_passes_as_the_installed_pillow_does(device):
    source = picture("RGB", 12, 16)
    sizes = list(itertools.product(range(3, 16), range(2, 19)))
    images = [hr.from_array(source).resize(size) for size in sizes]
    assert_computes_to(images, [source.resize(size) for size in sizes], device, sizes)


def test_every_conversion(device):
    pairs = list(itertools.product(MODES, MODES))
    sources = {mode: picture(mode, 64, 64) for mode in MODES}
    images = [hr.from_array(sources[old]).convert(new) for old, new in pairs]
    assert_computes_to(images, [sources[old].convert(new) for old, new in pairs], device, pairs)


def test_every_pair_of_transposes(device):
    source = picture("RGB", 13, 7)
    pairs = list(itertools.product(hr.Transpose, repeat=2))
    images = [hr.from_array(source).transpose(first).transpose(second) for first, second in pairs]
    assert_computes_to(images, [source.transpose(a).transpose(b) for a, b in pairs], device, pairs)


def test_crop_rounds_as_pillow_and_fills_the_outside_with_zero(device):
    source = picture("RGB", 20, 20)
    boxes = [
        (0.5, 1.5, 10.5, 11.5),
        (-2.5, -3.5, 4.4, 4.6),
        (-5, -5, 25, 25),
        (30, 30, 35, 32),
        (-9, 3, -2, 6),
    ]
    images = [hr.from_array(source).crop(box) for box in boxes]
    assert_computes_to(images, [source.crop(box) for box in boxes], device, boxes)


@pytest.mark.parametrize("method", hr.Transpose)
@pytest.mark.parametrize("state", ["lazy", "computed", "other mode"])
def test_matrix_follows_a_marked_pixel(method, state):
    source = Image.new("I" if state == "other mode" else "L", (30, 20))
    source.putpixel((11, 7), 255)
    image = hr.from_array(source).crop((4, 2, 24, 17))
    if state == "computed":
        image.load()
    image = image.resize((60, 75), hr.Resampling.NEAREST).transpose(method)
    rows, columns = np.nonzero(np.asarray(image))
    assert image.matrix @ (11.5, 7.5, 1) == pytest.approx((columns.mean() + 0.5, rows.mean() + 0.5, 1))
