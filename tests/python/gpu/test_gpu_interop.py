"""What only a real GPU shows: other libraries, and the order of work on streams."""

import ctypes
import itertools
import os
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import headrace as hr
import numpy as np
import pytest
import torch
from simulation import SOURCES
from tensor_support import Interface, address, assert_holds, sample

os.environ.setdefault("XLA_PYTHON_CLIENT_PREALLOCATE", "false")

# Each test has other pixels, so that stale memory is never right by chance.
seeds = itertools.count(1000)
PROTOCOLS = pytest.mark.parametrize("protocol", ["dlpack", "interface"])


@pytest.fixture(autouse=True)
def _on_a_gpu(device):
    if device == "cpu":
        pytest.skip("needs --device cuda")
    # Loading a kernel waits for the whole GPU, which would hide a missing wait.
    torch.cuda._sleep(1)
    torch.ones(4, dtype=torch.uint8, device=device).zero_()
    hr.stack(sample()[0], device=device)
    torch.cuda.synchronize()


def delay(stream):
    """Keeps any library's stream busy for about 0.15 s. Returns it as torch's, to ask whether it still is."""
    same = stream if isinstance(stream, torch.cuda.Stream) else torch.cuda.ExternalStream(stream.ptr)
    with torch.cuda.stream(same):
        torch.cuda._sleep(300_000_000)
    return same


class Torch:
    def __init__(self):
        self.stream, self.using, self.from_dlpack = torch.cuda.Stream, torch.cuda.stream, torch.from_dlpack
        self.from_interface = lambda array: torch.as_tensor(array, device="cuda")
        self.upload = lambda array: torch.from_numpy(array).cuda()
        self.download = lambda array: array.cpu().numpy()
        self.copy = lambda target, source: target.copy_(source)
        self.zero = lambda array: array.zero_()


class CuPy:
    """It only copies and fills, so CuPy need not compile a kernel."""

    def __init__(self):
        cupy = pytest.importorskip("cupy")
        now = cupy.cuda.get_current_stream
        self.stream, self.using = lambda: cupy.cuda.Stream(non_blocking=True), lambda stream: stream
        self.from_dlpack, self.from_interface, self.upload = cupy.from_dlpack, cupy.asarray, cupy.asarray
        self.download = cupy.asnumpy
        self.copy = lambda to, source: to.data.copy_from_device_async(source.data, source.nbytes, now())
        self.zero = lambda array: array.data.memset_async(0, array.nbytes, now())


@pytest.fixture(params=[Torch, CuPy])
def library(request):
    return request.param()


def zeros(library, like):
    array = library.upload(np.zeros(like.shape, like.dtype))
    torch.cuda.synchronize()
    return array


def assert_equal(library, array, expected):
    torch.cuda.synchronize()
    np.testing.assert_array_equal(library.download(array), expected)


def test_a_result_is_ready_on_the_stream_that_was_given(library):
    batch, pixels = sample(next(seeds))
    out, seen, stream = zeros(library, pixels), zeros(library, pixels), library.stream()
    with library.using(stream):
        delay(stream)
        library.zero(out)
        hr.stack(batch, stream=stream, out=out)
        library.copy(seen, out)
    assert_equal(library, seen, pixels)


@PROTOCOLS
def test_a_consumer_on_another_stream_waits_for_the_result(library, protocol):
    batch, pixels = sample(next(seeds))
    seen, slow, consumer = zeros(library, pixels), library.stream(), library.stream()
    delay(slow)
    tensor = hr.stack(batch, stream=slow)
    with library.using(consumer):
        array = (
            library.from_dlpack(tensor) if protocol == "dlpack" else library.from_interface(Interface(tensor))
        )
        library.copy(seen, array)
    assert_equal(library, seen, pixels)
    assert address(array) == address(tensor)


@PROTOCOLS
def test_we_wait_for_a_slow_producer(library, protocol):
    _, pixels = sample(next(seeds))
    source, array, stream = library.upload(pixels), zeros(library, pixels), library.stream()
    with library.using(stream):
        delay(stream)
        library.copy(array, source)
        # torch's interface names no stream, so the caller must.
        tensor = hr.Tensor(array) if protocol == "dlpack" else hr.Tensor(Interface(array), stream=stream)
    assert_holds(tensor, pixels)
    assert address(tensor) == address(array)


def test_memory_is_not_reused_under_a_slow_consumer(library):
    (first, pixels), (second, other_pixels) = sample(next(seeds)), sample(next(seeds))
    seen, slow, ours = zeros(library, pixels), library.stream(), hr.Stream(0)
    hr.empty_cache(0)
    tensor = hr.stack(first, stream=ours)
    place = address(tensor)
    ours.synchronize()
    with library.using(slow):
        array = library.from_dlpack(tensor)
        busy = delay(slow)
        library.copy(seen, array)
    del tensor, array
    reused = hr.stack(second, stream=ours)
    assert not busy.query(), "the consumer was not slow enough, or the call waited for it"
    assert address(reused) != place
    # Once the consumer's stream has been seen again, later work can wait for it.
    with library.using(slow):
        library.from_dlpack(reused)
    again = hr.stack(second, stream=ours)
    assert not busy.query(), "the consumer was not slow enough, or the call waited for it"
    assert address(again) == place
    assert_holds(again, other_pixels)
    assert_equal(library, seen, pixels)
    assert_holds(reused, other_pixels)


