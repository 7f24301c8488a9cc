"""The shared memory between workers and the main process, into which workers read their files."""

import errno
import gc
import mmap
import multiprocessing
import os
import resource
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import headrace as hr
import pytest
from headrace import _core
from headrace._io import _memory_files
from headrace.torch import DataLoader
from headrace.torch._ring import Ring
from loader_support import FILES, Photos, Streamed, assert_right
from support import encode, noise_photo


@pytest.fixture
def ring_reads(monkeypatch):
    """For each batch that this process has read from a ring: the bytes copied for it, and the ring's size."""
    reads, read = [], Ring.receive

    def noted(ring, place):
        reads.append((place.numbers[2], os.fstat(ring._files[place.worker].descriptor).st_size))
        return read(ring, place)

    monkeypatch.setattr(Ring, "receive", noted)
    return reads


@pytest.fixture
def on_disk(tmp_path):
    def write(files=FILES):
        paths = [tmp_path / f"{number}.jpg" for number in range(len(files))]
        for path, file in zip(paths, files, strict=True):
            path.write_bytes(file)
        return paths

    return write


@pytest.mark.parametrize("method", ["fork", "spawn", "forkserver"])
def test_every_start_method_reads_files_into_the_ring(device, method, ring_reads, on_disk):
    options = {"num_workers": 1, "multiprocessing_context": method, "persistent_workers": True}
    padding = 4096  # The files must be larger than a sample's operations.
    photos = Photos(files=on_disk([file + bytes(padding) for file in FILES]))
    loader = DataLoader(Streamed(photos) if method == "spawn" else photos, 1, device=device, **options)
    for _ in range(2):
        assert_right(loader, range(12))
    assert len(ring_reads) == 24
    assert max(copied for copied, _ in ring_reads) < padding


@pytest.mark.parametrize("paths", [False, True], ids=["bytes", "paths"])
def test_memory_grows_and_is_reused(device, ring_reads, on_disk, paths):
    files = [encode(noise_photo(side, side), quality=95) for side in (24, 100, 400)]
    padded = [file + bytes(len(file) * 4) for file in files]
    order = [0] * 10 + [1] * 10 + [2] * 100 + [0] * 10
    photos = Photos(files=on_disk(padded) if paths else padded)
    assert_right(DataLoader(photos, 2, sampler=order, num_workers=1, device=device), order, files)
    assert len(ring_reads) == 65
    batches = 7  # Two that the worker has fetched ahead, those in flight, and gaps.
    assert ring_reads[-1][1] < batches * 2 * len(padded[2]) + (2 << 20) < 50 * len(padded[2])


def test_views_of_an_image_travel_with_one_copy_of_its_file(device, ring_reads):
    file = encode(noise_photo(300, 300))
    views = Photos(lambda image: [Photos().transform(image) for _ in range(8)], [file])
    ((images, _),) = DataLoader(views, num_workers=1, device=device)
    assert len(images) == 8
    assert ring_reads[0][0] < 2 * len(file)


def test_an_image_that_the_dataset_keeps_outlasts_its_batch_and_its_file(device, on_disk):
    class Caching(Photos):
        def __getitem__(self, index):
            if index % 3:
                return super().__getitem__(index)
            if index not in kept:
                kept[index] = hr.open_rgb(self.files[index])
                self.files[index].write_bytes(b"gone")
            return self.transform(kept[index]), index

    kept, order = {}, [*range(12), 0, 0] * 3
    loader = DataLoader(
        Caching(files=on_disk()), 2, sampler=order, num_workers=1, persistent_workers=True, device=device
    )
    next(iter(loader))
    assert_right(loader, order)


def test_an_image_stays_whole_in_a_child_of_the_worker(on_disk):
    class Forking(Photos):
        def __getitem__(self, index):
            image = hr.open_rgb(self.files[0])
            wait, wake = os.pipe()
            if (child := os.fork()) == 0:
                os.read(wait, 1)
                os._exit(image._content.encoded() != FILES[0])
            del image
            others = [hr.open_rgb(path) for path in self.files[1:]]
            rings[0].send(_core.Batch([]), bytes(len(FILES[0]) - 100))
            os.write(wake, b"x")
            return os.waitpid(child, 0)[1], len(others)

    rings = []
    loader = DataLoader(
        Forking(files=on_disk()),
        None,
        sampler=[0],
        num_workers=1,
        multiprocessing_context="fork",
        device="cpu",
    )
    with pytest.MonkeyPatch.context() as patch:
        start = Ring.start_worker
        patch.setattr(Ring, "start_worker", lambda ring, worker: rings.append(ring) or start(ring, worker))
        assert list(loader) == [[0, 11]]


