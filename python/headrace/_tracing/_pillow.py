"""Pillow's functions. An image's methods need no hooks, since `hr.Image` has its own."""

import PIL.Image
import PIL.ImageEnhance
import PIL.ImageOps

from headrace._tracing._hooks import hook
from headrace.compat import _recording


def install() -> None:
    hook(PIL.Image, open=_recording.open, blend=_recording.blend)
    hook(PIL.ImageOps, **{recorder.__name__: recorder for recorder in _recording.IMAGE_OPS})
    for name in _recording.ENHANCERS:
        _recording.make_recording(getattr(PIL.ImageEnhance, name), name, always=False)
