"""Pillow's `save`: calling it, and reading its options for our own JPEG encoder."""

import os
from collections.abc import Mapping
from typing import Any, NamedTuple

import PIL.Image

from headrace._io import _memory_files, _pillow

_DEFAULT_QUALITY = 75
_SUBSAMPLINGS = {-1: None, 0: 0, 1: 1, 2: 2, "4:4:4": 0, "4:2:2": 1, "4:2:0": 2}
_METADATA = ("dpi", "exif", "extra", "icc_profile", "xmp")
_KNOWN = {"quality", "subsampling", "optimize", "progressive", "progression", "comment", *_METADATA}
_USUAL_OPENING = b"\xff\xd8\xff\xe0\0\x10JFIF\0\1\1\0\0\1\0\1\0\0"
_LONGEST_COMMENT = 65533
LONGEST_JPEG_SIDE = 65500


def saved(image: PIL.Image.Image, format: str, **options: Any) -> bytes:
    """What `image.save` writes. It goes to a file in memory, since with a BytesIO Pillow keeps the GIL."""
    if format == "JPEG" and (side := max(image.size)) > LONGEST_JPEG_SIDE:  # Pillow would say "broken data".
        raise OSError(f"a side has {side} pixels, but JPEG holds {LONGEST_JPEG_SIDE}; write a PNG")
    descriptor = _memory_files.create("picture")
    with open(descriptor, "w+b") as file, _pillow.redirected(False):
        image.save(file, format, **options)
        file.flush()
        # Only `ulimit -f` cuts a write to memory short, and then it refuses this byte.
        os.pwrite(descriptor, b".", size := os.fstat(descriptor).st_size)
        file.seek(0)
        return file.read(size)


class JpegOptions(NamedTuple):
    quality: int
    subsampling: int | None
    optimize: bool


def jpeg_options(options: Mapping[str, Any]) -> JpegOptions | None:
    """What Pillow's options say of the scan, or None unless they ask for a file that our encoder writes."""
    quality, subsampling = options.get("quality", -1), options.get("subsampling", -1)
    optimize = options.get("optimize", False)
    if (
        options.keys() <= _KNOWN
        and not (options.get("progressive") or options.get("progression"))
        and (type(quality) is int and -1 <= quality <= 100)
        and (type(subsampling) in (int, str) and subsampling in _SUBSAMPLINGS)
        and (type(optimize) in (bool, int) and optimize >= 0)
    ):
        quality = _DEFAULT_QUALITY if quality == -1 else max(quality, 1)
        return JpegOptions(quality, _SUBSAMPLINGS[subsampling], bool(optimize))
    return None


class Openings:
    """All that Pillow writes before a JPEG's first table, which is the metadata in its options."""

    def __init__(self, options: Mapping[str, Any]) -> None:
        self._metadata = {name: options[name] for name in _METADATA if name in options}
        self._uncommented = self._from_pillow(None) if self._metadata else b""

    def with_comment(self, comment: Any) -> bytes:
        """Empty where there is no metadata at all."""
        if comment in (None, b""):
            return self._uncommented
        if not isinstance(comment, bytes) or len(comment) > _LONGEST_COMMENT:
            return self._from_pillow(comment)
        length = (len(comment) + 2).to_bytes(2, "big")
        return b"".join([self._uncommented or _USUAL_OPENING, b"\xff\xfe", length, comment])

    def _from_pillow(self, comment: Any) -> bytes:
        with _pillow.redirected(False):
            dot = PIL.Image.new("L", (1, 1))
        rest = len(saved(dot, "JPEG")) - len(_USUAL_OPENING)
        return saved(dot, "JPEG", comment=comment, **self._metadata)[:-rest]
