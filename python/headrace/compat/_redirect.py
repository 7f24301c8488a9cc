"""Making Pillow itself lazy for a while, for code whose imports cannot be changed."""

import functools
from collections.abc import Callable
from contextlib import AbstractContextManager
from types import ModuleType
from typing import Any

import PIL.Image
import PIL.ImageEnhance
import PIL.ImageOps

from headrace import _pillow
from headrace.compat import _recording


def lazy_pillow() -> AbstractContextManager[None]:
    """Inside, on this thread only, `PIL.Image.open` gives an `hr.Image` and Pillow records on one."""
    _install()
    return _pillow.redirected(True)


@functools.cache
def _install() -> None:
    """Pillow's modules are shared by all threads, so the wrappers stay, and ask each time whether to act."""
    for recorder in (_recording.open, _recording.blend):
        _wrap(PIL.Image, recorder)
    for operation in _recording.IMAGE_OPS:
        _wrap(PIL.ImageOps, operation)
    for name in _recording.ENHANCERS:
        _recording.make_recording(getattr(PIL.ImageEnhance, name), name, always=False)


def _wrap(module: ModuleType, recorder: Callable[..., Any]) -> None:
    name = recorder.__name__
    setattr(module, name, _recording.before(recorder, getattr(module, name), always=False))
