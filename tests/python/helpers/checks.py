"""Comparisons with Pillow that several test files use."""

import contextlib
import io

import headrace as hr
import numpy as np
import pytest
from headrace._runtime._forcing import on_forced
from PIL import Image
from support import encode, noise_photo


def jpeg(width=40, height=30, seed=0, mode="RGB", **options):
    return encode(noise_photo(width, height, seed, mode), **options)


def pillow(data):
    return Image.open(io.BytesIO(data))


def hwc(image):
    pixels = np.asarray(image.convert("L") if image.mode == "1" else image)
    return pixels.reshape(image.height, image.width, -1)


def nchw(images):
    return np.stack([hwc(image).transpose(2, 0, 1) for image in images])


@contextlib.contextmanager
def limited(**limits):
    """A context with other values for these settings."""
    before = {name: getattr(hr.settings, name) for name in limits}
    try:
        for name, value in limits.items():
            setattr(hr.settings, name, value)
        yield
    finally:
        for name, value in before.items():
            setattr(hr.settings, name, value)


def never_computed():
    """A context in which the test fails if a lazy image is computed for Pillow or another library."""
    return on_forced(lambda file, line: pytest.fail(f"{file}:{line} computed a lazy image"))


def assert_computes_to(images, expected, device, labels=None):
    """Computes all the images in one call, and compares each with its Pillow image."""
    tensors = hr.compute(images, device=device, layout="HWC")
    labels = range(len(expected)) if labels is None else labels
    wrong = [
        label
        for label, tensor, image in zip(labels, tensors, expected, strict=True)
        if not np.array_equal(tensor.numpy(), hwc(image))
    ]
    assert not wrong, f"{len(wrong)} of {len(expected)} differ from Pillow: {wrong[:8]}"


def assert_same_image(image, expected):
    assert (image.mode, image.size) == (expected.mode, expected.size)
    assert image.tobytes() == expected.tobytes()
    assert image.getpalette() == expected.getpalette()
    assert image.info == expected.info
