"""Trials for an image's own methods, which are proven against the installed Pillow while they are traced."""

from collections.abc import Callable, Iterator
from typing import Any

import PIL.Image
import PIL.ImageFilter

from headrace._runtime._context import this_thread
from headrace._runtime._proofs import Trial, noise, proven

Twin = Callable[[Any], Any]


def trusted(trial: Trial, *key: Any) -> bool:
    """Whoever calls Headrace by name asks for its pixels. Traced code must get those of its own Pillow."""
    return not this_thread.redirected or proven(trial, *key)


def picture(mode: str, width: int = 37, height: int = 29) -> PIL.Image.Image:
    """Noise. Its width leaves a tail after any number of vectors."""
    return PIL.Image.frombytes(mode, (width, height), noise(height, width, 4).tobytes())


def resizes(lazy: Twin, mode: str, resample: int) -> Iterator[Any]:
    image = lazy(picture(mode))
    # Pillow chooses the order of its passes by the sizes.
    for size in (16, 50), (74, 10), (19, 13), (35, 24), (35, 25), (111, 58):
        yield image.resize(size, resample)
    yield image.resize((20, 21), resample, (1.5, 2, 30, 21.25))
    yield lazy(picture(mode, 3, 310)).resize((5, 309), resample)


def warps(lazy: Twin, mode: str, resample: int) -> Iterator[Any]:
    image, methods = lazy(picture(mode)), PIL.Image.Transform
    yield image.rotate(31.7, resample, expand=True, fillcolor="white")
    yield image.rotate(-7, resample, center=(3, 20), translate=(2, -1))
    yield image.transform((40, 30), methods.AFFINE, (0.7, 0, 0.15, 0, 0.1, 0.05), resample)
    yield image.transform((37, 29), methods.AFFINE, (1, 0.3, 0, 0, 1, 0), resample)
    yield image.transform((30, 20), methods.PERSPECTIVE, (1, 0.1, 2, 0, 1, -3, 0.01, 0.003), resample)


def conversions(lazy: Twin, mode: str, target: str) -> Iterator[Any]:
    yield lazy(picture(mode, 97, 83)).convert(target)


def blurs(lazy: Twin, mode: str) -> Iterator[Any]:
    image = lazy(picture(mode))
    for radius in 0.1, 0.9, 1.7, (6, 0.5):
        yield image.filter(PIL.ImageFilter.GaussianBlur(radius))
        yield image.filter(PIL.ImageFilter.BoxBlur(radius))


def masked_pastes(lazy: Twin, mode: str) -> Iterator[Any]:
    for mask_mode in "1", "L", "RGBA":
        image = lazy(picture(mode, 67, 53))
        image.paste(lazy(picture(mode, 61, 47)), (9, -2), lazy(picture(mask_mode, 61, 47)).transpose(0))
        yield image
