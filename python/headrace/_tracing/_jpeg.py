"""JPEG compression as an augmentation: a `save` to a BytesIO, and an `open` of it.

`save` leaves the BytesIO waiting for its bytes, and `open` records what they would decode to. Any other use
of the BytesIO, or of the opened image's file, first has Pillow write the real bytes.
"""

import functools
import io
from collections.abc import Callable, Iterator
from typing import Any

import PIL.Image
import PIL.JpegImagePlugin

from headrace import _core
from headrace._io import _pillow, _saving
from headrace._lazy._encode import comment_of, compressed
from headrace._lazy._image import Image
from headrace._lazy._image_file import ImageFile
from headrace._lazy._pillow_trials import Twin, picture
from headrace._runtime._context import redirected
from headrace._runtime._proofs import proven

_OPTIONS = {"quality", "subsampling", "optimize", "progressive"}


class _Saved:
    """A file that has not been written."""

    def __init__(self, node: _core.Node, jpeg: _saving.JpegOptions, options: dict[str, Any]) -> None:
        self.node, self.jpeg, self.options = node, jpeg, options
        self.is_rewound = False

    @functools.cached_property
    def data(self) -> bytes:
        image = Image._lazy(self.node)
        image.info = {}
        return _saving.saved(image, "JPEG", **self.options)


class _Waiting(io.BytesIO):
    """The class that a BytesIO has while it waits. It is closed underneath, so that C code which goes around
    these methods fails, and never takes it for empty.
    """

    __slots__ = ()
    # None once the caller has closed it.
    _saved: _Saved | None

    def _settle(self, data: bytes | None = None) -> None:
        """Becomes a plain BytesIO again, with the file's bytes unless others are given."""
        if (saved := self._saved) is not None:
            io.BytesIO.__init__(self, saved.data if data is None else data)
            io.BytesIO.seek(self, 0, io.SEEK_SET if saved.is_rewound else io.SEEK_END)
        del self._saved
        _core.set_class(self, io.BytesIO)

    @property  # type: ignore[misc]
    def __class__(self) -> Any:
        return io.BytesIO

    @property
    def closed(self) -> bool:
        return self._saved is None

    def close(self) -> None:
        self._saved = None

    def __enter__(self) -> "_Waiting":
        return super().__enter__() if self.closed else self

    def flush(self) -> None:
        if self.closed:
            super().flush()

    def seek(self, offset: int, whence: int = io.SEEK_SET, /) -> int:
        if self._saved is not None and (type(offset), offset, whence) == (int, 0, io.SEEK_SET):
            self._saved.is_rewound = True
            return 0
        self._settle()
        return self.seek(offset, whence)

    def truncate(self, size: int | None = None, /) -> int:
        empties = self._saved is not None and self._saved.is_rewound and size in (None, 0)
        self._settle(b"" if empties else None)
        return self.truncate(size)


def _settling(name: str) -> Callable[..., Any]:
    def method(self: _Waiting, *args: Any, **kwargs: Any) -> Any:
        self._settle()
        return getattr(self, name)(*args, **kwargs)

    return method


_SPECIAL = "__getstate__", "__init__", "__iter__", "__next__", "__reduce_ex__", "__setstate__", "__sizeof__"
for _name in *(name for name in dir(io.BytesIO) if name[0] != "_"), *_SPECIAL:
    if _name not in vars(_Waiting):
        setattr(_Waiting, _name, _settling(_name))


class _Reopened(ImageFile):
    """The image of a file that has not been written."""

    _saved: _Saved

    def _encoded(self) -> bytes:
        return self._saved.data

    @property  # type: ignore[misc]
    def __class__(self) -> Any:
        return PIL.JpegImagePlugin.JpegImageFile

    def __getattr__(self, name: str) -> Any:
        """Asking for an attribute that no JPEG has writes nothing."""
        getattr(_small_file(False, None), name)
        return super().__getattr__(name)


@functools.lru_cache
def _small_file(progressive: bool, comment: bytes | str | None) -> PIL.Image.Image:
    with redirected(False):
        dot = PIL.Image.new("L", (1, 1))
    return _pillow.read_header(_saving.saved(dot, "JPEG", progressive=progressive, comment=comment))


def _round_trips(lazy: Twin, mode: str, subsampling: int | None) -> Iterator[Any]:
    for size, quality in ((37, 29), 30), ((18, 20), 97), ((4, 3), 1):
        file = io.BytesIO()
        options = {"quality": quality, "subsampling": -1 if subsampling is None else subsampling}
        lazy(picture(mode, *size)).save(file, "JPEG", **options)
        yield PIL.Image.open(file).copy()


def save(self: Any, fp: Any, format: Any = None, **params: Any) -> Any:
    if not issubclass(type(self), Image) or type(fp) is not io.BytesIO or str(format).upper() != "JPEG":
        return NotImplemented
    node, comment = self._recorded(), comment_of(self)
    # A progressive file decodes to the same pixels.
    jpeg = _saving.jpeg_options(params | {"progressive": False}) if params.keys() <= _OPTIONS else None
    if jpeg is None or node is None or not node.suits_jpeg or not isinstance(comment, bytes | str | None):
        return NotImplemented
    if fp.closed or fp.tell() or fp.getvalue() or vars(fp) or vars(self).get("encoderinfo"):
        return NotImplemented
    if not proven(_round_trips, node.mode, jpeg.subsampling):
        return NotImplemented
    _small_file(bool(params.get("progressive")), comment)  # This raises what Pillow would of the comment.
    try:
        fp.close()
    except BufferError:
        return NotImplemented
    self._loaded = True
    _core.set_class(fp, _Waiting)
    vars(fp)["_saved"] = _Saved(node, jpeg, params | {"comment": comment})
    return None


def reopened(fp: Any) -> ImageFile | None:
    """The image in a BytesIO that is waiting."""
    if type(fp) is not _Waiting or (saved := fp._saved) is None:
        return None
    (width, height), most = saved.node.size, PIL.Image.MAX_IMAGE_PIXELS
    if most is not None and width * height > most:
        return None
    saved.is_rewound = False
    image = _Reopened._lazy(compressed(saved.node, saved.jpeg.quality, saved.jpeg.subsampling))
    image._saved, image.format, image._defers_load = saved, "JPEG", True
    image.info = dict(_small_file(bool(saved.options.get("progressive")), saved.options["comment"]).info)
    return image
