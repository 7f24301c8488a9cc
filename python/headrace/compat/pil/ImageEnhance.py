"""`PIL.ImageEnhance`, recording on lazy images."""

import PIL.ImageEnhance

from headrace._tracing import _pillow_calls
from headrace.compat.pil._module import stand_in_for


class Brightness(PIL.ImageEnhance.Brightness):
    """As in Pillow, and recorded."""


class Color(PIL.ImageEnhance.Color):
    """As in Pillow, and recorded."""


class Contrast(PIL.ImageEnhance.Contrast):
    """As in Pillow, and recorded."""


class Sharpness(PIL.ImageEnhance.Sharpness):
    """As in Pillow, and recorded."""


for _enhancer in (Brightness, Color, Contrast, Sharpness):
    _pillow_calls.make_recording(_enhancer, _enhancer.__name__)

stand_in_for(PIL.ImageEnhance, __name__)
