"""Clamping, rounding and tables of two images, against NumPy."""

import pickle

import numpy as np
import pytest
import simulation
from headrace import _core

RANDOM = np.random.default_rng(0)
FLOATS = RANDOM.uniform(-300, 300, (5, 7, 3)).astype(np.float32)
FLOATS[0, :3].flat = [0.5, 1.5, 2.5, -0.5, -0.0, np.inf, -np.inf, np.nan, 2**24]
FIRST, SECOND = RANDOM.integers(0, 256, (2, 5, 7, 3), np.uint8)
TABLES = [RANDOM.integers(0, 256, (256, 256, 1), np.uint8), RANDOM.random((256, 256, 3), np.float32)]
LOW, HIGH = np.float32([-1, 0.25, 9]), np.float32([1, np.inf, 3])


def computed(device):
    floats, places = _core.from_pixels(FLOATS), _core.from_pixels(FIRST * np.float32(256) + SECOND)
    nodes = [floats.record("unary", function=function) for function in range(5)]
    nodes.append(floats.record("clamp", low=LOW.tolist(), high=HIGH.tolist()))
    nodes += [places.record("look_up_pair", _core.from_pixels(table)) for table in TABLES]
    batch = pickle.loads(pickle.dumps(_core.Batch(nodes)))
    return [one.numpy() for one in _core.compute(batch, device, None, None, "HWC", "raise")]


def assert_equals_numpy(results):
    expected = [function(FLOATS) for function in (np.rint, np.floor, np.ceil, np.trunc, np.abs)]
    expected.append(FLOATS.clip(LOW, HIGH))
    expected += [table[FIRST, SECOND, np.arange(table.shape[2])] for table in TABLES]
    for result, right in zip(results, expected, strict=True):
        np.testing.assert_array_equal(result, right, strict=True)
        assert np.array_equal(np.signbit(result[right == 0]), np.signbit(right[right == 0]))


def test_equals_numpy(device):
    assert_equals_numpy(computed(device))


def test_equals_numpy_on_the_simulated_driver():
    assert_equals_numpy(simulation.run(computed, "cuda:0", execute=True))


@pytest.mark.parametrize(
    ("record", "message"),
    [
        (lambda floats, levels: floats.record("unary", function=5), "function is 5"),
        (lambda floats, levels: levels.record("unary"), "float type"),
        (lambda floats, levels: levels.record("clamp"), "float type"),
        (lambda floats, levels: floats.record("look_up_pair", levels), "256x256"),
    ],
)
def test_bad_arguments_are_named(record, message):
    with pytest.raises(ValueError, match=message):
        record(_core.from_pixels(FLOATS), _core.from_pixels(FIRST))
