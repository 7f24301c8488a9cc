"""Runs other libraries' own code, and records the calls in which it would touch pixels. It never draws."""

from contextlib import AbstractContextManager

from headrace._io._pillow import redirected
from headrace._tracing import _hooks


def tracing() -> AbstractContextManager[None]:
    """Inside, on this thread only, `PIL.Image.open` is lazy, and Pillow and torchvision record."""
    _hooks.install()
    return redirected(True)
