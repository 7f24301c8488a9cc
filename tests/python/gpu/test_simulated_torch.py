"""The real torch beside the real CUDA back end, on simulated GPUs. torch's own kernels cannot run there."""

import ctypes
import os

import headrace as hr
import pytest
import simulation
from simulation import assert_clean
from tensor_support import Interface, assert_holds, sample
from test_simulated_contexts import PHYSICAL, current, in_new_thread, raw
from test_simulated_streams import SlowWork
from versions import is_before


def tensors_of_any_gpu_are_taken_in_any_thread(torch):
    from headrace.compat import cvcuda
    from headrace.torch import collate, stack, to_device

    batch, pixels = sample()

    def use(ordinal):
        out = torch.empty(pixels.shape, dtype=torch.uint8, device=ordinal)
        before = torch.cuda.current_device(), current(raw())
        hr.stack(batch, out=out)
        assert_holds(hr.Tensor(out), pixels)
        assert hr.from_array(out[0].permute(1, 2, 0)).size == (24, 16)
        assert cvcuda.as_tensor(out, "NCHW").shape == pixels.shape
        assert (torch.cuda.current_device(), current(raw())) == before
        for made in (
            collate(list(batch)).to(out.device),
            stack(batch, device=ordinal),
            to_device(batch, ordinal),
        ):
            assert made.device == out.device
            assert_holds(hr.Tensor(made), pixels)

    for ordinal in 1, 2:
        use(ordinal)
        in_new_thread(use, ordinal)
    assert_clean([PHYSICAL[1], PHYSICAL[2]])


def a_rank_keeps_its_gpu(torch):
    def after_touching(*ordinals):
        found = [hr.default_device()]
        for ordinal in ordinals:
            torch.empty(1, device=ordinal)
            found.append(hr.default_device())
        return set(found)

    def after_choosing(ordinal):
        torch.cuda.set_device(ordinal)
        return after_touching(0, 1)

    os.environ["LOCAL_RANK"] = "1"
    assert in_new_thread(after_touching, 2, 1, 0, 1, 2) == {hr.Device(1)}
    assert in_new_thread(after_choosing, 2) == {hr.Device(2)}
    os.environ["LOCAL_RANK"] = "11"  # More ranks than GPUs, so the script must choose.
    if not is_before("torch", "2.5"):  # There, choosing GPU 0 leaves no trace.
        assert in_new_thread(after_choosing, 0) == {hr.Device(0)}
    del os.environ["LOCAL_RANK"]


def the_loader_leaves_the_loops_capture_valid(torch):
    from headrace.torch import DataLoader

    images = [sample(seed, 1) for seed in range(4)]
    driver, stream = raw(), ctypes.c_void_p(torch.cuda.Stream().cuda_stream)
    loader = DataLoader(
        [(batch[0], seed) for seed, (batch, _) in enumerate(images)], device=0, pin_memory=True
    )
    with driver.capturing(stream, "global"):
        batches = list(loader)
    for (made, label), (_, pixels) in zip(batches, images, strict=True):
        assert label.is_pinned()
        assert_holds(hr.Tensor(made), pixels)


def torchs_capturing_stream_is_refused(torch):
    from headrace.torch import stack

    (batch, pixels), driver, stream = sample(), raw(), torch.cuda.Stream()
    out = stack(sample(1)[0], device=0)
    with torch.cuda.stream(stream), driver.capturing(ctypes.c_void_p(stream.cuda_stream), "global"):
        for function in stack, hr.stack:
            with pytest.raises(hr.DeviceError, match="capturing a CUDA graph"):
                function(batch, out=out)
    assert_holds(hr.Tensor(stack(batch, out=out)), pixels)


def an_interface_without_a_stream_is_ready_on_torchs(torch):
    (batch, pixels), stream = sample(), torch.cuda.Stream(0)
    out = torch.empty(pixels.shape, dtype=torch.uint8, device=0)
    with torch.cuda.stream(stream):
        writing = SlowWork(raw(), ctypes.c_void_p(stream.cuda_stream))
        hr.stack(batch, out=Interface(out))
    assert writing.is_before_the_last_launch()
    stream.synchronize()


def new_tensors_follow_the_work_on_torchs_stream(torch):
    from headrace.torch import to_device

    (batch, pixels), stream = sample(), torch.cuda.Stream(0)
    handle = ctypes.c_void_p(stream.cuda_stream)
    with torch.cuda.stream(stream):
        earlier = SlowWork(raw(), handle)
        made = to_device(batch, 0)
        assert earlier.is_before_the_last_launch()
        stream.synchronize()
        assert_holds(hr.Tensor(made), pixels)
        with raw().capturing(handle, "global"), pytest.raises(hr.DeviceError, match="capturing a CUDA graph"):
            to_device(batch, 0)


def memory_that_is_idle_in_torchs_cache_is_used(torch):
    (batch, pixels), driver = sample(), raw()
    torch.cuda.set_device(3)
    out = torch.empty(pixels.shape, dtype=torch.uint8, device=3)
    for call in lambda: hr.stack(batch, device=3), lambda: hr.stack(batch, out=out):
        hr.empty_cache(3)
        idle = torch.empty(12 << 20, dtype=torch.uint8, device=3)
        rest = driver.get("cuMemAlloc_v2", driver.get("cuMemGetInfo_v2", None, kind=ctypes.c_size_t))
        with pytest.raises(hr.OutOfMemoryError):
            in_new_thread(call)
        del idle
        assert_holds(in_new_thread(call), pixels)
        driver.call("cuMemFree_v2", rest)


def beside_torch():
    import torch

    torch.cuda._queued_calls.clear()  # They check the GPUs' properties, which the simulated runtime lacks.
    for scenario in [
        tensors_of_any_gpu_are_taken_in_any_thread,
        a_rank_keeps_its_gpu,
        the_loader_leaves_the_loops_capture_valid,
        torchs_capturing_stream_is_refused,
        an_interface_without_a_stream_is_ready_on_torchs,
        new_tensors_follow_the_work_on_torchs_stream,
        memory_that_is_idle_in_torchs_cache_is_used,
    ]:
        scenario(torch)
    assert_clean(PHYSICAL[:4])


def test_beside_torch():
    simulation.run_beside_torch(beside_torch, execute=True, memory_mib=256)
