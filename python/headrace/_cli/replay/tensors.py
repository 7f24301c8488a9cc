"""Operations that only traced torch code records. torch is then loaded, so it is their reference."""

import sys
from dataclasses import replace
from typing import Any

import numpy as np

from headrace._cli.replay.picture import Picture

MODES = {1: "lanczos", 2: "bilinear", 3: "bicubic"}


def _tensor(picture: Picture) -> Any:
    return sys.modules["torch"].from_numpy(picture.pixels.transpose(2, 0, 1).copy())[None]


def _result(like: Picture, tensor: Any) -> Picture:
    pixels = tensor[0].permute(1, 2, 0).numpy()
    return like.with_pixels(pixels if like.real else np.rint(pixels).clip(0, 255))


def _torch() -> Any:
    return sys.modules["torch.nn.functional"]


def _torchvision(v2: int) -> Any:
    return sys.modules[f"torchvision.transforms{'.v2' if v2 else ''}.functional"]


def interpolated(picture: Picture, size: tuple[int, int], mode: str, antialias: int) -> Picture:
    return _result(
        picture, _torch().interpolate(_tensor(picture), size, mode=mode, antialias=bool(antialias))
    )


def resize_pass(picture: Picture, length: int, vertical: int, cubic: int, antialias: int) -> Picture:
    rows, columns, _ = picture.pixels.shape
    floats = replace(picture, dtype="float32").with_pixels(picture.pixels)
    return interpolated(
        floats, (length, columns) if vertical else (rows, length), MODES[2 + cubic], antialias
    )


def convolve(picture: Picture, width: int, height: int, other: Picture) -> Picture:
    framed = _torch().pad(_tensor(picture).float(), [width // 2] * 2 + [height // 2] * 2, "reflect")
    channels = framed.shape[1]
    return _result(
        picture, _torch().conv2d(framed, _tensor(other).expand(channels, -1, -1, -1), groups=channels)
    )


def grid_sample(picture: Picture, bilinear: int, filled: int, fill: Any, other: Picture) -> Picture:
    image, grid = _tensor(picture).float(), _tensor(other).permute(0, 2, 3, 1)
    values, share = (
        _torch().grid_sample(each, grid, "bilinear" if bilinear else "nearest", align_corners=False)
        for each in (image, image.new_ones(image.shape))
    )
    colour = image.new_tensor(fill[: image.shape[1]])[:, None, None]
    if filled:
        values = values * share + (1 - share) * colour if filled == 2 else (values - colour) * share + colour
    return _result(picture, values)


def tensor_grey(picture: Picture, v2: int) -> Picture:
    return _result(picture, _torchvision(v2).rgb_to_grayscale(_tensor(picture)))


def tensor_fade(picture: Picture, ratio: float, rest: float, sum: int, to_grey: int) -> Picture:
    plain = tensor_grey(picture, sum) if to_grey else picture.with_pixels(picture.pixels * 0)
    return tensor_blend(picture, ratio, rest, sum, 0, plain)


def tensor_blend(
    picture: Picture, ratio: float, rest: float, sum: int, with_one_value: int, other: Picture
) -> Picture:
    image, plain = _tensor(picture).float(), _tensor(other).float()
    if sum == 0:
        blended = ratio * image + rest * plain
    else:
        blended = (ratio * image).add(plain, alpha=rest) if sum == 1 else image.add(plain - image, alpha=rest)
    return _result(picture, blended.clamp(0, 1) if picture.real else blended.floor())


def tensor_hue(picture: Picture, turn: float, v2: int) -> Picture:
    return _result(picture, _torchvision(v2).adjust_hue(_tensor(picture), turn))


def tensor_autocontrast_levels(picture: Picture, v2: int) -> Picture:
    """With looking the levels up."""
    return _result(picture, _torchvision(v2).autocontrast(_tensor(picture)))


def lane_sums(picture: Picture) -> Picture:
    """The next operation does the work of both."""
    return replace(picture, dtype="float32").with_pixels(picture.pixels)


def mean_of_lanes(picture: Picture, count: int) -> Picture:
    return _result(picture, _tensor(picture).mean((1, 2, 3), keepdim=True))


def curve(picture: Picture, knee: float, gain: float, lift: float, **rest: Any) -> Picture:
    """Only as `solarize` records it."""
    return picture.with_pixels(np.where(picture.pixels > knee, gain * picture.pixels + lift, picture.pixels))
