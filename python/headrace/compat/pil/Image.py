"""`PIL.Image`, making lazy images."""

from typing import TYPE_CHECKING

import PIL.Image

from headrace.compat import _recording
from headrace.compat.pil._module import stand_in_for

if TYPE_CHECKING:
    from PIL.Image import *  # noqa: F403

open = _recording.before(_recording.open, PIL.Image.open)
new = _recording.before(_recording.new, PIL.Image.new)
fromarray = _recording.before(_recording.fromarray, PIL.Image.fromarray)
blend = _recording.before(_recording.blend, PIL.Image.blend)

stand_in_for(PIL.Image, __name__)
