"""`hr.Image`: a Pillow image that records operations until its pixels are needed."""

from __future__ import annotations

import copy
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
import PIL.Image
import PIL.ImagePalette
import PIL.ImageTransform

from . import _arguments, _core, _exif, _pickles, _pillow
from ._deferred import Deferred

_PICKLE_VERSION = 1
_RECORDED_FILTERS = range(6)
_Box = tuple[float, float, float, float]


class Image(Deferred):
    """Encoded bytes plus the operations asked of them. Make one with `hr.open` or `hr.from_array`.

    Whatever is not recorded computes the pixels on the CPU and goes on as in Pillow.
    """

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
        """As in Pillow, and recorded unless it makes a palette, or needs a matrix or RGB colour key."""
        if not matrix and (mode == self._mode or (not mode and self._mode != "P")):
            return self.copy()
        if mode in _arguments.CONTINUOUS_MODES and not matrix and dither is None:
            recorded = self._record_convert(mode)
            if recorded is not None:
                return recorded
        return Image._computed(self._plain().convert(mode, matrix, dither, palette, colors), self.matrix)

    def _record_convert(self, mode: str) -> Image | None:
        unread = self._info is None and self._node is not None and self._node.transparent
        if self._mode != "P" and not unread and "transparency" not in (self._info or ()):
            node = self._current_node()
            return Image._lazy(node.convert(mode), self) if node and node.can_convert(mode) else None
        node = self._node_of_bytes(_core.modes) if self._im is None else None
        if node is None or (node.channels > 1 and not node.can_convert(mode)):
            return None
        if self._mode == "RGB" and mode in ("LA", "RGBA") and "transparency" in self.info:
            return None
        # The palette and the transparency may have been edited, so Pillow says what becomes of each level.
        levels = _pillow.ramp(self).convert(mode)
        table = _core.from_pixels(_pillow.to_array(levels), mode)
        image = Image._lazy(node.look_up(table) if node.channels == 1 else node.convert(mode), self)
        image.info = levels.info
        return image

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

    def exif_transpose(self) -> Image:
        """As `PIL.ImageOps.exif_transpose`, and recorded."""
        if self._im is None and self._info is None and self._node is not None:
            return Image._lazy(self._node.exif_transpose(), self)
        tag = _exif.orientation(self)
        if tag == 1:
            return self.copy()
        upright = self.transpose(_exif.TRANSPOSES[tag])
        upright.info = _exif.with_orientation(self.info, 1)
        if upright._node is not None:
            upright._become(upright._node.with_orientation(1))
        return upright

    def rotate(
        self,
        angle: float,
        resample: PIL.Image.Resampling = PIL.Image.Resampling.NEAREST,
        expand: int | bool = False,
        center: tuple[float, float] | None = None,
        translate: tuple[int, int] | None = None,
        fillcolor: _arguments.Colour = None,
    ) -> Image:
        """As in Pillow, and recorded."""
        arguments = (angle, resample, bool(expand), center, translate)
        node = self._current_node()
        if node is not None:
            return Image._lazy(node.rotate(*arguments, _arguments.fill(node, fillcolor, resample)), self)
        rotated = self._plain().rotate(*arguments, fillcolor)
        return self._from_pillow(rotated, lambda blank: blank.rotate(*arguments, _arguments.BLACK))

    def transform(
        self,
        size: tuple[int, int],
        method: Any,
        data: Sequence[Any] | None = None,
        resample: int = PIL.Image.Resampling.NEAREST,
        fill: int = 1,
        fillcolor: _arguments.Colour = None,
    ) -> Image:
        """As in Pillow, and recorded for AFFINE, EXTENT and PERSPECTIVE."""
        if getattr(type(method), "transform", None) is PIL.ImageTransform.Transform.transform:
            (method, data), fillcolor = method.getdata(), None  # Pillow does not pass these a colour.
        if data is None or method not in _arguments.COEFFICIENTS:
            result = self._plain().transform(size, method, data, resample, fill, fillcolor)
            return Image._computed(result, np.full((3, 3), np.nan))
        node = self._current_node()
        if node is not None:
            colour = _arguments.fill(node, fillcolor, resample)
            return Image._lazy(node.transform(size, method, data, resample, colour), self)
        return self._from_pillow(
            self._plain().transform(size, method, data, resample, fill, fillcolor),
            lambda blank: blank.transform(size, method, data, resample, _arguments.BLACK),
        )

    def filter(self, filter: Any) -> Image:
        """As in Pillow, and recorded for GaussianBlur and BoxBlur."""
        blur = _arguments.blur(filter)
        if blur is not None and (node := self._node_of_bytes(_arguments.CONTINUOUS_MODES)) is not None:
            return Image._lazy(node.blur(*blur), self)
        return Image._computed(self._plain().filter(filter), self.matrix)

    def point(self, lut: Any, mode: str | None = None) -> Image:
        """As in Pillow, and recorded unless it changes the mode."""
        if mode in (None, self._mode) and not isinstance(lut, PIL.Image.ImagePointHandler):
            node = self._node_of_bytes((*_arguments.CONTINUOUS_MODES, "P"))
            if node is not None:
                return Image._lazy(node.look_up(_arguments.table(lut, self._mode)), self)
        return Image._computed(self._plain().point(lut, mode), self.matrix)

    def getchannel(self, channel: int | str) -> Image:
        """As in Pillow, and recorded."""
        index = _arguments.channel(channel, self._mode)
        node = self._current_node()
        if node is not None:
            return Image._lazy(node.permute([index]), self)
        return Image._computed(self._plain().getchannel(index), self.matrix)

    def split(self) -> tuple[Image, ...]:
        """As in Pillow, and recorded."""
        node = self._current_node()
        if node is not None:
            return tuple(Image._lazy(node.permute([index]), self) for index in range(node.channels))
        return tuple(Image._computed(band, self.matrix) for band in self._plain().split())

    def paste(self, im: Any, box: Any = None, mask: PIL.Image.Image | None = None) -> None:
        """As in Pillow. Without a mask, pasting a colour or an `hr.Image` into a lazy image is recorded."""
        plain = self._im is None and mask is None and not isinstance(box, PIL.Image.Image)
        node = self._node_of_bytes(_arguments.CONTINUOUS_MODES) if plain else None
        pasted = None if node is None else _pasted(node, im, (0, 0) if box is None else tuple(box))
        if pasted is None:
            super().paste(im, box, mask)
            return
        blank = self._blank and not isinstance(im, Image)
        self._become(pasted)
        self._blank = blank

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
        lazy = self._im is None and self._node is not None
        matrix = self._earlier if lazy else self.matrix
        state = {
            "content": self._node if lazy else self._plain(),
            "info": self._info if lazy else self.info,
            "palette": (self.palette.mode, self.palette.tobytes()) if self.palette else None,
            "matrix": None if matrix is None else matrix.tolist(),
            "format": self.format,
        }
        return _unpickle, (_PICKLE_VERSION, state)


