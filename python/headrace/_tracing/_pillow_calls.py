"""Pillow's functions that would compute an `hr.Image`, as recorded operations.

Each takes the arguments of its namesake, and returns `NotImplemented` to leave the call to Pillow.
"""

import math
import os
from collections.abc import Callable
from typing import Any

import numpy as np
import PIL.Image
import PIL.ImageOps

from headrace import _core
from headrace._io import _exif, _pillow
from headrace._lazy import _arguments, _open
from headrace._lazy._image import Image
from headrace._lazy._image_file import ImageFile
from headrace._runtime import _forcing
from headrace._tracing import _jpeg

_OPAQUE_MODES = ("L", "RGB")
_ENHANCED_MODES = ("L", "LA", "RGB", "RGBA")


def _node(image: object, modes: tuple[str, ...]) -> _core.Node | None:
    return image._node_of_bytes(modes) if isinstance(image, Image) else None


def has_key(image: Image, node: _core.Node) -> bool:
    """Whether `info` names a transparent colour. It is read only if the file has one."""
    return "transparency" in (image.info if node.transparent else image._info or ())


def _record(image: object, modes: tuple[str, ...], step: Callable[[_core.Node], _core.Node]) -> Any:
    node = _node(image, modes)
    try:
        return NotImplemented if node is None else Image._lazy(step(node), image)
    except (TypeError, ValueError):
        return NotImplemented


def open(fp: Any, mode: str = "r", formats: Any = None) -> Any:
    if (
        mode != "r"
        or formats is not None
        or not (isinstance(fp, str | bytes | os.PathLike) or hasattr(fp, "read"))
    ):
        return NotImplemented
    if (saved := _jpeg.reopened(fp)) is not None:
        return saved
    if _forcing.watcher().is_unedited:
        return _open_if_sound(fp)
    try:
        image = _open.open(os.fsdecode(fp) if isinstance(fp, bytes) else fp)
    except _core.DecodeError as error:
        if isinstance(error.__cause__, OSError):
            raise
        kind = _TooLarge if "max_pixels" in error.reason else _Unidentified
        raise error.__cause__ or kind(error.source, error.reason) from None
    if isinstance(image, ImageFile):
        image._defers_load = True
    return image


def _open_if_sound(fp: Any) -> Any:
    """Leaves to Pillow every file for which it might raise or warn, and a stream that cannot seek."""
    is_path = isinstance(fp, str | bytes | os.PathLike)
    if not (os.path.isfile(fp) if is_path else getattr(fp, "seekable", bool)()):
        return NotImplemented
    node, most = _open.sound_node(os.fsdecode(fp) if is_path else fp), PIL.Image.MAX_IMAGE_PIXELS
    if node is None or (most is not None and math.prod(node.size) > most):
        return NotImplemented
    image = ImageFile._lazy(node)
    image.filename, image._defers_load = os.fspath(fp) if is_path else "", True
    return image


class _Unidentified(_core.DecodeError, PIL.UnidentifiedImageError):
    """Both Pillow's and Headrace's error for an unknown format, so that a handler for either catches it."""


class _TooLarge(_core.DecodeError, PIL.Image.DecompressionBombError):
    """The same, for a file past the limit on pixels."""


def new(mode: str, size: Any, color: _arguments.Colour = 0) -> Image:
    if (
        mode not in _arguments.CONTINUOUS_MODES
        or not isinstance(size, tuple | list)
        or len(size) != 2
        or min(size) < 1
    ):
        return Image._computed(PIL.Image.new(mode, size, color))
    pixel: Any = PIL.Image.new(mode, (1, 1), color).getpixel((0, 0))
    image = Image._lazy(_core.constant(_arguments.size(size), pixel, mode))
    image._blank = True
    return image


def fromarray(obj: Any, mode: str | None = None) -> Image:
    if hasattr(obj, "__cuda_array_interface__"):
        return Image._lazy(_core.from_pixels(obj, mode))
    return Image._computed(PIL.Image.fromarray(obj, mode))


def blend(im1: PIL.Image.Image, im2: PIL.Image.Image, alpha: float) -> Any:
    alike = im1.mode == im2.mode and im1.mode in _arguments.CONTINUOUS_MODES and im1.size == im2.size
    if not alike or not (isinstance(im1, Image) or isinstance(im2, Image)):
        return NotImplemented
    first, second = (_node(_open.from_array(image), (im1.mode,)) for image in (im1, im2))
    if first is None or second is None:
        return NotImplemented
    result = Image._lazy(first.record("blend", second, alpha=alpha), im1)
    result._shorten()
    return result


def merge(mode: str, bands: Any) -> Any:
    if mode not in _arguments.CONTINUOUS_MODES or type(bands) not in (list, tuple):
        return NotImplemented
    if not any(isinstance(band, Image) and band._recorded() for band in bands):
        return NotImplemented
    found = [_node(_open.from_array(band), ("L",)) for band in bands if isinstance(band, PIL.Image.Image)]
    nodes = [node for node in found if node is not None and node.size == bands[0].size]
    if not 1 < len(nodes) == len(bands) == len(mode):
        return NotImplemented
    return Image._lazy(_core.join_channels(nodes, mode), bands[0])


