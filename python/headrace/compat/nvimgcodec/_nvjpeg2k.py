"""JPEG 2000 on a GPU, through NVIDIA's nvJPEG2000 0.9 or later, where the user has installed it."""

from __future__ import annotations

import ctypes
import functools
import logging
import os
import sys
import threading
import weakref
from collections.abc import Callable
from ctypes import POINTER, byref, c_double, c_size_t, c_uint8, c_uint16, c_uint32, c_void_p
from dataclasses import dataclass
from pathlib import Path
from typing import Any, TypeVar

import numpy as np

from ... import _core
from ..cvcuda._tensor import Tensor, as_tensor
from ._memory import moved, strides_of, view_of

_Result = TypeVar("_Result")
_log = logging.getLogger("headrace.compat")
_LIBRARY = "libnvjpeg2k.so.0"
_PIXEL_TYPES = {np.dtype(name): number for number, name in enumerate(("uint8", "uint16", "int16"))}
_INTERLEAVED, _BY_PSNR, _BY_STEP, _RSIZ_HT, _MODE_HT = 1, 0, 1, 0x4000, 0x40
_MOST_SESSIONS = 8
"""Each holds working memory for its largest image."""


@dataclass(slots=True)
class Coding:
    """How to make a codestream, for any encoder. Sizes are width and height."""

    precision: int
    psnr: float | None
    """In decibels. Without this or `ratio`, nothing is lost."""
    ratio: float | None
    tile: tuple[int, int] | None
    block: tuple[int, int]
    resolutions: int
    order: int
    mixes_colours: bool
    is_high_throughput: bool

    @property
    def step(self) -> float:
        """The quantiser that gives `psnr`, as a part of the values' range."""
        return 0 if self.psnr is None else float(12**0.5 * 10 ** (-self.psnr / 20))


def _words(names: str) -> list[tuple[str, Any]]:
    return [(name, c_uint32) for name in names.split()]


class _Image(ctypes.Structure):
    _fields_ = (("data", POINTER(c_void_p)), ("pitch", POINTER(c_size_t)), *_words("type components"))


class _ImageInfo(ctypes.Structure):
    _fields_ = _words("width height tile_width tile_height tiles_x tiles_y components")


class _Component(ctypes.Structure):
    _fields_ = (*_words("width height"), ("precision", c_uint8), ("signed", c_uint8))


class _Config(ctypes.Structure):
    _fields_ = (
        *_words("stream_type colour_space"),
        ("rsiz", c_uint16),
        *_words("width height is_tiled tile_width tile_height count"),
        ("components", POINTER(_Component)),
        *_words("sop eph order layers mct resolutions block_width block_height modes irreversible precincts"),
        ("precinct_sizes", c_uint32 * 66),
    )


class _RefusedError(Exception):
    pass


@functools.cache
def library() -> Any:
    """From NVIDIA's wheel or from the system, or None."""
    in_wheels = (path for folder in sys.path for path in Path(folder).glob(f"nvidia/*/lib/{_LIBRARY}"))
    try:
        found = ctypes.CDLL(str(next(in_wheels, _LIBRARY)))
    except OSError:
        return None
    # Earlier versions lack this function, and have another `_Config`.
    return found if hasattr(found, "nvjpeg2kEncodeParamsSpecifyQuality") else None


def _call(name: str, *arguments: object) -> None:
    if status := getattr(library(), f"nvjpeg2k{name}")(*arguments):
        raise _RefusedError(f"nvjpeg2k{name} gave status {status}")


def _destroy(device: _core.Device, handles: dict[str, c_void_p], process: int) -> None:
    def each() -> None:
        for kind, handle in reversed(handles.items()):
            getattr(library(), f"nvjpeg2k{kind}Destroy")(handle)

    if process == os.getpid():
        _core.in_context(device, each)


