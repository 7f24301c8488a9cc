"""`collate`, `to_device` and `stack`."""

import headrace as hr
import numpy as np
import pytest
import torch
from checks import never_computed
from headrace.torch import collate, stack, to_device
from loader_support import FILES, Photos, assert_right, expected, fixed
from torch.utils.data import default_collate


@pytest.mark.parametrize("workers", [0, 2])
def test_lazy_batches_survive_torchs_loader(device, workers):
    loader = torch.utils.data.DataLoader(
        Photos(), 5, num_workers=workers, collate_fn=collate, pin_memory=device != "cpu"
    )
    with never_computed():
        lazy = [(images.pin_memory(), labels) for images, labels in loader]
        assert_right(to_device(lazy, device), range(12))
    batches = [(images.to(device, non_blocking=True), labels) for images, labels in lazy]
    assert {(type(images), images.device) for images, _ in batches} == {(torch.Tensor, torch.device(device))}
    assert_right(batches, range(12))


def test_collate_treats_other_values_as_torch_does():
    samples = [{"a": n, "b": np.full(2, n), "c": (torch.ones(3) * n, 0.5)} for n in range(3)]
    torch.testing.assert_close(collate(samples), default_collate(samples), rtol=0, atol=0)


def test_collate_stacks_pictures_and_clips(device):
    pictures = [hr.open_rgb(file).resize((5, 4)) for file in FILES[:2]]
    clips = [fixed()(hr.Batch(FILES[n : n + 2])) for n in (0, 2)]
    with never_computed():
        batch = to_device(collate(list(zip(pictures, clips, strict=True))), device)
    assert np.array_equal(batch[0].permute(0, 2, 3, 1).cpu(), [np.asarray(picture) for picture in pictures])
    assert torch.equal(batch[1].cpu(), expected(range(4)).unflatten(0, (2, 2)))


def test_to_device_leaves_its_argument_and_other_values(device):
    images, labels = collate([Photos()[n] for n in range(3)])
    batch = {"images": [images], "labels": labels, "rest": {"name": "x"}}
    moved = to_device(batch, device, dtype=torch.float16, memory_format=torch.channels_last)
    assert batch["images"][0] is images
    assert moved["labels"] is labels
    assert moved["rest"] is batch["rest"]
    assert moved["images"][0].is_contiguous(memory_format=torch.channels_last)
    assert torch.equal(moved["images"][0].cpu(), expected(range(3)).half())


def test_stack_gives_a_torch_tensor(device):
    images, right = fixed()(hr.Batch(FILES)), expected(range(12))
    tensor = stack(images, device=device)
    assert (type(tensor), tensor.device) == (torch.Tensor, torch.device(device))
    assert torch.equal(tensor.cpu(), right)
    for dtype in ("bfloat16", torch.bfloat16):
        tensor = stack(images, device=device, dtype=dtype, layout="NHWC")
        assert torch.equal(tensor.cpu(), right.bfloat16().permute(0, 2, 3, 1))
    out = torch.empty(right.shape, dtype=torch.float16, device=device)
    assert stack(images, out=out) is out
    assert torch.equal(out.cpu(), right.half())
    stream = hr.Stream(device)
    tensor = stack(images, stream=stream)
    stream.synchronize()
    assert torch.equal(tensor.cpu(), right)


def test_stack_pads_and_lists_failures(device):
    with pytest.raises(hr.DecodeError):
        stack(fixed()(hr.Batch([FILES[0], b"no image"])), device=device)
    tensor = stack(fixed()(hr.Batch([FILES[0], b"no image"])), device=device, on_error="zeros")
    assert [error.index for error in tensor.failures] == [1]
    assert not tensor[1].any()
    padded = stack(hr.Batch(FILES[:2]), device=device, pad=7)
    assert padded.shape == (2, 3, 60, 43)
    assert (padded[0, :, :, 40:] == 7).all()


def test_stack_is_ordered_on_torchs_current_stream(device):
    if device == "cpu":
        pytest.skip("needs a GPU")
    with torch.cuda.stream(torch.cuda.Stream(device)):
        out = torch.empty(12, 3, 16, 16, device=device)
        torch.cuda._sleep(100_000_000)
        out.fill_(9)
        assert torch.equal(stack(fixed()(hr.Batch(FILES)), out=out).cpu(), expected(range(12)))
