"""CV-CUDA's ways of reading between pixels, in NumPy from their formulas."""

import cv2
import numpy as np


def like(values, image):
    if image.dtype == np.uint8:
        return np.clip(np.rint(values), 0, 255).astype(np.uint8)
    return values.astype(np.float32)


def keys(distance, a=-0.5):
    d = np.abs(distance)
    return np.where(d < 1, (a + 2) * d**3 - (a + 3) * d**2 + 1, (d < 2) * a * (d**3 - 5 * d**2 + 8 * d - 4))


def triangle(distance):
    return np.maximum(0, 1 - np.abs(distance))


def cv2_border(name):
    return getattr(cv2, f"BORDER_{name}")


def sample(image, x, y, interp, border="REPLICATE", fill=(), a=-0.5):
    """The unrounded values at points whose pixel centres are whole numbers."""
    margin = int(max(np.abs(x).max(), np.abs(y).max())) + 4
    wide = cv2.copyMakeBorder(image, *[margin] * 4, cv2_border(border), value=(*fill, 0, 0, 0, 0)[:4])
    wide = np.atleast_3d(wide).astype(np.float64)
    x, y = np.broadcast_arrays(np.float64(x) + margin, np.float64(y) + margin)
    if interp == "NEAREST":
        return wide[np.floor(y + 0.5).astype(int), np.floor(x + 0.5).astype(int)]
    weight = triangle if interp == "LINEAR" else lambda d: keys(d, a)
    left, top = np.floor(x).astype(int), np.floor(y).astype(int)
    taps = [(left + i, top + j) for i in range(-1, 3) for j in range(-1, 3)]
    return sum(wide[j, i] * (weight(i - x) * weight(j - y))[..., None] for i, j in taps)


def grid(width, height):
    return np.meshgrid(np.arange(width, dtype=np.float32), np.arange(height, dtype=np.float32))


def scaled(image, size, interp):
    x, y = grid(*size)
    step_x, step_y = np.float32(image.shape[1::-1]) / np.float32(size)
    return sample(image, (x + 0.5) * step_x - 0.5, (y + 0.5) * step_y - 0.5, interp, a=-0.75)


def rotated(image, degrees, shift, interp):
    height, width = image.shape[:2]
    x, y = np.float64(grid(width, height)) - np.reshape(shift, (2, 1, 1))
    cos, sin = np.cos(np.radians(degrees)), np.sin(np.radians(degrees))
    x, y = np.float32(x * cos - y * sin), np.float32(x * sin + y * cos)
    covered = (x > -0.5) & (x < width) & (y > -0.5) & (y < height)
    return like(sample(image, x, y, interp) * covered[..., None], image)


def warped(image, matrix, size, interp, border, fill=(), inverse=False):
    matrix = np.vstack([np.reshape(matrix, (-1, 3)), [0, 0, 1]])[:3]
    x, y = grid(*size)
    x, y, w = np.tensordot(matrix if inverse else np.linalg.inv(matrix), [x, y, np.ones_like(x)], 1)
    return like(sample(image, x / w, y / w, interp, border, fill), image)


def remapped(image, table, size, interp, map_interp, kind, align, border, fill=()):
    source, mapped, result = (np.float32(s) for s in (image.shape[1::-1], table.shape[1::-1], size))
    pixels = np.dstack(grid(*size))
    if kind == "RELATIVE_NORMALIZED":
        lead = np.float32(0 if align else 0.5)
        at = (pixels + lead) * ((mapped - 1) / result)
    else:
        at = pixels * (mapped / result)
    points = sample(table, at[..., 0], at[..., 1], map_interp)
    if kind == "RELATIVE_NORMALIZED":
        points = (pixels + lead) * source / result - lead + points * (source - 1)
    elif kind == "ABSOLUTE_NORMALIZED":
        points = (points + 1) / 2 * (source - 1) if align else (points + 1) / 2 * source - 0.5
    return like(sample(image, points[..., 0], points[..., 1], interp, border, fill), image)


FILTERS = {
    "LINEAR": (1, triangle),
    "CUBIC": (2, keys),
    "LANCZOS": (3, lambda d: np.sinc(d) * np.sinc(d / 3) * (np.abs(d) < 3)),
    "GAUSSIAN": (
        1,
        lambda d: np.interp(d, np.arange(-33, 34) / 32, np.pad(np.exp(-(np.linspace(-2, 2, 65) ** 2)), 1)),
    ),
}


def hq_resized(image, size, shrinking, enlarging, antialias=False, roi=None):
    """`size` is (height, width), and `roi` (top, left, bottom, right)."""
    roi = roi or (0, 0, *image.shape[:2])
    values = image.astype(np.float64)
    for axis, length in enumerate(size):
        step = (roi[axis + 2] - roi[axis]) / length
        centres = (roi[axis] + (np.arange(length) + 0.5) * step - 0.5)[:, None]
        name = shrinking if abs(step) > 1 else enlarging
        if name == "NEAREST":
            taps, weights = np.floor(centres + 0.5), np.ones_like(centres)
        else:
            radius, window = FILTERS[name]
            stretch = max(abs(step), 1) if antialias else 1
            taps = np.ceil(centres - radius * stretch) + np.arange(np.ceil(2 * radius * stretch))
            weights = window((taps - centres) / stretch)
        lines = np.moveaxis(values, axis, 0)[np.clip(taps, 0, image.shape[axis] - 1).astype(int)]
        values = np.moveaxis(
            np.einsum("ik,ikjc->ijc", weights / weights.sum(1, keepdims=True), lines), 0, axis
        )
    return like(values, image)
