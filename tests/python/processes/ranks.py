"""What the children in test_processes.py do. It imports little, so that they start quickly."""

import os
import signal
import time
from pathlib import Path

import headrace as hr
import numpy as np
import PIL.Image
import PIL.ImageFile
import simulation

PIXELS = np.arange(48, dtype=np.uint8).reshape(4, 4, 3)


def place(rank=0):
    """On the simulator: the physical GPUs that are visible, and those that the default device touches."""
    hr.Stream()
    return [gpu.physical_index for gpu in hr.devices()], list(simulation.counters().contexts_created)


def send(queue, function, *args):
    queue.put(function(*args))


def uuid(rank):
    return hr.default_device().uuid


def flip(rank, device):
    flipped = hr.from_array(PIXELS + rank).transpose(hr.Transpose.FLIP_TOP_BOTTOM)
    return uuid(rank), hr.stack([flipped], device=device, layout="NHWC")


def read(rank, tensor):
    return tensor.device.uuid, tensor.numpy()


def settings(rank=0):
    ours = hr.settings.max_scans, hr.settings.pillow_version, hr.settings.threads
    return *ours, PIL.ImageFile.LOAD_TRUNCATED_IMAGES, PIL.Image.MAX_IMAGE_PIXELS


def variables(rank):
    time.sleep(0.2 * (rank == 0))
    return dict(os.environ), hr.settings.threads


def linger(rank, folder, ending=None):
    """Forks a worker and notes both ids. Once all have, rank 1 ends as told. The others ignore SIGTERM."""
    if os.fork() != 0 and ending == "signal":
        signal.signal(signal.SIGTERM, signal.SIG_IGN)
    Path(folder, str(os.getpid())).touch()
    while len(os.listdir(folder)) < 4:
        time.sleep(0.01)
    if rank == 1 and os.getsid(0) == os.getpid():
        if ending == "signal":
            os.kill(os.getpid(), signal.SIGKILL)
        if ending == "exit":
            os._exit(3)
        if ending == "raise":
            raise KeyError("planted")
    time.sleep(100)


def wait(folder):
    Path(folder, str(os.getpid())).touch()
    time.sleep(100)
