"""The way from the workers: shared memory, start methods, and leaving nothing behind."""

import contextlib
import errno
import gc
import importlib
import itertools
import multiprocessing
import os
import threading
import time
import weakref
from pathlib import Path

import headrace as hr
import pytest
import torch
from headrace.torch import DataLoader, collate
from headrace.torch._ring import Ring
from loader_support import FILES, Photos, Streamed, assert_right
from support import encode, noise_photo


@pytest.fixture
def ring_reads(monkeypatch):
    """The places in the ring from which this process has read."""
    places, read = [], Ring.read
    monkeypatch.setattr(Ring, "read", lambda ring, place: places.append(place) or read(ring, place))
    return places


def resources():
    links = []
    for descriptor in Path("/proc/self/fd").iterdir():
        with contextlib.suppress(FileNotFoundError):
            links.append(os.readlink(descriptor))
    return {
        "descriptors": sum(link.startswith(("pipe:", "socket:", "/memfd:headrace")) for link in links),
        "maps": Path("/proc/self/maps").read_text().count("headrace-ring"),
        "threads": threading.active_count(),
        "processes": len(multiprocessing.active_children()),
    }


@contextlib.contextmanager
def nothing_left(device):
    list(DataLoader(Photos(), 12, device=device))  # Starts the device, which keeps some for good.
    gc.collect()
    before = resources()
    yield
    deadline = time.monotonic() + 20
    while any(count > before[name] for name, count in resources().items()):
        assert time.monotonic() < deadline, (before, resources())
        time.sleep(0.02)


@pytest.mark.parametrize("method", ["fork", "spawn", "forkserver"])
def test_every_start_method_uses_the_ring(device, method, ring_reads):
    options = {"num_workers": 1, "multiprocessing_context": method, "persistent_workers": True}
    loader = DataLoader(Streamed(Photos()) if method == "spawn" else Photos(), 1, device=device, **options)
    for _ in range(2):
        assert_right(loader, range(12))
    assert len(ring_reads) == 24


def test_slots_grow_and_are_reused(device, ring_reads):
    files = [encode(noise_photo(side, side), quality=95) for side in (24, 100, 400)]
    order = [0] * 20 + [1] * 20 + [2] * 20 + [0] * 20
    assert_right(
        DataLoader(Photos(files=files), 2, sampler=order, num_workers=1, device=device), order, files
    )
    assert len(ring_reads) == 40
    slots = 5 if device == "cpu" else 10  # Two that the worker has fetched ahead, and those in flight.
    assert len({place.offset for place in ring_reads}) <= 3 * slots


def test_views_of_an_image_travel_with_one_copy_of_its_file(device, ring_reads):
    file = encode(noise_photo(300, 300))
    views = Photos(lambda image: [Photos().transform(image) for _ in range(8)], [file])
    ((images, _),) = DataLoader(views, num_workers=1, device=device)
    assert len(images) == 8
    assert ring_reads[0].nbytes < 2 * len(file)


@pytest.mark.parametrize("kind", [lambda dataset: dataset, Streamed], ids=["map", "iterable"])
def test_abandoned_epochs_give_their_slots_back(device, ring_reads, kind):
    loader = DataLoader(kind(Photos()), 1, num_workers=1, persistent_workers=True, device=device)
    for _ in range(6):
        assert_right([next(iter(loader))], [0])
    batches = iter(loader)
    ring_reads.clear()
    assert_right(batches, range(12))
    assert len(ring_reads) == 12


@pytest.mark.parametrize("call", ["memfd_create", "posix_fallocate"])
def test_batches_take_the_pipe_without_shared_memory(device, ring_reads, monkeypatch, call):
    real, main = getattr(os, call), os.getpid()

    def refuse(*arguments):
        if call == "memfd_create" or os.getpid() != main:
            raise OSError(errno.ENOSPC, "No space left on device")
        return real(*arguments)

    monkeypatch.setattr(os, call, refuse)
    assert_right(DataLoader(Photos(), 4, num_workers=2, device=device), range(12))
    assert not ring_reads


def test_a_full_ring_refuses_instead_of_waiting():
    ring = Ring(workers=1, slots=1)
    place, memory = ring.claim(0, 3)
    memory[:] = b"abc"
    assert ring.claim(0, 3) is None
    with ring.read(place) as received:
        assert received == b"abc"
    assert ring.claim(0, 3)[0] == place


