"""The Pillow face of a cell, with the metadata that follows an image through recorded operations."""

from __future__ import annotations

import contextlib
from collections.abc import Container
from typing import Any, TypeVar

import numpy as np
import PIL.Image
import PIL.ImagePalette
from numpy.typing import NDArray

from headrace import _core
from headrace._io import _exif, _pillow
from headrace._lazy import _arguments
from headrace._lazy._cell import Cell
from headrace._runtime import _forcing

_Info = dict[Any, Any]
_ImageT = TypeVar("_ImageT", bound="Deferred")

# Each recorded paste costs a pass over the whole image, and each blend keeps a second image alive. Past this
# depth it is cheaper to compute the pixels and start a new chain.
_LONG_CHAIN = 256


class Deferred(Cell[_core.Node | None], PIL.Image.Image):
    """A Pillow image whose pixels and metadata are made when they are first read."""

    # The memory is Pillow's pixel store. Once that exists, the node only tells where the pixels came from.
    # Defaults live on the class, so that making an image sets three attributes.
    _content = None  # also None for a file that only Pillow can decode
    _info: _Info | None = None  # None until the file's header is parsed for it
    _earlier_matrix: NDArray[np.float64] | None = None  # what was done before `_content`'s source
    _scale: tuple[float, float] | None = None  # how `thumbnail` and `draft` have scaled it in place
    _blank = False  # made by `Image.new`, so that computing it decodes nothing
    _loaded = False  # Pillow would have decoded it by now, which rules out `draft`
    # The palette in the pixel store, which can differ from `palette`: `convert` writes transparency into it.
    _inner_palette: tuple[str, bytes] | None = None
    _exif: PIL.Image.Exif | None = None
    _readonly = 0
    if not hasattr(PIL.Image.Image, "readonly"):  # Before 11.2, it was an attribute that `__init__` set.
        readonly: Any = property(lambda self: self._readonly, lambda self, on: setattr(self, "_readonly", on))
    palette = None

    def __init__(self) -> None:
        raise TypeError("Image() cannot be called; use hr.open(source) or hr.from_array(pixels)")

    @classmethod
    def _lazy(cls: type[_ImageT], node: _core.Node, like: object = None) -> _ImageT:
        image = cls.__new__(cls)
        image._content = node
        image._size = node.size
        image._mode = mode = node.mode
        if isinstance(like, Deferred) and like._memory is None:
            if like._info is not None:
                image._info = _copied(like._info)
            if like._earlier_matrix is not None:
                image._earlier_matrix = like._earlier_matrix
        elif like is not None and isinstance(like, PIL.Image.Image):
            image._info = _copied(like.info)
            image._earlier_matrix = like.matrix if isinstance(like, Deferred) else None
        if mode == "P":
            palette = getattr(like, "palette", None)
            image.palette = palette.copy() if palette else _palette_of(node)
            if isinstance(like, PIL.Image.Image) and like.mode == "P":
                image._inner_palette = inner_palette(like)
        return image

    @classmethod
    def _computed(
        cls: type[_ImageT], pillow: PIL.Image.Image, matrix: NDArray[np.float64] | None = None
    ) -> _ImageT:
        image = cls.__new__(cls)
        image._adopt(pillow)
        image._earlier_matrix = matrix
        return image

    def _adopt(self, pillow: PIL.Image.Image) -> None:
        """Takes over a Pillow image's pixels, without copying them."""
        pillow.load()
        self._memory, self._mode, self._size = pillow.im, pillow.mode, pillow.size
        self._info, self.palette, self._readonly = pillow.info, pillow.palette, pillow.readonly

    def _current_node(self) -> _core.Node | None:
        """The node that an operation starts from: the recorded one, else a copy of the pixels, or None."""
        self._loaded = True
        node = self._content if self._memory is None else None  # `_recorded()`, without a call for each image
        return node or _pillow.snapshot(self)

    def _node_for_pillow(self, fill: object = None) -> _core.Node | None:
        """The current node, or None where recording with this fill colour would not give Pillow's result.

        That happens only in mode 1: Pillow keeps whatever level is written there, but a node has only 0 and
        255.
        """
        if self._mode == "1" and (self._memory is not None or fill not in (None, 0, 255, "black", "white")):
            return None
        return self._current_node()

    def _node_of_bytes(self, modes: Container[str]) -> _core.Node | None:
        """The current node, if the image is uint8 and in one of these modes."""
        node = self._node_for_pillow() if self._mode in modes else None
        return node if node is not None and node.dtype == "uint8" and self._mode in modes else None

    @property
    def info(self) -> _Info:
        """The file's metadata, as Pillow reads it."""
        if self._info is None:
            node = self._content
            data = node.encoded() if node is not None else None
            self._info = _info_of(node, data) if node is not None and data else {}
            if node is not None and node.orientation != node.source().orientation:
                self._info = _exif.with_orientation(self._info, node.orientation)
        return self._info

    @info.setter
    def info(self, info: _Info) -> None:
        self._info = info

    @property
    def matrix(self) -> NDArray[np.float64]:
        """The 3x3 map from the source's coordinates to this image's. Pixel centres are at .5."""
        matrix = np.eye(3) if self._content is None else np.reshape(self._content.matrix, (3, 3))
        if self._scale is not None:
            matrix = np.diag((*self._scale, 1)) @ matrix
        return matrix if self._earlier_matrix is None else matrix @ self._earlier_matrix

    @property
    def _im(self) -> Any:
        """Pillow's name for the memory."""
        return self._memory

    @_im.setter
    def _im(self, memory: Any) -> None:
        self._memory = memory

    @property
    def im(self) -> Any:
        """Pillow's pixel store."""
        if self._memory is None:
            Deferred.load(self)
        return super().im

    @im.setter
    def im(self, im: Any) -> None:
        self._memory = im

    def load(self) -> Any:
        """Computes the pixels on the CPU, once."""
        self._loaded = True
        self._force()
        return super().load()

    def _compute(self) -> Any:
        node = self._content
        assert node is not None
        if not _arguments.fits_pillow(node):
            raise TypeError(f"load: Pillow cannot hold {self.mode} pixels of {node.dtype}; use hr.compute()")
        return _pillow.to_image(self._pixels(node), node.mode).im

    def _set_memory(self, memory: Any) -> None:
        super()._set_memory(memory)
        if self.palette and self._mode == "P" and not self._put_inner_palette(self):
            self.palette.dirty = 1

    def _write(self, content: _core.Node) -> None:
        """Changes the recorded pixels in place."""
        self._content, self._size, self._blank = content, content.size, False

    def _put_inner_palette(self, image: PIL.Image.Image) -> bool:
        if self._inner_palette is None or not self.palette or self.palette.dirty:
            return False
        mode, colours = self._inner_palette
        image.im.putpalette(mode, mode, colours)
        return True

    def _pixels(self, node: _core.Node) -> NDArray[Any]:
        return np.asarray(_forcing.force(_core.Batch([node]), "NHWC", quiet=self._blank).numpy()[0])

    def _shorten(self) -> None:
        """Starts again from the pixels, if the chain of pastes or blends has grown long."""
        node = self._recorded()
        if node is not None and node.depth >= _LONG_CHAIN and node.device is None:
            matrix, self._info = self.matrix, self.info
            source = _core.from_pixels(self._pixels(node), node.mode)
            self._content, self._earlier_matrix = source, matrix

    def putpalette(self, data: Any, rawmode: str = "RGB") -> None:
        """As in Pillow."""
        Deferred.load(self)  # Pillow may change the mode here without touching the pixels.
        super().putpalette(data, rawmode)

    def thumbnail(self, *args: Any, **kwargs: Any) -> None:
        """As in Pillow, and recorded if it shrinks by less than twice `reducing_gap`."""
        with contextlib.suppress(ArithmeticError, LookupError, TypeError, ValueError):
            if self._recorded() is not None and self._record_thumbnail(*args, **kwargs):
                return
        (width, height), (across, down) = self.size, self._scale or (1, 1)
        super().thumbnail(*args, **kwargs)
        if self.size != (width, height) and width and height:
            self._scale = (across * self.width / width, down * self.height / height)

    def _record_thumbnail(self, size: Any, resample: Any = None, reducing_gap: float | None = 2.0) -> bool:
        """False where Pillow would first decode at a smaller size, or average blocks of pixels."""
        blank = PIL.Image.new("1", self.size, None)
        blank.thumbnail(size, PIL.Image.Resampling.NEAREST, None)
        if blank.size == self.size or self._mode not in _arguments.CONTINUOUS_MODES:
            return blank.size == self.size
        if reducing_gap is not None:
            least = [int(side * reducing_gap) for side in blank.size]
            if reducing_gap < 1 or self.width >= 2 * least[0] or self.height >= 2 * least[1]:
                return False
        small: Any = self.resize(blank.size, resample)
        if (node := small._recorded()) is not None:
            self._write(node)
        return node is not None

    def _plain(self) -> PIL.Image.Image:
        """A plain Pillow image that shares this one's pixels."""
        Deferred.load(self)
        return self._new(self.im)


