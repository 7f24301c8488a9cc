"""Small files of many formats and modes, with frames, tags and transparency."""

import numpy as np
from PIL import Image, PngImagePlugin
from support import encode, noise_photo


def orientation(tag):
    exif = Image.Exif()
    exif[274], exif[271] = tag, "maker"
    return exif


def _files():
    photo, with_alpha = noise_photo(45, 34), noise_photo(31, 26, 1, "RGBA")
    grey, palette = photo.convert("L"), photo.quantize(40)
    later = [noise_photo(45, 34, seed) for seed in (2, 3)]
    # Frames that change a part of the one before, so that they are drawn over it.
    patched = [photo.copy(), photo.copy()]
    for frame, colour in zip(patched, ("red", "blue"), strict=True):
        frame.paste(colour, (20, 9, 30, 20))
    second = noise_photo(24, 40, 4)
    second.encoderinfo = {"exif": orientation(8)}
    text = PngImagePlugin.PngInfo()
    text.add_text("Title", "noise")
    return {
        "jpeg": encode(photo, comment="hello", subsampling=1),
        "turned jpeg": encode(photo, exif=orientation(6)),
        "xmp jpeg": encode(photo, xmp=b'<a tiff:Orientation="5"/>', dpi=(9, 9), progressive=True),
        "grey jpeg": encode(grey, exif=orientation(3), dpi=(200, 100)),
        "cmyk jpeg": encode(noise_photo(33, 20, mode="CMYK")),
        "mpo": encode(photo, "MPO", save_all=True, append_images=[second], exif=orientation(2)),
        "png": encode(photo, "PNG", pnginfo=text, exif=orientation(7)),
        "rgba png": encode(with_alpha, "PNG"),
        "la png": encode(with_alpha.convert("LA"), "PNG"),
        "palette png": encode(palette, "PNG"),
        "palette png with a key": encode(palette, "PNG", transparency=3),
        "palette png with alphas": encode(palette, "PNG", transparency=bytes(range(0, 200, 9))),
        "png with a key": encode(photo, "PNG", transparency=photo.getpixel((9, 9))),
        "grey png with a key": encode(grey, "PNG", transparency=grey.getpixel((9, 9))),
        "bilevel png": encode(photo.convert("1"), "PNG"),
        "deep png": encode(Image.fromarray(np.asarray(grey).astype(np.uint16) * 3), "PNG"),
        "apng": encode(photo, "PNG", save_all=True, append_images=patched),
        "webp": encode(photo, "WEBP", exif=orientation(6)),
        "rgba webp": encode(with_alpha, "WEBP", lossless=True),
        "animated webp": encode(photo, "WEBP", save_all=True, append_images=later),
        "gif": encode(palette, "GIF", transparency=2),
        "animated gif": encode(photo, "GIF", save_all=True, append_images=patched),
        "tiff": encode(
            photo, "TIFF", save_all=True, append_images=[grey.copy(), palette.copy()], description="pages"
        ),
        "turned tiff": encode(photo, "TIFF", exif=orientation(6)),
        "fax": encode(photo.convert("1"), "TIFF", compression="group4"),
        "float tiff": encode(grey.convert("F"), "TIFF"),
        "bmp": encode(palette, "BMP"),
    }


FILES = _files()
