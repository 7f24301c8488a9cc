"""Random calls of Pillow, drawn so that they can be made on lazy and on real images alike.

Each function takes a random generator and the real image, and returns a call `(library, image, other)`.
"""

import copy
import io
import pickle

import numpy as np
from PIL import (
    ImageChops,
    ImageDraw,
    ImageFilter,
    ImageSequence,
    ImageStat,
    IptcImagePlugin,
    JpegImagePlugin,
)
from versions import is_before

CALLS = []
MODES = [
    "1",
    "L",
    "LA",
    "P",
    "PA",
    "RGB",
    "RGB",
    "RGBA",
    "RGBa",
    "CMYK",
    "HSV",
    "YCbCr",
    "I",
    "F",
    None,
    "BGR",
]
ODD_NUMBERS = [0, -1, 2.5, 3.0, None, "3", np.int64(4), np.float32(2), True]


def call(weight):
    def register(function):
        CALLS.extend([function] * weight)
        return function

    return register


def spoiled(rng, values):
    """Now and then, with an unusual member or length."""
    values = list(values)
    if rng.random() < 0.08:
        values[rng.randrange(len(values))] = rng.choice(ODD_NUMBERS)
    elif rng.random() < 0.02:
        values.pop()
    return tuple(values)


def size(rng):
    return spoiled(rng, (rng.randint(1, 40), rng.randint(1, 40)))


def box(rng, real, outside=4):
    left, right = sorted(rng.randint(-outside, real.width + outside) for _ in range(2))
    top, bottom = sorted(rng.randint(-outside, real.height + outside) for _ in range(2))
    return spoiled(rng, (left, top, right, bottom))


def colour(rng, real):
    levels = tuple(rng.randrange(256) for _ in range(4))
    fitting = levels[: len(real.getbands())]
    return rng.choice(
        [fitting, fitting, fitting, levels[0], levels[:3], levels, "teal", 0, 300, -1, 1.5, None]
    )


def resampling(rng):
    return rng.choice([0, 0, 2, 2, 3, 3, 1, 4, 5, 77])


def method(name, *args, **kwargs):
    def made(library, image, other):
        return getattr(image, name)(*args, **kwargs)

    made.text = f"{name}{args} {kwargs or ''}"
    return made


def operation(name, *args, **kwargs):
    def made(library, image, other):
        return getattr(library.ImageOps, name)(image, *args, **kwargs)

    made.text = f"ImageOps.{name}{args} {kwargs or ''}"
    return made


@call(5)
def convert(rng, real):
    mode = rng.choice(MODES)
    if (real.mode, mode) == ("RGB", "LA") and "transparency" in real.info:
        mode = "RGBA"  # Pillow's result would depend on the unused fourth byte of each pixel.
    return method("convert", mode, **rng.choice([{}] * 9 + [{"dither": 0}, {"palette": 1}]))


@call(3)
def crop(rng, real):
    return method("crop", rng.choice([box(rng, real)] * 9 + [None]))


@call(3)
def resize(rng, real):
    options = rng.choice([{}, {}, {"box": box(rng, real, 0)}, {"reducing_gap": 1.5}])
    return method("resize", rng.choice([size(rng)] * 9 + [real.size]), resampling(rng), **options)


@call(2)
def transpose(rng, real):
    return method("transpose", rng.randrange(8))


@call(2)
def rotate(rng, real):
    angle = rng.choice([0, 90, 180, -90, 360, rng.uniform(-400, 400), rng.uniform(-9, 9), float("nan")])
    angle = np.float32(angle) if rng.random() < 0.2 else angle
    options = {
        "expand": True,
        "center": spoiled(rng, (3, 4.5)),
        "translate": (2, -1),
        "fillcolor": colour(rng, real),
    }
    return method(
        "rotate", angle, resampling(rng), **{k: v for k, v in options.items() if rng.random() < 0.3}
    )


@call(2)
def transform(rng, real):
    near = [value + rng.uniform(-0.3, 0.3) for value in (1, 0, 2, 0, 1, 3)]
    if rng.random() < 0.15:
        near[rng.randrange(6)] = rng.choice([float("inf"), float("nan"), 1e30, 0])
    kind, data = rng.choice(
        [(0, near), (1, box(rng, real)), (2, [*near, 0.002, -0.003]), (3, (0, 0, 2, 20, 19, 22, 25, 1))]
    )
    return method("transform", size(rng), kind, data, resampling(rng), fillcolor=colour(rng, real))


