"""`PIL.ImageOps`, recording on lazy images."""

from typing import TYPE_CHECKING

import PIL.ImageOps

from headrace._tracing import _pillow_calls
from headrace._tracing._diverting import before
from headrace.compat.pil._module import stand_in_for

if TYPE_CHECKING:
    from PIL.ImageOps import *  # noqa: F403

# The others need only an image's own methods, which record.
autocontrast = before(_pillow_calls.autocontrast, PIL.ImageOps.autocontrast)
equalize = before(_pillow_calls.equalize, PIL.ImageOps.equalize)
exif_transpose = before(_pillow_calls.exif_transpose, PIL.ImageOps.exif_transpose)
expand = before(_pillow_calls.expand, PIL.ImageOps.expand)
invert = before(_pillow_calls.invert, PIL.ImageOps.invert)
pad = before(_pillow_calls.pad, PIL.ImageOps.pad)
posterize = before(_pillow_calls.posterize, PIL.ImageOps.posterize)
solarize = before(_pillow_calls.solarize, PIL.ImageOps.solarize)

stand_in_for(PIL.ImageOps, __name__)
