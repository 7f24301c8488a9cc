"""What `bndbox`, `boxblur` and `osd` draw. A box is (x, y, width, height), and a colour RGB or RGBA."""

import functools
import operator
from collections.abc import Callable, Hashable, Sequence
from dataclasses import dataclass, fields
from enum import IntEnum
from typing import Any, ClassVar, cast

import numpy as np
from numpy.typing import NDArray

_FONT = "DejaVuSansMono"
_INT32 = range(-(2**31), 2**31)

# The annotations of the fields, each of which has a reader below.
Box = tuple[int, ...]
Place = tuple[int, ...]
Colour = tuple[int, ...]


def _integers(values: Sequence[Any], rest: tuple[int, ...], allowed: range = _INT32) -> tuple[int, ...]:
    """`rest` gives the values that are left out."""
    given = tuple(map(operator.index, values))
    if not 0 < len(given) <= len(rest) or min(given) not in allowed or max(given) not in allowed:
        raise ValueError(f"must have 1 to {len(rest)} integers from {allowed[0]} to {allowed[-1]}")
    return given + rest[len(given) :]


def _matrix(values: Any, dtype: type, columns: int | None = None) -> NDArray[Any]:
    array: NDArray[Any] = np.array(values, dtype)
    if array.ndim != 2 or not array.shape[1] or columns not in (None, array.shape[1]):
        raise ValueError(f"must have the shape (rows, {columns or 'columns'})")
    return array


class ClockFormat(IntEnum):
    YYMMDD_HHMMSS = 1
    YYMMDD = 2
    HHMMSS = 3


@functools.cache
def _reader(name: str, annotation: object) -> Callable[[Any], Any]:
    if name == "box":
        return lambda values: _integers(values, (0, 0, 0, 0))
    if name.endswith(("color", "Color")):
        return lambda values: _integers(values, (0, 0, 0, 255), range(256))
    if "pos" in name.lower():
        return lambda values: _integers(values, (0, 0))
    if name in ("segArray", "points"):
        return lambda values: _matrix(values, *((np.float32,) if name == "segArray" else (np.int32, 2)))
    if annotation is int and name != "time":
        return lambda value: _integers((value,), (0,))[0]
    assert callable(annotation)
    return annotation


@dataclass(frozen=True, eq=False)
class Element:
    def __post_init__(self) -> None:
        for field in fields(self):
            value = getattr(self, field.name)
            try:
                object.__setattr__(self, field.name, _reader(field.name, cast(Hashable, field.type))(value))
            except (TypeError, ValueError) as error:
                raise type(error)(f"{type(self).__name__}: {field.name} is {value!r:.80}: {error}") from None


@dataclass(frozen=True, eq=False)
class BndBoxI(Element):
    """A frame, centred on the box's outermost pixels. A thickness of -1 fills the box with `borderColor`."""

    box: Box
    thickness: int
    borderColor: Colour
    fillColor: Colour

    def _row(self) -> tuple[int, ...]:
        colours = (
            int.from_bytes(bytes(one), "little", signed=True) for one in (self.borderColor, self.fillColor)
        )
        return *self.box, self.thickness, *colours


@dataclass(frozen=True, eq=False)
class BlurBoxI(Element):
    """The box is shrunk to 32x32 pixels, averaged over `kernelSize` of those, and stretched back."""

    box: Box
    kernelSize: int

    def _row(self) -> tuple[int, ...]:
        return *self.box, self.kernelSize, 0, 0


@dataclass(frozen=True, eq=False)
class Label(Element):
    """Text. A line is three times `fontSize` pixels high, but 10 to 200."""

    utf8Text: str
    fontSize: int
    fontName: str = _FONT
    tlPos: Place = ()
    fontColor: Colour = ()
    bgColor: Colour = ()


@dataclass(frozen=True, eq=False)
class Clock(Element):
    """The local time, as a `Label`. `time` counts seconds since 1970, and 0 means now."""

    clockFormat: ClockFormat
    time: int
    fontSize: int
    font: str = _FONT
    tlPos: Place = ()
    fontColor: Colour = ()
    bgColor: Colour = ()


@dataclass(frozen=True, eq=False)
class Segment(Element):
    """A frame, and a half-transparent `segColor` where the stretched `segArray` is above the threshold."""

    box: Box
    thickness: int
    segArray: NDArray[np.float32]
    segThreshold: float
    borderColor: Colour
    segColor: Colour


@dataclass(frozen=True, eq=False)
class Point(Element):
    centerPos: Place
    radius: int
    color: Colour


@dataclass(frozen=True, eq=False)
class Line(Element):
    pos0: Place
    pos1: Place
    thickness: int
    color: Colour
    interpolation: bool = True


@dataclass(frozen=True, eq=False)
class PolyLine(Element):
    points: NDArray[np.int32]
    thickness: int
    isClosed: bool
    borderColor: Colour
    fillColor: Colour
    interpolation: bool = True


@dataclass(frozen=True, eq=False)
class RotatedBox(Element):
    """`yaw` turns it clockwise, in radians."""

    centerPos: Place
    width: int
    height: int
    yaw: float
    thickness: int
    borderColor: Colour
    bgColor: Colour
    interpolation: bool = False


@dataclass(frozen=True, eq=False)
class Circle(Element):
    centerPos: Place
    radius: int
    thickness: int
    borderColor: Colour
    bgColor: Colour


@dataclass(frozen=True, eq=False)
class Arrow(Element):
    pos0: Place
    pos1: Place
    arrowSize: int
    thickness: int
    color: Colour
    interpolation: bool = False


class _Lists:
    """A list of elements for each image of a batch."""

    _kinds: ClassVar[tuple[type, ...]]

    def __init__(self, lists: Sequence[Sequence[Any]]) -> None:
        self._lists = [list(one) for one in lists]
        for element in (element for one in self._lists for element in one):
            if not isinstance(element, self._kinds):
                kinds = ", ".join(kind.__name__ for kind in self._kinds)
                raise TypeError(f"{type(self).__name__}: got {type(element).__name__}, but takes {kinds}")

    @classmethod
    def _check(cls, name: str, given: object, images: int) -> None:
        if not isinstance(given, cls):
            raise TypeError(f"{name}: got {type(given).__name__}, but needs {cls.__name__}")
        if len(given._lists) != images:
            raise ValueError(
                f"{name}: the {cls.__name__} has {len(given._lists)} lists, but there are {images} images"
            )


class _Boxes(_Lists):
    def __init__(self, boxes: Sequence[Sequence[Any]]) -> None:
        super().__init__(boxes)
        # The rows are C++'s MarkedBox.
        rows = [(image, *box._row()) for image, own in enumerate(self._lists) for box in own]
        self._table = np.array(rows, np.int32).tobytes()


class BndBoxesI(_Boxes):
    _kinds = (BndBoxI,)


class BlurBoxesI(_Boxes):
    _kinds = (BlurBoxI,)


class Elements(_Lists):
    _kinds = (BndBoxI, Label, Clock, Segment, Point, Line, PolyLine, RotatedBox, Circle, Arrow)

    def __init__(self, elements: Sequence[Sequence[Element]]) -> None:
        super().__init__(elements)
