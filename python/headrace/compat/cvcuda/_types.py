"""The values that describe pixels: types, formats, layouts and rectangles."""

from __future__ import annotations

from dataclasses import dataclass
from enum import Enum
from typing import Any, ClassVar

import numpy as np

from ._enums import Partial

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
    """Reads a dtype of NumPy or torch."""
    return np.dtype(str(dtype).removeprefix("torch.") if type(dtype).__module__ == "torch" else dtype)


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

    NONE = ("", 0, "uint8", False)
    U8 = ("", 1, "uint8", False)
    S32 = ("", 1, "int32", False)
    F32 = ("", 1, "float32", False)
    _2F32 = ("", 2, "float32", False)
    Y8 = ("Y", 1, "uint8", False)
    Y8_ER = ("Y_ER", 1, "uint8", False)
    HSV8 = ("HSV", 3, "uint8", False)
    RGB8 = ("RGB", 3, "uint8", False)
    BGR8 = ("BGR", 3, "uint8", False)
    RGBA8 = ("RGBA", 4, "uint8", False)
    BGRA8 = ("BGRA", 4, "uint8", False)
    RGB8p = ("RGB", 3, "uint8", True)
    BGR8p = ("BGR", 3, "uint8", True)
    RGBA8p = ("RGBA", 4, "uint8", True)
    BGRA8p = ("BGRA", 4, "uint8", True)
    RGBf32 = ("RGB", 3, "float32", False)
    BGRf32 = ("BGR", 3, "float32", False)
    RGBAf32 = ("RGBA", 4, "float32", False)
    BGRAf32 = ("BGRA", 4, "float32", False)
    RGBf32p = ("RGB", 3, "float32", True)
    BGRf32p = ("BGR", 3, "float32", True)
    RGBAf32p = ("RGBA", 4, "float32", True)
    BGRAf32p = ("BGRA", 4, "float32", True)

    def __init__(self, model: str, channels: int, dtype: str, planar: bool) -> None:
        self._model, self._dtype, self._planar = model, dtype, planar
        self.channels = channels
        self.planes = channels if planar else min(channels, 1)


def format_for(channels: int, dtype: str, planar: bool, like: Format = Format.NONE) -> Format:
    """The format of such pixels, with the colour model of `like` if there is one."""
    fitting = [one for one in Format if one.value[1:] == (channels, dtype, planar and channels > 1)]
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
