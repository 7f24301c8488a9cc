"""Random sequences of torch calls and transforms give on lazy tensors what they give on real ones.

The real side uses torchvision. Set HEADRACE_SEQUENCES to try more seeds.
"""

import copy
import io
import operator
import os
import pickle
import random
import warnings

import headrace as hr
import numpy as np
import pytest
import torch
from headrace import transforms as T
from headrace._lazy._tensor import Lazy
from headrace.torch import to_device
from torch.utils.dlpack import from_dlpack, to_dlpack
from torchvision import tv_tensors
from torchvision.transforms import v2

SEEDS = int(os.environ.get("HEADRACE_SEQUENCES", 400))
GROUPS = 4
EXPORTED = []
KINDS = [tv_tensors.Image, tv_tensors.Mask]


def sources(rng):
    """Pairs of our value and the real one."""
    pixels = np.random.default_rng(rng.randrange(2**32)).integers(0, 256, (2, 6, 8, 3), np.uint8)
    pictures = [hr.from_array(each) for each in pixels]
    real = torch.from_numpy(pixels).permute(0, 3, 1, 2).contiguous()
    flip = T.RandomVerticalFlip(1)
    makers = [
        lambda: (T.ToTensor()(pictures[0]), real[0] / 255),
        lambda: (T.ToTensor()(pictures[1]), real[1] / 255),
        lambda: (T.PILToTensor()(pictures[0]), real[0].clone()),
        lambda: (T.ToImage()(pictures[1]), tv_tensors.Image(real[1].clone())),
        lambda: (T.ToImage()(T.ToTensor()(pictures[1])), tv_tensors.Image(real[1] / 255)),
        lambda: (torch.stack([T.ToTensor()(each) for each in pictures]), real / 255),
        lambda: (T.PILToTensor()(pictures[0].getchannel(0)), real[0, :1].clone()),
        lambda: (real[0] / 255, real[0] / 255),
        lambda: (tv_tensors.Image(real / 255), tv_tensors.Image(real / 255)),
        lambda: (flip(tv_tensors.Mask(real[0, 0])), tv_tensors.Mask(real[0, 0].flip(0))),
        lambda: (tv_tensors.Mask(real[0].clone()), tv_tensors.Mask(real[0].clone())),
    ]
    return [rng.choice(makers)() for _ in range(2)]


def saved(value):
    file = io.BytesIO()
    torch.save(value, file)
    torch.serialization.add_safe_globals(KINDS)
    return torch.load(io.BytesIO(file.getvalue()), weights_only=True)


def given_to(x):
    other = torch.zeros(1, dtype=x.dtype)
    other.data = x
    return other


def exported(x, export):
    # A capsule keeps the tensor, but not its memory if that is replaced.
    result = from_dlpack(export(x))
    EXPORTED.append(x.untyped_storage())
    return result


def window(rng, x):
    top, left = rng.randrange(x.shape[-2]), rng.randrange(x.shape[-1])
    return top, left, rng.randint(1, x.shape[-2] - top), rng.randint(1, x.shape[-1] - left)


def torch_call(rng, real):
    """A function of two tensors, which gives a tensor or a list."""
    top, left, height, width = window(rng, real)
    part = ..., slice(top, top + height), slice(left, left + width)
    row = rng.randrange(-len(real), len(real))
    dtype = rng.choice([torch.float32, torch.float16, real.dtype])
    recorded = {
        "row": lambda x, y: x[row],
        "rows": lambda x, y: x[row:],
        "rows by list": lambda x, y: x[[row, 0]],
        "iterate": lambda x, y: list(x)[:2],
        "window": lambda x, y: x[part],
        "new axis": lambda x, y: x[None],
        "unsqueeze": lambda x, y: x.unsqueeze(0),
        "squeeze": lambda x, y: x.squeeze(0),
        "stack": lambda x, y: torch.stack([x, x]),
        "stack two": lambda x, y: torch.stack([x, y]),
        "cat": lambda x, y: torch.cat([x, y]),
        "to": lambda x, y: x.to(dtype),
        "float": lambda x, y: x.float(),
        "contiguous": lambda x, y: x.contiguous(),
        "as plain": lambda x, y: x.as_subclass(torch.Tensor),
        "fill window": lambda x, y: operator.setitem(x, part, 3),
        "copy window": lambda x, y: operator.setitem(x, part, copy.deepcopy(y)[part]),
        "copy": lambda x, y: copy.copy(x),
        "deepcopy": lambda x, y: copy.deepcopy([x, y]),
        "pickle": lambda x, y: pickle.loads(pickle.dumps(x)).contiguous(),
    }
    computing = {
        "add_": lambda x, y: x.add_(1),
        "+=": lambda x, y: operator.iadd(x, 2),
        "out": lambda x, y: torch.mul(x, 2, out=x),
        "copy_": lambda x, y: x.copy_(y.clone()),
        "fill row": lambda x, y: operator.setitem(x, row, 5),
        "clone": lambda x, y: x.clone(),
        "detach": lambda x, y: x.detach(),
        "data": lambda x, y: x.data,
        "set data": lambda x, y: setattr(x, "data", y),
        "give data": lambda x, y: given_to(x),
        "set_": lambda x, y: x.set_(y),
        "resize_": lambda x, y: x.resize_(1, *x.shape),
        "unsqueeze_": lambda x, y: x.unsqueeze_(0),
        "transpose_": lambda x, y: x.transpose_(-1, -2),
        "transpose": lambda x, y: x.transpose(-1, -2),
        "numpy": lambda x, y: torch.from_numpy(x.numpy()),
        "capsule": lambda x, y: exported(x, to_dlpack),
        "dlpack": lambda x, y: exported(x, lambda x: x),
        "as tensor": lambda x, y: torch.as_tensor(x),
        "tensor": lambda x, y: torch.tensor(x),
        "save": lambda x, y: saved([x, y]),
        "cpu": lambda x, y: x.cpu(),
    }
    return rng.choice(list((recorded if rng.random() < 0.75 else computing).items()))


