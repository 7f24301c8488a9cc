"""`osd`, on the host. A shape is the share that it covers of each pixel, and Pillow blends it."""

import functools
import itertools
import math
import time
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray
from PIL import Image, ImageDraw, ImageFont

from ... import _core
from . import _elements as elements
from ._arrays import checked, fill_images, images_on_host
from ._boxes import FRAMES, blank_like, mark
from ._elements import BndBoxesI, BndBoxI, ClockFormat, Colour, Elements
from ._operator import sizes_of
from ._tensor import Tensor

Grid = NDArray[Any]
Position = Sequence[float]
_CLOCKS = {
    ClockFormat.YYMMDD_HHMMSS: "%Y-%m-%d %H:%M:%S",
    ClockFormat.YYMMDD: "%Y-%m-%d",
    ClockFormat.HHMMSS: "%H:%M:%S",
}
_BARB_ANGLE = math.pi / 12
_MASK_ALPHA = 127


def osd(src: Tensor, elements: Elements, *, stream: object = None) -> Tensor:
    """Draws shapes and text on uint8 images of 3 or 4 channels.

    Nothing but boxes is `bndbox`. All else runs on the host, with Pillow, and its edges and text are not
    CV-CUDA's pixel for pixel. A font that is not installed is replaced by Pillow's own.
    """
    return osd_into(blank_like("osd", src), src, elements, stream=stream)


def osd_into(dst: Tensor, src: Tensor, elements: Elements, *, stream: object = None) -> Tensor:
    """`osd`, written to `dst`, which may be `src`."""
    Elements._check("osd", elements, len(sizes_of("osd", checked("osd", "src", src, "uint8"))))
    if all(isinstance(one, BndBoxI) for own in elements._lists for one in own):
        return mark("osd", dst, src, BndBoxesI(elements._lists)._table, FRAMES, stream)
    images = images_on_host("osd", src, stream)
    for image, own in zip(images, elements._lists, strict=True):
        if image.shape[2] < 3:
            raise ValueError(f"osd: the image has {image.shape[2]} channel(s), but must have 3 or 4")
        for element in own:
            _Canvas(image).draw(element)
    fill_images("osd", dst, images, stream)
    return dst


@functools.lru_cache(32)
def _font(name: str, height: int) -> ImageFont.FreeTypeFont:
    """The font whose ascent and descent add up to `height`."""
    try:
        font: Any = ImageFont.truetype(name, 1000)
    except OSError:
        font = ImageFont.load_default(1000)
    sized: ImageFont.FreeTypeFont = font.font_variant(size=1000 * height / sum(font.getmetrics()))
    return sized


