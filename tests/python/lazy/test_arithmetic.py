"""Arithmetic with an explicit type and rounding, against torch."""

import itertools
import pickle

import numpy as np
import pytest
import simulation
from headrace import _core

OPERATORS = ("add", "sub", "mul", "div")
OPERAND = (0.5, -37.25, 2.3)
LEVELS = np.repeat(np.arange(256, dtype=np.uint8), 3).reshape(16, 16, 3)
FLOATS = np.random.default_rng(0).uniform(-300, 300, (5, 7, 3)).astype(np.float32)
RESULTS = [("float32", 0), ("float16", 0), ("bfloat16", 0), *(("uint8", rounding) for rounding in range(4))]
# On bytes the last step becomes a table, and a step before another kind runs in the kernel.
INPUTS = [(LEVELS, "uint8"), (FLOATS, "float32"), (FLOATS, "float16")]
CASES = list(itertools.product(INPUTS, range(len(OPERATORS)), RESULTS, ([0, 1, 2], [2, 1, 0])))


def computed(device):
    nodes = []
    for (pixels, start), operator, (dtype, rounding), order in CASES:
        node = _core.from_pixels(pixels).cast(start)
        node = node.record("arithmetic", operator=operator, operand=OPERAND, dtype=dtype, rounding=rounding)
        nodes.append(node if order == sorted(order) else node.permute(order))
    batch = pickle.loads(pickle.dumps(_core.Batch(nodes)))
    return [(one.dtype, one.numpy()) for one in _core.compute(batch, device, None, None, "HWC", "raise")]


def assert_equals_torch(results):
    import torch  # The process on the simulated driver does without it.

    for case, (made, values) in zip(CASES, results, strict=True):
        (pixels, start), operator, (dtype, rounding), order = case
        source = torch.from_numpy(pixels).to(getattr(torch, start)).float()
        exact = getattr(torch, OPERATORS[operator])(source, torch.tensor(OPERAND))
        if dtype == "uint8":
            whole = (exact.trunc() if rounding % 2 else exact.round()).long()
            exact = whole % 256 if rounding >= 2 else whole.clamp(0, 255)
        assert made == dtype
        expected = exact.to(getattr(torch, dtype)).float()[..., order]
        np.testing.assert_array_equal(values, expected.numpy(), str((start, *case[1:])))


def test_equals_torch(device):
    assert_equals_torch(computed(device))


def test_equals_torch_on_the_simulated_driver():
    assert_equals_torch(simulation.run(computed, "cuda:0", execute=True))


@pytest.mark.parametrize(
    ("fields", "message"),
    [({"operator": 4}, "operator is 4"), ({"rounding": -1}, "rounding is -1"), ({"dtype": "int32"}, "int32")],
)
def test_bad_fields_are_named(fields, message):
    with pytest.raises(ValueError, match=message):
        _core.from_pixels(LEVELS).record("arithmetic", **fields)
