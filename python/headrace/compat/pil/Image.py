"""`PIL.Image`, making lazy images."""

from typing import TYPE_CHECKING

import PIL.Image

from headrace._tracing import _pillow_calls
from headrace._tracing._diverting import before
from headrace.compat.pil._module import stand_in_for

if TYPE_CHECKING:
    from PIL.Image import *  # noqa: F403

open = before(_pillow_calls.open, PIL.Image.open)
new = before(_pillow_calls.new, PIL.Image.new)
fromarray = before(_pillow_calls.fromarray, PIL.Image.fromarray)
blend = before(_pillow_calls.blend, PIL.Image.blend)

stand_in_for(PIL.Image, __name__)
