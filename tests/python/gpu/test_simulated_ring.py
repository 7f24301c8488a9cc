"""The simulated GPU fetches files from a loader's page-locked ring, and gives Pillow's pixels."""

import io
import os
from pathlib import Path

import headrace as hr
import numpy as np
import PIL.Image
import pytest
from headrace import _core
from headrace._io import _memory_files
from routes import routed
from simulation import assert_clean, counters, run
from support import encode, noise_photo
from test_simulated_streams import SlowWork, new_stream, started
from waiting import eventually

SIZE = 96, 64
STEP = 2 << 20
"""A ring grows by this much."""


def photo(seed, **options):
    return encode(noise_photo(*SIZE, seed), **options)


def with_comment(file, length):
    return file[:2] + b"\xff\xfe" + (length + 2).to_bytes(2, "big") + bytes(length) + file[2:]


def with_scan(file, scan):
    header = file.index(b"\xff\xda") + 14
    return file[:header] + scan(file[header:-2]) + file[-2:]


def new_ring():
    """A ring with this process at both ends."""
    descriptor = _memory_files.create("ring")
    os.posix_fallocate(descriptor, 0, _core.Ring.SLOTS)
    return _core.Ring(descriptor, 64 << 20)


def carried(ring, nodes):
    return ring.receive(ring.send(_core.Batch(nodes), b""))[0]


def stacked(batch, stream=None):
    return _core.stack(batch, hr.Device(0), stream, None, "NHWC", None, None, "raise")


def pillows(files):
    return np.stack([PIL.Image.open(io.BytesIO(file)) for file in files])


def use_often(ring):
    """A ring is locked once it has carried a few times its size. Files may go on after their end."""
    node = _core.open_bytes(encode(noise_photo(8, 8)) + bytes(STEP - 8192))
    for _ in range(4):
        stacked(carried(ring, [node])).numpy()
        hr.Stream(hr.Device(0)).synchronize()
        ring.reclaim(False)


def launches_for(batch, files):
    before = sum(counters().launches.values())
    np.testing.assert_array_equal(stacked(batch).numpy(), pillows(files))
    return sum(counters().launches.values()) - before


def fetch_all_kinds(folder):
    noisy = photo(1, quality=100, subsampling=0)
    in_place = [with_comment(photo(seed), seed) for seed in range(16)] + [
        noisy,
        with_comment(noisy, 60000),
        noisy + b"\xff\xd8 a second picture",
        with_scan(noisy, lambda scan: scan + b"\xff\xff"),
        with_scan(noisy, lambda scan: scan[:5001].rstrip(b"\xff")),
        with_scan(noisy, lambda scan: scan[:3000].rstrip(b"\xff") + b"\xff\x00" * 4000),
    ]
    copied = [photo(2, restart_marker_blocks=3)]
    irregular = [with_scan(noisy, lambda scan: scan[:4000].rstrip(b"\xff") + b"\xff\xd3" + scan[4000:])]
    ring = new_ring()
    ring.start_worker()
    use_often(ring)

    def opened(files):
        """Every other file is read into the ring, and the rest are copied there when they are sent."""
        paths = [Path(folder, f"{number}.jpg") for number in range(len(files))]
        for path, file in zip(paths, files, strict=True):
            path.write_bytes(file)
        return [
            _core.open_path(str(path)) if number % 2 else _core.open_bytes(files[number])
            for number, path in enumerate(paths)
        ]

    plain = launches_for(_core.Batch(opened(in_place)), in_place)
    assert launches_for(carried(ring, opened(in_place)), in_place) == plain + 2
    files = copied + irregular + in_place[14:18]
    with routed(_core.Routing.BY_COST) as counts:
        launches_for(carried(ring, opened(files)), files)
    assert counts == {"jpeg": 5, "host": 1}

    # One of these scans lies across the end of what was locked first.
    files = [photo(3) + bytes(STEP - 20000), *[noisy] * 4]
    nodes, pinned = list(map(_core.open_bytes, files)), counters().pinned_bytes
    launches_for(carried(ring, nodes), files)
    assert counters().pinned_bytes >= pinned + 2 * STEP
    assert_clean([1])


def test_files_of_all_kinds_give_pillows_pixels(tmp_path):
    run(fetch_all_kinds, tmp_path, execute=True)


def fetch_without_locks():
    ring, files = new_ring(), [photo(0), photo(1)]
    use_often(ring)
    nodes = list(map(_core.open_bytes, files))
    assert launches_for(carried(ring, nodes), files) == launches_for(_core.Batch(nodes), files)


@pytest.mark.parametrize("why", [{"no_registering": True}, {"env": {"HEADRACE_LOCKED_BYTES": str(STEP)}}])
def test_what_cannot_be_locked_is_copied(why):
    run(fetch_without_locks, execute=True, **why)


def hold_and_unlock():
    driver, ring = started(), new_ring()
    use_often(ring)
    stream, batch = new_stream(driver), _core.Batch([_core.open_bytes(photo(0))])
    place = ring.send(batch, b"")
    SlowWork(driver, stream)
    tensor = stacked(ring.receive(place)[0], stream)
    ring.reclaim(True)
    assert ring.send(batch, b"")[1] != place[1], "the GPU may still be reading this place"
    tensor.numpy()

    def is_used_again():
        ring.reclaim(True)
        return ring.send(batch, b"")[1] == place[1]

    assert eventually(is_used_again)
    pinned = counters().pinned_bytes
    ring = None
    assert eventually(lambda: counters().pinned_bytes == pinned - STEP - _core.Ring.SLOTS)
    assert_clean([1])


def test_a_place_is_kept_until_the_gpu_is_done_and_a_ring_is_unlocked_at_its_end():
    run(hold_and_unlock)
