"""`record`, the binding that every operation has by its name and fields."""

import headrace as hr
import numpy as np
import pytest
from chains import steps
from checks import assert_computes_to
from headrace import _core
from headrace._lazy import _values
from PIL import ImageEnhance
from support import noise_photo

PICTURE = noise_photo(9, 7)
NODE = hr.from_array(PICTURE)._content


@pytest.mark.parametrize("seed", range(3))
def test_what_operations_lists_records_the_same_again(seed):
    for name, step in steps(np.random.default_rng(seed), NODE, [NODE]).items():
        original = step()
        again = original.source()
        for operation, fields in original.operations():
            again = again.record(operation, **fields)
        pixels = _core.compute(_core.Batch([original, again]), "cpu", None, None, "HWC", "raise")
        np.testing.assert_array_equal(pixels[0].numpy(), pixels[1].numpy(), name)


@pytest.mark.parametrize(
    ("given", "held"), [(2, (2, 2, 2, 2)), ([2, 3], (2, 3, 1, 1)), (np.ones(4), (1,) * 4)]
)
def test_an_array_takes_one_number_or_its_first_values(given, held):
    [(_, fields)] = NODE.record("scale_and_shift", scale=given).operations()
    assert fields == {"scale": held, "offset": (0, 0, 0, 0), "dtype": "float32", "rounding": 0}


def test_a_batch_records_on_every_image_and_keeps_its_shape(device):
    pictures = [PICTURE, noise_photo(4, 5)]
    batch = _core.Batch([hr.from_array(picture)._content for picture in pictures], (1, 2))
    result = batch.record("brightness", factor=1.3)
    assert result.shape == (1, 2)
    expected = [ImageEnhance.Brightness(picture).enhance(1.3) for picture in pictures]
    assert_computes_to([_values.wrap(node) for node in result.nodes()], expected, device)


@pytest.mark.parametrize(
    ("name", "fields", "error", "message"),
    [
        ("brighten", {}, ValueError, "'brighten', but must be one of .*brightness"),
        ("brightness", {"gain": 2}, TypeError, "cannot take gain=2; .*'factor'"),
        ("brightness", {"factor": "2"}, TypeError, "cannot take factor='2'"),
        ("hue", {"shift": 0.5}, TypeError, "cannot take shift=0.5"),
        ("hue", {"shift": 2**31}, TypeError, "cannot take shift="),
        ("permute", {"order": [0] * 5}, TypeError, "cannot take order="),
        ("permute", {"order": [3]}, ValueError, "no channel 3"),
        ("cast", {"dtype": "float8"}, ValueError, "'float8'"),
        ("cast", {"dtype": 3}, TypeError, "cannot take dtype=3"),
        ("blend", {}, ValueError, "wrong number of inputs"),
        ("brightness", {"other": NODE}, ValueError, "wrong number of inputs"),
    ],
)
def test_bad_arguments_are_named(name, fields, error, message):
    for target in NODE, _core.Batch([NODE]):
        with pytest.raises(error, match=message):
            target.record(name, **fields)
