"""Random sequences of NumPy's and torch's calls give on lazy values what they give on real ones.

Set HEADRACE_SEQUENCES to try more seeds.
"""

import math
import os
import pickle
import random
import warnings

import headrace as hr
import numpy as np
import PIL.Image
import pytest
import torch
from array_calls import numpy_calls, torch_calls
from headrace import transforms as T
from headrace._lazy import _canvas
from headrace._lazy._arrays import is_lazy
from headrace._lazy._pending import lazy_of, pending_of
from headrace._runtime._context import redirected
from headrace._tracing import tracing
from headrace.torch import to_device

SEEDS = int(os.environ.get("HEADRACE_SEQUENCES", 400))
GROUPS = 4
# Python asks a subclass first, so torch sees these operands the other way round.
REFLECTED = tuple(f" {name} y" for name in ("lt", "ge", "eq", "ne"))
SOURCES = [
    lambda a, b: np.array(a),
    lambda a, b: np.array(b),
    lambda a, b: np.asarray(a),
    lambda a, b: np.array(b.getchannel(0)),
    lambda a, b: np.array(a, np.float32),
    lambda a, b: np.array(b) / 255,
    lambda a, b: np.array(a).astype(np.float32) / 3 + np.array(b),
    lambda a, b: np.full((20, 24, 3), 114, np.uint8),
    lambda a, b: np.zeros((16, 18, 3)),
    lambda a, b: torch.from_numpy(np.array(a)).permute(2, 0, 1),
    lambda a, b: torch.from_numpy(np.array(b)).permute(2, 0, 1).contiguous(),
    lambda a, b: torch.from_numpy(np.array(a)).permute(2, 0, 1).contiguous().div(255),
    lambda a, b: torch.as_tensor(np.array(a.getchannel(1)), dtype=torch.int64),
    lambda a, b: torch.from_numpy(np.array([a, b])).permute(0, 3, 1, 2).float(),
    lambda a, b: T.ToTensor()(b) if isinstance(b, hr.Image) else SOURCES[11](b, a),
    lambda a, b: torch.zeros(3, 20, 24),
    lambda a, b: torch.zeros((2, 3, 16, 18), dtype=torch.uint8),
]


def sources(rng):
    """Pairs of our value and the real one."""
    pixels = np.random.default_rng(rng.randrange(2**32)).integers(0, 256, (2, 16, 18, 3), np.uint8)
    first = rng.randrange(len(SOURCES))
    pairs = []
    for source in SOURCES[first], SOURCES[(first + rng.choice([0, 1, 1, 2, -1, 7])) % len(SOURCES)]:
        pixels = pixels[::-1].copy()
        _canvas._sites.clear()
        with redirected(False):
            real = source(*map(PIL.Image.fromarray, pixels))
        pairs.append((source(*map(hr.from_array, pixels)), real))
    return pairs


def outcome(call, *values):
    try:
        return call(*values)
    except Exception as error:
        return error


def values_of(value):
    """Any NaN counts as any other."""
    if isinstance(value, torch.Tensor):
        value = (value.float() if value.dtype == torch.bfloat16 else value).cpu().numpy()
    return (np.where(np.isnan(value), 7, value) if value.dtype.kind == "f" else value).tobytes()


def layout_of(value):
    strides = value.stride() if isinstance(value, torch.Tensor) else value.strides
    steps = [stride for stride, length in zip(strides, value.shape, strict=True) if length > 1]
    writeable = isinstance(value, torch.Tensor) or value.flags.writeable
    return tuple(value.shape), value.dtype, steps if math.prod(value.shape) else None, writeable


def assert_alike(ours, real, story, device="cpu"):
    """This reads what is recorded, and leaves it lazy."""
    assert isinstance(ours, type(real)), story
    assert layout_of(ours) == layout_of(real), story
    with redirected(False):
        if is_lazy(ours) and (pending := pending_of(ours)) is not None:
            assert values_of(to_device(ours, device)) == values_of(real), story
            ours = lazy_of(pickle.loads(pickle.dumps(pending)))
        elif is_lazy(ours):
            return
        assert values_of(ours) == values_of(real), story


def run(seed, device="cpu"):
    """Gives the number of values that were still lazy at the end."""
    rng = random.Random(seed)
    pairs, story = sources(rng), [seed]
    for _ in range(rng.randint(3, 12)):
        first = rng.choice([len(pairs) - 1, rng.randrange(len(pairs))])
        x, real_x = pairs[first]
        second = rng.choice([place for place, (_, real) in enumerate(pairs) if type(real) is type(real_x)])
        y, real_y = pairs[second]
        with redirected(False):
            calls = (torch_calls if isinstance(real_x, torch.Tensor) else numpy_calls)(rng, real_x)
            name, call = rng.choice(list(calls.items()))
            if name.endswith(REFLECTED) and type(x) is torch.Tensor is not type(y):
                continue
            expected = outcome(call, real_x, real_y)
        story.append((name, first, second, len(pairs)))
        result = outcome(call, x, y)
        if isinstance(expected, Exception) or isinstance(result, Exception):
            assert repr(result) == repr(expected), story
            continue
        for ours, real in (
            zip(result, expected, strict=True) if type(expected) is list else [(result, expected)]
        ):
            assert (ours is x) == (real is real_x) or not is_lazy(x), story
            if getattr(real, "ndim", 0):
                assert layout_of(ours) == layout_of(real), story
            if getattr(real, "ndim", 0) > 1 and 0 < math.prod(real.shape) < 20_000:
                pairs.append((ours, real))
    lazy = sum(is_lazy(ours) for ours, _ in pairs)
    for pair in pairs:
        assert_alike(*pair, story, device)
    # A write to each shows which others share its memory.
    for place in rng.sample(range(len(pairs)), len(pairs)):
        with redirected(rng.random() < 0.8):
            for value in pairs[place]:
                outcome(
                    value.__setitem__, (..., slice(3)), place % 2 if "bool" in str(value.dtype) else place
                )
    with redirected(False):
        for ours, real in pairs:
            assert values_of(ours) == values_of(real), story
            assert layout_of(ours) == layout_of(real), story
    return lazy


@pytest.mark.parametrize("group", range(GROUPS))
def test_sequences(group, device):
    seeds = range(group, SEEDS, GROUPS)
    with warnings.catch_warnings(), tracing():
        warnings.simplefilter("ignore")
        assert sum(run(seed, device) for seed in seeds) > 2 * len(seeds)
