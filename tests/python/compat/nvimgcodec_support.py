"""Pixels of any type, and OpenCV's codecs as the reference for deep files."""

import cv2
import numpy as np
from headrace.compat import nvimgcodec as nv


def noise(dtype, channels, height=37, width=45):
    rng, shape = np.random.default_rng(channels), (height, width, channels)
    if np.dtype(dtype).kind == "f":
        return rng.random(shape).astype(dtype)
    return rng.integers(np.iinfo(dtype).min, np.iinfo(dtype).max, shape, dtype, endpoint=True)


def on_host(image):
    return np.asarray(image.cpu())


def decoded(data, device="cpu", **params):
    return on_host(nv.Decoder(device).decode(data, params=nv.DecodeParams(**params)))


def as_stored(data, device="cpu"):
    return decoded(data, device, color_spec=nv.UNCHANGED, allow_any_depth=True)


def _swapped(pixels):
    return pixels if pixels.shape[2] < 3 else pixels[..., [2, 1, 0, 3][: pixels.shape[2]]]


def opencv_file(pixels, suffix, *options):
    return cv2.imencode(suffix, _swapped(pixels), list(options))[1].tobytes()


def through_opencv(data):
    return _swapped(np.atleast_3d(cv2.imdecode(np.frombuffer(data, np.uint8), cv2.IMREAD_UNCHANGED)))


def psnr(one, other):
    peak = 2.0 ** (8 * one.itemsize) - 1
    return 10 * np.log10(peak**2 / np.mean((np.float64(one) - other) ** 2))