class _Canvas:
    def __init__(self, pixels: NDArray[np.uint8]) -> None:
        self.pixels = pixels

    def draw(self, element: elements.Element) -> None:
        match element:
            case BndBoxI():
                held = _core.hold_array(self.pixels[None])
                _core.cv.mark_boxes(held, held, BndBoxesI([[element]])._table, FRAMES, None)
            case elements.Label(text, size, font, corner, colour, background):
                self.text(text, size, font, corner, colour, background)
            case elements.Clock(form, seconds, size, font, corner, colour, background):
                text = time.strftime(_CLOCKS[form], time.localtime(seconds or None))
                self.text(text, size, font, corner, colour, background)
            case elements.Segment(box, thickness, values, threshold, frame, colour):
                self.draw(BndBoxI(box, max(thickness, 0), frame, (0, 0, 0, 0)))
                self.mask(box, values > threshold, colour)
            case elements.Point(centre, radius, colour):
                self.ring(centre, 0, radius, colour)
            case elements.Circle(centre, radius, thickness, frame, background) if thickness > 0:
                self.ring(centre, 0, radius + thickness // 2, background)
                self.ring(centre, radius - thickness // 2, radius + (thickness + 1) // 2, frame)
            case elements.Circle(centre, radius, thickness, frame, background):
                self.ring(centre, 0, radius, frame if thickness else background)
            case elements.Line(start, end, thickness, colour, smooth):
                self.line(start, end, thickness, colour, smooth)
            case elements.Arrow(start, tip, size, thickness, colour, smooth):
                back = math.atan2(start[1] - tip[1], start[0] - tip[0])
                turns = back + _BARB_ANGLE, back - _BARB_ANGLE
                barbs = [
                    (tip[0] + int(size * math.cos(one)), tip[1] + int(size * math.sin(one))) for one in turns
                ]
                for end in (start, *barbs):
                    self.line(end, tip, thickness, colour, smooth)
            case elements.PolyLine(array, thickness, closed, frame, inside, smooth):
                points = array.tolist()
                if len(points) > 2:
                    self.polygon(points, inside)
                for start, end in itertools.pairwise(points + points[: closed and len(points) > 2]):
                    self.line(start, end, thickness, frame, smooth)
            case elements.RotatedBox(centre, width, height, yaw, thickness, frame, background, smooth):
                self.box(centre, (width, height), yaw, None, frame if thickness == -1 else background, smooth)
                if thickness > 0:
                    outer = width + thickness, height + thickness
                    self.box(centre, outer, yaw, (width - thickness, height - thickness), frame, smooth)

    def paint(
        self, colour: Colour, low: Position, high: Position, cover: Callable[[Grid, Grid], Any]
    ) -> None:
        """`cover(x, y)` gives the shares of a grid of pixels. It is 0 outside `low` to `high`."""
        height, width, channels = self.pixels.shape
        left, top = (max(math.floor(edge), 0) for edge in low)
        right, bottom = min(math.ceil(high[0]) + 1, width), min(math.ceil(high[1]) + 1, height)
        if left >= right or top >= bottom or not colour[3]:
            return
        part = self.pixels[top:bottom, left:right]
        y, x = np.ogrid[top:bottom, left:right]
        layer = np.full((*part.shape[:2], 4), colour, np.uint8)
        layer[..., 3] = np.rint(np.clip(cover(x, y), 0.0, 1.0) * colour[3])
        mixed = Image.alpha_composite(Image.fromarray(part).convert("RGBA"), Image.fromarray(layer))
        part[...] = np.asarray(mixed)[..., :channels]

    def stencil(self, colour: Colour, low: Position, high: Position, draw: Callable[..., object]) -> None:
        """`draw(pen, left, top)` draws in white on a mask whose corner lies at (left, top)."""

        def cover(x: Grid, y: Grid) -> Any:
            mask = Image.new("L", (x.size, y.size))
            draw(ImageDraw.Draw(mask), x.item(0), y.item(0))
            return np.asarray(mask) / 255

        self.paint(colour, low, high, cover)

    def ring(self, centre: Position, inner: float, outer: float, colour: Colour) -> None:
        """It fades over one more pixel on either side."""

        def cover(x: Grid, y: Grid) -> Any:
            distance = np.hypot(x - centre[0], y - centre[1])
            return np.minimum(distance - inner, outer - distance) + 1

        self.paint(colour, [at - outer - 1 for at in centre], [at + outer + 1 for at in centre], cover)

    def box(
        self,
        centre: Position,
        size: Position,
        yaw: float,
        hole: Position | None,
        colour: Colour,
        smooth: bool,
    ) -> None:
        # Rounding makes the quarter turns exact.
        cos, sin = round(math.cos(yaw), 12), round(math.sin(yaw), 12)

        def cover(x: Grid, y: Grid) -> Any:
            x, y = x - centre[0], y - centre[1]
            along, across = x * cos + y * sin, y * cos - x * sin

            def share(place: Grid, length: float) -> Any:
                if smooth and cos * sin:
                    return np.clip(np.minimum(length / 2 + 0.5 - abs(place), length), 0, 1)
                return 1.0 * ((-length / 2 <= place) & (place < length / 2))

            inside = 0 if hole is None else share(along, hole[0]) * share(across, hole[1])
            return share(along, size[0]) * share(across, size[1]) - inside

        reach = np.abs([[cos, sin], [sin, cos]]) @ size / 2 + 1
        self.paint(colour, (centre - reach).tolist(), (centre + reach).tolist(), cover)

    def line(self, start: Position, end: Position, thickness: int, colour: Colour, smooth: bool) -> None:
        """It reaches half its thickness past either end."""
        across, down = end[0] - start[0], end[1] - start[1]
        centre, length = (start[0] + across / 2, start[1] + down / 2), math.hypot(across, down)
        self.box(centre, (length + thickness, thickness), math.atan2(down, across), None, colour, smooth)

    def polygon(self, points: list[list[int]], colour: Colour) -> None:
        def draw(pen: ImageDraw.ImageDraw, left: int, top: int) -> None:
            pen.polygon([(x - left, y - top) for x, y in points], 255)

        self.stencil(colour, np.min(points, 0).tolist(), np.max(points, 0).tolist(), draw)

    def mask(self, box: Sequence[int], chosen: Grid, colour: Colour) -> None:
        left, top, width, height = box
        across, down = chosen.shape[1] / max(width, 1), chosen.shape[0] / max(height, 1)

        def cover(x: Grid, y: Grid) -> Grid:
            shift = (x.item(0) - left) * across, (y.item(0) - top) * down
            matrix = across, 0, shift[0], 0, down, shift[1]
            small = Image.fromarray(chosen.astype(np.float32))
            return np.asarray(
                small.transform((x.size, y.size), Image.Transform.AFFINE, matrix, Image.Resampling.BILINEAR)
            )

        if chosen.size:
            self.paint((*colour[:3], _MASK_ALPHA), (left, top), (left + width - 1, top + height - 1), cover)

    def text(
        self, text: str, size: int, name: str, corner: Position, colour: Colour, background: Colour
    ) -> None:
        if not text or size < 1:
            return
        height = min(max(3 * size, 10), 200)
        font = _font(name, height)
        _, top, right, bottom = ImageDraw.Draw(Image.new("L", (0, 0))).textbbox((0, 0), text, font)
        x, y = corner[0] + height // 2, corner[1] + height // 4
        far = x + right + height // 2 - 1, y + bottom - top + height // 4 - 1
        self.paint(background, corner, far, lambda _, __: 1.0)
        self.stencil(
            colour, corner, far, lambda pen, left, up: pen.text((x - left, y - top - up), text, 255, font)
        )
