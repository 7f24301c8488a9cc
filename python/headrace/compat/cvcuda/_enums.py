"""The operators' options. Members of one enum that are joined with `|` give an int."""

from enum import IntEnum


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
