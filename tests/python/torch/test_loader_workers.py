"""Workers and iterators leave nothing behind."""

import contextlib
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
import numpy as np
import pytest
import torch
from headrace.torch import DataLoader, _pipes, collate
from headrace.torch._tensors import Target
from loader_support import FILES, Photos, Streamed, assert_right
from PIL import ImageFile
from support import failing_late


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


@pytest.mark.parametrize("workers", [0, 1])
def test_a_finished_batch_is_handed_over_while_the_source_waits(device, workers):
    class Waiting(torch.utils.data.IterableDataset):
        def __iter__(self):
            yield Photos()[0]
            yield Photos()[int(taken.wait(60))]

    taken = multiprocessing.Event()
    batches = iter(DataLoader(Waiting(), num_workers=workers, device=device))
    assert_right([next(batches)], [0])
    taken.set()
    assert_right(batches, [1])


def test_the_next_batches_are_made_while_the_caller_works(device, monkeypatch):
    made, fill = threading.Semaphore(0), Target.fill
    monkeypatch.setattr(Target, "fill", lambda *arguments: made.release() or fill(*arguments))
    batches = iter(DataLoader(Photos(), 2, num_workers=1, device=device))
    assert_right([next(batches)], [0, 1])
    assert all(made.acquire(timeout=60) for _ in range(3))


def test_torchs_profiler_sees_the_wait_for_each_batch():
    batches = iter(DataLoader(Photos(), 4, num_workers=1, device="cpu"))
    next(batches)
    with torch.autograd.profiler.profile() as profile:
        next(batches)
    assert sum(event.name.startswith("enumerate(DataLoader)") for event in profile.function_events) == 1


def settings_of(samples):
    return hr.settings.max_pixels, hr.settings.pillow_version, ImageFile.LOAD_TRUNCATED_IMAGES


def test_a_worker_that_is_not_forked_gets_the_settings(monkeypatch):
    monkeypatch.setattr(hr.settings, "max_pixels", 12345)
    monkeypatch.setattr(hr.settings, "pillow_version", 12)
    monkeypatch.setattr(ImageFile, "LOAD_TRUNCATED_IMAGES", True)
    options = {"num_workers": 1, "multiprocessing_context": "spawn", "device": "cpu"}
    assert list(DataLoader([0], collate_fn=settings_of, **options)) == [(12345, 12, True)]


def test_a_batch_that_cannot_be_sent_raises_and_the_next_one_works():
    batches = iter(DataLoader([threading.Lock(), 1], collate_fn=list, num_workers=1, device="cpu"))
    with pytest.raises(TypeError, match="pickle"):
        next(batches)
    assert list(batches) == [[1]]


def test_the_workers_can_be_turned_off_later(device):
    options = {"persistent_workers": True, "multiprocessing_context": "fork", "device": device}
    loader = DataLoader(Photos(), 4, num_workers=1, collate_fn=lambda _: os.getpid(), **options)
    assert os.getpid() not in list(loader)
    loader.num_workers = 0
    assert list(loader) == [os.getpid()] * 3


@pytest.mark.parametrize("kind", [tuple, np.array, torch.tensor])
def test_getitems_gets_the_batch_samplers_own_type(kind):
    class Naming(Photos):
        def __getitems__(self, indices):
            return type(indices).__name__

    options = {"batch_sampler": [kind([0, 1])], "collate_fn": str}
    loader = DataLoader(Naming(), device="cpu", on_error="skip", **options)
    assert list(loader) == list(torch.utils.data.DataLoader(Naming(), **options))


def test_a_streams_worker_stays_until_its_large_tensors_are_taken(monkeypatch):
    loaded = _pipes._loaded
    monkeypatch.setattr(_pipes, "_loaded", lambda pickled: time.sleep(0.3) or loaded(pickled))

    class Large(torch.utils.data.IterableDataset):
        def __iter__(self):
            number = torch.utils.data.get_worker_info().id
            time.sleep(0.1 * (number == 0))
            yield torch.full([1 << 19], number)

    loader = DataLoader(Large(), None, num_workers=2, device="cpu")
    assert [batch.unique().item() for batch in loader] == [0, 1]


def test_a_thread_goes_on_loading_after_the_main_thread_has_ended(device, monkeypatch):
    batches = iter(DataLoader(Photos(), 4, num_workers=1, device=device))
    assert_right([next(batches)], range(4))
    monkeypatch.setattr("concurrent.futures.thread._shutdown", True)  # As Python does at that point.
    assert_right(DataLoader(Photos(), 4, num_workers=1, device=device), range(12))
    assert_right(batches, range(4, 12))


def test_a_streams_next_pass_works_after_worker_init_fn_has_raised(device):
    options = {"num_workers": 1, "persistent_workers": True, "device": device}
    loader = DataLoader(Streamed(Photos()), 4, worker_init_fn=lambda worker: 1 / worker, **options)
    with pytest.raises(ZeroDivisionError):
        list(loader)
    assert_right(loader, range(12))


def test_a_streams_next_pass_works_after_one_failed_to_start(device, monkeypatch):
    options = {"persistent_workers": True, "multiprocessing_context": "fork", "device": device}
    loader = DataLoader(Streamed(Photos()), 4, num_workers=1, **options)
    with monkeypatch.context() as patch:
        patch.setattr(os, "fork", lambda: 1 / 0)
        with pytest.raises(ZeroDivisionError):
            iter(loader)
    assert_right(loader, range(12))


def test_a_batch_whose_second_fetch_times_out_still_comes(device):
    class Stalling(Photos):
        def __getitem__(self, index):
            try:
                return super().__getitem__(index)
            except OSError:
                timed_out.wait(60)
                return super().__getitem__(0)[0], index

    timed_out, labels = multiprocessing.Event(), []
    photos = Stalling(files=[FILES[0], failing_late(FILES[1]), FILES[2]])
    batches = iter(DataLoader(photos, num_workers=1, timeout=2, device=device))
    while len(labels) < 3:
        try:
            labels += next(batches)[1].tolist()
        except RuntimeError as error:
            if "timed out" not in str(error):
                raise
            if labels:
                timed_out.set()
    assert timed_out.is_set()
    assert sorted(labels) == [0, 1, 2]


def test_a_tensor_on_the_cpu_is_taken_without_asking_cuda(monkeypatch):
    """In a worker forked from a process that has pinned memory, `is_pinned` raises."""

    def fail(tensor):
        raise RuntimeError("CUDA error: initialization error")

    pixels = torch.arange(60, dtype=torch.uint8).view(4, 5, 3)
    monkeypatch.setattr(torch.Tensor, "is_pinned", fail)
    out = torch.empty(1, 3, 4, 5, dtype=torch.uint8)
    hr.stack([hr.from_array(pixels)], out=out)
    assert out[0].equal(pixels.permute(2, 0, 1))
