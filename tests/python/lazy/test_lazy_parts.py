"""Rectangles of a lazy tensor, writes to them, and its changes of class, against real tensors."""

import pytest
import torch
from checks import jpeg, never_computed, pillow
from headrace import open as open_lazily
from headrace import transforms as T
from torchvision import tv_tensors
from torchvision.transforms import functional as F

FILE = jpeg(24, 16)
NOISE = torch.randn(3, 4, 5, generator=torch.Generator().manual_seed(0)) * 9 + 99


def written(tensor, index, value):
    tensor[index] = value
    return tensor


def through_a_window(x):
    window, overlapping = x[:, 2:9, 3:], x[..., 5:, :9]
    window[..., 1:5, :5] = NOISE
    x[:, 4:7] = 3
    return x, window, overlapping


def through_another_class(x):
    image = x.as_subclass(tv_tensors.Image)
    image.as_subclass(torch.Tensor)[:, :3, :3] = 7
    x[:, 9:, 9:] = 1
    return x, image, image[..., 1:, 1:]


RECORDED = {
    "window": lambda x: [x[..., 3:-2, -9:], x[:, :5], x[:, :, 4:99], x[:, 1:, 1:][:, 1:, 1:]],
    "windows of a batch": lambda x: [torch.stack([x, x])[..., 1:4, 2:9], x[None][:, :, 1:, :].squeeze(0)],
    "number": lambda x: [written(x, (..., slice(2, 5), slice(1, 99)), 5.5)],
    "colour": lambda x: [written(x, (slice(None), slice(3)), NOISE[:, :1, :1])],
    "noise": lambda x: [written(x, (slice(None), slice(4), slice(-5, None)), NOISE)],
    "a row of noise": lambda x: [written(torch.stack([x, x]), (..., slice(3), slice(5)), NOISE[0, 0])],
    "nothing": lambda x: [written(x, (..., slice(2, 2), slice(5)), NOISE[:, :0])],
    "itself": lambda x: [written(x, (..., slice(99), slice(99)), x)],
    "another part": lambda x: [written(x, (..., slice(4), slice(5)), x[..., 8:12, 9:14])],
    "through a window": through_a_window,
    "through another class": through_another_class,
}
OTHERS = {
    "channels": lambda x: [x[:2, 1:], x[..., ::2], x[:, 5:2], x[:, 1, 2:]],
    "strides": lambda x: [torch.tensor(x[..., 2:9].stride()), x[..., 2:9].contiguous().view(-1)],
    "a write after computing": lambda x: [x[:, 2:, 2:].mul_(2), x],
    "a channel": lambda x: [written(x, (slice(1), slice(3)), 2)],
}


def check(results, expected):
    for result, tensor in zip(results, expected, strict=True):
        assert isinstance(result, tv_tensors.Image) == isinstance(tensor, tv_tensors.Image)
        assert result.dtype == tensor.dtype
        assert torch.equal(result, tensor)


def pair(dtype):
    return T.PILToTensor()(open_lazily(FILE)).to(dtype), F.pil_to_tensor(pillow(FILE)).contiguous().to(dtype)


@pytest.mark.parametrize("dtype", [torch.uint8, torch.float32, torch.bfloat16])
def test_recorded(dtype):
    for step in RECORDED.values():
        lazy, real = pair(dtype)
        with never_computed():
            results = step(lazy)
        check(results, step(real))


@pytest.mark.parametrize("name", OTHERS)
def test_others(name):
    check(*map(OTHERS[name], pair(torch.float32)))


def test_a_value_that_does_not_fit_gets_torchs_error():
    lazy, real = pair(torch.uint8)
    with pytest.raises(RuntimeError, match="must match the existing size"):
        lazy[:, :3, :3] = NOISE
    assert torch.equal(lazy, real)