def step(rng, real):
    """A function that makes a transform of our module or torchvision's. Their arithmetic is equal."""
    rect, chance, inplace = window(rng, real), rng.choice([0, 1]), rng.random() < 0.7
    colour = torch.tensor(7, dtype=real.dtype)
    steps = {
        "centre": lambda M: M.CenterCrop(rect[2:]),
        "centre outside": lambda M: M.CenterCrop(9),
        "flip": lambda M: M.RandomHorizontalFlip(chance),
        "pad": lambda M: M.Pad(chance),
        "maybe": lambda M: M.RandomApply([M.CenterCrop(rect[2:])], chance),
        "nothing": lambda M: M.Identity(),
        "pure": lambda M: M.ToPureTensor(),
        "image": lambda M: M.ToImage(),
        "type": lambda M: M.ToDtype(torch.float32),
        "RGB": lambda M: M.RGB(),
        "normalize": lambda M: M.Normalize([0.5], [0.25], inplace),
        "normalize too": lambda M: M.Normalize([0.25], [2.0], inplace),
        "crop": lambda M: lambda x: M.functional.crop(x, *rect),
        "five": lambda M: lambda x: M.functional.five_crop(x, rect[2:])[3],
        "same size": lambda M: lambda x: M.functional.resize(x, list(x.shape[-2:])),
        "whole crop": lambda M: lambda x: M.RandomCrop(list(x.shape[-2:]))(x),
        "no turn": lambda M: lambda x: M.functional.rotate(x, 0),
        "brightness": lambda M: lambda x: M.functional.adjust_brightness(x, 1.0),
        "posterize": lambda M: lambda x: M.functional.posterize(x.to(torch.uint8), 8 - chance),
        "invert": lambda M: M.RandomInvert(chance),
        "erase": lambda M: lambda x: M.functional.erase(x, *rect, colour, inplace),
    }
    if isinstance(real, tv_tensors.Mask):
        for name in "pure", "brightness", "posterize", "erase":
            del steps[name]
    return rng.choice(list(steps.items()))


def transform_call(rng, real):
    names, makers = zip(*(step(rng, real) for _ in range(rng.choice([1, 1, 2, 4]))), strict=True)
    ours, theirs = (M.Compose([make(M) for make in makers]) for M in (T, v2))

    is_fresh = []

    def call_theirs(x, y):
        result = theirs(x)
        is_fresh.append(result.untyped_storage().data_ptr() != x.untyped_storage().data_ptr())
        return another(result)

    def another(result):
        """torchvision's fresh tensors may keep their input's strides, and it wraps tv_tensors anew or not."""
        kind = next((kind for kind in KINDS if isinstance(result, kind)), torch.Tensor)
        return (result.contiguous() if is_fresh[-1] else result).as_subclass(kind)

    return names, lambda x, y: another(ours(x)), call_theirs


def assert_alike(ours, real, story):
    for kind in KINDS:
        assert isinstance(ours, kind) == isinstance(real, kind), story
    assert (ours.shape, ours.dtype) == (real.shape, real.dtype), story
    # This reads what is recorded, and leaves it lazy.
    torch.testing.assert_close(
        plain(to_device(ours, "cpu")), plain(real), rtol=0, atol=0, equal_nan=True, msg=str(story)
    )


def plain(tensor):
    return tensor.as_subclass(torch.Tensor)


def run(seed):
    """Gives the number of values that were still lazy at the end."""
    rng = random.Random(seed)
    pairs, story = sources(rng), [seed]
    for _ in range(rng.randint(3, 12)):
        first, second = rng.randrange(len(pairs)), rng.randrange(len(pairs))
        (x, real_x), (y, real_y) = pairs[first], pairs[second]
        if (real_x.ndim >= 3 or isinstance(real_x, tv_tensors.Mask)) and rng.random() < 0.45:
            name, ours, theirs = transform_call(rng, real_x)
        else:
            name, ours = torch_call(rng, real_x)
            theirs = ours
        try:
            theirs(*copy.deepcopy([real_x, real_y]))
        except (IndexError, RuntimeError, TypeError, ValueError):
            continue
        story.append((name, first, second, len(pairs)))
        expected = theirs(real_x, real_y)
        results = ours(x, y), expected
        for pair in zip(*results, strict=True) if isinstance(results[1], list) else [results]:
            if pair[1] is not None and pair[1].ndim >= 2:
                pairs.append(pair)
    lazy = sum(isinstance(ours, Lazy) and ours._memory is None for ours, _ in pairs)
    for pair in pairs:
        assert_alike(*pair, story)
    # A write to each shows which others share its memory.
    for place in rng.sample(range(len(pairs)), len(pairs)):
        for tensor in pairs[place]:
            tensor.add_(place + 1)
    for ours, real in pairs:
        assert_alike(ours, real, story)
    return lazy


@pytest.mark.parametrize("group", range(GROUPS))
def test_sequences(group):
    seeds = range(group, SEEDS, GROUPS)
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")
        assert sum(map(run, seeds)) > len(seeds)
