"""The real CUDA back end on the simulated driver: graph captures, and memory that slow streams still use."""

import ctypes
import io
import multiprocessing
import os
import threading
import time
import weakref

import headrace as hr
import numpy as np
import PIL.Image
import pytest
from simulation import assert_clean, counters, run
from support import encode, noise_photo
from tensor_support import Interface, address, assert_holds, sample
from test_simulated_contexts import Capsule, in_new_thread, raw
from waiting import eventually


def started():
    """The driver, with GPU 0's primary context current."""
    driver = raw()
    driver.call("cuCtxSetCurrent", driver.get("cuDevicePrimaryCtxRetain", 0))
    return driver


def new_stream(driver, blocking=False):
    return driver.get("cuStreamCreate", 0 if blocking else 1)


class SlowWork:
    """Work on a stream that ends only when the host waits for it."""

    def __init__(self, driver, stream):
        self._library = driver.library
        self._number = ctypes.c_long(self._library.headrace_sim_queue_slow_work(stream))

    def is_pending(self):
        return bool(self._library.headrace_sim_is_pending(self._number))

    def is_before_the_last_launch(self):
        return bool(self._library.headrace_sim_last_launch_follows(self._number))


def use_everything(stream=None):
    """Each path that allocates, frees, waits or asks about an event."""
    (batch, pixels), device = sample(), hr.Device(0)
    for _ in range(2):
        tensor = hr.stack(batch, stream=stream, device=device)
        tensor.__dlpack__()
    out = Interface(tensor)
    alive = weakref.ref(out)
    hr.stack(batch, stream=stream, out=Capsule(tensor))
    hr.memory_info(device)
    if stream is None:
        hr.stack(batch, out=out)
        hr.stack([hr.from_array(hr.compute(batch, device=device, layout="HWC")[0])])
        sender, receiver = multiprocessing.Pipe()
        sender.send(tensor)
        assert_holds(receiver.recv(), pixels)
    del out
    assert eventually(lambda: alive() is None)
    hr.empty_cache(device)
    return tensor, pixels


def other_threads_leave_a_capture_valid():
    driver = started()
    stream = new_stream(driver)
    for mode in "global", "thread_local":  # The first also meets the loading of the kernels.
        with driver.capturing(stream, mode):
            assert_holds(*in_new_thread(use_everything))
    assert_clean([1])


def the_capturing_thread_may_use_other_streams():
    driver = started()
    with driver.capturing(new_stream(driver), "global"):
        assert_holds(*use_everything())
        # Its own mode is as it was.
        mode = ctypes.c_int(0)
        driver.call("cuThreadExchangeStreamCaptureMode", ctypes.byref(mode))
        assert mode.value == 0
    assert_clean([1])


def a_capturing_stream_is_refused_and_later_calls_work():
    driver, (batch, pixels) = started(), sample()
    stream, out = new_stream(driver), hr.stack(sample(1)[0], device=0)
    for mode in "global", "relaxed":
        with driver.capturing(stream, mode):
            for call in [
                lambda: hr.stack(batch, stream=stream),
                lambda: hr.stack(batch, stream=stream, out=out),
                lambda: hr.stack(batch, stream=stream, out=Capsule(out)),
                lambda: hr.compute(batch, stream=stream),
                lambda: hr.Tensor(Capsule(out), stream=stream),
                lambda: out.to("cpu", stream=stream),
            ]:
                with pytest.raises(hr.DeviceError, match="capturing a CUDA graph"):
                    call()
            out.__dlpack__(stream=stream.value)
        assert_holds(hr.stack(batch, stream=stream, out=out), pixels)
    assert_clean([1])


def a_blocking_streams_capture_is_safe_from_the_legacy_stream():
    driver, (batch, pixels) = started(), sample()
    hr.stack(batch, device=0).__dlpack__()
    with driver.capturing(new_stream(driver, blocking=True), "global"):
        tensor, _ = in_new_thread(use_everything, hr.Stream(0))
        with pytest.raises(hr.DeviceError, match="pass another stream"):
            in_new_thread(hr.stack, batch)
    assert_holds(tensor, pixels)
    assert_clean([1])


def a_stream_of_a_green_context_takes_the_primary_ones_memory():
    driver, (batch, pixels) = started(), sample()
    if not driver.has("cuGreenCtxStreamCreate"):
        return
    stream = driver.get("cuGreenCtxStreamCreate", driver.get("cuGreenCtxCreate", None, 0, 1), 1, 0)
    out = hr.stack(sample(1)[0], device=0)
    assert hr.stack(batch, stream=stream, out=Capsule(out)).device == hr.Device(0)
    assert_holds(out, pixels)
    assert_clean([1])


def managed_memory_is_taken_as_the_gpus():
    batch, pixels = sample()
    out = hr.stack(sample(1)[0], device=2)
    managed = Capsule(out)
    managed.__dlpack_device__ = lambda: (13, 2)
    hr.stack(batch, out=managed)
    assert_holds(out, pixels)


def test_captures_and_kinds_of_streams():
    run(
        each,
        other_threads_leave_a_capture_valid,
        the_capturing_thread_may_use_other_streams,
        a_capturing_stream_is_refused_and_later_calls_work,
        a_blocking_streams_capture_is_safe_from_the_legacy_stream,
        a_stream_of_a_green_context_takes_the_primary_ones_memory,
        managed_memory_is_taken_as_the_gpus,
        execute=True,
    )


