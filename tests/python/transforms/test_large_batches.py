"""A large batch is recorded on several threads, which must change nothing."""

import headrace as hr
import numpy as np
import PIL.Image
import PIL.ImageOps
import pytest
from headrace import transforms as T
from support import noise_photo

PHOTOS = [noise_photo(12 + index % 5, 10, index) for index in range(150)]


@pytest.fixture(autouse=True)
def four_threads(monkeypatch):
    monkeypatch.setattr(hr.settings, "threads", 4)


def test_each_image_gets_its_own_operations(device):
    # More operations than share one allocation, and one with two inputs.
    recipe = T.Compose([*[T.RandomHorizontalFlip(1), T.RandomInvert(1)] * 5, T.RandomAutocontrast(1)])
    kept = recipe(hr.Batch(PHOTOS))[::7]
    for made, photo in zip(hr.compute(kept, device=device, layout="HWC"), PHOTOS[::7], strict=True):
        expected = PIL.ImageOps.autocontrast(PIL.ImageOps.invert(PIL.ImageOps.mirror(photo)))
        np.testing.assert_array_equal(made.numpy(), expected)


def test_draws_do_not_depend_on_the_threads():
    recipe, matrices = T.Compose([T.RandomResizedCrop(8), T.RandomHorizontalFlip()]), []
    for threads in (1, 4):
        hr.settings.threads = threads
        with hr.seed(3):
            matrices.append(recipe(hr.Batch(PHOTOS)).matrix)
    np.testing.assert_array_equal(*matrices)
    assert len(np.unique(matrices[0], axis=0)) > 100


def test_the_first_sample_at_fault_is_named():
    photos = [*PHOTOS[:70], *[PIL.Image.new("RGB", (2, 2))] * 80]
    with pytest.raises(ValueError, match="in sample 70 of"):
        T.RandomCrop(8)(hr.Batch(photos))
