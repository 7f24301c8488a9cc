"""`imread` and `imdecode` of JPEG, PNG and WebP files. Any other file, and any doubt, is left to OpenCV."""

import functools
import io
import os
from collections.abc import Callable, Iterator
from typing import Any

import cv2
import numpy as np
import PIL.Image

from headrace import _core
from headrace._lazy._arrays import array_of
from headrace._lazy._layout import Unrecorded
from headrace._lazy._numpy_array import LazyArray
from headrace._lazy._open import sound_node
from headrace._runtime._context import redirected
from headrace._runtime._forcing import announce
from headrace._runtime._proofs import noise
from headrace._tracing._opencv import _compression
from headrace._tracing._opencv._arguments import integer, require
from headrace._tracing._opencv._calls import Function, records
from headrace._tracing._opencv._colours import weighted
from headrace._tracing._opencv._variants import prove

_FORMATS = {0xFF: "JPEG", 0x89: "PNG", ord("R"): "WEBP"}
_RGB = getattr(cv2, "IMREAD_COLOR_RGB", 0)
_KNOWN_FLAGS = (
    cv2.IMREAD_COLOR | cv2.IMREAD_ANYDEPTH | cv2.IMREAD_ANYCOLOR | cv2.IMREAD_IGNORE_ORIENTATION | _RGB
)
_LONGEST_SIDE = 65500
_WEBP_HEADER = 32  # OpenCV refuses a shorter file.
_SAYS = "JPEG, PNG and WebP, except reduced sizes, and a colour JPEG or WebP as grey."


@records("imread", says=_SAYS)
def imread(_: Function, filename: Any, flags: Any = cv2.IMREAD_COLOR) -> Any:
    # A pipe could not be read again, and only the later versions take a Path.
    require(isinstance(filename, str) or (_RGB and isinstance(filename, os.PathLike)))
    require(os.path.isfile(filename))
    return _decoded(filename, integer(flags))


@records("imdecode", says=_SAYS)
def imdecode(_: Function, buf: Any, flags: Any) -> Any:
    if type(buf) is LazyArray:
        return _compression.decoded(buf, integer(flags))
    require(type(buf) is np.ndarray and buf.flags.c_contiguous and buf.ndim in (1, 2))
    return _decoded(buf, integer(flags))


def _decoded(source: Any, flags: int) -> Any:
    require(flags == cv2.IMREAD_UNCHANGED or not flags & ~_KNOWN_FLAGS)
    if (node := sound_node(source)) is None:
        raise Unrecorded
    try:
        return array_of(_as_opencv_reads(node, flags))
    except Unrecorded:
        announce()
        raise


def _as_opencv_reads(node: _core.Node, flags: int) -> _core.Node:
    kind = _FORMATS[node.first_byte or 0]
    require(max(node.size) <= _LONGEST_SIDE)
    require(kind != "WEBP" or len(node.encoded() or b"") >= _WEBP_HEADER)
    prove(_decodes, kind, node.mode, flags)
    image = _in_channels(node, kind, flags).as_form("tensor")
    # IMREAD_UNCHANGED has every bit.
    if not flags & cv2.IMREAD_IGNORE_ORIENTATION and node.orientation != 1:
        require(kind == "JPEG")
        image = image.with_orientation(_orientation_in(node.encoded() or b"")).exif_transpose()
    return image


def _in_channels(node: _core.Node, kind: str, flags: int) -> _core.Node:
    mode, unchanged = node.mode, flags == cv2.IMREAD_UNCHANGED
    is_grey = mode in ("1", "L", "I;16")
    wants_colour = not is_grey if unchanged or flags & cv2.IMREAD_ANYCOLOR else False
    wants_colour |= not unchanged and bool(flags & (cv2.IMREAD_COLOR | _RGB))
    require(not (unchanged and node.transparent))
    if kind == "PNG":
        data = node.encoded() or b""
        chunks, is_deep = data[: data.find(b"IDAT")], data[24] == 16
        require(b"acTL" not in chunks)
        if mode == "I;16" or (is_deep and flags & cv2.IMREAD_ANYDEPTH):
            require(mode == "I;16" and flags & cv2.IMREAD_ANYDEPTH and not wants_colour)
            return node
        if not (wants_colour or is_grey or mode == "LA"):
            # libpng truncates, and would weigh light in place of levels if it knew the file's gamma.
            require(not is_deep and not any(name in chunks for name in (b"gAMA", b"sRGB", b"iCCP", b"cICP")))
            return weighted(node.convert("RGB"), 15, [9797, 19234, 3737, -(1 << 14)])
    if not wants_colour:
        require(is_grey or mode == "LA")
        return node.convert("L")
    if unchanged and mode in ("LA", "RGBA"):
        return node.convert("RGBA").permute((2, 1, 0, 3))
    rgb = _without_inks(node.as_form("tensor")) if mode == "CMYK" else node.convert("RGB")
    return rgb if flags & _RGB and not unchanged else rgb.permute((2, 1, 0))


def _without_inks(cmyk: _core.Node) -> _core.Node:
    """What black leaves, less each ink's share of that in 256ths."""
    white = cmyk.permute((3, 3, 3)).invert()
    shares = cmyk.permute((0, 1, 2)).record("combine", white, operator=2)
    taken = shares.record("arithmetic", operator=3, operand=256, dtype="uint8", rounding=1)
    return white.record("combine", taken, operator=1, dtype="uint8")


def _orientation_in(jpeg: bytes) -> int:
    """OpenCV reads less than Pillow does, so it is asked, with a tiny file that has the same EXIF."""
    tiny, orientations = _tiny_jpeg()
    segments, start = b"", 2
    while jpeg[start + 1] != 0xDA:
        require(jpeg[start] == 0xFF and 0xC0 <= jpeg[start + 1] < 0xFF)
        end = start + 2 + int.from_bytes(jpeg[start + 2 : start + 4], "big")
        segments += jpeg[start:end] if jpeg[start + 1] == 0xE1 else b""
        start = end
    with redirected(False):
        seen = cv2.imdecode(np.frombuffer(tiny[:2] + segments + tiny[2:], np.uint8), cv2.IMREAD_GRAYSCALE)
    return orientations[b"" if seen is None else seen.tobytes()]


@functools.cache
def _tiny_jpeg() -> tuple[bytes, dict[bytes, int]]:
    """A file, and the orientation that leads to each arrangement of its pixels."""
    with redirected(False):
        file = cv2.imencode(".jpg", np.array([[0, 80], [160, 240]], np.uint8))[1]
        upright: Any = cv2.imdecode(file, cv2.IMREAD_GRAYSCALE)
    turned = upright.T
    views = upright, upright[:, ::-1], upright[::-1, ::-1], upright[::-1]
    views += turned, turned[:, ::-1], turned[::-1, ::-1], turned[::-1]  # type: ignore[assignment]
    return file.tobytes(), {view.tobytes(): tag for tag, view in enumerate(views, 1)}


def _decodes(_: Callable[[Any], Any], kind: str, mode: str, flags: int) -> Iterator[Any]:
    options: list[dict[str, Any]] = [{"subsampling": n} for n in range(3)] if kind == "JPEG" else [{}]
    for option in options:
        file = io.BytesIO()
        with redirected(False):
            image = PIL.Image.frombytes(mode, (21, 19), noise(19, 21, 4).tobytes())
            if mode == "P":
                image.putpalette(noise(768).tobytes())
            image.save(file, kind, **option)
        yield cv2.imdecode(np.frombuffer(file.getvalue(), np.uint8), flags)