@pytest.mark.usefixtures("no_collector")
@pytest.mark.parametrize("persistent", [False, True])
def test_dropped_iterators_leave_nothing_even_without_the_collector(device, persistent):
    with nothing_left(device):
        loader = DataLoader(
            Photos(files=FILES * 4), 2, num_workers=2, persistent_workers=persistent, device=device
        )
        for _ in range(3):
            assert_right([next(iter(loader))], [0, 1])
        del loader
        assert not multiprocessing.active_children()


def resident_bytes():
    return int(Path("/proc/self/statm").read_text().split()[1]) * os.sysconf("SC_PAGE_SIZE")


def test_many_iterators_dropped_early_cost_nothing(device):
    """HEADRACE_TEST_ITERATORS=1000 makes this a long run."""
    loader = DataLoader(Photos(files=FILES * 4), 2, num_workers=2, device=device, on_error="skip")

    def drop(count):
        with nothing_left(device):
            for number in range(count):
                assert len(list(itertools.islice(loader, number % 3))) == number % 3
        return resident_bytes(), hr.memory_info(device).in_use

    before = drop(6)
    after = drop(int(os.environ.get("HEADRACE_TEST_ITERATORS", "9")))
    print(f"resident and device bytes: {before} before, {after} after")
    assert after[0] - before[0] < 16 << 20
    assert after[1] <= before[1] + (1 << 20)


def test_a_dead_worker_raises_and_leaves_nothing(device):
    class Dying(Photos):
        def __getitem__(self, index):
            if index == 7:
                time.sleep(0.2)  # Lets the queue's thread finish writing.
                os._exit(3)
            return super().__getitem__(index)

    with nothing_left(device):
        with pytest.raises(RuntimeError, match="exited unexpectedly"):
            list(DataLoader(Dying(), 2, num_workers=1, device=device))
        gc.collect()


@pytest.fixture
def no_collector():
    gc.disable()
    yield
    gc.enable()


@pytest.mark.usefixtures("no_collector")
def test_a_forked_worker_collects_its_own_garbage_and_not_its_parents():
    finalised = []

    class Cycle:
        def __init__(self, owner):
            self.owner, self.cycle = owner, self

        def __del__(self):
            finalised.append(self.owner)

    class Collecting(Photos):
        def __getitem__(self, index):
            Cycle("worker")
            gc.collect()
            return " ".join(finalised)

    Cycle("parent")
    options = {"sampler": [0], "num_workers": 1, "multiprocessing_context": "fork"}
    assert list(DataLoader(Collecting(), device="cpu", **options)) == [["worker"]]
    assert list(torch.utils.data.DataLoader(Collecting(), collate_fn=collate, **options)) == [["worker"]]
    assert not gc.isenabled()
    gc.collect()
    assert finalised == ["parent"]


def test_the_collector_stays_on_across_a_fork():
    loader = DataLoader(
        Photos(), sampler=[0], num_workers=1, collate_fn=lambda _: gc.isenabled(), device="cpu"
    )
    assert list(loader) == [True]
    assert gc.isenabled()


@pytest.mark.usefixtures("no_collector")
@pytest.mark.parametrize(
    "bad", [b"no image", "missing.jpg", FILES[1][:-200]], ids=["junk", "missing", "late"]
)
def test_errors_hold_no_batches_in_cycles(device, bad):
    with contextlib.suppress(ImportError):
        importlib.import_module("distributed")  # From here on, an error's pickle has its traceback.

    def take(count, workers):
        batches = iter(DataLoader(Photos(files=[FILES[0], bad, *FILES]), num_workers=workers, device=device))
        images, _ = next(batches)
        for _ in range(count - 1):
            with contextlib.suppress(OSError):
                next(batches)
        return weakref.ref(images), weakref.ref(batches)

    for count, workers in (1, 1), (2, 1), (2, 0):
        references, deadline = take(count, workers), time.monotonic() + 20
        while any(reference() is not None for reference in references):  # A thread may still be ending.
            assert time.monotonic() < deadline, (count, workers)
            time.sleep(0.02)
