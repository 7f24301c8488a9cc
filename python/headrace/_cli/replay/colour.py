"""Operations that leave pixels in their places. Each function has the name and the fields of one."""

from dataclasses import replace
from typing import Any

import numpy as np
import PIL.Image
from PIL import ImageEnhance, ImageFilter, ImageOps

from headrace import _core
from headrace._cli.replay.picture import Array, Picture, rounded
from headrace._io import _pillow, _saving

_MODES_BY_CHANNELS = {1: "L", 2: "LA", 3: "RGB", 4: "RGBA"}


def convert(picture: Picture, mode: str) -> Picture:
    return replace(picture, mode=mode, dtype="uint8").converted(picture.mode, mode)


def premultiply(picture: Picture, undo: int) -> Picture:
    modes = (picture.mode, picture.mode.replace("A", "a"))
    return picture.converted(*(modes[::-1] if undo else modes))


def as_form(picture: Picture, form: str) -> Picture:
    return (
        picture if form == "picture" else replace(picture, mode=_MODES_BY_CHANNELS[picture.pixels.shape[2]])
    )


def cast(picture: Picture, dtype: str) -> Picture:
    return replace(picture, dtype=dtype).with_pixels(picture.pixels)


def multiply(picture: Picture, factor: float) -> Picture:
    return picture.with_pixels(picture.pixels * np.float32(factor))


def scale_and_shift(picture: Picture, scale: Any, offset: Any, dtype: str, rounding: int) -> Picture:
    """Only as `ToPILImage` records it: with one factor, and truncating."""
    return replace(picture, dtype=dtype).with_pixels(picture.pixels * np.float32(scale[0]))


def normalize(picture: Picture, mean: Any, deviation: Any) -> Picture:
    channels = picture.pixels.shape[2]
    centred = rounded(picture.pixels - np.array(mean[:channels], np.float32), picture.dtype)
    return picture.with_pixels(centred / np.array(deviation[:channels], np.float32))


def brightness(picture: Picture, factor: float) -> Picture:
    return picture.in_colours(lambda image: ImageEnhance.Brightness(image).enhance(factor))


def saturation(picture: Picture, factor: float) -> Picture:
    return picture.in_colours(lambda image: ImageEnhance.Color(image).enhance(factor))


def sharpness(picture: Picture, factor: float) -> Picture:
    return picture.in_colours(lambda image: ImageEnhance.Sharpness(image).enhance(factor))


# These three stand for a table of levels together with looking it up.
def contrast_levels(picture: Picture, factor: float) -> Picture:
    return picture.in_colours(lambda image: ImageEnhance.Contrast(image).enhance(factor))


def autocontrast_levels(picture: Picture) -> Picture:
    return picture.in_colours(ImageOps.autocontrast)


def equalize_levels(picture: Picture) -> Picture:
    return picture.in_colours(ImageOps.equalize)


def hue(picture: Picture, shift: int) -> Picture:
    def turned(image: PIL.Image.Image) -> PIL.Image.Image:
        hues, *rest = image.convert("HSV").split()
        return PIL.Image.merge("HSV", [hues.point(lambda level: (level + shift) % 256), *rest]).convert("RGB")

    return picture.in_colours(turned) if picture.pixels.shape[2] > 2 else picture


def tone(picture: Picture, mask: int, threshold: int, inverts: int, add: int) -> Picture:
    levels = np.arange(256) & mask
    table = np.where(levels < threshold, levels + add, 255 - levels if inverts else levels).clip(0, 255)
    return picture.in_colours(lambda image: image.point(table.tolist() * len(image.mode)))


def permute(picture: Picture, mode: str, order: Any) -> Picture:
    return replace(picture, mode=mode).with_pixels(picture.pixels[..., order[: PIL.Image.getmodebands(mode)]])


def look_up(picture: Picture, other: Picture) -> Picture:
    pixels = other.pixels[0][picture.pixels, np.arange(other.pixels.shape[2])]
    return Picture(pixels, (other if pixels.shape[2] == other.pixels.shape[2] else picture).mode, other.dtype)


def look_up_pair(picture: Picture, other: Picture) -> Picture:
    table = other.pixels.reshape(-1, other.pixels.shape[2])
    return Picture(table[picture.pixels.astype(int), np.arange(table.shape[1])], picture.mode, other.dtype)


def clamp(picture: Picture, low: list[float], high: list[float]) -> Picture:
    return picture.with_pixels(
        picture.pixels.clip(*np.array([low, high], np.float32)[:, : picture.pixels.shape[2]])
    )


def unary(picture: Picture, function: int) -> Picture:
    return picture.with_pixels((np.rint, np.floor, np.ceil, np.trunc, np.abs)[function](picture.pixels))


def box_pass(picture: Picture, vertical: int, radius: float) -> Picture:
    blur = ImageFilter.BoxBlur((0, radius) if vertical else (radius, 0))
    return picture.per_channel(lambda plane: plane.filter(blur))


