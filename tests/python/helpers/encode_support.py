"""Images that try a JPEG encoder, and the reference for a round trip."""

import contextlib
import io
import itertools

import numpy as np
from PIL import Image
from support import encode, noise_photo

# For a grey image, Pillow's subsampling changes only the header.
SAMPLINGS = [("RGB", 0), ("RGB", 1), ("RGB", 2), ("L", 2), ("L", -1)]


def edge_images(mode, sides):
    photo = noise_photo(80, 80, mode=mode)
    return [photo.crop((80 - width, 0, 80, height)) for width, height in itertools.product(sides, sides)]


def hard_images():
    """Several tiles each: the longest and shortest blocks, the largest values, and long runs of zeros."""
    rng = np.random.default_rng(0)
    y, x = np.mgrid[:100, :171]
    fine = 128 + 100 * np.cos((2 * x + 1) * 7 * np.pi / 16) * np.cos((2 * y + 1) * 7 * np.pi / 16)
    arrays = [
        rng.integers(0, 256, (100, 171, 3)),
        rng.integers(0, 2, (100, 171, 3)) * 255,
        np.full((100, 171, 3), 128),
        np.dstack([(x // 8 + y // 8) % 2 * 255] * 3),
        np.dstack([x // 16 % 2 * 255, 0 * x, 255 - x // 16 % 2 * 255]),
        (x + y) % 2 * 255,
        fine,
        # Its last tile is one block of a few bits.
        np.full((8, 257 * 8), 77),
    ]
    return [Image.fromarray(array.astype(np.uint8)) for array in arrays]


def round_trip(image, **options):
    return np.asarray(Image.open(io.BytesIO(encode(image, **options))))


@contextlib.contextmanager
def launches():
    """Gives a list, which afterwards names the kernels that have run on a real GPU."""
    import torch

    names, activities = [], [torch.profiler.ProfilerActivity.CUDA]
    with torch.profiler.profile(activities=activities, acc_events=True) as profile:
        yield names
    names += [event.name for event in profile.events()]
