"""Pillow's modules, recording what Pillow's would compute. Whatever they do not define is Pillow's own."""

from . import Image, ImageEnhance, ImageFilter, ImageOps

__all__ = ["Image", "ImageEnhance", "ImageFilter", "ImageOps"]
