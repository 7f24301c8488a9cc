"""`hr.Image`: a Pillow image that records operations until its pixels are needed."""

from __future__ import annotations

import copy
from collections.abc import Callable
from typing import Any, TypeVar

import numpy as np
import PIL.Image
import PIL.ImagePalette
from numpy.typing import NDArray

from . import _core, _forcing, _pillow

_PICKLE_VERSION = 1
_RECORDED_FILTERS = range(6)
_Box = tuple[float, float, float, float]
_Info = dict[Any, Any]
_ImageT = TypeVar("_ImageT", bound="Image")


class Image(PIL.Image.Image):
    """Encoded bytes plus the operations asked of them. Make one with `hr.open` or `hr.from_array`.

    Whatever is not recorded computes the pixels on the CPU and goes on as in Pillow.
    """

    # An image is lazy while `_im`, Pillow's pixel store, is None. After that the pixels are the truth, since
    # anyone may change them, and `_node` only remembers where they came from.
    # Defaults live on the class, so that making an image sets three attributes.
    _im = None
    _node: _core.Node | None = None
    _info: _Info | None = None  # None until the file's header is parsed for it
    _earlier: NDArray[np.float64] | None = None  # the matrix of what was done before `_node`'s source
    _scale: tuple[float, float] | None = None  # what `thumbnail` and `draft` did in place
    _exif = None
    _readonly = 0
    palette = None

    def __init__(self) -> None:
        raise TypeError("Image() cannot be called; use hr.open(source) or hr.from_array(pixels)")

    @classmethod
    def _lazy(cls: type[_ImageT], node: _core.Node, like: object = None) -> _ImageT:
        image = cls.__new__(cls)
        image._node = node
        image._size = node.size
        image._mode = mode = node.mode
        if isinstance(like, Image) and like._im is None:
            if like._info is not None:
                image._info = _copied(like._info)
            if like._earlier is not None:
                image._earlier = like._earlier
        elif like is not None and isinstance(like, PIL.Image.Image):
            image._info = _copied(like.info)
            image._earlier = like.matrix if isinstance(like, Image) else None
        if mode == "P":
            palette = getattr(like, "palette", None)
            image.palette = palette.copy() if palette else PIL.ImagePalette.ImagePalette()
        return image

    @classmethod
    def _computed(
        cls: type[_ImageT], pillow: PIL.Image.Image, matrix: NDArray[np.float64] | None = None
    ) -> _ImageT:
        image = cls.__new__(cls)
        image._adopt(pillow)
        image._earlier = matrix
        return image

    def _adopt(self, pillow: PIL.Image.Image) -> None:
        """Takes over a Pillow image's pixels, without copying them."""
        pillow.load()
        self._im, self._mode, self._size = pillow.im, pillow.mode, pillow.size
        self._info, self.palette, self._readonly = pillow.info, pillow.palette, pillow.readonly

    def _current_node(self) -> _core.Node | None:
        return self._node if self._im is None else _pillow.snapshot(self)

    @property
    def info(self) -> _Info:
        """The file's metadata, as Pillow reads it."""
        if self._info is None:
            data = self._node.encoded() if self._node is not None else None
            self._info = _pillow.read_header(data).info if data else {}
        return self._info

    @info.setter
    def info(self, info: _Info) -> None:
        self._info = info

    @property
    def matrix(self) -> NDArray[np.float64]:
        """The 3x3 map from the source's coordinates to this image's. Pixel centres are at .5."""
        matrix = np.eye(3) if self._node is None else np.reshape(self._node.matrix, (3, 3))
        if self._scale is not None:
            matrix = np.diag((*self._scale, 1)) @ matrix
        return matrix if self._earlier is None else matrix @ self._earlier

    @property
    def im(self) -> Any:
        """Pillow's pixel store."""
        if self._im is None:
            self.load()
        return super().im

    @im.setter
    def im(self, im: Any) -> None:
        self._im = im

    def load(self) -> Any:
        """Computes the pixels on the CPU, once."""
        if self._im is None:
            assert self._node is not None
            if self._node.dtype != "uint8":
                raise TypeError(
                    f"load: Pillow cannot hold {self.mode} pixels of {self._node.dtype}; use hr.compute()"
                )
            pixels = _forcing.force(_core.Batch([self._node]), "NHWC").numpy()[0]
            self._im = _pillow.to_image(pixels, self.mode).im
            if self.palette:
                self.palette.dirty = 1
        return super().load()

    def putpalette(self, data: Any, rawmode: str = "RGB") -> None:
        """As in Pillow."""
        self.load()  # Pillow may change the mode here without touching the pixels.
        super().putpalette(data, rawmode)

    def thumbnail(self, *args: Any, **kwargs: Any) -> None:
        """As in Pillow."""
        (width, height), (across, down) = self.size, self._scale or (1, 1)
        super().thumbnail(*args, **kwargs)
        if self.size != (width, height):
            self._scale = (across * self.width / width, down * self.height / height)

    def copy(self) -> Image:
        """As in Pillow; a lazy image stays lazy."""
        if self._im is None and self._node is not None:
            return Image._lazy(self._node, self)
        return Image._computed(super().copy(), self.matrix)

    def convert(
        self,
        mode: str | None = None,
        matrix: Any = None,
        dither: PIL.Image.Dither | None = None,
        palette: PIL.Image.Palette = PIL.Image.Palette.WEB,
        colors: int = 256,
    ) -> Image:
        """As in Pillow, and recorded unless it needs a palette, matrix, dithering or transparent colour."""
        if not matrix and (mode == self._mode or (not mode and self._mode != "P")):
            return self.copy()
        if mode in _core.modes and not matrix and dither is None and "transparency" not in (self._info or ()):
            node = self._current_node()
            if node is not None and node.can_convert(mode):
                return Image._lazy(node.convert(mode), self)
        return Image._computed(self._plain().convert(mode, matrix, dither, palette, colors), self.matrix)

    def crop(self, box: _Box | None = None) -> Image:
        """As in Pillow, and recorded."""
        if box is None:
            return self.copy()
        node = self._current_node()
        if node is not None:
            return Image._lazy(node.crop(box), self)
        return self._from_pillow(self._plain().crop(box), lambda blank: blank.crop(box))

    def resize(
        self,
        size: Any,
        resample: int | None = None,
        box: _Box | None = None,
        reducing_gap: float | None = None,
    ) -> Image:
        """As in Pillow, and recorded unless `reducing_gap` is given."""
        if resample is None:
            resample = PIL.Image.Resampling.BICUBIC
        if reducing_gap is None and resample in _RECORDED_FILTERS:
            node = self._current_node()
            if node is not None:
                return Image._lazy(node.resize(size, resample, box), self)
        resized = self._plain().resize(size, resample, box, reducing_gap)
        return self._from_pillow(resized, lambda blank: blank.resize(size, PIL.Image.Resampling.NEAREST, box))

    def transpose(self, method: PIL.Image.Transpose) -> Image:
        """As in Pillow, and recorded."""
        node = self._current_node()
        if node is not None:
            return Image._lazy(node.transpose(method), self)
        return self._from_pillow(self._plain().transpose(method), lambda blank: blank.transpose(method))

    def _plain(self) -> PIL.Image.Image:
        """A plain Pillow image that shares this one's pixels."""
        self.load()
        return self._new(self.im)

    def _from_pillow(self, result: PIL.Image.Image, step: Callable[[_core.Node], _core.Node]) -> Image:
        """Wraps what Pillow made of this image. Recording `step` on a blank image gives its matrix."""
        try:
            moved = np.reshape(step(_core.from_pixels(np.zeros(self.size[::-1], np.uint8))).matrix, (3, 3))
        except ValueError:
            moved = np.full((3, 3), np.nan)  # An empty image has no coordinates.
        return Image._computed(result, moved @ self.matrix)

    def __eq__(self, other: object) -> bool:
        if not isinstance(other, PIL.Image.Image):
            return False
        if self.mode != other.mode or self.size != other.size:
            return False
        other.load()
        return self._plain() == other._new(other.im)

    def __copy__(self) -> Image:
        return self.copy()

    def __deepcopy__(self, memo: dict[int, Any]) -> Image:
        image = self.copy()
        image._info, image.format = copy.deepcopy(image._info, memo), self.format
        return image

    def __reduce__(self) -> tuple[Any, ...]:
        lazy = self._im is None
        matrix = self._earlier if lazy else self.matrix
        state = {
            "content": self._node if lazy else self._plain(),
            "info": self._info if lazy else self.info,
            "palette": (self.palette.mode, self.palette.tobytes()) if self.palette else None,
            "matrix": None if matrix is None else matrix.tolist(),
            "format": self.format,
        }
        return _unpickle, (_PICKLE_VERSION, state)


def _unpickle(version: int, state: dict[str, Any]) -> Image:
    """Stored pickles name this function, so it keeps its name and place."""
    if version > _PICKLE_VERSION:
        raise ValueError(f"this image was pickled in format {version}; upgrade headrace to read it")
    content = state["content"]
    image = Image._lazy(content) if isinstance(content, _core.Node) else Image._computed(content)
    image._info, image.format = state["info"], state["format"]
    if state["palette"] is not None:
        image.palette = PIL.ImagePalette.ImagePalette(*state["palette"])
        image.palette.dirty = 1
    if state["matrix"] is not None:
        image._earlier = np.array(state["matrix"])
    return image


def _copied(info: _Info) -> _Info:
    return {key: value.copy() if isinstance(value, list) else value for key, value in info.items()}
