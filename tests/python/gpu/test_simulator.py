"""The simulated driver catches planted faults, and models what one real GPU cannot show."""

import ctypes as c
import os
import socket
import sys
from concurrent.futures import ThreadPoolExecutor

import pytest
import simulation
from simulation import assert_clean, counters

sys.path.append(str(simulation.SOURCES))
from raw_driver import FILE_DESCRIPTOR, Context, Driver, in_fork, size

PCI_ORDER = {"CUDA_DEVICE_ORDER": "PCI_BUS_ID"}


def second_rank(fault):
    """A small library that has worked on GPU 0 now works on GPU 1, perhaps with something that it kept."""
    d = Driver()
    first, second = Context(d, 0, primary=True), Context(d, 1, primary=True)
    if fault is not None:
        setattr(second, fault, getattr(first, fault))
    codes = (
        d.launch(second.function, second.stream, second.memory),
        d.code("cuEventRecord", second.event, second.stream),
    )
    return codes, counters()


@pytest.mark.parametrize(
    ("fault", "expected"),
    [
        ("function", ("INVALID_HANDLE", "SUCCESS")),
        ("event", ("SUCCESS", "INVALID_HANDLE")),
        ("stream", ("INVALID_HANDLE", "INVALID_HANDLE")),
        ("memory", ("ILLEGAL_ADDRESS", "SUCCESS")),
    ],
)
def test_catches_what_is_cached_across_contexts(fault, expected):
    codes, seen = simulation.run(second_rank, fault, env=PCI_ORDER)
    assert codes == expected
    assert seen.rejected_calls == 2 - expected.count("SUCCESS")
    assert fault in seen.last_rejection
    assert "GPU 0" in seen.last_rejection
    assert "GPU 1" in seen.last_rejection


def test_accepts_the_same_work_without_a_fault():
    codes, seen = simulation.run(second_rank, None, env=PCI_ORDER)
    assert codes == ("SUCCESS", "SUCCESS")
    assert (seen.rejected_calls, seen.launches, seen.bytes_allocated) == (0, {1: 1}, {0: 1024, 1: 1024})


def restore_device_zero():
    d = Driver()
    Context(d, 3, primary=True)
    assert_clean([3])
    d.get("cuDevicePrimaryCtxRetain", 0)
    assert counters().live_contexts == {0: 1, 3: 1}
    d.call("cuDevicePrimaryCtxRelease_v2", 0)
    assert counters().live_contexts == {3: 1}
    with pytest.raises(AssertionError, match=r"made on GPUs \[0, 3\]"):
        assert_clean([3])


def test_catches_a_stray_context_on_gpu_0_even_if_it_is_released():
    simulation.run(restore_device_zero, env=PCI_ORDER)


def use_destroyed_things():
    d = Driver()
    a, b = Context(d), Context(d)
    assert d.launch(b.function, b.stream, a.memory) == "ILLEGAL_ADDRESS"
    assert d.code("cuMemsetD8Async", b.memory, 0, size(1025), b.stream) == "INVALID_VALUE"
    d.call("cuEventDestroy_v2", b.event)
    d.call("cuMemFree_v2", b.memory)
    assert d.code("cuEventRecord", b.event, b.stream) == "INVALID_HANDLE"
    assert d.code("cuMemFree_v2", b.memory) == "INVALID_VALUE"
    d.call("cuCtxDestroy_v2", a.handle)
    assert d.code("cuStreamQuery", a.stream) == "INVALID_HANDLE"
    assert d.code("cuCtxPushCurrent_v2", a.handle) == "CONTEXT_IS_DESTROYED"
    assert d.code("cuMemAlloc_v2", c.byref(c.c_void_p()), size(3 << 20)) == "OUT_OF_MEMORY"
    return counters()


def test_catches_overruns_and_destroyed_handles():
    seen = simulation.run(use_destroyed_things, memory_mib=2)
    assert (seen.rejected_calls, seen.live_streams, seen.live_events, seen.bytes_allocated) == (6, 1, 0, {})