@call(2)
def apply_filter(rng, real):
    radius = rng.choice([0, 1, 1.7, (2, 0), (0.5, 3)])
    blurs = [ImageFilter.GaussianBlur(radius), ImageFilter.BoxBlur(radius), ImageFilter.GaussianBlur]
    return method("filter", rng.choice([*blurs, ImageFilter.SHARPEN, ImageFilter.MedianFilter(3), 3]))


@call(2)
def point(rng, real):
    table = [rng.randint(-9, 270) for _ in range(256 * rng.choice([len(real.getbands())] * 5 + [2]))]
    lut = rng.choice([table, lambda level: level * 1.5 + 2, lambda level: level > 99, lambda level: None])
    return method("point", lut, rng.choice([None] * 6 + ["1", "L", "F"]))


@call(3)
def derive(rng, real):
    return rng.choice(
        [
            method("getchannel", rng.choice([0, 1, 3, -1, "A", "R", "L", "P"])),
            method("split"),
            method("copy"),
            method("reduce", 2),
            method("quantize", 7),
            method("remap_palette", [2, 0, 1]),
        ]
    )


@call(6)
def image_ops(rng, real):
    plain = ["autocontrast", "equalize", "invert", "mirror", "flip", "grayscale", "solarize"]
    border = rng.choice([2, 0, -1, (1, 3), (1, 0, 2, 5), (1, 2, 3), 1.5, [1, 2]])
    centering = (rng.uniform(-0.2, 1.2), rng.random())
    return rng.choice(
        [
            operation(rng.choice(plain)),
            operation(rng.choice(plain)),
            operation("autocontrast", 5),
            operation("posterize", rng.randint(0, 9)),
            operation("solarize", rng.choice([-3, 40, 99.5, 300, None])),
            operation("expand", border, colour(rng, real)),
            operation("crop", border),
            operation("pad", size(rng), resampling(rng), colour(rng, real), centering),
            operation(rng.choice(["fit", "contain", "cover"]), size(rng)),
            operation("scale", 0.7),
            operation("colorize", "navy", "gold"),
        ]
    )


@call(3)
def exif_transpose(rng, real):
    return operation("exif_transpose", in_place=rng.random() < 0.5)


@call(3)
def enhance(rng, real):
    name = rng.choice(["Brightness", "Color", "Contrast", "Sharpness"])
    factor, meanwhile = rng.choice([0, 1, 0.4, 1.7, -0.5]), rng.random() < 0.3

    def made(library, image, other):
        enhancer = getattr(library.ImageEnhance, name)(image)
        if meanwhile:
            image.paste(9, (0, 0, 5, 5))
        return enhancer.enhance(factor)

    return made


@call(3)
def combine(rng, real):
    alpha = rng.choice([0, 1, 0.3, 1.4])

    def like(image, other):
        return other.convert(image.mode).resize(image.size)

    return rng.choice(
        [
            lambda m, image, other: m.Image.blend(image, like(image, other), alpha),
            lambda m, image, other: m.Image.blend(image, other, alpha),
            lambda m, image, other: m.Image.composite(image, like(image, other), image.convert("L")),
            lambda m, image, other: m.Image.merge(image.mode, image.split()[::-1]),
            lambda m, image, other: ImageChops.difference(image, like(image, other)),
        ]
    )


@call(1)
def make(rng, real):
    mode, extent, fill = rng.choice(MODES), size(rng), colour(rng, real)
    fill = 200 if isinstance(fill, int) and fill else fill  # Pillow leaks others through unused bytes.
    return rng.choice(
        [
            lambda m, image, other: m.Image.new(mode, extent, fill),
            lambda m, image, other: m.Image.new(image.mode, extent, fill),
            lambda m, image, other: m.Image.fromarray(np.array(image)),
        ]
    )


