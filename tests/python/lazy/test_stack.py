"""hr.stack and hr.compute: layouts, types, padding, outputs, memory, threads and processes."""

import multiprocessing
from concurrent.futures import ThreadPoolExecutor

import headrace as hr
import numpy as np
import pytest
import torch
from checks import assert_computes_to, jpeg, nchw, pillow

FILES = [jpeg(60 + 7 * seed, 50 - 3 * seed, seed, progressive=seed == 2) for seed in range(6)]
PICTURES = [pillow(data).convert("RGB") for data in FILES]
EXPECTED = nchw([image.resize((21, 17)) for image in PICTURES])


def resized():
    return hr.Batch(FILES).resize((21, 17))


@pytest.mark.parametrize("dtype", [None, "uint8", "float32", "float16", "bfloat16"])
@pytest.mark.parametrize("layout", ["NCHW", "NHWC"])
def test_layouts_and_types(layout, dtype, device):
    expected = torch.from_numpy(EXPECTED).to(getattr(torch, dtype or "uint8"))
    expected = expected if layout == "NCHW" else expected.permute(0, 2, 3, 1)
    tensor = hr.stack(resized(), device=device, dtype=dtype, layout=layout)
    assert (tensor.shape, tensor.dtype, tensor.failures) == (expected.shape, dtype or "uint8", [])
    assert tensor.device == hr.Device(device)
    each = hr.compute(resized(), device=device, dtype=dtype, layout=layout[1:])
    for result in (torch.from_dlpack(tensor), torch.stack([torch.from_dlpack(one) for one in each])):
        assert result.dtype == expected.dtype
        assert torch.equal(result.cpu(), expected)


def test_lists_of_mixed_kinds_and_clips(device):
    batch = resized()
    computed = batch[2]
    computed.load()
    clips = [(batch[0], PICTURES[1].resize((21, 17)), computed), batch[3:]]
    assert np.array_equal(hr.stack(clips, device=device).numpy(), EXPECTED.reshape(2, 3, 3, 17, 21))
    assert np.array_equal([one.numpy() for one in hr.compute(clips, device=device)], EXPECTED)
    assert np.array_equal(hr.stack(iter(batch), device=device).numpy(), EXPECTED)
    assert hr.compute([], device=device) == []


@pytest.mark.parametrize(
    ("dtype", "pad"), [("uint8", 0), ("uint8", 114), ("float32", -1.5), ("float16", 0.25)]
)
@pytest.mark.parametrize("layout", ["NCHW", "NHWC"])
def test_pad(layout, dtype, pad, device):
    expected = np.full((6, 50, 95, 3), pad, dtype)
    for row, image in zip(expected, PICTURES, strict=True):
        row[: image.height, : image.width] = image
    result = hr.stack(hr.Batch(FILES), device=device, dtype=dtype, layout=layout, pad=pad).numpy()
    assert np.array_equal(result, expected if layout == "NHWC" else expected.transpose(0, 3, 1, 2))


@pytest.mark.parametrize("dtype", [torch.uint8, torch.float16])
@pytest.mark.parametrize(
    "view",
    [
        lambda whole: whole.flatten()[1 : 1 + EXPECTED.size].view(EXPECTED.shape),
        lambda whole: whole.flatten()[: EXPECTED.size].view(6, 17, 21, 3).permute(0, 3, 1, 2),
        lambda whole: whole[::2, 1:, 2:19, 1:43:2],
    ],
    ids=["unaligned", "channels last", "strided"],
)
def test_out_is_filled_and_nothing_around_it(view, dtype, device):
    expected = torch.full((12, 4, 20, 44), 7, dtype=dtype)
    whole = expected.clone().to(device)
    view(expected).copy_(torch.from_numpy(EXPECTED))
    result = hr.stack(resized(), out=view(whole))
    assert np.array_equal(result.numpy(), EXPECTED)
    assert torch.equal(whole.cpu(), expected)


def test_out_may_be_a_numpy_array_or_an_earlier_result(device):
    array = np.zeros_like(EXPECTED)
    hr.stack(resized(), out=array)
    assert np.array_equal(array, EXPECTED)
    tensor = hr.stack(resized()[::-1], device=device)
    hr.stack(resized(), out=tensor)
    assert np.array_equal(tensor.numpy(), EXPECTED)


def test_streams(device):
    streams = [hr.Stream(device) for _ in range(3)]
    tensors = [hr.stack(resized(), stream=stream) for stream in streams * 4]
    assert all(np.array_equal(tensor.to("cpu").numpy(), EXPECTED) for tensor in tensors)


def test_a_batch_over_the_scratch_limit_runs_in_parts(device):
    files = [jpeg(320, 240, seed) for seed in range(8)]
    expected = [pillow(data).resize((50, 40)) for data in files] * 12
    batch = hr.Batch([bytes(bytearray(data)) for data in files * 12]).resize((50, 40))
    before, hr.settings.scratch_bytes = hr.settings.scratch_bytes, 4 << 20
    try:
        assert np.array_equal(hr.stack(batch, device=device).numpy(), nchw(expected))
        assert_computes_to(batch, expected, device)
    finally:
        hr.settings.scratch_bytes = before


def test_threads_call_at_once(device):
    def call(index):
        order = np.roll(np.arange(6), index)
        batch = hr.Batch([FILES[position] for position in order]).resize((21, 17))
        return np.array_equal(hr.stack(batch, device=device).numpy(), EXPECTED[order])

    with ThreadPoolExecutor(8) as pool:
        assert all(pool.map(call, range(200)))


def stack_on_cpu():
    return hr.stack(resized(), device="cpu").numpy()


@pytest.mark.filterwarnings("ignore:.*fork.*:DeprecationWarning")
def test_a_forked_child_computes_on_the_cpu_and_the_parent_goes_on(device):
    stack_on_cpu()
    before = hr.stack(resized(), device=device)
    with multiprocessing.get_context("fork").Pool(1) as pool:
        assert np.array_equal(pool.apply_async(stack_on_cpu).get(timeout=60), EXPECTED)
    assert np.array_equal(before.numpy(), EXPECTED)
    assert np.array_equal(hr.stack(resized(), device=device).numpy(), EXPECTED)
