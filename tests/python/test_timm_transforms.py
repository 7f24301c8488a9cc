"""timm's transforms, recorded, have timm's bytes and distributions."""

import pickle
import random
import types

import headrace as hr
import numpy as np
import PIL.Image
import pytest
import timm.data
import torch
from checks import assert_computes_to
from colour_support import (
    COUNT,
    assert_same_odds,
    assert_same_spread,
    many_draws,
    pictures,
    small_photos,
    traced,
)
from headrace import transforms as T
from headrace.torch import DataLoader
from headrace.transforms._run import Run
from replay import assert_same, pixels
from support import noise_photo
from timm.data import auto_augment as aa
from timm.data import transforms as tt
from timm.data.random_erasing import RandomErasing
from torchvision.transforms import functional as tf

SETTINGS = {"translate_const": 20, "img_mean": (124, 116, 104)}


def policy(config):
    build = aa.rand_augment_transform if config.startswith("rand") else aa.auto_augment_transform
    return build(config, dict(SETTINGS))


def replayed(picture, draws, monkeypatch):
    """Runs timm's operations, with their draws replaced by ours."""
    for _, drawn in draws:
        name, magnitude = next(iter(drawn.items()))
        fixed = types.SimpleNamespace(
            random=lambda drawn=drawn: float(drawn["sign"] < 0),
            uniform=lambda low, high, drawn=drawn: low + (high - low) * drawn["uniform"],
        )
        monkeypatch.setattr(aa, "random", fixed)
        settings = {**SETTINGS, "interpolation": int(drawn["filter"]), "magnitude_max": 99}
        picture = aa.AugmentOp(name, 1, magnitude, settings)(picture)
    return picture


def check(theirs, pairs, device, monkeypatch):
    ours = pickle.loads(pickle.dumps(T.from_torchvision(theirs)))
    runs = [traced(ours, image, seed=seed) for seed, (image, _) in enumerate(pairs)]
    expected = [replayed(pair[1], draws, monkeypatch) for pair, (_, draws) in zip(pairs, runs, strict=True)]
    assert_computes_to([result for result, _ in runs], expected, device, [draws for _, draws in runs])


@pytest.mark.parametrize("name", aa.NAME_TO_OP)
def test_each_operation(name, device, monkeypatch):
    operation = aa.AugmentOp(name, 1, 7, {**SETTINGS, "magnitude_std": 6, "magnitude_max": 14})
    pairs = [(hr.from_array(picture), picture) for picture in pictures(["RGB"])]
    check(aa.RandAugment([operation], 1), pairs * 4, device, monkeypatch)


def test_policies_on_photos(photos, device, monkeypatch):
    for config in ("rand-m9-mstd0.5-inc1", "rand-m7-n3-p1-t3aw", "v0", "originalr-mstd1", "3a"):
        check(policy(config), small_photos(photos) * 6, device, monkeypatch)


def seed_timm():
    random.seed(0)
    np.random.seed(0)
    torch.manual_seed(0)


@pytest.mark.parametrize("config", ["rand-m9-mstd0.5-inc1", "rand-m6-mstd101-p0.8-tweights", "v0-mstd2"])
def test_policy_draws(config):
    picture, reference, theirs = PIL.Image.new("RGB", (4, 4)), policy(config), []
    ours = many_draws(T.from_torchvision(reference), picture)

    def note(image, magnitude, name, resample, fillcolor):
        theirs[-1].append(
            {name: magnitude, "sign": aa._randomly_negate(1), "filter": random.choice(resample)}
        )
        return image

    for operation in getattr(reference, "ops", None) or [each for row in reference.policy for each in row]:
        operation.level_fn = lambda magnitude, _, name=operation.name: (magnitude, name)
        operation.aug_fn = note
    seed_timm()
    for _ in range(COUNT):
        theirs.append([])
        reference(picture)
    sides = ours, theirs
    assert_same_odds(*([tuple(next(iter(d)) for d in draws) for draws in side] for side in sides))
    assert_same_odds(*([tuple((d["sign"], d["filter"]) for d in draws) for draws in side] for side in sides))
    assert_same_spread(*([next(iter(d.values())) for draws in side for d in draws] for side in sides))


@pytest.mark.parametrize(
    "arguments",
    [
        {"input_size": 32},
        {"input_size": (3, 24, 40), "interpolation": "bicubic"},
        {"input_size": 33, "crop_mode": "border", "crop_pct": 1.0},
        {"input_size": (3, 20, 31), "crop_mode": "squash", "crop_border_pixels": 3, "normalize": False},
        {"input_size": 32, "is_training": True, "no_aug": True},
    ],
    ids=str,
)
def test_evaluation(arguments, device):
    theirs = timm.data.create_transform(**arguments)
    for size in [(64, 47), (9, 80), (33, 33), (101, 20)]:
        picture = noise_photo(*size)
        assert_same(pixels(T.from_torchvision(theirs)(hr.from_array(picture)), device), theirs(picture))


