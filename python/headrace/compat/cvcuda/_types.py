"""The values that describe pixels: types, formats, layouts and rectangles."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any, ClassVar

import numpy as np

from headrace._runtime._optional import dtype_name, loaded

from ._formats import Format as Format
from ._formats import format_for as format_for

_SCALARS = "U8 S8 U16 S16 U32 S32 U64 S64 F16 F32 F64 C64 C128"
_LAYOUTS = (
    "N C F D H W WC CW NW NWC NCW HW NHW FHW NFHW CHW NCHW HWC NHWC CFHW FCHW FHWC NCFHW NFCHW NFHWC "
    "DHW NDHW CDHW DHWC NCDHW NDHWC FDHW NFDHW CFDHW FCDHW FDHWC NCFDHW NFCDHW NFDHWC"
)


# By `_core`'s names. NumPy is slow to look a name up, and to give one.
DTYPES = {dtype.name: dtype for dtype in map(np.dtype, "?BbHhIiLlefdFD")}
NAMES = {dtype: name for name, dtype in DTYPES.items()}
PIXEL_TYPES = ("uint8", "int8", "uint16", "int16", "uint32", "int32", "float16", "float32")


class ArgumentError(ValueError, RuntimeError):
    """For mistakes that CV-CUDA reports as a RuntimeError."""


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
        found = np.dtype((found[0], (len(found.names),)))
    if found.base not in NAMES or found.ndim > 1:
        raise TypeError(f"the type is {found}, but must be a number, or a few of one kind")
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


@dataclass(slots=True)
class RectI:
    """A rectangle of whole pixels."""

    x: int = 0
    y: int = 0
    width: int = 0
    height: int = 0
