"""The real CUDA back end on eight simulated GPUs: threads, contexts, streams and memory."""

import ctypes
import random
import weakref
from concurrent.futures import ThreadPoolExecutor
from types import SimpleNamespace

import headrace as hr
import pytest
from simulation import assert_clean, counters, run
from tensor_support import Interface, address, assert_holds, sample
from waiting import eventually

PHYSICAL = [1, 3, 5, 7, 0, 2, 4, 6]


def raw():
    from raw_driver import Driver

    driver = Driver()
    driver.call("cuInit", 0)
    return driver


def current(driver):
    return driver.get("cuCtxGetCurrent").value


def pushed_context(driver, ordinal):
    return driver.get("cuCtxCreate_v2", 0, ordinal)


def every_gpu_from_every_thread():
    driver = raw()

    def work(seed):
        own = pushed_context(driver, seed).value if seed % 2 else None
        batch, pixels = sample(seed)
        for ordinal in random.Random(seed).sample(range(8), 8):
            tensor = hr.stack(batch, stream=hr.Stream(ordinal))
            assert tensor.device == hr.Device(ordinal)
            assert_holds(tensor.to((ordinal + seed) % 8), pixels)
            assert_holds(hr.Tensor(Interface(tensor)), pixels)
            assert current(driver) == own

    with ThreadPoolExecutor(8) as threads:
        for job in [threads.submit(lambda s=seed: in_new_thread(work, s)) for seed in range(8)]:
            job.result()
    assert_clean(range(8))


def in_new_thread(function, *args):
    with ThreadPoolExecutor(1) as thread:
        return thread.submit(function, *args).result()


def only_the_gpu_that_was_asked_for():
    batch, pixels = sample()
    tensor = hr.stack(batch, device=5)
    assert_holds(tensor, pixels)
    tensor.__dlpack__()
    hr.stack([hr.from_array(hr.compute(batch, device=5, layout="HWC")[0])])
    assert hr.memory_info(0).reserved == 0
    hr.empty_cache(1)
    assert current(raw()) is None
    assert_clean([PHYSICAL[5]])


def pushed_contexts_also_destroyed_and_made_again():
    driver, (batch, pixels) = raw(), sample()
    handle = pushed_context(driver, 2)
    old = hr.stack(batch)
    assert old.device == hr.Device.from_context(handle) != hr.Device(2)
    assert_holds(old, pixels)
    driver.call("cuCtxDestroy_v2", handle)
    assert pushed_context(driver, 2).value == handle.value
    assert_holds(hr.stack(batch), pixels)
    with pytest.raises(hr.DeviceError, match="destroyed"):
        old.numpy()
    del old
    assert counters().live_contexts == {PHYSICAL[2]: 1}
    assert_clean([PHYSICAL[2]])


def memory_lent_to_a_context_that_is_made_again():
    driver, (batch, pixels) = raw(), sample()
    for _ in range(3):
        handle = pushed_context(driver, 0)
        tensor = hr.stack(batch, device=0)
        assert_holds(tensor, pixels)
        tensor.__dlpack__(stream=driver.get("cuStreamCreate", 1).value)
        del tensor
        hr.stack(batch, device=0).__dlpack__()
        driver.call("cuCtxDestroy_v2", handle)
    assert_clean([PHYSICAL[0]])


def wrong_devices_are_named_and_the_next_call_works():
    batch, pixels = sample()
    on_one = hr.stack(batch, device=1)
    image = hr.from_array(hr.compute(batch, device=1, layout="HWC")[0])
    for call in [
        lambda: hr.stack(batch, device=2, stream=hr.Stream(1)),
        lambda: hr.compute(batch, device=2, stream=hr.Stream(1).handle),
        lambda: hr.stack(batch, device=2, out=on_one),
        lambda: hr.stack(batch, stream=hr.Stream(2), out=Interface(on_one)),
        lambda: hr.stack(batch, stream=hr.Stream(2), out=Capsule(on_one)),
        lambda: hr.stack([image], device=2),
        lambda: hr.Tensor(Interface(on_one), stream=hr.Stream(2)),
        lambda: on_one.to(2, stream=hr.Stream(1)),
        lambda: on_one.to(1, stream=hr.Stream(2)),
    ]:
        with pytest.raises(hr.DeviceError, match=r"cuda:1.*cuda:2|cuda:2.*cuda:1"):
            call()
        assert_holds(hr.stack(batch, device=2), pixels)
    assert_clean([PHYSICAL[1], PHYSICAL[2]])