def nvml_uuids():
    """Every GPU's UUID in NVML's order, then those of the MIG instances."""
    nvml, handle, text = c.CDLL("libnvidia-ml.so.1"), c.c_void_p(), c.create_string_buffer(96)
    assert nvml.nvmlInit_v2() == 0
    gpus, instances = [], []
    while nvml.nvmlDeviceGetHandleByIndex_v2(len(gpus), c.byref(handle)) == 0:
        gpus.append(handle.value)
    for gpu in gpus:
        for index in range(7):
            if nvml.nvmlDeviceGetMigDeviceHandleByIndex(c.c_void_p(gpu), index, c.byref(handle)) == 0:
                instances.append(handle.value)
    return [
        text.value.decode() for h in gpus + instances if nvml.nvmlDeviceGetUUID(c.c_void_p(h), text, 96) == 0
    ]


def places_in_nvml(visible):
    uuids = nvml_uuids()
    assert not counters().initialized
    if visible is not None:
        os.environ["CUDA_VISIBLE_DEVICES"] = visible.format(*uuids)
    d = Driver()
    d.call("cuInit", 0)
    os.environ["CUDA_VISIBLE_DEVICES"] = ""
    return [[uuid[4:] for uuid in uuids].index(d.uuid(ordinal)) for ordinal in range(d.count())]


@pytest.mark.parametrize(
    ("visible", "settings", "expected"),
    [
        (None, {}, [1, 3, 5, 7, 0, 2, 4, 6]),
        (None, {"env": PCI_ORDER}, list(range(8))),
        (None, {"same_model": True, "gpus": 3}, [0, 1, 2]),
        ("4,0,8,1", {}, [0, 1]),
        ("{6},{2:.10},GPU-,{3}", {}, [6, 2]),
        ("{9}", {"mig": 2}, [9]),
    ],
)
def test_ordinals(visible, settings, expected):
    assert simulation.run(places_in_nvml, visible, **settings) == expected


def copy_between_gpus():
    d = Driver()
    near, far, home = Context(d, 1), Context(d, 4), Context(d, 0)
    assert d.code("cuCtxEnablePeerAccess", far.handle, 0) == "PEER_ACCESS_UNSUPPORTED"
    assert d.launch(home.function, None, near.memory) == "ILLEGAL_ADDRESS"
    d.call("cuCtxEnablePeerAccess", near.handle, 0)
    assert d.launch(home.function, None, near.memory) == "SUCCESS"
    d.call("cuMemcpyHtoD_v2", home.memory, b"sent", size(4))
    for other in near, far:
        d.call("cuMemcpyPeerAsync", other.memory, other.handle, home.memory, home.handle, size(4), None)
        assert d.read(other.memory, 4) == b"sent"
    return counters()


def test_only_peers_reach_each_other():
    seen = simulation.run(copy_between_gpus, env=PCI_ORDER)
    assert (seen.direct_peer_copies, seen.staged_peer_copies) == (1, 1)


def share_between_processes():
    def send(channel):
        os.environ["CUDA_VISIBLE_DEVICES"] = "2"
        Context(d)
        handle = d.create_shareable(0)
        d.call("cuMemcpyHtoD_v2", d.map(handle, 0), b"sent", size(4))
        socket.send_fds(channel, [b"."], [d.export(handle)])

    d = Driver()
    sender, receiver = socket.socketpair()
    in_fork(send, sender)
    _, (file,), _, _ = socket.recv_fds(receiver, 1, 1)
    Context(d, 2)
    address = d.map(d.get("cuMemImportFromShareableHandle", c.c_void_p(file), FILE_DESCRIPTOR), 2)
    return d.read(address, 5)


def test_shared_memory_outlives_its_sender_and_starts_as_junk():
    assert simulation.run(share_between_processes) == b"sent\xcd"


def launch_from_threads():
    def work(ordinal):
        context = Context(d, ordinal, primary=True)
        return {d.launch(context.function, context.stream, context.memory) for _ in range(500)}

    d = Driver()
    with ThreadPoolExecutor(8) as pool:
        assert list(pool.map(work, range(8))) == [{"SUCCESS"}] * 8
    assert d.get("cuCtxGetCurrent").value is None
    return counters().launches


def test_each_thread_has_its_own_current_context():
    assert simulation.run(launch_from_threads) == dict.fromkeys(range(8), 500)


def test_old_driver():
    source = """
        from raw_driver import Driver, c
        result = Driver().get("cuDriverGetVersion", kind=c.c_int).value
    """
    assert simulation.run(source, driver_version=11080) == 11080