class _Session:
    """The library's state for one image at a time. Its device's context is current during every method."""

    def __init__(self, device: _core.Device) -> None:
        self._device, self._stream = device, _core.Stream(device)
        self._handles: dict[str, c_void_p] = {}
        weakref.finalize(self, _destroy, device, self._handles, os.getpid()).atexit = False

    def _handle(self, kind: str, *owner: c_void_p) -> c_void_p:
        if kind not in self._handles:
            handle = c_void_p()
            _call(f"{kind}Create{'Simple' if kind in ('', 'Encoder') else ''}", *owner, byref(handle))
            self._handles[kind] = handle
        return self._handles[kind]

    def _run(self, name: str, *arguments: object) -> None:
        try:
            _call(name, *arguments, c_void_p(self._stream.handle))
        finally:
            self._stream.synchronize()

    def _image(self, tensor: Tensor) -> _Image:
        tensor = moved(tensor, self._device, self._stream)  # This also makes our stream wait for it.
        address, channels = tensor.__cuda_array_interface__["data"][0], tensor.shape[2]
        data, pitch = (c_void_p * channels)(address), (c_size_t * channels)(strides_of(tensor)[0])
        image = _Image(data, pitch, _PIXEL_TYPES[tensor.dtype], channels)
        image.memory = tensor
        return image

    def decode(self, data: bytes, shape: tuple[int, int, int], dtype: np.dtype[Any]) -> Tensor:
        handle = self._handle("")
        state, parsed = self._handle("DecodeState", handle), self._handle("Stream")
        _call("StreamParse", handle, data, c_size_t(len(data)), 0, 0, parsed)
        _call("StreamGetImageInfo", parsed, byref(info := _ImageInfo()))
        if (info.height, info.width, info.components) != shape:
            raise _RefusedError("it reads another size from the header")
        params = self._handle("DecodeParams")
        _call("DecodeParamsSetOutputFormat", params, _INTERLEAVED)
        memory = _core.empty((*shape, dtype.itemsize), "uint8", self._device).to(
            self._device, stream=self._stream
        )
        tensor = as_tensor(view_of(memory, shape, None, dtype), "HWC")
        self._run("DecodeImage", handle, state, parsed, params, byref(self._image(tensor)))
        return tensor

    def encode(self, tensor: Tensor, coding: Coding) -> bytes:
        height, width, channels = tensor.shape
        component = _Component(width, height, coding.precision, tensor.dtype.kind == "i")
        config = _Config(
            colour_space=1 if channels >= 3 else 2,
            rsiz=_RSIZ_HT * coding.is_high_throughput,
            width=width,
            height=height,
            is_tiled=coding.tile is not None,
            count=channels,
            components=(_Component * channels)(*[component] * channels),
            order=coding.order,
            layers=1,
            mct=coding.mixes_colours,
            resolutions=coding.resolutions,
            modes=_MODE_HT * coding.is_high_throughput,
            irreversible=coding.psnr is not None,
        )
        config.tile_width, config.tile_height = coding.tile or (0, 0)
        config.block_width, config.block_height = coding.block
        encoder = self._handle("Encoder")
        state, params = self._handle("EncodeState", encoder), self._handle("EncodeParams")
        try:
            _call("EncodeParamsSetEncodeConfig", params, byref(config))
            if coding.psnr is not None and coding.is_high_throughput:
                _call(
                    "EncodeParamsSpecifyQuality",
                    params,
                    _BY_STEP,
                    c_double(coding.step * 2**coding.precision),
                )
            elif coding.psnr is not None:
                _call("EncodeParamsSpecifyQuality", params, _BY_PSNR, c_double(coding.psnr))
            _call("EncodeParamsSetInputFormat", params, _INTERLEAVED)
            self._run("Encode", encoder, state, params, byref(self._image(tensor)))
        finally:
            # They would keep this image's quality for the next.
            _call("EncodeParamsDestroy", self._handles.pop("EncodeParams"))
        self._run("EncodeRetrieveBitstream", encoder, state, None, byref(size := c_size_t()))
        data = ctypes.create_string_buffer(size.value)
        self._run("EncodeRetrieveBitstream", encoder, state, data, byref(size))
        return data.raw[: size.value]


class GpuJpeg2k:
    """For any thread. Each method gives None where the host must do the work."""

    def __init__(self, device: _core.Device) -> None:
        self._device = device
        self._idle: list[_Session] = []
        self._turn = threading.Semaphore(_MOST_SESSIONS)

    def takes(self, channels: int, dtype: np.dtype[Any]) -> bool:
        return (
            self._device.type != "cpu" and channels <= 4 and dtype in _PIXEL_TYPES and library() is not None
        )

    def decode(self, codestream: bytes, shape: tuple[int, int, int], dtype: np.dtype[Any]) -> Tensor | None:
        return self._attempt(lambda session: session.decode(codestream, shape, dtype))

    def encode(self, pixels: Tensor, coding: Coding) -> bytes | None:
        """The pixels of a row follow each other in memory."""
        return self._attempt(lambda session: session.encode(pixels, coding))

    def release(self) -> None:
        self._idle.clear()

    def __reduce__(self) -> tuple[Any, ...]:
        return GpuJpeg2k, (self._device,)

    def _attempt(self, work: Callable[[_Session], _Result]) -> _Result | None:
        with self._turn:
            try:
                session = self._idle.pop()
            except IndexError:
                session = _Session(self._device)
            try:
                result: _Result = _core.in_context(self._device, lambda: work(session))
            except _RefusedError as error:
                _log.debug("JPEG 2000 goes to the host, since %s", error)
                return None
            self._idle.append(session)
            return result
