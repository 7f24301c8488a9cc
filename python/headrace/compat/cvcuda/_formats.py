"""The formats of images."""

from __future__ import annotations

import functools
from enum import Enum

_PLANES = {"420": 2, "444": 2}


class Format(Enum):
    """What an image's channels mean, their type, and how they lie in memory."""

    # CV-CUDA's number, the colour model, the channels, their type, and one of these arrangements:
    #   packed    all channels of a pixel together
    #   planar    a plane for each channel
    #   420, 444  a plane of luma, and one of pairs of chroma: for every 2x2 pixels, or for every pixel
    #   422       two values for each pixel, of which the chroma alternates
    #   named     block-linear or with extra channels, which no array can hold
    NONE = (0x0, "", 0, "uint8")
    _2S16 = (0x20000347FFFF0082, "", 2, "int16")
    _2F16 = (0x40000347FFFF0082, "", 2, "float16")
    _2F32 = (0x40000547FFFF0082, "", 2, "float32")
    _2C64 = (0x60000747FFFF0082, "", 2, "complex64")
    _2C128 = (0x60000947FFFF0082, "", 2, "complex128")
    U8 = (0x27FFFF0081, "", 1, "uint8")
    S8 = (0x20000027FFFF0081, "", 1, "int8")
    U16 = (0x107FFFF0081, "", 1, "uint16")
    U32 = (0x307FFFF0081, "", 1, "uint32")
    S32 = (0x20000307FFFF0081, "", 1, "int32")
    S16 = (0x20000107FFFF0081, "", 1, "int16")
    F16 = (0x40000107FFFF0081, "", 1, "float16")
    F32 = (0x40000307FFFF0081, "", 1, "float32")
    F64 = (0x40000507FFFF0081, "", 1, "float64")
    C64 = (0x60000507FFFF0081, "", 1, "complex64")
    C128 = (0x60000707FFFF0081, "", 1, "complex128")
    RGB8 = (0x2800011008B, "RGB", 3, "uint8")
    BGR8 = (0x2800011008F, "BGR", 3, "uint8")
    RGBA8 = (0x3C000110084, "RGBA", 4, "uint8")
    BGRA8 = (0x3C000110087, "BGRA", 4, "uint8")
    RGB8p = (0x20402000110083, "RGB", 3, "uint8", "planar")
    BGR8p = (0x2040200011008F, "BGR", 3, "uint8", "planar")
    RGBA8p = (0x1C20402000110084, "RGBA", 4, "uint8", "planar")
    BGRA8p = (0x1C20402000110087, "BGRA", 4, "uint8", "planar")
    RGBf16 = (0x400004800011008B, "RGB", 3, "float16")
    BGRf16 = (0x400004800011008F, "BGR", 3, "float16")
    RGBAf16 = (0x400005C000110084, "RGBA", 4, "float16")
    BGRAf16 = (0x400005C000110087, "BGRA", 4, "float16")
    RGBf16p = (0x4081010000110083, "RGB", 3, "float16", "planar")
    BGRf16p = (0x408101000011008F, "BGR", 3, "float16", "planar")
    RGBAf16p = (0x4481010000110084, "RGBA", 4, "float16", "planar")
    BGRAf16p = (0x4481010000110087, "BGRA", 4, "float16", "planar")
    RGBf32 = (0x400006800011008B, "RGB", 3, "float32")
    BGRf32 = (0x400006800011008F, "BGR", 3, "float32")
    RGBAf32 = (0x400007C000110084, "RGBA", 4, "float32")
    BGRAf32 = (0x400007C000110087, "BGRA", 4, "float32")
    RGBf32p = (0x4183030000110083, "RGB", 3, "float32", "planar")
    BGRf32p = (0x418303000011008F, "BGR", 3, "float32", "planar")
    RGBAf32p = (0x4D83030000110084, "RGBA", 4, "float32", "planar")
    BGRAf32p = (0x4D83030000110087, "BGRA", 4, "float32", "planar")
    Y8 = (0x254A100081, "Y", 1, "uint8")
    Y8_ER = (0x214A100081, "Y_ER", 1, "uint8")
    Y16 = (0x1054A100081, "Y", 1, "uint16")
    Y16_ER = (0x1014A100081, "Y_ER", 1, "uint16")
    NV12 = (0x180254A1A0083, "NV12", 3, "uint8", "420")
    NV12_ER = (0x180214A1A0083, "NV12_ER", 3, "uint8", "420")
    NV21 = (0x180254A1A008E, "NV21", 3, "uint8", "420")
    NV21_ER = (0x180214A1A008E, "NV21_ER", 3, "uint8", "420")
    NV24 = (0x180254A100083, "NV24", 3, "uint8", "444")
    NV24_ER = (0x180214A100083, "NV24_ER", 3, "uint8", "444")
    UYVY = (0x1F54A12008B, "UYVY", 3, "uint8", "422")
    UYVY_ER = (0x1F14A12008B, "UYVY_ER", 3, "uint8", "422")
    VYUY = (0x1F54A12008E, "VYUY", 3, "uint8", "422")
    VYUY_ER = (0x1F14A12008E, "VYUY_ER", 3, "uint8", "422")
    YUYV = (0x1ED4A12008B, "YUYV", 3, "uint8", "422")
    YUYV_ER = (0x1E94A12008B, "YUYV_ER", 3, "uint8", "422")
    YUV8p = (0x2040254A10008B, "YUV", 3, "uint8", "planar")
    YUV8p_ER = (0x2040214A10008B, "YUV_ER", 3, "uint8", "planar")
    HSV8 = (0x280003F0083, "HSV", 3, "uint8")
    LAB8 = (0x280009F0083, "LAB", 3, "uint8")
    LAB8p = (0x204020009F0083, "LAB", 3, "uint8", "planar")
    LABf16 = (0x40000480009F0083, "LAB", 3, "float16")
    LABf16p = (0x40810100009F0083, "LAB", 3, "float16", "planar")
    LABf32 = (0x40000680009F0083, "LAB", 3, "float32")
    LABf32p = (0x41830300009F0083, "LAB", 3, "float32", "planar")
    CMYK8 = (0x3C0005F0084, "CMYK", 4, "uint8")
    YCCK8 = (0x3C0007F0084, "YCCK", 4, "uint8")
    _2S16_BL = (0x20000347FFFF2082, "", 2, "int16", "named")
    U8_BL = (0x27FFFF2081, "", 1, "uint8", "named")
    S16_BL = (0x20000107FFFF2081, "", 1, "int16", "named")
    RGBA8_UNASSOCIATED_ALPHA = (0x3C0001100C4, "RGBA_UNASSOCIATED", 4, "uint8")
    RGB8_1U_U8 = (0x82800011000B, "RGB", 3, "uint8", "named")
    RGB8_7U_U8 = (0x382800011000B, "RGB", 3, "uint8", "named")
    RGBA8_3U_U16 = (0x583C000110004, "RGBA", 4, "uint8", "named")
    RGBA8_3POS3D_U32 = (0xDA28000110004, "RGBA", 4, "uint8", "named")
    RGB8_3D_F32 = (0x4D92800011000B, "RGB", 3, "uint8", "named")
    Y8_BL = (0x254A102081, "Y", 1, "uint8", "named")
    Y8_ER_BL = (0x214A102081, "Y_ER", 1, "uint8", "named")
    Y16_BL = (0x1054A102081, "Y", 1, "uint16", "named")
    Y16_ER_BL = (0x1014A102081, "Y_ER", 1, "uint16", "named")
    NV12_BL = (0x180254A1A2083, "NV12", 3, "uint8", "named", 2)
    NV12_ER_BL = (0x180214A1A2083, "NV12_ER", 3, "uint8", "named", 2)
    NV24_BL = (0x180254A102083, "NV24", 3, "uint8", "named", 2)
    NV24_ER_BL = (0x180214A102083, "NV24_ER", 3, "uint8", "named", 2)
    UYVY_BL = (0x1F54A12208B, "UYVY", 3, "uint8", "named")
    UYVY_ER_BL = (0x1F14A12208B, "UYVY_ER", 3, "uint8", "named")
    VYUY_BL = (0x1F54A12208E, "VYUY", 3, "uint8", "named")
    VYUY_ER_BL = (0x1F14A12208E, "VYUY_ER", 3, "uint8", "named")
    YUYV_BL = (0x1ED4A12208B, "YUYV", 3, "uint8", "named")
    YUYV_ER_BL = (0x1E94A12208B, "YUYV_ER", 3, "uint8", "named")

    def __new__(cls, code: int, *_: object) -> Format:
        member = object.__new__(cls)
        member._value_ = code
        return member

    def __init__(
        self, _: int, model: str, channels: int, dtype: str, arrangement: str = "packed", planes: int = 1
    ) -> None:
        self._model, self._dtype, self._arrangement = model, dtype, arrangement
        self._planar = arrangement == "planar"
        self.channels = channels
        self.planes = channels if self._planar else min(channels, _PLANES.get(arrangement, planes))

    def __int__(self) -> int:
        return int(self._value_)

    def __repr__(self) -> str:
        return f"nvcv.Format.{self.name}"

    def _shapes(self, width: int, height: int) -> list[tuple[int, int, int]]:
        """The HWC shape of each plane."""
        if self._arrangement == "named" or not self.channels:
            raise ValueError(f"the format is {self.name}, but must be one whose pixels lie in rows")
        if self._arrangement == "420":
            return [(height, width, 1), (-(-height // 2), -(-width // 2), 2)]
        if self._arrangement == "444":
            return [(height, width, 1), (height, width, 2)]
        return [
            (height, width, 2 if self._arrangement == "422" else self.channels // self.planes)
        ] * self.planes


@functools.cache
def format_for(channels: int, dtype: str, planar: bool, like: Format = Format.NONE) -> Format:
    """The format of such pixels, with the colour model of `like` if there is one, else the first listed."""
    if (channels, dtype, like._arrangement) == (2, like._dtype, "422"):
        return like
    kind = channels, dtype, "planar" if planar and channels > 1 else "packed"
    fitting = [one for one in Format if (one.channels, one._dtype, one._arrangement) == kind]
    models = (like._model, like._model[:3], like._model + "A")
    found = (one for model in models for one in fitting if one._model == model)
    return next(found, fitting[0]) if fitting else _unlisted(*kind)


@functools.cache
def _unlisted(channels: int, dtype: str, arrangement: str) -> Format:
    """CV-CUDA infers formats that have no name, such as three channels of uint16."""
    if not 1 <= channels <= 4:
        raise ValueError(f"an image has {channels} channels, but must have 1 to 4")
    member = object.__new__(Format)
    member._name_ = f"{channels}x{dtype}{'p' if arrangement == 'planar' else ''}"
    member._value_ = -int.from_bytes(member._name_.encode(), "big")
    Format.__init__(member, 0, {3: "RGB", 4: "RGBA"}.get(channels, ""), channels, dtype, arrangement)
    return member
