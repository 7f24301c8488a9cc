"""Operations that move pixels. Each function has the name and the fields of one."""

from typing import Any

import numpy as np
import PIL.Image

from headrace._cli.replay import tensors
from headrace._cli.replay.picture import Array, Picture

_PAD_MODES: tuple[Any, ...] = ("constant", "edge", "reflect", "symmetric")
_HALF = np.float32(0.5)


def crop(picture: Picture, x: int, y: int, width: int, height: int) -> Picture:
    return picture.with_pixels(picture.pixels[y : y + height, x : x + width])


def pad(picture: Picture, x: int, y: int, width: int, height: int, border: int, fill: Any) -> Picture:
    rows, columns, _ = picture.pixels.shape
    left, top = max(-x, 0), max(-y, 0)
    margins = ((top, max(y + height - rows, 0)), (left, max(x + width - columns, 0)))
    planes = []
    for plane, value in zip(picture.pixels.transpose(2, 0, 1), fill, strict=False):
        options = (
            {} if border else {"constant_values": np.clip(value, 0, 255) if plane.itemsize == 1 else value}
        )
        planes.append(np.pad(plane, margins, _PAD_MODES[border], **options))
    return crop(picture.with_pixels(np.dstack(planes)), x + left, y + top, width, height)


def transpose(picture: Picture, method: int) -> Picture:
    return picture.per_channel(lambda plane: plane.transpose(PIL.Image.Transpose(method)))


def resize(
    picture: Picture,
    width: int,
    height: int,
    filter: int,
    box: Any,
    antialias: int,
    vertical_first: int,
    weight_bits: Any,
) -> Picture:
    del vertical_first  # Pillow chooses the order of its passes itself, which checks the recorded one.
    if any(weight_bits):
        return tensors.interpolated(picture, (height, width), tensors.MODES[filter], antialias)
    if antialias:
        return picture.per_channel(lambda plane: plane.resize((width, height), filter, tuple(box)))
    across = _two_taps(picture.pixels.swapaxes(0, 1), width).swapaxes(0, 1)
    return picture.with_pixels(_two_taps(across, height))


def _two_taps(pixels: Array, length: int) -> Array:
    """torch's bilinear resizing of bytes along the first axis, without antialiasing. Weights are int16."""
    position = np.clip((np.arange(length) + 0.5) * (len(pixels) / length) - 0.5, 0, len(pixels) - 1)
    first = position.astype(int)
    far = (position - first)[:, None, None]
    taps, weights = np.stack([pixels[first], pixels[np.ceil(position).astype(int)]]), np.stack([1 - far, far])
    bits = 14 if weights.max() * 2**15 + 0.5 >= 2**15 else 15
    sums = (taps * (weights * 2**bits + 0.5).astype(np.int64)).sum(0)
    return np.asarray((sums + 2 ** (bits - 1)) >> bits, np.uint8)


def resize_bilinear(picture: Picture, width: int, height: int) -> Picture:
    def taps(old: int, new: int) -> list[tuple[Array, Array]]:
        at = _fused(np.float32(old) / np.float32(new), np.arange(new) + 0.5, -0.5).clip(0)
        first = at.astype(int)
        return [(first, 1 - at % 1), (np.minimum(first + (old != new), old - 1), at % 1)]

    (top, bottom), (left, right) = taps(len(picture.pixels), height), taps(picture.pixels.shape[1], width)
    total = np.zeros(1, np.float32)
    for (rows, down), (columns, across) in (top, right), (top, left), (bottom, left), (bottom, right):
        total = _fused(picture.pixels[np.ix_(rows, columns)], np.outer(down, across)[..., None], total)
    return picture.with_pixels(total)


def orientation(picture: Picture, tag: int) -> Picture:
    return picture


def affine(picture: Picture, width: int, height: int, inverse: Any, filter: int, fill: Any) -> Picture:
    method = PIL.Image.Transform.AFFINE if len(inverse) == 6 else PIL.Image.Transform.PERSPECTIVE
    values = iter(picture.colour(fill).tolist())
    return picture.per_channel(
        lambda plane: plane.transform((width, height), method, inverse, filter, fillcolor=next(values))
    )


perspective = affine


def resize_nearest(picture: Picture, width: int, height: int, exact: int) -> Picture:
    def picks(old: int, new: int) -> Array:
        scale, at = np.float32(old) / np.float32(new), np.arange(new, dtype=np.float32) + _HALF * exact
        places = _fused(scale, at, -0.5) + _HALF if exact and width + height > 128 else scale * at
        return np.asarray(places, int).clip(0, old - 1)

    rows, columns, _ = picture.pixels.shape
    return picture.with_pixels(picture.pixels[np.ix_(picks(rows, height), picks(columns, width))])


def grid_warp(
    picture: Picture,
    width: int,
    height: int,
    inverse: Any,
    perspective: int,
    bilinear: int,
    filled: int,
    fill: Any,
    fused: int,
) -> Picture:
    v, u = np.indices((height, width), np.float32) + _HALF
    if not perspective:
        u, v = u - _HALF * width, v - _HALF * height
    matrix = np.array(inverse, np.float32)

    def weighed(a: Any, b: Any, c: Any) -> Array:
        return np.asarray((_fused(v, b, u * a) if fused else u * a + v * b) + c)

    def coordinate(row: Array, length: int) -> Array:
        half = np.float32(length / 2)
        grid = weighed(*row / half)
        if perspective:
            grid = grid / weighed(matrix[6], matrix[7], 1) - 1
        return _fused(grid + 1, half, -0.5)

    rows, columns, channels = picture.pixels.shape
    with np.errstate(all="ignore"):
        x, y = coordinate(matrix[:3], columns), coordinate(matrix[3:6], rows)
    values, share = np.split(_grid_sample(picture.pixels, x, y, bilinear), [channels], axis=2)
    if filled:
        colour = np.array(fill[:channels], np.float32)
        edged = values * share + (1 - share) * colour if filled == 2 else (values - colour) * share + colour
        values = np.where(share == 0, colour, edged if bilinear else values)
    return picture.with_pixels(values if picture.real else np.rint(values).clip(0, 255))


def _grid_sample(pixels: Array, x: Array, y: Array, bilinear: int) -> Array:
    """With one more channel, for the share that came from inside the image."""
    margin = 2
    framed = np.pad(
        np.dstack([pixels, np.ones_like(pixels[..., 0])]), [(margin, margin), (margin, margin), (0, 0)]
    )
    x, y = (
        np.nan_to_num(at, nan=-margin).clip(-margin, end)
        for at, end in ((x, pixels.shape[1]), (y, len(pixels)))
    )
    left, top = (np.floor(at) if bilinear else np.rint(at) for at in (x, y))
    column, row = left.astype(int) + margin, top.astype(int) + margin
    if not bilinear:
        return np.asarray(framed[row, column], np.float32)
    total = np.zeros((*x.shape, framed.shape[2]), np.float32)
    for j, down in enumerate((1 - (y - top), y - top)):
        for i, across in enumerate((1 - (x - left), x - left)):
            total = _fused(framed[row + j, column + i], (down * across)[..., None], total)
    return total


def _fused(a: Any, b: Any, c: Any) -> Array:
    """a b + c in float32, without rounding the product."""
    return np.asarray(np.asarray(a, np.float64) * b + c, np.float32)
