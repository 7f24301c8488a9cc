"""Finds PyAV, which reads containers in Python and whose FFmpeg decodes frames in C++."""

import importlib.util
from pathlib import Path
from typing import Any

from headrace import _core


def pyav() -> Any:
    """The module `av`, or an ImportError that says how to get it."""
    try:
        import av
    except ImportError as error:
        raise ImportError("video needs PyAV; run: pip install 'headrace[video]'", name="av") from error
    _core.use_ffmpeg_of(av._core.__file__)
    return av


def _announce() -> None:
    """A process may decode clips that others have opened, and so never import PyAV."""
    try:
        spec = importlib.util.find_spec("av")
    except (ImportError, ValueError):
        return
    if spec is not None and spec.origin is not None:
        for module in Path(spec.origin).parent.glob("_core.*so"):
            _core.use_ffmpeg_of(str(module))


_announce()
