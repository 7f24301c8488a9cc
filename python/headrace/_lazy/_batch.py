"""`hr.Batch`: images that C++ handles as a whole."""

from __future__ import annotations

import math
import operator
import os
from collections.abc import Iterable, Sequence
from functools import cache, partial
from itertools import cycle
from typing import Any

import numpy as np
import PIL.Image
from numpy.typing import ArrayLike, NDArray

from headrace import _core
from headrace._io import _checking, _exif, _pillow
from headrace._lazy import _arguments, _nesting, _open, _values
from headrace._lazy._tensor import Lazy
from headrace._runtime import _pickles

_FILES = (bytes, str, os.PathLike)


class Batch(Sequence[Any]):
    """A sequence of images, from what `hr.open` takes or from images. Nested lists make clips.

    Images are converted to `mode`, unless it is None. A bad file's error is kept until pixels are asked for.
    Each method's argument is one value, or an array with a row for each image or each clip.
    """

    __slots__ = ("_batch",)
    _batch: _core.Batch

    def __init__(self, sources: Iterable[Any], mode: str | None = "RGB") -> None:
        if mode is not None and mode not in _core.modes:
            raise ValueError(f"Batch: mode is {mode!r}, but must be None or one of {', '.join(_core.modes)}")
        items = _nesting.as_list("Batch", sources)
        shape: tuple[int, ...] = (len(items),)
        # Only the first item is looked at, so that flat lists of bytes or strings cost no Python per image.
        if items and not isinstance(items[0], bytes | str):
            items, shape = _flatten(items)
        self._batch = _checking.checked_batch(_core.open_batch(items, shape, mode, partial(_nodes, mode)))

    @classmethod
    def _of(cls, batch: _core.Batch) -> Batch:
        result = cls.__new__(cls)
        result._batch = batch
        return result

    @property
    def shape(self) -> tuple[int, ...]:
        """How the images nest: (N,) for a flat batch, and (N, T) for clips."""
        return self._batch.shape

    @property
    def sizes(self) -> NDArray[np.int64]:
        """Each image's width and height, nested like the batch."""
        return np.array([node.size for node in self._batch.nodes()], np.int64).reshape(*self.shape, 2)

    @property
    def matrix(self) -> NDArray[np.float64]:
        """Each image's 3x3 map from its source's coordinates, nested like the batch."""
        return np.array([node.matrix for node in self._batch.nodes()]).reshape(*self.shape, 3, 3)

    def convert(self, mode: str) -> Batch:
        """Records `Image.convert` for every image."""
        try:
            return Batch._of(self._batch.convert(mode))
        except ValueError:
            if mode not in ("LA", "RGBA") or not any(node.transparent for node in self._batch.nodes()):
                raise
        # Only Python can turn a transparent colour into alpha.
        nodes = [
            _node(mode, _values.wrap(node)) if node.transparent and not node.can_convert(mode) else node
            for node in self._batch.nodes()
        ]
        return Batch._of(_core.Batch(nodes, self.shape).convert(mode))

    def crop(self, box: ArrayLike) -> Batch:
        """Records `Image.crop` for every image."""
        return Batch._of(self._batch.crop(self._rows("crop", "box", box, (4,))))

    def resize(
        self, size: ArrayLike, resample: ArrayLike | None = None, box: ArrayLike | None = None
    ) -> Batch:
        """Records `Image.resize` for every image."""
        sizes = self._rows("resize", "size", size, (2,))
        filters = self._rows(
            "resize", "resample", PIL.Image.Resampling.BICUBIC if resample is None else resample
        )
        boxes = None if box is None else self._rows("resize", "box", box, (4,))
        return Batch._of(self._batch.resize(sizes, filters, boxes))

    def transpose(self, method: ArrayLike) -> Batch:
        """Records `Image.transpose` for every image."""
        return Batch._of(self._batch.transpose(self._rows("transpose", "method", method)))

    def exif_transpose(self) -> Batch:
        """Records `Image.exif_transpose` for every image."""
        return Batch._of(self._batch.exif_transpose())

    def rotate(
        self,
        angle: ArrayLike,
        resample: ArrayLike = PIL.Image.Resampling.NEAREST,
        expand: ArrayLike = False,
        center: ArrayLike | None = None,
        translate: ArrayLike | None = None,
        fillcolor: ArrayLike | None = None,
    ) -> Batch:
        """Records `Image.rotate` for every image. Colours for each image need a row each, even in mode L."""
        rows = partial(self._rows, "rotate")
        filters = rows("resample", resample)
        return Batch._of(
            self._batch.rotate(
                rows("angle", angle),
                filters,
                rows("expand", expand),
                None if center is None else rows("center", center, (2,)),
                None if translate is None else rows("translate", translate, (2,)),
                self._fills("rotate", fillcolor, filters),
            )
        )

    def transform(
        self,
        size: ArrayLike,
        method: int,
        data: ArrayLike,
        resample: ArrayLike = PIL.Image.Resampling.NEAREST,
        fill: int = 1,
        fillcolor: ArrayLike | None = None,
    ) -> Batch:
        """Records `Image.transform` for every image, with one method: AFFINE, EXTENT or PERSPECTIVE."""
        if not isinstance(method, int) or method not in _arguments.COEFFICIENTS:
            raise ValueError(
                f"transform: method is {method!r}, but a Batch takes AFFINE, EXTENT or PERSPECTIVE; "
                "use Image.transform for the others"
            )
        rows = partial(self._rows, "transform")
        filters = rows("resample", resample)
        coefficients = rows("data", data, (_arguments.COEFFICIENTS[method],))
        fills = self._fills("transform", fillcolor, filters)
        return Batch._of(
            self._batch.transform(rows("size", size, (2,)), method, coefficients, filters, fills)
        )

    def filter(self, filter: Any) -> Batch:
        """Records `Image.filter` for every image, with a GaussianBlur or BoxBlur, or a list of them."""
        filters = np.asarray(filter, object)
        blurs = [_arguments.blur(one) for one in filters.flat]
        if None in blurs:
            raise ValueError(
                f"filter: got {filter!r:.80}, but a Batch takes GaussianBlur or BoxBlur with a radius "
                f"of 0 to {_arguments.MOST_RADIUS}; use Image.filter for the others"
            )
        rows = np.array(blurs, np.float64).reshape(*filters.shape, 3)
        return Batch._of(self._batch.blur(self._rows("filter", "filter", rows, (3,))))

    def point(self, lut: Any) -> Batch:
        """Records `Image.point` for every image, with one function or table."""
        table = cache(partial(_arguments.table, lut))
        nodes = [
            node if node.error else node.record("look_up", table(node.as_form("picture").mode))
            for node in self._batch.nodes()
        ]
        return Batch._of(_core.Batch(nodes, self.shape))

    def getchannel(self, channel: ArrayLike) -> Batch:
        """Records `Image.getchannel` for every image."""
        if isinstance(channel, str):
            channel = [
                _arguments.channel(channel, node.as_form("picture").mode) for node in self._batch.nodes()
            ]
        return Batch._of(self._batch.getchannel(self._rows("getchannel", "channel", channel)))

    def _fills(self, operation: str, colour: Any, filters: NDArray[np.float64]) -> NDArray[np.float64]:
        """Four values for each image."""
        if colour is None:
            return np.zeros((1, 4))
        if np.ndim(colour) > 1:
            rows = self._rows(operation, "fillcolor", colour, np.shape(colour)[-1:])
            colours = [tuple(int(value) if value.is_integer() else value for value in row) for row in rows]
        else:
            plain = np.asarray(colour).tolist()
            colours = [tuple(plain) if isinstance(plain, list) else plain]
        each = zip(self._batch.nodes(), cycle(colours), cycle(filters[:, 0]))
        return np.array([_arguments.fill(*arguments) for arguments in each], np.float64).reshape(-1, 4)

    def _rows(
        self, operation: str, name: str, value: ArrayLike, row: tuple[int, ...] = ()
    ) -> NDArray[np.float64]:
        """An argument as one row, or as a row for each image."""
        try:
            array = np.asarray(value, np.float64)
        except (TypeError, ValueError):
            raise ValueError(
                f"{operation}: {name} is {value!r:.80}, but must be an array of numbers"
            ) from None
        count, width = len(self._batch), math.prod(row)
        if array.shape in (row, (count, *row)):
            return np.ascontiguousarray(array.reshape(-1, width))
        for depth in range(1, len(self.shape) + 1):
            if array.shape == self.shape[:depth] + row:
                return np.repeat(array.reshape(-1, width), math.prod(self.shape[depth:]), axis=0)
        raise ValueError(
            f"{operation}: {name} has shape {array.shape}, but must be {row} for all images, "
            f"or {self.shape + row} for each"
        )

    def __len__(self) -> int:
        return self.shape[0]

    def __getitem__(self, index: Any) -> Any:
        """An image, or a batch: of a clip's frames, or of what a slice or a list of indices selects."""
        if isinstance(index, slice) or np.ndim(index) == 1:
            if not isinstance(index, slice):
                index = np.asarray(index, None if len(index) else int)
            nodes = self._batch.nodes()
            grid = np.fromiter(nodes, object, len(nodes)).reshape(self.shape)[index]
            return Batch._of(_core.Batch(grid.ravel().tolist(), grid.shape))
        index, (length, *rest) = operator.index(index), self.shape
        if not -length <= index < length:
            raise IndexError(f"Batch: index {index} is out of range for {length} items")
        if rest:
            return Batch._of(self._batch.take(index % length * math.prod(rest), rest))
        return _values.wrap(self._batch[index % length])

    def __repr__(self) -> str:
        return f"<headrace.Batch of {' x '.join(map(str, self.shape))} images>"

    def __reduce__(self) -> tuple[Any, ...]:
        return _pickles.reduced("batch", self._batch)


