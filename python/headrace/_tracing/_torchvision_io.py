"""torchvision's decoders. `read_image` and `read_file` need no hooks, since a file's bytes cost little."""

import io
import os
from collections.abc import Callable, Iterator
from typing import Any

import torch
from torchvision.io import image as decoders

from headrace import _core
from headrace._io import _pillow
from headrace._lazy import _open
from headrace._lazy._pillow_trials import Twin, picture
from headrace._lazy._tensor import make
from headrace._runtime import _forcing
from headrace._runtime._proofs import proven
from headrace._tracing._hooks import hook, listed

_FORMATS = {0xFF: "JPEG", 0x89: "PNG", ord("R"): "WEBP"}
# For each mode that is asked for, the files' modes that torchvision turns into it as Pillow does.
_MODES: dict[str, tuple[str, ...]] = {
    "UNCHANGED": ("L", "LA", "RGB", "RGBA"),
    "GRAY": ("L",),
    "RGB": ("L", "LA", "RGB", "RGBA", "P"),
}
_PNG_DEPTH = 24
_SAVED_AS: dict[str, list[dict[str, Any]]] = {
    "JPEG": [{"subsampling": 0}, {"subsampling": 1}, {"subsampling": 2}, {"progressive": True}],
    "PNG": [{}],
    "WEBP": [{}, {"lossless": True}],
}

listed(
    "torchvision",
    "`decode_image`, `read_image`, `decode_jpeg`, `decode_png`, `decode_webp`",
    "8-bit files, unchanged or as RGB. Not CMYK, nor a file that `apply_exif_orientation` would turn.",
)


def _decodes(lazy: Twin, format: str, mode: str, asked: str) -> Iterator[Any]:
    for options in _SAVED_AS[format]:
        file = io.BytesIO()
        (picture("RGB").quantize() if mode == "P" else picture(mode)).save(file, format, **options)
        yield decoders.decode_image(
            torch.frombuffer(file.getbuffer(), dtype=torch.uint8), decoders.ImageReadMode[asked]
        )


def _decodes_tall_chroma(lazy: Twin) -> Iterator[Any]:
    """Older libjpeg-turbo does not interpolate chroma that is halved only downwards.

    Pillow cannot write such a file, but a square one whose chroma is halved across has as many blocks.
    """
    file = io.BytesIO()
    picture("RGB", 32, 32).save(file, "JPEG", subsampling=1)
    data = bytearray(file.getvalue().replace(b"\x03\x01\x21", b"\x03\x01\x12", 1))
    yield decoders.decode_image(torch.frombuffer(data, dtype=torch.uint8))


def _has_usual_chroma(node: _core.Node) -> bool:
    file: Any = _pillow.read_header(node.encoded() or b"")
    luma, *chroma = [(across, down) for _, across, down, _ in file.layer]
    return luma in ((1, 1), (2, 1), (2, 2)) and set(chroma) <= {(1, 1)}


def _decoded(source: Any, mode: Any, turns: bool, format: str | None = None) -> Any:
    asked = mode.upper() if isinstance(mode, str) else getattr(mode, "name", None)
    if isinstance(source, torch.Tensor):
        is_file = type(source) is torch.Tensor and source.dtype == torch.uint8 and source.ndim == 1
        source = source.numpy().tobytes() if is_file and source.is_cpu else None
    elif format is not None or not isinstance(source, str | os.PathLike) or not os.path.isfile(source):
        source = None
    node = _open.sound_node(source) if source and asked in _MODES else None
    found = None if node is None else _FORMATS.get(node.first_byte or 0)
    if node is None or format not in (None, found):
        return NotImplemented
    is_plain = _is_plain(node, asked or "") and not (turns and node.orientation != 1)
    if not is_plain or not proven(_decodes, found, node.mode, asked):
        _forcing.announce()
        return NotImplemented
    warn: Callable[[], None] = getattr(decoders, "_warn_deprecated", lambda: None)
    warn()
    return make((node.convert("RGB") if asked == "RGB" else node).as_form("tensor"), channels_last=True)


def _is_plain(node: _core.Node, asked: str) -> bool:
    if node.mode not in _MODES[asked] or node.transparent:
        return False
    if node.first_byte == 0xFF:
        return proven(_decodes_tall_chroma) or _has_usual_chroma(node)
    return node.first_byte != 0x89 or (node.encoded() or b"")[_PNG_DEPTH] == 8


@hook(decoders, "decode_image")
def _decode_image(input: Any, mode: Any = "UNCHANGED", apply_exif_orientation: bool = False) -> Any:
    return _decoded(input, mode, apply_exif_orientation)


@hook(decoders, "decode_jpeg")
def _decode_jpeg(
    input: Any, mode: Any = "UNCHANGED", device: Any = "cpu", apply_exif_orientation: bool = False
) -> Any:
    if str(device) != "cpu":
        return NotImplemented
    if isinstance(input, list) and input and all(isinstance(file, torch.Tensor) for file in input):
        return [decoders.decode_jpeg(file, mode, device, apply_exif_orientation) for file in input]
    return _decoded(input, mode, apply_exif_orientation, "JPEG")


@hook(decoders, "decode_png")
def _decode_png(input: Any, mode: Any = "UNCHANGED", apply_exif_orientation: bool = False) -> Any:
    return _decoded(input, mode, apply_exif_orientation, "PNG")


@hook(decoders, "decode_webp")
def _decode_webp(input: Any, mode: Any = "UNCHANGED") -> Any:
    return _decoded(input, mode, False, "WEBP")
