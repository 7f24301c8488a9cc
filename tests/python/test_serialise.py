"""Pickles are small, faithful, and open in every later release."""

import pickle

import headrace as hr
import numpy as np
import pytest
from checks import assert_computes_to, assert_same_image, jpeg, nchw, pillow
from headrace._forcing import on_forced
from support import encode, noise_photo

DATA = jpeg(300, 200, comment="hello")


def round_trip(value):
    return pickle.loads(pickle.dumps(value))


def chain(image):
    return image.crop((-2, 1, 13, 11)).resize((9, 7), hr.Resampling.LANCZOS).transpose(hr.Transpose.ROTATE_90)


def test_a_lazy_image_stays_lazy_and_small(device):
    image = hr.open(DATA).resize((2000, 1500)).convert("L")
    with on_forced(lambda *_: pytest.fail("computed")):
        stored = pickle.dumps(image)
        assert_computes_to([pickle.loads(stored)], [pillow(DATA).resize((2000, 1500)).convert("L")], device)
    assert len(stored) < len(DATA) + 1000


@pytest.mark.parametrize("computed", [False, True])
@pytest.mark.parametrize(
    "data",
    [
        DATA,
        encode(noise_photo(20, 20).quantize(9), "PNG", transparency=2),
        encode(noise_photo(20, 20).convert("1"), "PNG"),
        encode(noise_photo(20, 20).convert("F"), "TIFF"),
    ],
    ids=["jpeg", "palette", "bilevel", "float"],
)
def test_images(data, computed):
    image, expected = chain(hr.open(data)), chain(pillow(data))
    if computed:
        for each in (image, expected):
            each.paste(1, (0, 0, 3, 3))
            each.info["mine"] = [1]
    restored = round_trip(image)
    assert isinstance(restored, hr.Image)
    assert np.array_equal(restored.matrix, image.matrix)
    assert_same_image(restored.convert("RGBA"), expected.copy().convert("RGBA"))
    assert_same_image(restored, expected)
    assert round_trip(hr.open(data)).format == pillow(data).format


def test_a_batch_keeps_its_nesting_and_errors_and_stores_a_shared_file_once(device):
    image = hr.open(DATA)
    stored = pickle.dumps(hr.Batch([[image, image], [image, b"bad"]]).resize((5, 4)))
    assert len(stored) < len(DATA) + 2000
    tensor = hr.stack(pickle.loads(stored), device=device, on_error="zeros")
    assert tensor.shape == (2, 2, 3, 4, 5)
    assert [error.index for error in tensor.failures] == [3]
    assert np.array_equal(tensor.numpy()[0], nchw([pillow(DATA).resize((5, 4))] * 2))
