"""Stands in for `cvcuda`. Operators are recorded, and run as one fused batch when pixels are asked for.

Operators take integers of 8, 16 and 32 bits, float16 and float32, with one to four channels: interleaved,
planar or as a vector type. Containers also hold 64-bit and complex numbers, and NV12 and the other subsampled
formats. Over 500 calls on uint8 and float32 also ran through CV-CUDA 0.19 on an H100, and agreed within one
level except as noted. The other types, random draws, `erase` with a list of areas, XYZ, YCrCb, Lab and
`image_area` were compared only with other references.

- A result is on its input's device, and a new container on `hr.default_device()`. On the CPU, `cuda()` gives
  host memory.
- An export runs on the thread's current stream. `Stream.sync` does not start recorded work, and
  `Stream.wait_stream` waits on the host.
- An operator copies an input that was wrapped, exported or written by an `_into` form, so you may change it
  afterwards. Most `_into` forms need no copy. On the default stream the host waits until the input is read.
  It also waits for parameter tensors that are on a GPU.
- `histogram`, `min_max_loc`, `nms`, `bndbox` and `boxblur` are not recorded. They run at once on their
  input's device, and on the default stream the host waits for them.
- A `Type` is a NumPy dtype, and the parts of a vector type are exported as a last dimension. `reshape` keeps
  the layout if the number of dimensions stays.
- Warps and filters refuse `Border.CONSTANT_COVERAGE`. Warps refuse a forward matrix with no inverse, and
  filters a kernel past its stated maximum. A few calls that CV-CUDA refuses work.
"""

from typing import TYPE_CHECKING