def autocontrast(
    image: object, cutoff: Any = 0, ignore: Any = None, mask: Any = None, preserve_tone: bool = False
) -> Any:
    if cutoff or ignore is not None or mask is not None or preserve_tone:
        return NotImplemented
    return _record(image, _OPAQUE_MODES, _core.Node.autocontrast)


def equalize(image: object, mask: Any = None) -> Any:
    return _record(image, _OPAQUE_MODES, _core.Node.equalize) if mask is None else NotImplemented


def invert(image: object) -> Any:
    return _record(image, ("1", *_OPAQUE_MODES), _core.Node.invert)


def posterize(image: object, bits: int) -> Any:
    if not isinstance(bits, int) or not 1 <= bits <= 8:
        return NotImplemented
    return _record(image, _OPAQUE_MODES, lambda node: node.posterize(bits))


def solarize(image: object, threshold: float = 128) -> Any:
    return _record(image, _OPAQUE_MODES, lambda node: node.solarize(threshold))


def expand(image: Any, border: Any = 0, fill: _arguments.Colour = 0) -> Any:
    sides = border if isinstance(border, tuple) else (border, border)
    if len(sides) not in (2, 4) or not all(isinstance(side, int | np.integer) for side in sides):
        return NotImplemented
    node = _node(image, ("1", *_arguments.CONTINUOUS_MODES))
    if isinstance(image, Image) and image.mode in ("P", "I;16") and type(fill) is int:
        node = image._recorded()
        node = None if node is None or has_key(image, node) else node
    if node is None or (node.mode == "1" and image._node_for_pillow(fill) is None):
        return NotImplemented
    left, top, right, bottom = (sides * 2)[:4]
    if left + image.width + right < 1 or top + image.height + bottom < 1:
        return NotImplemented
    colour = _arguments.fill(node, fill)
    result = Image._lazy(node.crop((-left, -top, image.width + right, image.height + bottom), colour), image)
    result.info = {}
    if has_key(image, node):  # Pillow's versions differ in whether they keep it.
        result.info = PIL.ImageOps.expand(_pillow.ramp(image)).info
    return result


def pad(
    image: Any,
    size: tuple[int, int],
    method: int = PIL.Image.Resampling.BICUBIC,
    color: _arguments.Colour = None,
    centering: tuple[float, float] = (0.5, 0.5),
) -> Any:
    if not isinstance(image, Image) or image.mode not in _arguments.CONTINUOUS_MODES:
        return NotImplemented
    inner = PIL.ImageOps.contain(image, size, method)
    if inner.size == size:
        return inner
    size = _arguments.size(size)
    spare = (size[0] - inner.width, size[1] - inner.height)
    left, top = (round(room * min(max(share, 0), 1)) for room, share in zip(spare, centering, strict=True))
    return expand(inner, (left, top, spare[0] - left, spare[1] - top), color)


def exif_transpose(image: object, *, in_place: bool = False) -> Any:
    if not isinstance(image, Image):
        return NotImplemented
    if not in_place:
        return image.exif_transpose()
    if (node := image._recorded()) is None:
        return NotImplemented
    upright = image.exif_transpose()._content
    assert upright is not None
    if image._info is not None or node.orientation != 1:
        _exif.clear_orientation(image)
    image._write(upright)
    return None


_ENHANCEMENTS: dict[str, Callable[[_core.Node, float], _core.Node]] = {
    "Brightness": lambda node, factor: node.record("brightness", factor=factor),
    "Color": lambda node, factor: node.record("saturation", factor=factor),
    "Contrast": _core.Node.contrast,
    "Sharpness": lambda node, factor: node.record("sharpness", factor=factor),
}
ENHANCERS = tuple(_ENHANCEMENTS)


def enhanced(name: str, source: Image, factor: float) -> Image:
    assert source._content is not None
    result = Image._lazy(_ENHANCEMENTS[name](source._content, factor), source)
    if name in ("Brightness", "Contrast"):
        result.info = {}  # Pillow blends with a new image, and keeps that one's.
    return result


def enhancer_start(name: str) -> Callable[[Any, Any], Any]:
    """The recorder for `__init__` of Pillow's enhancer of this name."""

    def start(self: Any, image: Any) -> Any:
        node = _node(image, _ENHANCED_MODES)
        if node is None or has_key(image, node):
            return NotImplemented
        self.image, self._source, self._name = image, Image._lazy(node, image), name
        self.degenerate = enhanced(name, self._source, 0)
        self._nodes = image._content, self.degenerate._content
        if name == "Color":
            self.intermediate_mode = "LA" if "A" in node.mode else "L"
            if self.intermediate_mode == node.mode:
                self.degenerate = image
        return None

    return start


def enhance(self: Any, factor: float) -> Any:
    if not hasattr(self, "_source"):
        return NotImplemented
    pair = self.image, self.degenerate
    unchanged = all(
        isinstance(image, Image) and image._memory is None and image._content is node
        for image, node in zip(pair, self._nodes, strict=True)
    )
    if unchanged and isinstance(factor, int | float) and math.isfinite(factor):
        return enhanced(self._name, self._source, factor)
    return blend(self.degenerate, self.image, factor)
