"""Stands in for `cvcuda`. Operators are recorded, and run as one fused batch when pixels are asked for."""

from typing import TYPE_CHECKING

from .._lacking import module_getattr
from ._cache import clear_cache as clear_cache
from ._cache import current_cache_size_inbytes as current_cache_size_inbytes
from ._containers import Image as Image
from ._containers import ImageBatchVarShape as ImageBatchVarShape
from ._containers import TensorBatch as TensorBatch
from ._containers import as_image as as_image
from ._containers import as_images as as_images
from ._containers import as_tensors as as_tensors
from ._enums import AdaptiveThresholdType as AdaptiveThresholdType
from ._enums import Border as Border
from ._enums import ChannelManip as ChannelManip
from ._enums import ColorConversion as ColorConversion
from ._enums import ColorSpec as ColorSpec
from ._enums import HistogramEq as HistogramEq
from ._enums import Interp as Interp
from ._enums import MorphologyType as MorphologyType
from ._enums import NormalizeFlags as NormalizeFlags
from ._enums import Remap as Remap
from ._enums import Round as Round
from ._enums import ThreadScope as ThreadScope
from ._enums import ThresholdType as ThresholdType
from ._layout import channelreorder as channelreorder
from ._layout import channelreorder_into as channelreorder_into
from ._layout import merge as merge
from ._layout import merge_into as merge_into
from ._layout import padandstack as padandstack
from ._layout import padandstack_into as padandstack_into
from ._layout import reformat as reformat
from ._layout import reformat_into as reformat_into
from ._layout import split as split
from ._layout import split_into as split_into
from ._layout import stack as stack
from ._layout import stack_into as stack_into
from ._pixels import ExternalBuffer as ExternalBuffer
from ._stream import Stream as Stream
from ._stream import as_stream as as_stream
from ._tensor import Tensor as Tensor
from ._tensor import as_tensor as as_tensor
from ._tensor import reshape as reshape
from ._types import Format as Format
from ._types import RectI as RectI
from ._types import TensorLayout as TensorLayout
from ._types import Type as Type

_OPERATORS = """
adaptivethreshold adjust_contrast adjust_hue adjust_saturation adjust_sharpness advcvtcolor autocontrast
averageblur bilateral_filter bndbox boxblur brightness_contrast center_crop channelreorder clahe
color_twist composite conv2d convertto copymakeborder crop_flip_normalize_reformat customcrop cvtcolor
erase findhomography flip gamma_contrast gaussian gaussiannoise histogram histogrameq hq_resize
image_area inpaint invert joint_bilateral_filter jpeg_compression_distortion label laplacian match
median_blur merge min_max_loc minarearect morphology nms normalize osd padandstack pillowresize posterize
random_resized_crop reformat remap resize resize_crop_convert_reformat rotate sift solarize split stack
threshold tvresize warp_affine warp_perspective
"""
_OTHER_NAMES = """
copymakeborderstack min_loc max_loc get_findhomography_operator findhomography_into_with_op cache_size
get_cache_limit_inbytes set_cache_limit_inbytes internal tv Resource Container BlurBoxI BlurBoxesI
BndBoxI BndBoxesI Label Segment Point Line PolyLine RotatedBox Circle Arrow ClockFormat Clock Elements
ConnectivityType CONNECTIVITY_4_2D CONNECTIVITY_6_3D CONNECTIVITY_8_2D CONNECTIVITY_26_3D LABEL
LabelMaskType REMOVE_ISLANDS_OUTSIDE_MASK_ONLY Matcher Norm SIFT
"""

if not TYPE_CHECKING:
    _missing = module_getattr("cvcuda", _OPERATORS + _OTHER_NAMES)

    def __getattr__(name):
        # CV-CUDA also has every format at the top level.
        return Format[name] if name in Format.__members__ else _missing(name)
