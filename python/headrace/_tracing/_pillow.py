"""Pillow's functions. An image's methods need no hooks, since `hr.Image` has its own."""

import PIL.Image
import PIL.ImageEnhance
import PIL.ImageOps

from headrace._tracing import _pillow_calls
from headrace._tracing._hooks import hook


def install() -> None:
    hook(PIL.Image, open=_pillow_calls.open, blend=_pillow_calls.blend)
    hook(PIL.ImageOps, **{recorder.__name__: recorder for recorder in _pillow_calls.IMAGE_OPS})
    for name in _pillow_calls.ENHANCERS:
        _pillow_calls.make_recording(getattr(PIL.ImageEnhance, name), name, always=False)
