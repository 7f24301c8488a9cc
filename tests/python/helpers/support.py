"""Images that the tests make for themselves."""

import io
import subprocess

import numpy as np
from PIL import Image


def noise_photo(width, height, seed=0, mode="RGB"):
    """Smooth colours with grain on top, so that a JPEG of it has both short and long codes."""
    rng = np.random.default_rng(seed)
    coarse = rng.integers(0, 256, (height // 12 + 2, width // 12 + 2, 4), dtype=np.uint8)
    smooth = Image.frombytes("CMYK", coarse.shape[1::-1], coarse.tobytes()).resize((width, height))
    grain = rng.normal(0, 1, (height, width, 4)) * np.linspace(0, 24, width)[:, None]
    pixels = np.clip(np.asarray(smooth) + grain, 0, 255).astype(np.uint8)
    return Image.frombytes(mode, (width, height), pixels[..., : Image.getmodebands(mode)].tobytes())


def encode(image, format="JPEG", **options):
    file = io.BytesIO()
    image.save(file, format, **options)
    return file.getvalue()


def cjpeg(image, *options):
    """A JPEG from libjpeg's own program, which has options that Pillow lacks."""
    command = ["cjpeg", *map(str, options)]
    return subprocess.run(command, input=encode(image, "PPM"), capture_output=True, check=True).stdout


def failing_late(file):
    """A JPEG with a good header and its end, whose scan is followed by a table that is not valid."""
    return file[:-2] + b"\xff\xc4\x00\x13\xff" + bytes(16) + file[-2:]