def _pasted(node: _core.Node, content: Any, box: tuple[Any, ...]) -> _core.Node | None:
    """The node after `paste`, or None to leave the work, or the complaint, to Pillow."""
    if len(box) not in (2, 4) or not all(isinstance(edge, int | np.integer) for edge in box):
        return None
    if isinstance(content, int | str | tuple):
        ordered = len(box) == 4 and box[0] <= box[2] and box[1] <= box[3]
        return node.erase(box, _arguments.fill(node, content)) if ordered else None
    other = content._node_of_bytes([node.mode]) if isinstance(content, Image) else None
    if other is None:
        return None
    (x, y), (width, height) = box[:2], node.size
    whole = (x, y, x + content.width, y + content.height)
    if len(box) == 4 and box != whole:
        return None
    return node.paste(other.crop((-x, -y, width - x, height - y)), whole)


def _unpickle(version: int, state: dict[str, Any]) -> Image:
    """Stored pickles name this function, so it keeps its name and place."""
    _pickles.check_version("image", version, _PICKLE_VERSION)
    content = state["content"]
    image = Image._lazy(content) if isinstance(content, _core.Node) else Image._computed(content)
    image._info, image.format = state["info"], state["format"]
    if state["palette"] is not None:
        image.palette = PIL.ImagePalette.ImagePalette(*state["palette"])
        image.palette.dirty = 1
    if state["matrix"] is not None:
        image._earlier = np.array(state["matrix"])
    return image
