"""Memory and file descriptors stay flat over many images. HEADRACE_TEST_IMAGES sets how many."""

import os
from pathlib import Path

import headrace as hr
import numpy as np
import pytest
from headrace import transforms as T
from simulation import counters, run
from support import encode, noise_photo

IMAGES = int(os.environ.get("HEADRACE_TEST_IMAGES", 10_000))
IN_BATCH = 250
MIB = 1 << 20


def write_files(folder, rng):
    """The paths of 396 good files of random sizes, a few for each host decoder, and then of 4 bad ones."""
    photo = noise_photo(160, 160)
    kinds = [{"progressive": True}, {"format": "PNG"}, {"format": "WEBP"}, {"format": "BMP"}, *[{}] * 95] * 4
    files = [encode(photo.crop((0, 0, *rng.integers(8, 160, 2))), **kind) for kind in kinds]
    files += [encode(photo)[:2000], encode(photo, "PNG")[:2000], b"no image"]
    paths = [str(Path(folder, str(index))) for index in range(len(files) + 1)]  # The last is missing.
    for path, data in zip(paths, files, strict=False):
        Path(path).write_bytes(data)
    return paths


def soak(device, folder, simulated=False):
    rng = np.random.default_rng(0)
    paths = write_files(folder, rng)
    crop = T.RandomResizedCrop(24)
    usage = []
    for _ in range(IMAGES // IN_BATCH):
        chosen = rng.integers(len(paths), size=rng.integers(IN_BATCH // 2, IN_BATCH * 3 // 2 + 1))
        batch = hr.Batch([paths[index] for index in chosen])
        if len(usage) % 4:
            failures = hr.stack(crop(batch), device=device, on_error="zeros").failures
        else:
            failures = [
                e for tensor in hr.compute(batch, device=device, on_error="zeros") for e in tensor.failures
            ]
        assert [failure.index for failure in failures] == np.flatnonzero(chosen >= len(paths) - 4).tolist()
        resident = int(Path("/proc/self/statm").read_text().split()[1]) * os.sysconf("SC_PAGESIZE")
        events = counters().live_events if simulated else 0
        usage.append((resident, hr.memory_info(device).reserved, len(os.listdir("/proc/self/fd")), events))

    # Caches fill at first. After that, the most that is held must stay where it was.
    usage = np.array(usage)
    early, late = usage[: len(usage) // 2].max(axis=0), usage[len(usage) // 2 :].max(axis=0)
    print(f"host bytes, device bytes, descriptors and events: at most {early}, then at most {late}")
    assert np.all(late - early <= [24 * MIB, 24 * MIB, 0, 4]), (early, late)


@pytest.mark.timeout(300 + IMAGES // 1000)
def test_usage_stays_flat(device, tmp_path):
    soak(device, tmp_path)


@pytest.mark.timeout(300 + IMAGES // 1000)
def test_usage_stays_flat_on_the_simulated_driver(tmp_path):
    run(soak, "cuda:0", tmp_path, True, timeout=None)