def map_batches_prepares_ahead_during_a_capture():
    from headrace.dask._batches import _Job, _results

    driver, capturing = started(), threading.Event()
    stream = new_stream(driver, blocking=True)
    files = [encode(noise_photo(16, 16, seed)) for seed in range(3)]

    def transform(batch):
        if len(batch) == 2:
            assert capturing.wait(20)
        return batch

    def function(tensor):
        if not capturing.is_set():
            before = sum(counters().launches.values())
            with driver.capturing(stream, "global"):
                capturing.set()
                assert eventually(lambda: sum(counters().launches.values()) > before)
                time.sleep(0.05)
        return tensor.numpy()

    job = _Job(transform, function, None, 0, None, "raise", os.getcwd())
    made = np.concatenate(_results(job, [(0, files[:1]), (1, files[1:])]))
    np.testing.assert_array_equal(made.transpose(0, 2, 3, 1), [PIL.Image.open(io.BytesIO(f)) for f in files])
    assert_clean([1])


def test_map_batches_prepares_ahead_during_a_capture():
    pytest.importorskip("distributed")
    run(map_batches_prepares_ahead_during_a_capture, execute=True)


def each(*scenarios):
    for scenario in scenarios:
        scenario()
        hr.empty_cache(0)


def place_of(tensor):
    """Its address, without showing the library any stream."""
    pointer = ctypes.PYFUNCTYPE(ctypes.c_void_p, ctypes.py_object, ctypes.c_char_p)
    capsule = tensor.__dlpack__(stream=-1)
    return ctypes.c_void_p.from_address(
        pointer(("PyCapsule_GetPointer", ctypes.pythonapi))(capsule, b"dltensor")
    ).value


def reuse_follows_a_consumer_without_a_wait_on_the_host():
    driver, (batch, _) = started(), sample()
    for consumer in new_stream(driver), ctypes.c_void_p(1), ctypes.c_void_p(2):
        ours = hr.Stream(0)
        tensor = hr.stack(batch, stream=ours)
        place = place_of(tensor)
        tensor.__dlpack__(stream=consumer.value)
        reading = SlowWork(driver, consumer)
        del tensor
        second = hr.stack(batch, stream=ours)
        assert place_of(second) != place
        second.__dlpack__(stream=consumer.value)
        assert place_of(hr.stack(batch, stream=ours)) == place
        assert reading.is_before_the_last_launch()
        assert reading.is_pending()
        del second
        hr.empty_cache(0)


def reuse_follows_the_stream_of_the_call():
    driver, (batch, _) = started(), sample()
    stream = new_stream(driver)
    tensor = hr.stack(batch, stream=stream)
    place, reading = place_of(tensor), SlowWork(driver, stream)
    del tensor
    kept = hr.stack(batch, stream=hr.Stream(0))
    assert place_of(kept) != place
    assert place_of(hr.stack(batch, stream=stream)) == place
    assert reading.is_before_the_last_launch()


def the_per_thread_stream_is_another_in_each_thread():
    batch, _ = sample()
    place = in_new_thread(lambda: place_of(hr.stack(batch, stream=2, device=0)))
    assert place_of(hr.stack(batch, stream=2, device=0)) != place


def reuse_follows_our_own_work_on_another_stream():
    driver, (batch, _) = started(), sample()
    first, second = new_stream(driver), new_stream(driver)
    made = hr.stack(batch, stream=first)
    place = place_of(made)
    hr.stack(batch, stream=second, out=made)
    del made
    assert place_of(hr.stack(batch, stream=first)) != place


def streams_that_are_destroyed_are_not_touched_and_keep_little():
    driver, (batch, _) = started(), sample(count=1)
    large = batch.resize((3000, 3000))
    for _ in range(12):
        stream = new_stream(driver)
        hr.stack(large, device=0).__dlpack__(stream=stream.value)
        driver.call("cuStreamDestroy_v2", stream)
    assert hr.memory_info(0).reserved - hr.memory_info(0).in_use < 12 * 27e6 * 0.75
    hr.empty_cache(0)
    assert counters().bytes_allocated == {}
    assert_clean([1])


def freeing_waits_for_a_consumer_in_another_context():
    driver, (batch, _) = started(), sample()
    tensor = hr.stack(batch, device=0)
    driver.get("cuCtxCreate_v2", 0, 0)
    stream = new_stream(driver)
    tensor.__dlpack__(stream=stream.value)
    reading = SlowWork(driver, stream)
    del tensor
    hr.empty_cache(0)
    assert not reading.is_pending()
    driver.get("cuCtxPopCurrent_v2")


def a_received_tensor_is_unmapped_after_its_consumer():
    driver, (batch, _) = started(), sample()
    sender, receiver = multiprocessing.Pipe()
    sender.send(hr.stack(batch, device=0))
    tensor, stream = receiver.recv(), new_stream(driver)
    place = ctypes.c_void_p(address(tensor))
    tensor.__dlpack__(stream=stream.value)
    reading = SlowWork(driver, stream)
    del tensor
    with driver.capturing(new_stream(driver), "global"):
        assert eventually(
            lambda: driver.code("cuPointerGetAttribute", ctypes.byref(ctypes.c_int()), 9, place) != "SUCCESS"
        )
    assert not reading.is_pending()


def from_array_returns_after_its_copy():
    driver, (batch, _) = started(), sample()
    array = Interface(hr.compute(batch, device=0, layout="HWC")[0])
    writing = SlowWork(driver, None)
    hr.from_array(array)
    assert not writing.is_pending()


def test_memory_that_slow_streams_use():
    run(
        each,
        reuse_follows_a_consumer_without_a_wait_on_the_host,
        reuse_follows_the_stream_of_the_call,
        the_per_thread_stream_is_another_in_each_thread,
        reuse_follows_our_own_work_on_another_stream,
        streams_that_are_destroyed_are_not_touched_and_keep_little,
        freeing_waits_for_a_consumer_in_another_context,
        a_received_tensor_is_unmapped_after_its_consumer,
        from_array_returns_after_its_copy,
    )
