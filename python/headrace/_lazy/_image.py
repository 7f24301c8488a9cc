"""`hr.Image`: a Pillow image that records operations until its pixels are needed."""

from __future__ import annotations

import copy
import math
from collections.abc import Callable, Container, Sequence
from typing import Any, TypeVar

import numpy as np
import PIL.Image
import PIL.ImagePalette
import PIL.ImageTransform

from headrace import _core
from headrace._io import _exif, _pillow
from headrace._lazy import _arguments
from headrace._lazy import _pillow_trials as trials
from headrace._lazy._deferred import Deferred, inner_palette
from headrace._runtime import _forcing, _pickles
from headrace._runtime._proofs import Trial

_RECORDED_FILTERS = range(6)
_PALETTE_MODES = ("P", "PA")
_MASK_MODES = ("1", "L", "LA", "RGBA")
_REFUSALS = (ArithmeticError, TypeError, ValueError)
_Box = tuple[float, float, float, float]
_ImageT = TypeVar("_ImageT", bound="Image")


class Image(Deferred):
    """Encoded bytes plus the operations asked of them. Make one with `hr.open` or `hr.from_array`.

    Whatever is not recorded computes the pixels on the CPU and goes on as in Pillow. It adds
    `exif_transpose()`, and `matrix`, the 3x3 map from the source's coordinates to its own. Pixel centres are
    at .5, and the matrix is not finite after QUAD, MESH or a warp with no inverse.
    """

    def copy(self) -> Image:
        """As in Pillow; a lazy image stays lazy."""
        if (node := self._recorded()) is not None:
            self._loaded = True
            return Image._lazy(node, self)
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
        if self._content is None:
            self._settle_mode()
        if not matrix and (mode == self._mode or (not mode and self._mode != "P")):
            return self.copy()
        if mode in _arguments.CONTINUOUS_MODES and not matrix and dither is None:
            recorded = self._record_convert(mode)
            if recorded is not None:
                return recorded
        return Image._computed(self._plain().convert(mode, matrix, dither, palette, colors), self.matrix)

    def _settle_mode(self) -> None:
        """Loads a frame whose mode may change as it is decoded."""

    def _record_convert(self, mode: str) -> Image | None:
        unread = self._info is None and self._content is not None and self._content.transparent
        has_key = unread or "transparency" in (self._info or ())
        if self._mode == "I;16" or not (self._mode == "P" or has_key):
            node = self._node_for_pillow()
            if node is None or not node.can_convert(mode):
                return None
            is_trusted = trials.trusted(trials.conversions, self._mode, mode)
            return Image._lazy(node.convert(mode), self) if is_trusted else None
        node = self._node_of_bytes(_core.modes) if self._memory is None else None
        if node is None or (node.channels > 1 and not node.can_convert(mode)):
            return None
        if self._mode == "RGB" and mode in ("LA", "RGBA") and "transparency" in self.info:
            return None
        # The palette and the transparency may have been edited, so Pillow says what becomes of each level.
        ramp = _pillow.ramp(self)
        ramp.load()
        self._put_inner_palette(ramp)
        levels = ramp.convert(mode)
        if self.palette:
            self._inner_palette, self.palette.dirty = inner_palette(ramp), 0
        table = _core.from_pixels(_pillow.to_array(levels), mode)
        image = Image._lazy(node.record("look_up", table) if node.channels == 1 else node.convert(mode), self)
        image.info = levels.info
        return image

    def crop(self, box: _Box | None = None) -> Image:
        """As in Pillow, and recorded."""
        if box is None:
            return self.copy()
        node, refusal = self._node_for_pillow(), None
        if node is not None:
            try:
                return Image._lazy(node.crop(box), self)
            except _REFUSALS as error:
                refusal = _unless_past_limit(error, lambda: (box[2] - box[0], box[3] - box[1]))
        cropped = self._in_pillow(lambda image: image.crop(box), refusal)
        return self._from_pillow(cropped, lambda blank: blank.crop(box))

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
        refusal = None
        if reducing_gap is None and (node := self._node_to_filter(trials.resizes, resample)):
            try:
                return Image._lazy(node.resize(_arguments.size(size), resample, box), self)
            except _REFUSALS as error:
                refusal = _unless_past_limit(error, lambda: size)
        if box is not None and any(edge != edge for edge in box):  # Pillow does not check this.
            raise ValueError(f"resize: the box is {box}, but must hold numbers")
        resized = self._in_pillow(lambda image: image.resize(size, resample, box, reducing_gap), refusal)
        return self._from_pillow(resized, lambda blank: blank.resize(size, PIL.Image.Resampling.NEAREST, box))

    def transpose(self, method: PIL.Image.Transpose) -> Image:
        """As in Pillow, and recorded."""
        node, refusal = self._node_for_pillow(), None
        if node is not None:
            try:
                return Image._lazy(node.transpose(method), self)
            except _REFUSALS as error:
                refusal = _unless_past_limit(error)
        turned = self._in_pillow(lambda image: image.transpose(method), refusal)
        return self._from_pillow(turned, lambda blank: blank.transpose(method))

    def exif_transpose(self) -> Image:
        """As `PIL.ImageOps.exif_transpose`, and recorded."""
        self._loaded = True
        if self._content is None:
            self.load()  # This turns a TIFF file upright, and takes its tag away.
        node = self._recorded() if self._info is None else None
        if node is not None and _exif.is_pillows(node.orientation):
            return Image._lazy(node.exif_transpose(), self)
        tag = _exif.orientation(self)
        if tag == 1:
            return self.copy()
        upright = self.transpose(_exif.TRANSPOSES[tag])
        upright.info = _exif.with_orientation(self.info, 1)
        if upright._content is not None:
            upright._write(upright._content.with_orientation(1))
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
        node, refusal = self._node_to_filter(trials.warps, resample, fillcolor), None
        if node is not None:
            try:
                degrees, colour = _arguments.angle(angle), _arguments.fill(node, fillcolor, resample)
                if _arguments.are_exact(center) and _arguments.are_exact(translate):
                    return Image._lazy(node.rotate(degrees, *arguments[1:], colour), self)
            except _REFUSALS as error:
                refusal = _unless_past_limit(error)
        rotated = self._in_pillow(lambda image: image.rotate(*arguments, fillcolor), refusal)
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
        node, refusal = self._node_to_filter(trials.warps, resample, fillcolor), None
        if node is not None:
            try:
                colour = _arguments.fill(node, fillcolor, resample)
                sides, is_extent = _arguments.size(size), method == PIL.Image.Transform.EXTENT
                kind, numbers = _arguments.extent(data, sides) if is_extent else (method, data)
                return Image._lazy(node.transform(sides, kind, numbers, resample, colour), self)
            except _REFUSALS as error:
                refusal = _unless_past_limit(error, lambda: size)
        return self._from_pillow(
            self._in_pillow(
                lambda image: image.transform(size, method, data, resample, fill, fillcolor), refusal
            ),
            lambda blank: blank.transform(size, method, data, resample, _arguments.BLACK),
        )

    def filter(self, filter: Any) -> Image:
        """As in Pillow, and recorded for GaussianBlur and BoxBlur."""
        blur = _arguments.blur(filter)
        node = None if blur is None else self._node_of_bytes(_arguments.CONTINUOUS_MODES)
        if blur is not None and node is not None and trials.trusted(trials.blurs, self._mode):
            return Image._lazy(node.blur(*blur), self)
        return Image._computed(self._plain().filter(filter), self.matrix)

    def point(self, lut: Any, mode: str | None = None) -> Image:
        """As in Pillow, and recorded unless it changes the mode."""
        refusal = None
        if mode in (None, self._mode) and not isinstance(lut, PIL.Image.ImagePointHandler):
            node = self._node_of_bytes((*_arguments.CONTINUOUS_MODES, "P"))
            if node is not None:
                lut = [lut(level) for level in range(256)] * node.channels if callable(lut) else list(lut)
                try:
                    return Image._lazy(node.record("look_up", _arguments.table(lut, self._mode)), self)
                except _REFUSALS as error:
                    refusal = _unless_past_limit(error)
        return Image._computed(self._in_pillow(lambda image: image.point(lut, mode), refusal), self.matrix)

    def getchannel(self, channel: int | str) -> Image:
        """As in Pillow, and recorded."""
        node, refusal = self._node_for_pillow(), None
        if node is not None:
            try:
                return Image._lazy(node.permute([_arguments.channel(channel, self._mode)]), self)
            except _REFUSALS as error:
                refusal = _unless_past_limit(error)
        return Image._computed(self._in_pillow(lambda image: image.getchannel(channel), refusal), self.matrix)

    def split(self) -> tuple[Image, ...]:
        """As in Pillow, and recorded."""
        node = self._node_for_pillow()
        if node is not None:
            return tuple(Image._lazy(node.permute([index]), self) for index in range(node.channels))
        return tuple(Image._computed(band, self.matrix) for band in self._plain().split())

    def paste(self, im: Any, box: Any = None, mask: PIL.Image.Image | None = None) -> None:
        """As in Pillow, and recorded on a lazy image."""
        if isinstance(box, PIL.Image.Image) and mask is None:
            box, mask = None, box
        smears = im is self or mask is self  # Pillow may read what it has just written.
        records = self._recorded() is not None and not smears
        node = self._node_of_bytes(_arguments.CONTINUOUS_MODES) if records else None
        if node is not None and mask is not None and not trials.trusted(trials.masked_pastes, self._mode):
            node = None
        try:
            pasted = None if node is None else _pasted(node, im, (0, 0) if box is None else tuple(box), mask)
        except _REFUSALS:
            pasted = None
        if pasted is None:
            super().paste(im, box, mask)
            return
        blank = self._blank and not isinstance(im, Image) and not isinstance(mask, Image)
        self._write(pasted)
        self._blank = blank
        self._shorten()

    def _node_to_filter(self, trial: Trial, resample: Any, fill: object = None) -> _core.Node | None:
        """The node for a resize or a warp, unless this filter is left to Pillow."""
        node = self._node_for_pillow(fill) if resample in _RECORDED_FILTERS else None
        return node if node is not None and trials.trusted(trial, self._mode, resample) else None

    def _in_pillow(
        self, call: Callable[[PIL.Image.Image], PIL.Image.Image], refusal: str | None
    ) -> PIL.Image.Image:
        """Makes an unrecorded call in Pillow. If Pillow raises too, `refusal` is added to its message."""
        if refusal is not None and (node := self._recorded()) and not _arguments.fits_pillow(node):
            raise ValueError(refusal)
        plain = self._plain()
        try:
            return call(plain)
        except _REFUSALS as error:
            if refusal:
                error.args = (f"{error} ({refusal})",)
            raise

    def _from_pillow(self, result: PIL.Image.Image, step: Callable[[_core.Node], _core.Node]) -> Image:
        """Wraps Pillow's result. `step` is the same move on a node, and serves only to find the matrix."""
        try:
            moved = np.reshape(step(_core.from_pixels(np.zeros(self.size[::-1], np.uint8))).matrix, (3, 3))
        except _REFUSALS:
            moved = np.full((3, 3), np.nan)  # An empty image has no coordinates.
        with np.errstate(invalid="ignore", over="ignore"):  # A warp with no inverse has no finite matrix.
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
        restore, (kind, version, state) = self.__reduce__()
        nodes = {id(value): value for value in state.values() if isinstance(value, _core.Node)}
        image: Image = restore(kind, version, copy.deepcopy(state, memo | nodes))  # Nodes never change.
        return image

    def __reduce_ex__(self, protocol: Any) -> Any:
        real = _forcing.watcher().stored_as(self)
        # Pickle wants the reductions of later protocols to name this object's own class.
        return self.__reduce__() if real is None else real.__reduce_ex__(1)

    def __reduce__(self) -> tuple[Any, ...]:
        return _pickles.reduced("image", self._state())

    def _state(self) -> dict[str, Any]:
        self._loaded = True
        node = self._recorded()
        content = node or self._plain()
        matrix = self._earlier_matrix if node else self.matrix
        return {
            "content": content,
            "info": self._info if node else self.info,
            "palette": self._stored_palette(),
            "matrix": None if matrix is None else matrix.tolist(),
            "format": self.format,
        }

    def _stored_palette(self) -> tuple[str, bytes] | None:
        if not self.palette or self._mode not in _PALETTE_MODES:
            return None
        mode = self.palette.mode
        return mode, self.palette.tobytes() if self._memory is None else bytes(self.getpalette(mode) or ())

    @classmethod
    def _restored(cls: type[_ImageT], state: dict[str, Any]) -> _ImageT:
        content = state["content"]
        image = cls._lazy(content) if isinstance(content, _core.Node) else cls._computed(content)
        image._info, image.format, image._loaded = state["info"], state["format"], True
        if state["palette"] is not None and image.mode in _PALETTE_MODES:
            image.palette = PIL.ImagePalette.ImagePalette(*state["palette"])
            image.palette.dirty = 1
        if state["matrix"] is not None:
            image._earlier_matrix = np.array(state["matrix"])
        return image


