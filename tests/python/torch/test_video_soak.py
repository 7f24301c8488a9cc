"""Memory stays flat over many clips of mixed sizes. HEADRACE_TEST_CLIPS sets how many."""

import multiprocessing
import os
import random
import subprocess
from pathlib import Path

import headrace as hr
import numpy as np
import pytest
from headrace import transforms as T
from headrace.torch import DataLoader
from video_files import encoded

CLIPS = int(os.environ.get("HEADRACE_TEST_CLIPS", 0))
IN_BATCH, READINGS = 16, 20
MIB = 1 << 20


class Clips:
    def __init__(self, paths, count):
        self.paths, self.count = paths, count
        self.crop = T.Compose([T.RandomResizedCrop(24), T.PILToTensor()])

    def __len__(self):
        return self.count

    def __getitem__(self, index):
        start = random.randrange(4)
        return self.crop(hr.open_video(random.choice(self.paths))[start : start + 4 : 2])


def resident(pid):
    return int(Path(f"/proc/{pid}/statm").read_text().split()[1]) * os.sysconf("SC_PAGESIZE")


def gpu_bytes():
    """The driver's count, since `hr.memory_info` leaves out NVDEC's decoders. A container may hide it."""
    query = "nvidia-smi", "--query-compute-apps=pid,used_memory", "--format=csv,noheader,nounits"
    rows = (line.split(", ") for line in subprocess.check_output(query, text=True).splitlines())
    return sum(int(used) * MIB for pid, used in rows if int(pid) == os.getpid() and used.isdigit())


@pytest.mark.timeout(300 + CLIPS // 100)
def test_usage_stays_flat(device, tmp_path):
    paths = [tmp_path / f"{number}.mp4" for number in range(12)]
    for number, path in enumerate(paths):
        size = 160 + 16 * number, 144 + 16 * (number * 5 % 12)
        path.write_bytes(encoded("h264" if number % 3 else "hevc", size=size, frames=8))
    workers = min(len(os.sched_getaffinity(0)) // 2 + 1, 8)
    # NVDEC's threads need many clips before each has made its decoders.
    dataset = Clips(paths, CLIPS or (1280 if device == "cpu" else 12_800))
    loader, usage = DataLoader(dataset, IN_BATCH, num_workers=workers, device=device, strict=True), []
    for number, clips in enumerate(loader):
        assert clips.shape[1:] == (2, 3, 24, 24)
        if number % max(len(loader) // READINGS, 1) == 0:
            in_workers = sum(resident(child.pid) for child in multiprocessing.active_children())
            on_device = hr.memory_info(device).reserved, gpu_bytes() if device != "cpu" else 0
            usage.append((resident("self"), in_workers, *on_device))

    # Caches fill at first. After that, the most that is held must stay where it was.
    early, late = (half.max(axis=0) for half in np.array_split(np.array(usage), 2))
    print(f"MiB here, in workers, in the pool and on the GPU: at most {early // MIB}, then {late // MIB}")
    assert np.all(late - early <= np.array([24, 24, 24, 128]) * MIB), (early, late)
