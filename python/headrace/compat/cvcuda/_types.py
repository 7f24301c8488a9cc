"""The values that describe pixels: types, formats, layouts and rectangles."""

from __future__ import annotations

import functools
from dataclasses import dataclass
from enum import Enum
from typing import Any, ClassVar

import numpy as np

from headrace._runtime._optional import dtype_name, loaded

from .._lacking import Partial

_SCALARS = "U8 S8 U16 S16 U32 S32 U64 S64 F16 F32 F64 C64 C128"
_LAYOUTS = (
    "N C F D H W WC CW NW NWC NCW HW NHW FHW NFHW CHW NCHW HWC NHWC CFHW FCHW FHWC NCFHW NFCHW NFHWC "
    "DHW NDHW CDHW DHWC NCDHW NDHWC FDHW NFDHW CFDHW FCDHW FDHWC NCFDHW NFCDHW NFDHWC"
)


class Type:
    """Each member is a NumPy dtype. `_3U8` and the like hold several values in one element."""

    U8: ClassVar[np.dtype[Any]]
    F32: ClassVar[np.dtype[Any]]

    def __new__(cls, dtype: Any) -> Any:
        return to_dtype(dtype)


def to_dtype(dtype: Any) -> np.dtype[Any]:
    """Reads a dtype of NumPy or torch. A record of equal fields, such as "i4,i4", is the same as "2i4"."""
    found: np.dtype[Any] = np.dtype(
        dtype_name(dtype) if isinstance(dtype, loaded("torch", "dtype")) else dtype
    )
    if found.names and found == np.dtype([(name, found[0]) for name in found.names]):
        return np.dtype((found[0], (len(found.names),)))
    return found


class TensorLayout(str):
    """A letter for each dimension. It equals the string of those letters."""

    __slots__ = ()
    NONE: ClassVar[TensorLayout]


def _add_members() -> None:
    for name in _SCALARS.split():
        scalar = np.dtype(f"{name[0].lower().replace('s', 'i')}{int(name[1:]) // 8}")
        setattr(Type, name, scalar)
        for count in (2, 3, 4):
            setattr(Type, f"_{count}{name}", np.dtype((scalar, (count,))))
    TensorLayout.NONE = TensorLayout("")
    for name in _LAYOUTS.split():
        setattr(TensorLayout, name, TensorLayout(name))


_add_members()


class Format(Enum, metaclass=Partial):
    """What an image's channels mean, their type, and whether each has a plane."""

    NONE = (0x0, "", 0, "uint8", False)
    U8 = (0x27FFFF0081, "", 1, "uint8", False)
    S32 = (0x20000307FFFF0081, "", 1, "int32", False)
    F32 = (0x40000307FFFF0081, "", 1, "float32", False)
    _2F32 = (0x40000547FFFF0082, "", 2, "float32", False)
    Y8 = (0x254A100081, "Y", 1, "uint8", False)
    Y8_ER = (0x214A100081, "Y_ER", 1, "uint8", False)
    RGB8 = (0x2800011008B, "RGB", 3, "uint8", False)
    BGR8 = (0x2800011008F, "BGR", 3, "uint8", False)
    RGBA8 = (0x3C000110084, "RGBA", 4, "uint8", False)
    BGRA8 = (0x3C000110087, "BGRA", 4, "uint8", False)
    RGB8p = (0x20402000110083, "RGB", 3, "uint8", True)
    BGR8p = (0x2040200011008F, "BGR", 3, "uint8", True)
    RGBA8p = (0x1C20402000110084, "RGBA", 4, "uint8", True)
    BGRA8p = (0x1C20402000110087, "BGRA", 4, "uint8", True)
    RGBf32 = (0x400006800011008B, "RGB", 3, "float32", False)
    BGRf32 = (0x400006800011008F, "BGR", 3, "float32", False)
    RGBAf32 = (0x400007C000110084, "RGBA", 4, "float32", False)
    BGRAf32 = (0x400007C000110087, "BGRA", 4, "float32", False)
    RGBf32p = (0x4183030000110083, "RGB", 3, "float32", True)
    BGRf32p = (0x418303000011008F, "BGR", 3, "float32", True)
    RGBAf32p = (0x4D83030000110084, "RGBA", 4, "float32", True)
    BGRAf32p = (0x4D83030000110087, "BGRA", 4, "float32", True)
    HSV8 = (0x280003F0083, "HSV", 3, "uint8", False)
    LAB8 = (0x280009F0083, "LAB", 3, "uint8", False)
    LAB8p = (0x204020009F0083, "LAB", 3, "uint8", True)
    LABf32 = (0x40000680009F0083, "LAB", 3, "float32", False)
    LABf32p = (0x41830300009F0083, "LAB", 3, "float32", True)

    def __new__(cls, code: int, *_: object) -> Format:
        member = object.__new__(cls)
        member._value_ = code
        return member

    def __init__(self, _: int, model: str, channels: int, dtype: str, planar: bool) -> None:
        self._model, self._dtype, self._planar = model, dtype, planar
        self.channels = channels
        self.planes = channels if planar else min(channels, 1)

    def __int__(self) -> int:
        return int(self._value_)


@functools.cache
def format_for(channels: int, dtype: str, planar: bool, like: Format = Format.NONE) -> Format:
    """The format of such pixels, with the colour model of `like` if there is one, else the first listed."""
    kind = channels, dtype, planar and channels > 1
    fitting = [one for one in Format if (one.channels, one._dtype, one._planar) == kind]
    if not fitting:
        raise ValueError(
            f"no image format has {channels} channels of {dtype}; use 1, 3 or 4 of uint8 or float32"
        )
    models = (like._model, like._model[:3], like._model + "A")
    return next((one for model in models for one in fitting if one._model == model), fitting[0])


@dataclass(slots=True)
class RectI:
    """A rectangle of whole pixels."""

    x: int = 0
    y: int = 0
    width: int = 0
    height: int = 0
