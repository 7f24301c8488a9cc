"""Pillow's functions. An image's methods need no hooks, since `hr.Image` has its own."""

import sys
from collections.abc import Iterator
from typing import Any

import PIL.Image
from PIL import ImageEnhance, ImageOps

from headrace._lazy import _arguments, _open
from headrace._lazy._image import Image
from headrace._lazy._pillow_trials import Twin, picture
from headrace._runtime import _proofs
from headrace._tracing import _diverting, _jpeg, _pillow_calls
from headrace._tracing._hooks import hook, listed

_proofs.twins[PIL.Image.Image] = _open.from_array


def _dim(mode: str) -> PIL.Image.Image:
    """Noise whose histogram is narrow and uneven."""
    return picture(mode, 61, 47).point(lambda level: 20 + level * level // 330)


def _levels(lazy: Twin) -> Iterator[Any]:
    for image in lazy(_dim("L")), lazy(_dim("RGB")):
        yield ImageOps.autocontrast(image), ImageOps.equalize(image), ImageOps.invert(image)
        yield ImageOps.posterize(image, 3), ImageOps.solarize(image, 100)


def _borders(lazy: Twin) -> Iterator[Any]:
    image = lazy(picture("RGB"))
    yield ImageOps.expand(image, (1, 2, 3, 4), "teal"), ImageOps.pad(image, (40, 25), centering=(0.3, 1))


def _blends(lazy: Twin) -> Iterator[Any]:
    first, second = lazy(picture("RGB", 61, 47)), lazy(_dim("RGB"))
    yield [PIL.Image.blend(first, second, alpha) for alpha in (0.3, 0.7, 1.6, -0.2)]


def _composites(lazy: Twin) -> Iterator[Any]:
    image = lazy(picture("RGBA", 97, 83))
    new = _pillow_calls.new if isinstance(image, Image) else PIL.Image.new
    yield PIL.Image.alpha_composite(new("RGBA", image.size, (255, 7, 130, 255)), image)


def _enhancements(lazy: Twin) -> Iterator[Any]:
    for name in _pillow_calls.ENHANCERS:
        for mode in "L", "RGB", "RGBA":
            enhancer = getattr(ImageEnhance, name)(lazy(_dim(mode)))
            yield enhancer.enhance(0.3), enhancer.enhance(1.7)


hook(PIL.Image, "open", says="JPEG, PNG and WebP files.")(_pillow_calls.open)
hook(PIL.Image.Image, "save", says="JPEG to an empty `BytesIO`, for `Image.open` to read.")(_jpeg.save)
hook(PIL.Image, "blend", says="", proof=_blends)(_pillow_calls.blend)
hook(PIL.Image, "merge", says="In LA, RGB, RGBA and CMYK.")(_pillow_calls.merge)
listed("PIL", "An image's methods, `ImageEnhance`, `ImageOps`", "As in the table for Pillow code above.")
hook(ImageOps, "exif_transpose")(_pillow_calls.exif_transpose)
for _name in "autocontrast", "equalize", "invert", "posterize", "solarize":
    hook(ImageOps, _name, proof=_levels)(getattr(_pillow_calls, _name))
for _name in "expand", "pad":
    hook(ImageOps, _name, proof=_borders)(getattr(_pillow_calls, _name))
for _name in _pillow_calls.ENHANCERS:
    hook(getattr(ImageEnhance, _name), "__init__", proof=_enhancements)(_pillow_calls.enhancer_start(_name))
hook(ImageEnhance._Enhance, "enhance")(_pillow_calls.enhance)


@hook(PIL.Image, "new", says="In L, LA, RGB, RGBA and CMYK, as a canvas to paste into.")
def _new(mode: str, size: Any, color: _arguments.Colour = 0) -> Any:
    """Pillow itself makes an image only to write its pixels at once."""
    frame: Any = sys._getframe(1)
    while frame.f_code.co_filename == _diverting.__file__:
        frame = frame.f_back
    if mode not in _arguments.CONTINUOUS_MODES or color is None:
        return NotImplemented
    if frame.f_globals.get("__name__", "").startswith(("PIL.", "headrace.")):
        return NotImplemented
    return _pillow_calls.new(mode, size, color)


@hook(PIL.Image, "alpha_composite", says="Onto a new image of one opaque colour.", proof=_composites)
def _alpha_composite(im1: Any, im2: Any) -> Any:
    """Onto what is opaque, that is a paste with a mask."""
    below, above = (
        image._recorded() if isinstance(image, Image) and image.mode == "RGBA" else None
        for image in (im1, im2)
    )
    if below is None or above is None or below.size != above.size or above.dtype != "uint8":
        return NotImplemented
    steps = below.operations()
    if any(below.source().size) or len(steps) != 1 or steps[0][1].get("fill", ())[3:] != (255,):
        return NotImplemented
    return Image._lazy(below.convert("RGB").paste_at(above.convert("RGB"), 0, 0, above).convert("RGBA"), im1)
