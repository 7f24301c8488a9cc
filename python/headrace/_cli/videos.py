"""What the commands do with videos."""

import importlib.metadata
import os

import headrace as hr
from headrace import _core
from headrace._cli.errors import CommandError
from headrace._lazy import _open

_EXTENSIONS = {".mp4", ".m4v", ".mov", ".mkv", ".webm", ".avi"}
_CODECS = {"h264": "H.264", "mpeg4": "MPEG-4"}
_SIDE = 2


def pyav_version() -> str | None:
    try:
        return importlib.metadata.version("av")
    except importlib.metadata.PackageNotFoundError:
        return None


def is_video(path: str) -> bool:
    return os.path.splitext(path)[1].lower() in _EXTENSIONS


def opened(path: str) -> hr.Video:
    try:
        return hr.open_video(path)
    except ImportError as error:
        raise CommandError(f"{path}: {error}") from None


def middle_frame(path: str) -> hr.Batch:
    try:
        video = opened(path)
        return video[[len(video) // 2]]
    except OSError as error:
        raise _open.failure_of(path, error) from None


def kind_of(video: hr.Video) -> tuple[str, str]:
    """Its codec and its pixel format."""
    format = next(iter(video._file.index.formats.values()))
    return f"{_CODECS.get(format.codec, format.codec.upper())} video", format.pixel_format


def decode_all(video: hr.Video, device: hr.Device) -> None:
    """Raises for the first frame that is lost. It keeps only a corner of each, and so needs little memory."""
    for first, end in video._groups():
        try:
            hr.stack(video[first:end].crop((0, 0, _SIDE, _SIDE)), device=device)
        except hr.DecodeError as error:
            raise hr.DecodeError(
                error.source, f"frame {first + (error.index or 0)}: {error.reason}"
            ) from None


def support_on(device: hr.Device) -> dict[str, object]:
    """For `headrace doctor`: what a GPU's engines decode, or why the host decodes all video."""
    engines, codecs, absence = _core.video_support(device)
    return {"engines": engines, "codecs": codecs, "reason": absence or None}
