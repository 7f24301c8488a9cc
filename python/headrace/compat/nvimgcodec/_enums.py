"""nvImageCodec's enums, with its numbers."""

from enum import IntEnum


class ColorSpec(IntEnum):
    UNSUPPORTED = -1
    UNCHANGED = UNKNOWN = 0
    SRGB = RGB = 1
    GRAY = 2
    SYCC = 3
    CMYK = 4
    YCCK = 5
    PALETTE = 6
    ICC_PROFILE = 7


class QualityType(IntEnum):
    DEFAULT = 0
    LOSSLESS = 1
    QUALITY = 2
    QUANTIZATION_STEP = 3
    PSNR = 4
    SIZE_RATIO = 5


class ChromaSubsampling(IntEnum):
    CSS_444 = 0
    CSS_422 = 2
    CSS_420 = 3
    CSS_440 = 4
    CSS_411 = 5
    CSS_410 = 6
    CSS_GRAY = 7
    CSS_410V = 8


SUBSAMPLINGS = {
    (1, 1): ChromaSubsampling.CSS_444,
    (2, 1): ChromaSubsampling.CSS_422,
    (2, 2): ChromaSubsampling.CSS_420,
    (1, 2): ChromaSubsampling.CSS_440,
    (4, 1): ChromaSubsampling.CSS_411,
    (4, 2): ChromaSubsampling.CSS_410,
    (2, 4): ChromaSubsampling.CSS_410V,
}
"""By the pixels across and down that share a sample of chroma."""


class ImageBufferKind(IntEnum):
    STRIDED_DEVICE = 1
    STRIDED_HOST = 2


class SampleFormat(IntEnum):
    """The channels, in planes (CHW) or interleaved (HWC)."""

    UNSUPPORTED = -1
    UNKNOWN = 0
    P_AUTO_COMPONENTS = P_UNCHANGED = 1
    I_AUTO_COMPONENTS = I_UNCHANGED = 2
    P_Y = 3
    I_Y = 4
    P_YA = 5
    I_YA = 6
    P_RGB = 7
    I_RGB = 8
    P_BGR = 9
    I_BGR = 10
    P_YUV = P_YCC = 11
    I_YUV = I_YCC = 12
    P_RGBA = 13
    I_RGBA = 14
    P_YCCK = 15
    I_YCCK = 16
    P_CMYK = 17
    I_CMYK = 18


class BackendKind(IntEnum):
    CPU_ONLY = 1
    GPU_ONLY = 2
    HYBRID_CPU_GPU = 3
    HW_GPU_ONLY = 4


class LoadHintPolicy(IntEnum):
    IGNORE = 1
    FIXED = 2
    ADAPTIVE_MINIMIZE_IDLE_TIME = 3


class Jpeg2kBitstreamType(IntEnum):
    J2K = 0
    JP2 = 1


class Jpeg2kProgOrder(IntEnum):
    LRCP = 0
    RLCP = 1
    RPCL = 2
    PCRL = 3
    CPRL = 4


class MetadataKind(IntEnum):
    UNKNOWN = 0
    TIFF_TAG = 1
    ICC_PROFILE = 2
    EXIF = 3
    GEO = 4
    MED_APERIO = 5
    MED_PHILIPS = 6
    MED_VENTANA = 7
    MED_LEICA = 8
    MED_TRESTLE = 9
    TIFF_TAG_LIST = 10


class MetadataFormat(IntEnum):
    UNKNOWN = 0
    RAW = 1
    JSON = 2
    XML = 3
    XMP = 4


class MetadataType(IntEnum):
    """The types of TIFF's tags."""

    UNKNOWN = 0
    BYTE = 1
    ASCII = 2
    SHORT = 3
    LONG = 4
    RATIONAL = 5
    SBYTE = 6
    UNDEFINED = 7
    SSHORT = 8
    SLONG = 9
    SRATIONAL = 10
    FLOAT = 11
    DOUBLE = 12
    IFD = 13
    LONG8 = 16
    SLONG8 = 17
    IFD8 = 18