from .._lacking import module_getattr
from . import cuda as cuda
from . import internal as internal
from ._adjustments import adjust_contrast as adjust_contrast
from ._adjustments import adjust_contrast_into as adjust_contrast_into
from ._adjustments import adjust_hue as adjust_hue
from ._adjustments import adjust_hue_into as adjust_hue_into
from ._adjustments import adjust_saturation as adjust_saturation
from ._adjustments import adjust_saturation_into as adjust_saturation_into
from ._adjustments import adjust_sharpness as adjust_sharpness
from ._adjustments import adjust_sharpness_into as adjust_sharpness_into
from ._adjustments import autocontrast as autocontrast
from ._adjustments import autocontrast_into as autocontrast_into
from ._adjustments import invert as invert
from ._adjustments import invert_into as invert_into
from ._adjustments import posterize as posterize
from ._adjustments import posterize_into as posterize_into
from ._adjustments import solarize as solarize
from ._adjustments import solarize_into as solarize_into
from ._boxes import bndbox as bndbox
from ._boxes import bndbox_into as bndbox_into
from ._boxes import boxblur as boxblur
from ._boxes import boxblur_into as boxblur_into
from ._boxes import nms as nms
from ._boxes import nms_into as nms_into
from ._buffers import ExternalBuffer as ExternalBuffer
from ._cache import cache_size as cache_size
from ._cache import clear_cache as clear_cache
from ._cache import current_cache_size_inbytes as current_cache_size_inbytes
from ._cache import get_cache_limit_inbytes as get_cache_limit_inbytes
from ._cache import set_cache_limit_inbytes as set_cache_limit_inbytes
from ._colour import brightness_contrast as brightness_contrast
from ._colour import brightness_contrast_into as brightness_contrast_into
from ._colour import color_twist as color_twist
from ._colour import color_twist_into as color_twist_into
from ._colour import convertto as convertto
from ._colour import convertto_into as convertto_into
from ._colour import gamma_contrast as gamma_contrast
from ._colour import gamma_contrast_into as gamma_contrast_into
from ._colour import histogrameq as histogrameq
from ._colour import histogrameq_into as histogrameq_into
from ._colour import normalize as normalize
from ._colour import normalize_into as normalize_into
from ._colour_codes import ColorConversion as ColorConversion
from ._colour_conversion import advcvtcolor as advcvtcolor
from ._colour_conversion import advcvtcolor_into as advcvtcolor_into
from ._colour_conversion import cvtcolor as cvtcolor
from ._colour_conversion import cvtcolor_into as cvtcolor_into
from ._containers import ImageBatchVarShape as ImageBatchVarShape
from ._containers import TensorBatch as TensorBatch
from ._containers import as_images as as_images
from ._containers import as_tensors as as_tensors
from ._crops import center_crop as center_crop
from ._crops import center_crop_into as center_crop_into
from ._crops import copymakeborder as copymakeborder
from ._crops import copymakeborder_into as copymakeborder_into
from ._crops import copymakeborderstack as copymakeborderstack
from ._crops import copymakeborderstack_into as copymakeborderstack_into
from ._crops import customcrop as customcrop
from ._crops import customcrop_into as customcrop_into
from ._crops import flip as flip
from ._crops import flip_into as flip_into
from ._elements import Arrow as Arrow
from ._elements import BlurBoxesI as BlurBoxesI
from ._elements import BlurBoxI as BlurBoxI
from ._elements import BndBoxesI as BndBoxesI
from ._elements import BndBoxI as BndBoxI
from ._elements import Circle as Circle
from ._elements import Clock as Clock
from ._elements import ClockFormat as ClockFormat
from ._elements import Elements as Elements
from ._elements import Label as Label
from ._elements import Line as Line
from ._elements import Point as Point
from ._elements import PolyLine as PolyLine
from ._elements import RotatedBox as RotatedBox
from ._elements import Segment as Segment
from ._enums import AdaptiveThresholdType as AdaptiveThresholdType
from ._enums import Border as Border
from ._enums import ChannelManip as ChannelManip
from ._enums import ColorSpec as ColorSpec
from ._enums import HistogramEq as HistogramEq
from ._enums import Interp as Interp
from ._enums import MorphologyType as MorphologyType
from ._enums import NormalizeFlags as NormalizeFlags
from ._enums import Remap as Remap
from ._enums import Round as Round
from ._enums import ThreadScope as ThreadScope
from ._enums import ThresholdType as ThresholdType
from ._features import SIFT as SIFT
from ._features import Matcher as Matcher
from ._features import Norm as Norm
from ._features import match as match
from ._features import match_into as match_into
from ._features import sift as sift
from ._features import sift_into as sift_into
from ._filters import averageblur as averageblur
from ._filters import averageblur_into as averageblur_into
from ._filters import bilateral_filter as bilateral_filter
from ._filters import bilateral_filter_into as bilateral_filter_into
from ._filters import conv2d as conv2d
from ._filters import conv2d_into as conv2d_into
from ._filters import gaussian as gaussian
from ._filters import gaussian_into as gaussian_into
from ._filters import joint_bilateral_filter as joint_bilateral_filter
from ._filters import joint_bilateral_filter_into as joint_bilateral_filter_into
from ._filters import laplacian as laplacian
from ._filters import laplacian_into as laplacian_into
from ._filters import median_blur as median_blur
from ._filters import median_blur_into as median_blur_into
from ._filters import morphology as morphology
from ._filters import morphology_into as morphology_into
from ._fitting import findhomography as findhomography
from ._fitting import findhomography_into as findhomography_into
from ._fitting import findhomography_into_with_op as findhomography_into_with_op
from ._fitting import get_findhomography_operator as get_findhomography_operator
from ._fitting import minarearect as minarearect
from ._fitting import minarearect_into as minarearect_into
from ._fused import crop_flip_normalize_reformat as crop_flip_normalize_reformat
from ._fused import crop_flip_normalize_reformat_into as crop_flip_normalize_reformat_into
from ._fused import resize_crop_convert_reformat as resize_crop_convert_reformat
from ._fused import resize_crop_convert_reformat_into as resize_crop_convert_reformat_into
from ._hq_resize import hq_resize as hq_resize
from ._hq_resize import hq_resize_into as hq_resize_into
from ._image import Image as Image
from ._image import as_image as as_image
from ._inpaint import inpaint as inpaint
from ._inpaint import inpaint_into as inpaint_into
from ._label import CONNECTIVITY_4_2D as CONNECTIVITY_4_2D
from ._label import CONNECTIVITY_6_3D as CONNECTIVITY_6_3D
from ._label import CONNECTIVITY_8_2D as CONNECTIVITY_8_2D
from ._label import CONNECTIVITY_26_3D as CONNECTIVITY_26_3D
from ._label import LABEL as LABEL
from ._label import REMOVE_ISLANDS_OUTSIDE_MASK_ONLY as REMOVE_ISLANDS_OUTSIDE_MASK_ONLY
from ._label import ConnectivityType as ConnectivityType
from ._label import LabelMaskType as LabelMaskType
from ._label import label as label
from ._label import label_into as label_into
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
from ._osd import osd as osd
from ._osd import osd_into as osd_into
from ._painting import composite as composite
from ._painting import composite_into as composite_into
from ._painting import erase as erase
from ._painting import erase_into as erase_into
from ._painting import gaussiannoise as gaussiannoise
from ._painting import gaussiannoise_into as gaussiannoise_into
from ._resizes import pillowresize as pillowresize
from ._resizes import pillowresize_into as pillowresize_into
from ._resizes import random_resized_crop as random_resized_crop
from ._resizes import random_resized_crop_into as random_resized_crop_into
from ._resizes import resize as resize
from ._resizes import resize_into as resize_into
from ._resizes import tvresize as tvresize
from ._resizes import tvresize_into as tvresize_into
from ._statistics import histogram as histogram
from ._statistics import histogram_into as histogram_into
from ._statistics import image_area as image_area
from ._statistics import image_area_into as image_area_into
from ._statistics import max_loc as max_loc
from ._statistics import max_loc_into as max_loc_into
from ._statistics import min_loc as min_loc
from ._statistics import min_loc_into as min_loc_into
from ._statistics import min_max_loc as min_max_loc
from ._statistics import min_max_loc_into as min_max_loc_into
from ._stream import Stream as Stream
from ._stream import as_stream as as_stream
from ._tensor import Container as Container
from ._tensor import Resource as Resource
from ._tensor import Tensor as Tensor
from ._tensor import as_tensor as as_tensor
from ._tensor import reshape as reshape
from ._thresholds import adaptivethreshold as adaptivethreshold
from ._thresholds import adaptivethreshold_into as adaptivethreshold_into
from ._thresholds import threshold as threshold
from ._thresholds import threshold_into as threshold_into
from ._tiles import clahe as clahe
from ._tiles import clahe_into as clahe_into
from ._tiles import jpeg_compression_distortion as jpeg_compression_distortion
from ._tiles import jpeg_compression_distortion_into as jpeg_compression_distortion_into
from ._types import Format as Format
from ._types import RectI as RectI
from ._types import TensorLayout as TensorLayout
from ._types import Type as Type
from ._warps import remap as remap
from ._warps import remap_into as remap_into
from ._warps import rotate as rotate
from ._warps import rotate_into as rotate_into
from ._warps import warp_affine as warp_affine
from ._warps import warp_affine_into as warp_affine_into
from ._warps import warp_perspective as warp_perspective
from ._warps import warp_perspective_into as warp_perspective_into

# The version of CV-CUDA whose names these are, for scripts that check it.
__version__ = "0.19.0"

if not TYPE_CHECKING:
    _missing = module_getattr("cvcuda", "tv")

    def __getattr__(name: str) -> object:
        # CV-CUDA also has every format at the top level.
        return Format[name] if name in Format.__members__ else _missing(name)

    del TYPE_CHECKING, module_getattr