@call(5)
def paste(rng, real):
    place, fill = box(rng, real), colour(rng, real)

    def usable(other):  # Pillow would paste the unused bytes of LA into RGB.
        return other.convert("RGBA") if (other.mode, real.mode) == ("LA", "RGB") else other

    return rng.choice(
        [
            method("paste", fill, place),
            lambda m, image, other: image.paste(usable(other), place[:2]),
            lambda m, image, other: image.paste(other.convert(image.mode), place[:2]),
            lambda m, image, other: image.paste(usable(other).crop(place), place),
            lambda m, image, other: image.paste(usable(other), place[:2], other.convert("L")),
            lambda m, image, other: image.paste(usable(other)),
        ]
    )


@call(5)
def write(rng, real):
    at, fill = (rng.randrange(12), rng.randrange(12)), colour(rng, real)
    palette = rng.randbytes(768)
    return rng.choice(
        [
            method("putpixel", at, fill),
            method("putalpha", 90),
            method("putpalette", palette),
            method("putpalette", palette, "RGBA"),
            method("apply_transparency"),
            lambda m, image, other: image.putalpha(other.convert("L").resize(image.size)),
            lambda m, image, other: image.putdata(image.rotate(180).get_flattened_data()),
            lambda m, image, other: image.alpha_composite(other.convert("RGBA"), at),
            lambda m, image, other: image.load().__setitem__(at, fill),
            lambda m, image, other: ImageDraw.Draw(image).ellipse((*at, 20, 20), fill),
            lambda m, image, other: ImageDraw.Draw(image).rectangle((*at, 20.7, 20), fill),
        ]
    )


@call(4)
def shrink(rng, real):
    extent = rng.randint(1, 20), rng.randint(1, 20)
    return rng.choice(
        [
            method("thumbnail", extent),
            method("thumbnail", extent, reducing_gap=rng.choice([None, 1.0])),
            method("draft", rng.choice([None, "L", "RGB", "YCbCr"]), rng.choice([extent, extent, None])),
        ]
    )


@call(4)
def seek(rng, real):
    def frames(library, image, other):
        return tuple(frame.copy() for frame in ImageSequence.Iterator(image))

    if getattr(real, "reshaped", False) and real.format in ("GIF", "PNG", "WEBP", "MPO", "TIFF"):
        return method("tell")  # Pillow would decode into pixels of another size or mode, and can crash.
    if real.format == "MPO" and is_before("pillow", "11.2"):  # It could not seek to a frame of another size.
        return method("tell")
    return rng.choice([method("seek", rng.randrange(4))] * 3 + [method("tell"), frames])


@call(4)
def duplicate(rng, real):
    protocol = rng.randint(0, pickle.HIGHEST_PROTOCOL)
    if (
        real.palette and real.palette.mode != "RGB"
    ):  # Pillow's pickles lose a palette's alpha, and ours keep it.
        return method("copy")
    return rng.choice(
        [
            lambda m, image, other: pickle.loads(pickle.dumps(image, protocol)),
            lambda m, image, other: copy.deepcopy(image),
            lambda m, image, other: copy.copy(image),
        ]
    )


@call(2)
def edit_metadata(rng, real):
    tag, key = rng.randint(1, 8), rng.choice([1, 2, (9, 9, 9)])
    return rng.choice(
        [
            lambda m, image, other: image.info.__setitem__("mine", [tag]),
            lambda m, image, other: image.info.__setitem__("transparency", key),
            lambda m, image, other: image.info.pop("transparency", None),
            lambda m, image, other: (image.copy(), image.getexif().__setitem__(274, tag)),
        ]
    )


@call(4)
def read(rng, real):
    name = rng.choice(["format", "filename", "has_transparency_data"])
    kind = rng.choice(["PNG", "JPEG", "GIF", "TIFF"])

    def saved(library, image, other):
        image.save(file := io.BytesIO(), kind)
        return file.getvalue()

    return rng.choice(
        [
            lambda m, image, other: getattr(image, name),
            lambda m, image, other: dict(image.getexif()),
            lambda m, image, other: ImageStat.Stat(image).sum,
            lambda m, image, other: np.asarray(image).tobytes(),
            lambda m, image, other: (JpegImagePlugin.get_sampling(image), IptcImagePlugin.getiptcinfo(image)),
            method(rng.choice(["getbbox", "getextrema", "getcolors", "histogram"])),
            saved,
        ]
    )


@call(1)
def close(rng, real):
    return method("close") if rng.random() < 0.3 else method("getpixel", (1, 1))