def _unless_past_limit(error: Exception, size: Callable[[], Any] = tuple) -> str:
    """The text of a refusal to record. Raises it instead if the result would exceed `max_pixels`."""
    try:
        pixels = math.prod(max(float(side), 0) for side in size())
    except (*_REFUSALS, LookupError):
        pixels = 0
    if "settings.max_pixels" in str(error) or pixels > _core.settings.max_pixels:
        raise error
    return str(error) if isinstance(error, ValueError) else ""


def _node_in(modes: Container[str], image: object) -> _core.Node | None:
    """The node of a lazy image in one of these modes, or a copy of a plain image's pixels."""
    if isinstance(image, Image):
        return image._node_of_bytes(modes)
    if not isinstance(image, PIL.Image.Image):
        return None
    image.load()  # This may change the mode.
    return _pillow.snapshot(image) if image.mode in modes else None


def _pasted(node: _core.Node, content: Any, box: tuple[Any, ...], mask: object) -> _core.Node | None:
    """The node after `paste`, or None to leave the work, or the complaint, to Pillow."""
    if len(box) not in (2, 4) or not all(isinstance(edge, int | np.integer) for edge in box):
        return None
    weights = _node_in(_MASK_MODES, mask)
    if mask is not None and weights is None:
        return None
    patch = None
    if not isinstance(content, int | str | tuple):
        # Pillow converts the patch, except that it pastes the bytes of LA and RGBA into RGB as they are.
        as_it_is = (node.mode, "LA", "RGBA", "RGBa") if node.mode == "RGB" else (node.mode,)
        if isinstance(content, PIL.Image.Image) and content.mode not in as_it_is:
            content = content.convert(node.mode)
        patch = _node_in((node.mode, "RGBA"), content)
    elif weights is None:
        ordered = len(box) == 4 and box[0] <= box[2] and box[1] <= box[3]
        return node.erase(box, _arguments.fill(node, content)) if ordered else None
    elif "A" not in node.mode:  # Pillow blends a colour with transparent pixels by another rule.
        patch = _core.constant(weights.size, _arguments.fill(node, content)[: node.channels], node.mode)
    if patch is None or box[2:] not in ((), (box[0] + patch.size[0], box[1] + patch.size[1])):
        return None
    return node.paste_at(patch.convert(node.mode), box[0], box[1], weights)


_pickles.register("image", 1, Image._restored)