@pytest.mark.parametrize("kind", [lambda dataset: dataset, Streamed], ids=["map", "iterable"])
def test_abandoned_epochs_give_their_memory_back(device, ring_reads, on_disk, kind):
    photos = Photos(files=on_disk([file + bytes(1 << 20) for file in FILES]))
    loader = DataLoader(kind(photos), 1, num_workers=1, persistent_workers=True, device=device)
    for _ in range(8):
        assert_right([next(iter(loader))], [0])
    assert_right(loader, range(12))
    assert ring_reads[-1][1] < 10 << 20


def test_batches_take_the_ring_on_a_python_without_memfd_create(device, ring_reads, monkeypatch):
    monkeypatch.delattr(os, "memfd_create", raising=False)
    assert_right(DataLoader(Photos(), 4, num_workers=2, device=device), range(12))
    assert ring_reads


def test_batches_take_the_pipe_without_shared_memory(device, ring_reads, monkeypatch):
    def refuse(name):
        raise OSError(errno.ENOSPC, "No space left on device")

    monkeypatch.setattr(_memory_files, "create", refuse)
    assert_right(DataLoader(Photos(), 4, num_workers=2, device=device), range(12))
    assert not ring_reads


def test_batches_take_the_pipe_where_the_ring_cannot_grow(device, ring_reads, on_disk):
    def limit(worker):
        resource.setrlimit(resource.RLIMIT_FSIZE, (1 << 16, 1 << 16))

    loader = DataLoader(Photos(files=on_disk()), 4, num_workers=2, worker_init_fn=limit, device=device)
    assert_right(loader, range(12))
    assert not ring_reads


def test_a_worker_keeps_its_images_while_the_garbage_collector_ends_it(on_disk, tmp_path):
    class Slow(Photos):
        def __getitem__(self, index):
            image = hr.open_rgb(self.files[index])
            if index == 1:
                opened.set()
                time.sleep(1)
                (tmp_path / "seen").write_bytes(image._content.encoded())
            return index

    opened = multiprocessing.Event()
    cycle = [
        iter(DataLoader(Slow(files=on_disk()), num_workers=1, multiprocessing_context="fork", device="cpu"))
    ]
    cycle.append(cycle)
    assert opened.wait(60)
    del cycle
    gc.collect()
    assert (tmp_path / "seen").read_bytes() == FILES[1]


def test_the_rings_leave_room_under_a_limit_on_addresses(ring_reads):
    def mapped():
        return int(Path("/proc/self/statm").read_text().split()[0]) * mmap.PAGESIZE

    before, limits = mapped(), resource.getrlimit(resource.RLIMIT_AS)
    resource.setrlimit(resource.RLIMIT_AS, (before + (9 << 30), limits[1]))
    try:
        batches = iter(DataLoader(Photos(), 4, num_workers=2, multiprocessing_context="fork", device="cpu"))
        mmap.mmap(-1, 6 << 30, prot=mmap.PROT_READ).close()
        assert_right(batches, range(12))
    finally:
        resource.setrlimit(resource.RLIMIT_AS, limits)
    assert len(ring_reads) == 3


def test_ending_a_ring_closes_no_file_of_another_thread():
    def open_files():
        for _ in range(2000):
            descriptor = os.open(os.devnull, os.O_RDONLY)
            time.sleep(0)
            assert os.path.samestat(os.fstat(descriptor), os.stat(os.devnull))
            os.close(descriptor)

    with ThreadPoolExecutor(2) as threads:
        openers = [threads.submit(open_files) for _ in range(2)]
        while not all(opener.done() for opener in openers):
            Ring(8)
    for opener in openers:
        opener.result()