def gaussian_pass(picture: Picture, vertical: int, radius: int, falloff: float, dtype: str) -> Picture:
    """torchvision leaves the order of its sums open, so this takes ours."""
    axis = 0 if vertical else 1
    pixels = picture.pixels.swapaxes(0, axis).astype(np.float32)
    framed = np.pad(pixels, [(radius, radius), (0, 0), (0, 0)], "reflect")
    total = np.float32(1)
    weight = ratio = first = np.float32(falloff)
    for distance in range(1, radius + 1):
        if weight <= 2**-30:
            break
        for start in (radius - distance, radius + distance):
            pixels = pixels + weight * framed[start : start + len(pixels)]
            total += weight
        ratio *= first * first
        weight *= ratio
    pixels = (pixels * (1 / total)).swapaxes(0, axis)
    return replace(picture, dtype=dtype).with_pixels(pixels if "float" in dtype else np.rint(pixels))


def _normal_noise(picture: Picture, seed: int) -> Array:
    """No other library draws these numbers, so they come from the CPU back end."""
    blank = _core.from_pixels(np.zeros(picture.pixels.shape, np.float32))
    noise = _core.Batch([blank.erase_with_noise((0, 0, *blank.size), seed)])
    return np.asarray(_core.stack(noise, "cpu", None, None, "NHWC", None, None, "raise").numpy()[0])


def noise(picture: Picture, mean: float, sigma: float, clips: int, seed: int) -> Picture:
    added = np.float32(mean) + _normal_noise(picture, seed) * np.float32(sigma)
    total = picture.pixels + (added if picture.real else (added * 255).astype(np.int32))
    return picture.with_pixels(total.clip(0, 1 if picture.real else 255) if clips else total)


def erase(picture: Picture, fill: Any, noisy: int, seed: int, **box: int) -> Picture:
    values = (
        _normal_noise(picture, seed) if noisy else np.broadcast_to(picture.colour(fill), picture.pixels.shape)
    )
    return paste(
        picture, other=picture.with_pixels(values if picture.real else values.astype(np.int32)), **box
    )


def paste(
    picture: Picture, other: Picture, left: int = 0, top: int = 0, mask: int = -1, kept: int = 0, **box: int
) -> Picture:
    x, y, width, height = (box[key] for key in ("x", "y", "width", "height"))
    pixels = picture.pixels.copy()
    below = pixels[y : y + height, x : x + width]
    above = other.pixels[y - top : y - top + height, x - left : x - left + width]
    weight = above[..., mask].astype(np.float32) if mask >= 0 else np.float32(255)
    for channel in range(pixels.shape[2]):
        if mask < 0 or not kept >> channel & 1:
            old, new = below[..., channel], above[..., channel]
            blended = (old * (255 - weight) + new * weight) / 255
            blended = blended if picture.real else np.rint(blended)
            old[...] = np.where(weight == 255, new, np.where(weight == 0, old, blended))
    return picture.with_pixels(pixels)


def take_channels(picture: Picture, mask: int, other: Picture) -> Picture:
    taken = mask >> np.arange(picture.pixels.shape[2]) & 1
    return picture.with_pixels(np.where(taken, other.pixels, picture.pixels))


def combine(picture: Picture, operator: int, dtype: str, rounding: int, other: Picture) -> Picture:
    function = (np.add, np.subtract, np.multiply, np.divide)[operator]
    values = function(picture.pixels.astype(np.float32), other.pixels.astype(np.float32))
    if dtype == "uint8":
        whole = np.trunc(values) if rounding % 2 else np.rint(values)
        values = whole % 256 if rounding >= 2 else whole.clip(0, 255)
    return replace(picture, dtype=dtype).with_pixels(values)


def arithmetic(picture: Picture, operator: int, operand: Any, dtype: str, rounding: int) -> Picture:
    operands = np.array(operand[: picture.pixels.shape[2]], np.float32)
    return combine(picture, operator, dtype, rounding, replace(picture, pixels=operands))


def mix(picture: Picture, weight: float, other_weight: float, other: Picture) -> Picture:
    return picture.with_pixels(multiply(picture, weight).pixels + multiply(other, other_weight).pixels)


def blend(picture: Picture, alpha: float, other: Picture) -> Picture:
    planes = iter(other.pixels.transpose(2, 0, 1))
    return picture.per_channel(lambda plane: PIL.Image.blend(plane, PIL.Image.fromarray(next(planes)), alpha))


def jpeg_blocks(picture: Picture, quality: int, subsampling: int) -> Picture:
    """The whole round trip, since Pillow cannot stop between the two operations."""

    def round_trip(image: PIL.Image.Image) -> PIL.Image.Image:
        return _pillow.decode(_saving.saved(image, "JPEG", quality=quality, subsampling=subsampling), "")

    return picture.in_colours(round_trip)


def jpeg_colour(picture: Picture, subsampling: int) -> Picture:
    return picture
