"""`ImageDraw`'s filled rectangles, with which many recipes write Cutout."""

from collections.abc import Iterator
from typing import Any

from PIL import ImageDraw

from headrace._lazy import _arguments
from headrace._lazy._image import Image
from headrace._lazy._pillow_trials import Twin, picture
from headrace._tracing._hooks import hook

_FARTHEST = 2**20


class _WaitingDraw(ImageDraw.ImageDraw):
    """Sets itself up, which computes the image, only once it is asked for more than a filled rectangle."""

    def __init__(self, image: Image) -> None:
        self._waiting: Image | None = image

    def __getattr__(self, name: str) -> Any:
        if (image := vars(self).get("_waiting")) is None:
            raise AttributeError(f"'ImageDraw' object has no attribute {name!r}")
        chosen = vars(self) | {"_waiting": None}
        super().__init__(image)
        vars(self).update(chosen)
        return getattr(self, name)

    def rectangle(self, xy: Any, fill: Any = None, outline: Any = None, width: int = 1) -> None:
        image, box = self._waiting, _box_of(xy)
        if image is None or box is None or outline is not None or type(fill) not in (int, str, tuple):
            return super().rectangle(xy, fill, outline, width)
        return image.paste(fill, box)


def _box_of(xy: Any) -> tuple[int, ...] | None:
    """Pillow cuts the fractions off, and includes the last row and column. None where it may complain."""
    if type(xy) not in (list, tuple):
        return None
    edges = [edge for corner in xy for edge in corner] if set(map(type, xy)) == {tuple} else xy
    if len(edges) != 4 or not all(isinstance(edge, int | float) and abs(edge) < _FARTHEST for edge in edges):
        return None
    left, top, right, bottom = edges
    is_in_order = left <= right and top <= bottom and (edges is xy or list(map(len, xy)) == [2, 2])
    return (int(left), int(top), int(right) + 1, int(bottom) + 1) if is_in_order else None


def _rectangles(lazy: Twin) -> Iterator[Any]:
    for mode, fill in ("L", 7), ("RGB", (1, 2, 3)), ("RGBA", (1, 2, 3, 4)), ("RGBA", "teal"):
        draw = ImageDraw.Draw(image := lazy(picture(mode)))
        draw.rectangle((-2.5, 1.9, 5.9, 4), fill)
        draw.rectangle([(7, 6), (7, 99)], fill)
        yield image


@hook(ImageDraw, "Draw", says="Its `rectangle`, with a fill and no outline.", proof=_rectangles)
def _draw(im: Any, mode: str | None = None) -> Any:
    is_lazy = isinstance(im, Image) and im._recorded() is not None and im.mode in _arguments.CONTINUOUS_MODES
    return _WaitingDraw(im) if is_lazy and mode in (None, im.mode) else NotImplemented