_pickles.register("batch", 1, Batch._of)


def _flatten(item: Any, depth: int = 0) -> _nesting.Flat:
    """Recurses by itself, and not through `walk`, so that it can take a list of paths or bytes whole."""
    if isinstance(item, list | tuple | Batch):
        if set(map(type, item)) <= {bytes, str}:
            return list(item), (len(item),)
        if depth == _nesting.MOST_DEPTH:
            raise _nesting.too_deep()
        return _nesting.join("Batch", [_flatten(member, depth + 1) for member in item])
    if isinstance(item, Lazy):
        return _values.tensor_nodes("Batch", item)
    return [os.fsdecode(item) if isinstance(item, os.PathLike) else item], ()


def _nodes(mode: str | None, sources: list[object]) -> list[_core.Node]:
    """Opens the sources that C++ leaves to Python. Images and file objects stay on this thread."""
    files = [source for source in sources if isinstance(source, _FILES)]
    opened = iter(_pillow.in_parallel(partial(_node, mode), files))
    return [next(opened) if isinstance(source, _FILES) else _node(mode, source) for source in sources]


def _node(mode: str | None, source: object) -> _core.Node:
    """Opens a source that C++ leaves to Python."""
    if isinstance(source, _core.Node):
        return source
    if isinstance(source, list | tuple | Batch):
        raise ValueError("Batch: got both sources and lists of them; nested lists must have equal lengths")
    if isinstance(source, Lazy):
        nodes, shape = _values.tensor_nodes("Batch", source)
        return _node(mode, nodes if shape else nodes[0])
    try:
        image = source if isinstance(source, PIL.Image.Image) else _open.open(source)
        node = _values.picture_node("Batch", image if mode in (None, image.mode) else image.convert(mode))
        # Metadata that Python has read may not be in the node: Pillow decoded the file, or it was edited.
        unread = getattr(image, "_info", {}) is None
        return node if unread else node.with_orientation(_exif.orientation(image))
    except OSError as error:
        failure = _open.failure_of(source, error)
        node = _core.stand_in(failure.source, failure.reason)
    return node.convert(mode) if mode is not None and node.can_convert(mode) else node
