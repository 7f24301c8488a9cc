"""The operators' options. Members of one enum that are joined with `|` give an int."""

from enum import EnumMeta, IntEnum
from typing import Any

from .._lacking import lacking_name


class Partial(EnumMeta):
    """For enums that list only the members that we have a use for."""

    def __getattr__(cls, name: str) -> Any:
        if name.startswith("_") or not name[0].isupper():
            raise AttributeError(name)
        if name in cls._member_map_:  # Python 3.10 keeps members only here.
            return cls._member_map_[name]
        raise lacking_name(f"{cls.__name__}.{name}")


class Interp(IntEnum):
    NEAREST = 0
    LINEAR = 1
    CUBIC = 2
    AREA = 3
    LANCZOS = 4
    GAUSSIAN = 5
    NEAREST_FLOOR = 6
    WARP_INVERSE_MAP = 16
    HAMMING = 17
    BOX = 18


class Border(IntEnum):
    CONSTANT = 0
    REPLICATE = 1
    REFLECT = 2
    WRAP = 3
    REFLECT101 = 4
    CONSTANT_COVERAGE = 5


class ChannelManip(IntEnum):
    NO_OP = 0
    REVERSE = 1


class Remap(IntEnum):
    ABSOLUTE = 0
    ABSOLUTE_NORMALIZED = 1
    RELATIVE_NORMALIZED = 2


class Round(IntEnum):
    NEAREST = 0
    TRUNCATE = 1
    NEAREST_WRAP = 2
    TRUNCATE_WRAP = 3


class NormalizeFlags(IntEnum):
    SCALE_IS_STDDEV = 1


class ThresholdType(IntEnum):
    BINARY = 1
    BINARY_INV = 2
    TRUNC = 4
    TOZERO = 8
    TOZERO_INV = 16
    OTSU = 32
    TRIANGLE = 64


class AdaptiveThresholdType(IntEnum):
    MEAN_C = 0
    GAUSSIAN_C = 1


class HistogramEq(IntEnum):
    OPENCV = 0
    PILLOW = 1


class MorphologyType(IntEnum):
    ERODE = 0
    DILATE = 1
    OPEN = 2
    CLOSE = 3


class ColorSpec(IntEnum):
    BT601 = 21665
    BT601_ER = 5281
    BT709 = 21793
    BT709_ER = 5409
    BT2020 = 21930
    BT2020_ER = 5546


class ThreadScope(IntEnum):
    GLOBAL = 0
    LOCAL = 1


class ColorConversion(IntEnum, metaclass=Partial):
    BGR2BGRA = RGB2RGBA = 0
    BGRA2BGR = RGBA2RGB = 1
    BGR2RGBA = RGB2BGRA = 2
    RGBA2BGR = BGRA2RGB = 3
    BGR2RGB = RGB2BGR = 4
    BGRA2RGBA = RGBA2BGRA = 5
    BGR2GRAY = 6
    RGB2GRAY = 7
    GRAY2BGR = GRAY2RGB = 8
    GRAY2BGRA = GRAY2RGBA = 9
    BGRA2GRAY = 10
    RGBA2GRAY = 11
    BGR2XYZ = 32
    RGB2XYZ = 33
    XYZ2BGR = 34
    XYZ2RGB = 35
    BGR2YCrCb = 36
    RGB2YCrCb = 37
    YCrCb2BGR = 38
    YCrCb2RGB = 39
    BGR2HSV = 40
    RGB2HSV = 41
    BGR2Lab = 44
    RGB2Lab = 45
    HSV2BGR = 54
    HSV2RGB = 55
    Lab2BGR = 56
    Lab2RGB = 57
    BGR2HSV_FULL = 66
    RGB2HSV_FULL = 67
    HSV2BGR_FULL = 70
    HSV2RGB_FULL = 71
    LBGR2Lab = 74
    LRGB2Lab = 75
    Lab2LBGR = 78
    Lab2LRGB = 79
    BGR2YUV = 82
    RGB2YUV = 83
    YUV2BGR = 84
    YUV2RGB = 85
    YUV2RGB_NV12 = 90
    YUV2BGR_NV12 = 91
    RGB2GRAY_TV = 148
    BGR2GRAY_TV = 149
    RGBA2GRAY_TV = 150
    BGRA2GRAY_TV = 151