@pytest.mark.parametrize("mode", ["rrc", "rkrc", "rkrr"])
def test_training_crops(mode, device):
    theirs, _, _ = timm.data.create_transform(
        (3, 24, 30), is_training=True, train_crop_mode=mode, interpolation="random", hflip=0, separate=True
    )
    ours = T.from_torchvision(theirs)
    results, expected = [], []
    for seed, picture in enumerate(pictures(["RGB"])[1:] * 6):
        result, draws = traced(ours, picture, seed=seed)
        choice, *drawn = ({name: int(value) for name, value in draw.items()} for _, draw in draws)
        how = theirs.transforms[0].interpolation[choice["member"]]
        results.append(result)
        if mode == "rrc":
            expected.append(tf.resized_crop(picture, **drawn[0], size=(24, 30), interpolation=how))
            continue
        resized = tf.resize(picture, list(drawn[0].values()), how)
        if mode == "rkrc":
            expected.append(theirs.transforms[1](resized))
        else:
            expected.append(tt.crop_or_pad(resized, **drawn[1], height=24, width=30, padding_mode="reflect"))
    assert_computes_to(results, expected, device)


def test_crop_draws():
    picture = PIL.Image.new("RGB", (90, 50))
    seed_timm()
    varied = {"random_scale_prob": 0.5, "random_scale_range": (0.6, 1.1), "random_scale_area": True}
    varied |= {"random_aspect_prob": 0.4, "random_aspect_range": (0.7, 1.5)}
    crop = tt.RandomResizedCropAndInterpolation(8, interpolation="random")
    for transform, params in [
        (crop, lambda: crop.get_params(picture, crop.scale, crop.ratio)),
        (
            tt.ResizeKeepRatio((40, 64), 0.3, **varied),
            lambda: tt.ResizeKeepRatio.get_params(picture, (40, 64), 0.3, **varied),
        ),
        (tt.RandomCropOrPad((60, 70)), lambda: tt.RandomCropOrPad.get_params(picture, (60, 70))),
    ]:
        ours = np.array(
            [list(draws[-1].values()) for draws in many_draws(T.from_torchvision(transform), picture)]
        )
        for column, theirs in zip(ours.T, np.array([params() for _ in range(COUNT)]).T, strict=True):
            assert_same_spread(column, theirs)


@pytest.mark.parametrize("mode", ["const", "rand", "pixel"])
def test_erasing(mode, device):
    theirs = RandomErasing(0.7, mode=mode, max_count=3, device="cpu")
    image, count = torch.full((3, 12, 20), 9.0), 1000
    batch, _ = traced(T.from_torchvision(theirs), hr.Batch([T.Normalize([0], [1])(image)] * count, mode=None))
    ours = torch.from_dlpack(hr.stack(batch, device=device).to("cpu"))
    seed_timm()
    sides = ours, theirs(image.repeat(count, 1, 1, 1))
    for measure in [
        lambda erased: (erased != 9).sum(),
        lambda erased: (erased[:, :4, :7] != 9).sum(),
        lambda erased: (erased != 9).any(1).sum(),
        lambda erased: len(erased.unique()),
        lambda erased: erased.min(),
    ]:
        assert_same_spread(*([float(measure(erased)) for erased in side] for side in sides))


def test_erasing_draws_for_each_of_a_stack(device):
    theirs = RandomErasing(1, num_splits=3, device="cpu")
    ours = pixels(traced(T.from_torchvision(theirs), torch.ones(6, 1, 30, 30))[0], device)
    untouched = [bool(image.all()) for image in theirs(torch.ones(6, 1, 30, 30))]
    assert [bool(image.all()) for image in ours] == untouched
    assert len(ours.unique(dim=0)) == 5


def test_what_is_not_recorded_goes_to_timm_under_the_seed():
    ours = T.from_torchvision(
        aa.RandAugment([aa.AugmentOp("Rotate", 1, 5, {**SETTINGS, "magnitude_std": 3})], 1)
    )
    picture, state = noise_photo(20, 20, mode="RGBA"), random.getstate()
    results = [traced(ours, picture, seed=seed)[0].tobytes() for seed in (0, 0, 1)]
    assert results[0] == results[1] != results[2]
    assert random.getstate() == state


class Deit(torch.utils.data.Dataset):
    def __init__(self):
        options = {"auto_augment": "rand-m9-mstd0.5-inc1", "re_prob": 0.25, "re_mode": "pixel"}
        self.transform = T.from_torchvision(
            timm.data.create_transform(32, is_training=True, interpolation="bicubic", **options)
        )

    def __len__(self):
        return 8

    def __getitem__(self, index):
        return self.transform(hr.from_array(noise_photo(50, 40, index))), index


def test_deit_is_one_step_and_timms_mixup_takes_its_batches(device):
    dataset = Deit()
    assert [type(stage) for stage in dataset.transform._stages()] == [Run]
    ((images, labels),) = DataLoader(dataset, 8, device=device, seed=0, strict=True)
    results = []
    for batch in (images.cpu().clone(), images):
        seed_timm()
        results.append(timm.data.Mixup(0.8, 1.0, num_classes=8)(batch, labels.to(batch.device)))
    torch.testing.assert_close(*results, rtol=0, atol=0, check_device=False)
