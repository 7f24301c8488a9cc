"""Runs a dataset through torch's own DataLoader with and without Headrace, in this process, and compares."""

import contextlib
import inspect
import random
from collections.abc import Mapping
from unittest import mock

import numpy as np
import torch
from headrace import _exec
from headrace._exec import _moving, _options, _report
from headrace._exec._tally import Tally
from headrace._runtime import _forcing
from PIL import Image
from torch.utils.data import DataLoader, Dataset


@contextlib.contextmanager
def installed(strict=False, allow_rounding=False, verify=0):
    """As under `headrace exec`, for one block. Gives the tally that the report would print."""
    _exec.hook_libraries()
    with (
        mock.patch.object(_forcing, "elsewhere", _report.reads),
        mock.patch.object(_options, "current", _options.Options(strict, allow_rounding, verify)),
        mock.patch.object(
            _moving, "FIRST_ON_HOST", 0
        ),  # A test has few batches, and wants them from the GPU.
    ):
        _report.start()
        with mock.patch.object(_report, "totals", Tally()) as tally:
            yield tally


def assert_same_batches(
    make, device, *, workers=(0, 2), strict=True, allow_rounding=False, atol=0, seed=0, epochs=1, **options
):
    """`make()` gives a dataset, for a DataLoader with these options. Or `make(workers)` gives the batches.

    Returns the tally of the last run under Headrace.
    """
    for count in workers:
        expected = batches_of(make, device, count, seed, epochs, **options)
        with installed(strict, allow_rounding) as tally:
            made = batches_of(make, device, count, seed, epochs, **options)
        assert expected[0], "the loader gave no batch"
        assert_same(made[0], expected[0], f"with {count} workers, batches", atol)
        assert made[1] == expected[1], f"with {count} workers, the generators ended in other states"
        assert tally.lazy or not strict, f"with {count} workers, no image stayed lazy"
    return tally


def batches_of(make, device, workers, seed=0, epochs=1, **options):
    """Every batch, as `seen` gives it, and one more draw from each global generator."""
    random.seed(seed)
    np.random.seed(seed)
    torch.manual_seed(seed)
    takes_workers = any(each.default is each.empty for each in inspect.signature(make).parameters.values())
    loader = make(workers) if takes_workers else make()
    if not takes_workers and (isinstance(loader, Dataset) or not isinstance(loader, DataLoader)):
        loader = DataLoader(loader, **{"batch_size": 4, "num_workers": workers, **options})
    batches = [seen(batch, device) for _ in range(epochs) for batch in loader]
    return batches, (random.random(), np.random.random(), torch.rand(()).item())


def seen(value, device):
    """What a script can tell of a value, as nested lists. Tensors go to the device and back."""
    kind = getattr(value, "_plain_class", type(value)) if isinstance(value, torch.Tensor) else type(value)
    if isinstance(value, torch.Tensor):
        before = value.dtype, tuple(value.shape), value.stride(), value.device
        moved = value.to(device)
        after = getattr(moved, "_plain_class", type(moved)), moved.dtype, moved.stride(), moved.device
        return [kind, before, after, moved.as_subclass(torch.Tensor).cpu().clone()]
    if isinstance(value, np.ndarray) and value.dtype != object:
        return [kind, (value.dtype, value.shape, value.strides), value.copy()]
    if isinstance(value, Image.Image):
        return [kind, (value.mode, value.size, value.getpalette(), value.info), np.array(value)]
    if isinstance(value, Mapping):
        return [kind, *([key, seen(member, device)] for key, member in value.items())]
    if isinstance(value, list | tuple | np.ndarray):
        return [kind, *(seen(member, device) for member in value)]
    if hasattr(value, "__dict__") and not callable(value):
        return [kind, seen(vars(value), device)]
    return [kind, value]


def assert_same(made, expected, path, atol=0):
    if isinstance(expected, list):
        assert len(made) == len(expected), f"{path}: {len(made)} items, not {len(expected)}"
        for place, pair in enumerate(zip(made, expected, strict=True)):
            assert_same(*pair, f"{path}[{place}]", atol)
    elif isinstance(expected, torch.Tensor | np.ndarray):
        if bits(made) != bits(expected):
            gap = (as_float(made) - as_float(expected)).abs()
            problem = f"{path}: {int(gap.ne(0).sum())} of {gap.numel()} values differ, by up to {gap.max()}"
            assert atol, problem
            assert gap.max() <= atol, problem
    else:
        assert made == expected, f"{path}: {made!r}, not {expected!r}"


def bits(array):
    if isinstance(array, np.ndarray):
        return array.tobytes()
    return (
        torch.empty(array.numel(), dtype=array.dtype)
        .copy_(array.flatten())
        .view(torch.uint8)
        .numpy()
        .tobytes()
    )


def as_float(array):
    return torch.from_numpy(array.astype(np.float64)) if isinstance(array, np.ndarray) else array.double()
