"""`PIL.ImageEnhance`, recording on lazy images."""

import PIL.ImageEnhance

from headrace._tracing import _pillow_calls
from headrace._tracing._diverting import before
from headrace.compat.pil._module import stand_in_for


class Brightness(PIL.ImageEnhance.Brightness):
    """As in Pillow, and recorded."""


class Color(PIL.ImageEnhance.Color):
    """As in Pillow, and recorded."""


class Contrast(PIL.ImageEnhance.Contrast):
    """As in Pillow, and recorded."""


class Sharpness(PIL.ImageEnhance.Sharpness):
    """As in Pillow, and recorded."""


for _name in _pillow_calls.ENHANCERS:
    _enhancer = globals()[_name]
    _enhancer.__init__ = before(_pillow_calls.enhancer_start(_name), _enhancer.__init__)
    _enhancer.enhance = before(_pillow_calls.enhance, _enhancer.enhance)

stand_in_for(PIL.ImageEnhance, __name__)