def test_their_memory_is_held_until_our_work_is_done(library):
    batch, pixels = sample(next(seeds))
    out, slow, blank = zeros(library, pixels), library.stream(), np.zeros(pixels.shape, np.uint8)
    delay(slow)
    hr.stack(batch, stream=slow, out=out)
    del out
    for fresh in [library.upload(blank) for _ in range(8)]:
        assert_equal(library, fresh, blank)


def test_an_array_outlives_its_tensor_and_a_tensor_its_array(library):
    batch, pixels = sample(next(seeds))
    array = library.from_dlpack(hr.stack(batch, device=0))
    tensor = hr.Tensor(library.upload(pixels))
    later = [(hr.stack(sample(next(seeds))[0], device=0), zeros(library, pixels)) for _ in range(4)]
    assert_equal(library, array, pixels)
    assert_holds(tensor, pixels)
    assert address(array) not in [address(ours) for ours, _ in later]


def test_changing_an_array_after_from_array_changes_nothing(library):
    pixels = np.random.default_rng(next(seeds)).integers(0, 256, (2000, 3000, 3), dtype=np.uint8)
    source, array, stream = library.upload(pixels), zeros(library, pixels), library.stream()
    with library.using(stream):
        delay(stream)
        library.copy(array, source)
        image = hr.from_array(array)
        library.zero(array)
    assert_holds(hr.stack([image], layout="NHWC"), pixels[None])


def test_numpy_gets_a_copy_on_the_host():
    batch, pixels = sample(next(seeds))
    slow = torch.cuda.Stream()
    delay(slow)
    tensor = hr.stack(batch, stream=slow)
    np.testing.assert_array_equal(np.from_dlpack(tensor, device="cpu"), pixels)
    np.testing.assert_array_equal(np.asarray(tensor), pixels)
    assert_holds(hr.Tensor(pixels).to(0), pixels)


def test_a_stream_of_cuda_core():
    gpu = pytest.importorskip("cuda.core").Device(0)
    gpu.set_current()
    batch, pixels = sample(next(seeds))
    stream = gpu.create_stream()
    for spelling in (stream, stream.handle, gpu.default_stream):
        tensor = hr.stack(batch, stream=spelling)
        assert tensor.device == hr.Device(gpu) == hr.Device(0)
        assert_holds(tensor, pixels)


def test_two_contexts_alternately_and_from_eight_threads(monkeypatch):
    monkeypatch.syspath_prepend(SOURCES)
    from raw_driver import Driver

    driver = Driver()
    driver.call("cuInit", 0)
    handle = driver.get("cuCtxCreate_v2", 0, 0)
    driver.get("cuCtxPopCurrent_v2")
    devices = [hr.Device(0), hr.Device.from_context(handle)]

    def work(seed):
        batch, pixels = sample(seed)
        before = driver.get("cuCtxGetCurrent").value
        for turn in range(seed, seed + 6):
            tensor = hr.stack(batch, stream=hr.Stream(devices[turn % 2]))
            assert tensor.device == devices[turn % 2]
            assert_holds(tensor.to(devices[1 - turn % 2]), pixels)
        assert driver.get("cuCtxGetCurrent").value == before

    work(next(seeds))
    with ThreadPoolExecutor(8) as threads:
        list(threads.map(work, itertools.islice(seeds, 8)))
    batch, pixels = sample(next(seeds))
    with pytest.raises(hr.DeviceError, match=r"cuda:0 \(context .* is on cuda:0;"):
        hr.stack(batch, device=devices[0], stream=hr.Stream(devices[1]))
    driver.call("cuCtxPushCurrent_v2", handle)
    try:
        tensor = hr.stack(batch)
        assert tensor.device == devices[1]
        assert_holds(tensor, pixels)
    finally:
        driver.call("cuCtxPopCurrent_v2", ctypes.byref(ctypes.c_void_p()))
    for device in devices:
        hr.empty_cache(device)
    driver.call("cuCtxDestroy_v2", handle)
    assert_holds(hr.stack(batch, device=0), pixels)


def test_forks_and_an_exit_while_daemon_threads_work():
    code = "import fork_support"
    subprocess.run(
        [sys.executable, "-c", f"{code}; fork_support.fork_while_busy([0, 0], 2)"], check=True, timeout=60
    )


@PROTOCOLS
def test_jax_both_ways(protocol):
    jax = pytest.importorskip("jax")
    gpu = jax.devices("gpu")[0]
    (batch, pixels), (_, theirs) = sample(next(seeds)), sample(next(seeds))
    array, slow = jax.device_put(theirs, gpu), torch.cuda.Stream()
    # JAX's interface names no stream.
    tensor = hr.Tensor(array if protocol == "dlpack" else Interface(array.block_until_ready()))
    assert address(tensor) == array.unsafe_buffer_pointer()
    del array
    assert_holds(tensor, theirs)

    delay(slow)
    tensor = hr.stack(batch, stream=slow)
    if protocol == "dlpack":
        array = jax.numpy.from_dlpack(tensor)
        assert array.unsafe_buffer_pointer() == address(tensor)
        del tensor
    else:
        array = jax.numpy.asarray(Interface(tensor))
    np.testing.assert_array_equal(np.asarray(array), pixels)