def inner_palette(image: PIL.Image.Image) -> tuple[str, bytes] | None:
    """The mode and bytes of the palette in a palette image's pixel store."""
    if image._im is None:
        return getattr(image, "_inner_palette", None)
    image.load()
    mode = image.im.getpalettemode()
    return mode, image.im.getpalette(mode, mode)


def _palette_of(node: _core.Node) -> PIL.ImagePalette.ImagePalette:
    return PIL.ImagePalette.ImagePalette("RGB", bytearray(node.palette))


def _info_of(node: _core.Node, data: bytes) -> _Info:
    """A file's metadata, with its transparency as the node's conversions leave it."""
    with _pillow.naming_failures(data, node.name):
        file = _pillow.read_metadata(data)
    if not node.transparent:
        return file.info
    sample = _pillow.ramp(file)
    for name, fields in node.operations():
        mode = fields["mode"] if name == "convert" else sample.mode
        if name == "look_up" and sample.mode == "P":
            mode = fields["other"].mode
        if mode != sample.mode:
            if isinstance(sample.info.get("transparency"), bytes):  # Pillow drops this kind, with a warning.
                del sample.info["transparency"]
            sample = sample.convert(mode)
    return sample.info


def _copied(info: _Info) -> _Info:
    return {key: value.copy() if isinstance(value, list) else value for key, value in info.items()}