class Capsule:
    """Shows only DLPack of an array. Like torch, it refuses the per-thread default stream."""

    def __init__(self, array):
        self.array = array
        self.__dlpack_device__ = array.__dlpack_device__

    def __dlpack__(self, *, stream=None, **options):
        assert stream not in (0, 2)
        return self.array.__dlpack__(stream=stream, **options)


def copies_are_direct_between_peers_only():
    batch, pixels = sample()
    tensor = hr.stack(batch, device=0)
    for ordinal, copies in [(1, (1, 0)), (2, (1, 1))]:
        assert_holds(tensor.to(ordinal), pixels)
        assert (counters().direct_peer_copies, counters().staged_peer_copies) == copies
    assert_clean(PHYSICAL[:3])


def streams_of_other_libraries():
    driver, (batch, pixels) = raw(), sample()
    own = hr.Stream(3)
    handle = own.handle
    for stream in [
        handle,
        ctypes.c_void_p(handle),
        SimpleNamespace(cuda_stream=handle, device_index=3),  # torch
        SimpleNamespace(cuda_stream=0, device_index=3, __cuda_stream__=lambda: (0, 0)),
        SimpleNamespace(ptr=handle, device_id=3),  # CuPy
        SimpleNamespace(handle=handle),  # pycuda
        SimpleNamespace(__cuda_stream__=lambda: (0, handle)),  # cuda.core
    ]:
        tensor = hr.stack(batch, stream=stream)
        assert tensor.device == hr.Device(3)
        assert_holds(tensor, pixels)
    for default in [0, 1, 2, SimpleNamespace(ptr=0, device_id=-1)]:
        out = hr.stack(sample(1)[0], device=3)
        assert address(hr.stack(batch, stream=default, out=Capsule(out))) == address(out)
        assert_holds(out, pixels)
    with pytest.raises(TypeError, match="must be a stream of"):
        hr.stack(batch, stream="fast")
    assert current(driver) is None
    assert_clean([PHYSICAL[3]])


def foreign_memory_is_given_back_without_another_call():
    batch, _ = sample()
    out = Interface(hr.stack(batch, device=0))
    alive = weakref.ref(out)
    hr.stack(batch, out=out)
    del out
    assert eventually(lambda: alive() is None)
    assert_clean([PHYSICAL[0]])


@pytest.mark.parametrize(
    "scenario",
    [
        every_gpu_from_every_thread,
        only_the_gpu_that_was_asked_for,
        pushed_contexts_also_destroyed_and_made_again,
        memory_lent_to_a_context_that_is_made_again,
        wrong_devices_are_named_and_the_next_call_works,
        copies_are_direct_between_peers_only,
        streams_of_other_libraries,
        foreign_memory_is_given_back_without_another_call,
    ],
)
def test_with_kernels(scenario):
    run(scenario, execute=True)


def out_of_memory_then_a_working_call():
    batch, _ = sample(count=1)
    kept = []
    with pytest.raises(hr.OutOfMemoryError, match="cuda:0 is out of memory"):
        kept.extend(hr.stack(batch.resize((1024, 1024)), device=0) for _ in range(64))
    assert len(kept) > 10
    kept.clear()
    assert hr.stack(batch.resize((3000, 3000)), device=0).shape == (1, 3, 3000, 3000)
    hr.empty_cache(0)
    assert counters().bytes_allocated == {}
    assert hr.memory_info(0).reserved == 0
    assert_clean([PHYSICAL[0]])


def the_scratch_limit_holds_over_threads():
    hr.settings.scratch_bytes = limit = 8 << 20
    batch = hr.Batch([sample(count=1)[0][0]] * 64).resize((300, 300)).resize((4, 4))
    outs = [hr.stack(batch, device=0) for _ in range(8)]
    with ThreadPoolExecutor(8) as threads:
        list(threads.map(lambda out: [hr.stack(batch, out=out) for _ in range(10)], outs))
    info = hr.memory_info(0)
    assert limit / 8 < info.peak - info.in_use <= limit
    assert_clean([PHYSICAL[0]])


def launches_do_not_grow_with_the_batch():
    def launches(count):
        before = sum(counters().launches.values())
        hr.stack(sample(count=count)[0], device=0)
        return sum(counters().launches.values()) - before

    assert 0 < launches(200) <= launches(2)


@pytest.mark.parametrize(
    "scenario",
    [
        out_of_memory_then_a_working_call,
        the_scratch_limit_holds_over_threads,
        launches_do_not_grow_with_the_batch,
    ],
)
def test_on_a_small_gpu(scenario):
    run(scenario, memory_mib=64)
