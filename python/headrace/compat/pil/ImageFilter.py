"""`PIL.ImageFilter`. A lazy image records Pillow's own blurs."""

from typing import TYPE_CHECKING

import PIL.ImageFilter

from headrace.compat.pil._module import stand_in_for

if TYPE_CHECKING:
    from PIL.ImageFilter import *  # noqa: F403

stand_in_for(PIL.ImageFilter, __name__)
