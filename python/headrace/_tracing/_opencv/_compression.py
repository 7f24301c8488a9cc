"""JPEG compression as an augmentation: `imencode`, and `imdecode` of its result.

`imencode` gives an array that waits for its bytes. Any other use of it first has OpenCV write them.
"""

import weakref
from collections.abc import Callable, Iterator
from typing import Any, NamedTuple

import cv2

from headrace import _core
from headrace._lazy._arrays import array_of
from headrace._lazy._encode import compressed
from headrace._lazy._layout import dense
from headrace._lazy._library import NUMPY
from headrace._lazy._numpy_array import LazyArray
from headrace._lazy._storage import Storage
from headrace._lazy._tensor import forced
from headrace._runtime._context import redirected
from headrace._runtime._proofs import noise
from headrace._tracing._opencv._arguments import integer, node_of, require
from headrace._tracing._opencv._calls import Function, records
from headrace._tracing._opencv._variants import prove

_DEFAULT_QUALITY = 95
# IMWRITE_JPEG_SAMPLING_FACTOR, which early versions lack, and its values with Pillow's numbers.
_SAMPLING = 7
_SUBSAMPLINGS = {0x111111: 0, 0x211111: 1, 0x221111: 2, None: 2}
_CHANGE_NO_PIXEL = {cv2.IMWRITE_JPEG_PROGRESSIVE, cv2.IMWRITE_JPEG_OPTIMIZE, cv2.IMWRITE_JPEG_RST_INTERVAL}
_BGR = (2, 1, 0)


class _Unwritten:
    """A file, whose length nobody knows yet. It stands for the storage or the layout of an array."""

    def __init__(self, array: LazyArray, part: str, file: "_File") -> None:
        self._array, self._part, self.file = weakref.ref(array), part, file

    def __getattr__(self, name: str) -> Any:
        array: Any = self._array()
        if array._memory is None:
            data = self.file.write()
            array._layout, dtype = NUMPY.describe(data)
            array._storage = Storage(None, array._layout, dtype, None)
            array._storage.memory = data
            array._set_memory(data)
        return getattr(getattr(array, self._part), name)


class _File(NamedTuple):
    imencode: Function
    node: _core.Node
    params: list[int]
    quality: int
    sampling: int | None

    def write(self) -> Any:
        with redirected(False):
            return self.imencode(".jpg", forced(array_of(self.node)), self.params)[1]


@records("imencode", says="JPEG, for `imdecode` to read. Not a colour image as grey.")
def imencode(original: Function, ext: Any, img: Any, params: Any = ()) -> Any:
    require(type(ext) is str and ext.lower() in (".jpg", ".jpeg", ".jpe"))
    node, numbers = node_of(img), [integer(number) for number in params]
    options = dict(zip(numbers[::2], numbers[1::2], strict=True))
    quality, sampling = options.pop(cv2.IMWRITE_JPEG_QUALITY, _DEFAULT_QUALITY), options.pop(_SAMPLING, None)
    require(node.suits_jpeg and 0 <= quality <= 100 and sampling in _SUBSAMPLINGS)
    require(options.keys() <= _CHANGE_NO_PIXEL and all(0 <= value < 2**16 for value in options.values()))
    file = _File(original, node, numbers, max(quality, 1), sampling)
    array = LazyArray._bare(dense(()), "uint8")
    array._storage, array._layout = _Unwritten(array, "_storage", file), _Unwritten(array, "_layout", file)
    return True, array


def decoded(array: LazyArray, flags: int) -> Any:
    """What `imdecode` gives for a result of `imencode`."""
    storage: Any = array._storage
    require(type(storage) is _Unwritten)
    _, node, _, quality, sampling = storage.file
    is_grey = node.channels == 1
    require(flags in (cv2.IMREAD_UNCHANGED, cv2.IMREAD_COLOR) or (is_grey and flags == cv2.IMREAD_GRAYSCALE))
    prove(_round_trips, node.channels, sampling, flags)
    if not is_grey:
        return array_of(compressed(node.permute(_BGR), quality, _SUBSAMPLINGS[sampling]).permute(_BGR))
    grey = compressed(node, quality)
    return array_of(grey.permute((0, 0, 0)) if flags == cv2.IMREAD_COLOR else grey)


def _round_trips(
    lazy: Callable[[Any], Any], channels: int, sampling: int | None, flags: int
) -> Iterator[Any]:
    for height, width, quality in (29, 37, 30), (20, 18, 97), (3, 4, 0):
        params = [cv2.IMWRITE_JPEG_QUALITY, quality, *([_SAMPLING, sampling] if sampling else [])]
        yield cv2.imdecode(cv2.imencode(".jpg", lazy(noise(height, width, channels)), params)[1], flags)
