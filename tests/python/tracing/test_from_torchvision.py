"""`from_torchvision` against the transforms that it was given, and what the converter of 0.1.0 stored."""

import copy
import io
import pickle
import zipfile

import headrace as hr
import PIL.Image
import pytest
import torch
from checks import never_computed
from headrace import transforms as T
from headrace._runtime._random import seed_at
from headrace.torch import DataLoader, stack
from loader_support import FILES, epoch
from torchvision import models
from torchvision import transforms as v1
from torchvision.transforms import v2
from tracing_support import Theirs, assert_same, next_draws, seed_all

timm = pytest.importorskip("timm.data")
stored_transforms = pytest.importorskip("stored_transforms")


def pillow(file):
    return PIL.Image.open(io.BytesIO(file))


def deit():
    """It draws from all three generators."""
    options = {"auto_augment": "rand-m9-mstd0.5-inc1", "re_prob": 0.5, "re_mode": "pixel"}
    return timm.create_transform(16, is_training=True, **options)


def test_the_same_seed_gives_the_originals_samples_alone_and_in_a_batch(device):
    theirs = deit()
    seed_all(1)
    expected, draws = torch.stack([theirs(pillow(file)) for file in FILES]), next_draws()
    ours = T.from_torchvision(theirs)
    for run in (
        lambda: [ours(hr.open_rgb(file)) for file in FILES],
        lambda: [pickle.loads(pickle.dumps(ours))(hr.open_rgb(file)) for file in FILES],
        lambda: ours(hr.Batch(FILES)),
    ):
        seed_all(1)
        with never_computed():
            images = run()
        assert next_draws() == draws
        assert torch.equal(stack(images, device=device).cpu(), expected)


def test_under_a_seed_a_sample_of_a_batch_gets_what_it_gets_alone():
    inner = v1.Compose([T.RandomCrop(24), deit()])
    ours = T.Compose([T.RandomVerticalFlip(), T.from_torchvision(inner), T.RandomCrop(12)])
    seed_all(0)
    draws = next_draws()
    seed_all(0)
    with seed_at(5, 2):
        batch = stack(ours(hr.Batch(FILES[:1] * 6)), device="cpu")
    assert next_draws() == draws
    assert len(batch.unique(dim=0)) == 6
    for index, image in enumerate(batch, 2):
        with seed_at(5, index):
            assert torch.equal(ours(hr.open_rgb(FILES[0])), image)


def test_the_frames_of_a_clip_share_the_draw():
    clips = stack(T.from_torchvision(deit())(hr.Batch([FILES[:1] * 3] * 2)), device="cpu")
    assert [len(clip.unique(dim=0)) for clip in clips] == [1, 1]
    assert not torch.equal(*clips)


def test_a_bad_file_fails_only_its_own_sample():
    ours = T.from_torchvision(v1.Compose([v1.RandomCrop(16), v1.ToTensor()]))
    images = stack(ours(hr.Batch([FILES[0], b"no image"])), device="cpu", on_error="zeros")
    assert [bool(image.any()) for image in images] == [True, False]


def test_mixing_takes_a_batch_as_a_whole():
    crop = v1.Compose([v1.CenterCrop(16), v1.ToTensor()])
    mix = v2.RandomChoice([v2.MixUp(num_classes=12), v2.CutMix(num_classes=12)])
    seed_all(0)
    expected = mix(torch.stack([crop(pillow(file)) for file in FILES]), torch.arange(12))
    seed_all(0)
    with never_computed():
        images, labels = T.from_torchvision(mix)(T.from_torchvision(crop)(hr.Batch(FILES)), torch.arange(12))
    assert_same((stack(images, device="cpu"), labels), expected)


def test_later_edits_to_either_take_effect():
    theirs = v1.Compose([v1.CenterCrop(9)])
    ours = T.from_torchvision(theirs)
    twin = copy.deepcopy(ours)
    theirs.transforms[0].size = (5, 5)
    assert ours(hr.open(FILES[0])).size == (5, 5)
    ours.transforms = [v1.CenterCrop(3)]
    assert ours(hr.open(FILES[0])).size == theirs(pillow(FILES[0])).size == (3, 3)
    assert twin(hr.open(FILES[0])).size == (9, 9)


def test_what_is_no_transform_is_refused():
    for wrong in None, v1.Resize, models.ResNet50_Weights.DEFAULT.transforms:
        with pytest.raises(TypeError, match="pass a transform that has been built"):
            T.from_torchvision(wrong)


def stored(name):
    """Opened, stored again by this version, and opened once more."""
    with zipfile.ZipFile(stored_transforms.ARCHIVE) as archive:
        return pickle.loads(pickle.dumps(pickle.loads(archive.read(name))))


def test_stored_transforms_give_the_originals_pixels():
    for name, theirs in stored_transforms.fixed().items():
        ours, expected = stored(name), theirs(pillow(FILES[0]))
        with never_computed():
            image, batch = ours(hr.open_rgb(FILES[0])), ours(hr.Batch(FILES[:1]))
        assert torch.equal(image, expected), name
        assert torch.equal(stack(batch, device="cpu")[0], expected), name


def test_stored_ports_open_as_the_originals():
    """The native steps between them take numbers from torch's generator too, so those are compared alone."""
    for name, theirs in stored_transforms.drawing().items():
        ours = stored(name)
        pairs = zip(getattr(ours, "transforms", [ours]), getattr(theirs, "transforms", [theirs]), strict=True)
        image, expected = hr.open_rgb(FILES[0]), pillow(FILES[0])
        for seed, (step, their_step) in enumerate(pairs):
            seed_all(seed)
            with never_computed():
                image, label = step(image, "label")
            seed_all(seed)
            expected = their_step(expected)
        assert label == "label"
        assert_same(image, expected, name)


def test_stored_datasets_give_the_originals_batches(device):
    for name, recipe in ("dataset", "timm-border"), ("stream", "v1"):
        expected = epoch(torch.utils.data.DataLoader(Theirs(stored_transforms.fixed()[recipe]), 5))
        assert_same(epoch(DataLoader(stored(name), 5, device=device, strict=True)), expected)
