"""`PIL.ImageOps`, recording on lazy images."""

from typing import TYPE_CHECKING

import PIL.ImageOps

from headrace.compat import _recording
from headrace.compat.pil._module import stand_in_for

if TYPE_CHECKING:
    from PIL.ImageOps import *  # noqa: F403

# The others need only an image's own methods, which record.
autocontrast = _recording.before(_recording.autocontrast, PIL.ImageOps.autocontrast)
equalize = _recording.before(_recording.equalize, PIL.ImageOps.equalize)
exif_transpose = _recording.before(_recording.exif_transpose, PIL.ImageOps.exif_transpose)
expand = _recording.before(_recording.expand, PIL.ImageOps.expand)
invert = _recording.before(_recording.invert, PIL.ImageOps.invert)
pad = _recording.before(_recording.pad, PIL.ImageOps.pad)
posterize = _recording.before(_recording.posterize, PIL.ImageOps.posterize)
solarize = _recording.before(_recording.solarize, PIL.ImageOps.solarize)

stand_in_for(PIL.ImageOps, __name__)
