"""Hooks for OpenCV. Importing this package installs them."""

from headrace._tracing._opencv import (
    _arithmetic,
    _calls,
    _colours,
    _compression,
    _files,
    _filters,
    _histograms,
    _moves,
    _resize,
    _warps,
)

__all__ = [
    "_arithmetic",
    "_colours",
    "_compression",
    "_files",
    "_filters",
    "_histograms",
    "_moves",
    "_resize",
    "_warps",
]

_calls.install()
