"""Getting pixels."""

import sys
from collections.abc import Iterable
from functools import partial
from typing import Any

import PIL.Image

from . import _core, _nesting
from ._batch import Batch
from ._lazy_tensor import Lazy


def stack(
    images: Iterable[Any],
    *,
    device: object = None,
    stream: object = None,
    dtype: object = None,
    layout: str = "NCHW",
    pad: float | None = None,
    out: object = None,
    on_error: str = "raise",
) -> _core.Tensor:
    """Makes one tensor of a Batch or a list of images. Nested lists add leading dimensions.

    Unequal sizes need `pad`, a value to fill with at the right and bottom. The result is ready for whatever
    is queued on `stream` afterwards. With `on_error="zeros"`, bad files give zeros and entries in `failures`.
    """
    return _core.stack(batch_of("stack", images), device, stream, dtype, layout, pad, out, on_error)


def compute(
    images: Iterable[Any],
    *,
    device: object = None,
    stream: object = None,
    dtype: object = None,
    layout: str = "CHW",
    on_error: str = "raise",
) -> list[_core.Tensor]:
    """Makes a tensor of each image, whatever their sizes, in row-major order."""
    return _core.compute(batch_of("compute", images), device, stream, dtype, layout, on_error)


def batch_of(operation: str, images: Iterable[Any]) -> _core.Batch:
    """What `stack` and `compute` take, as C++ takes it."""
    if isinstance(images, Batch):
        return images._batch
    if isinstance(images, Lazy):
        if images.ndim <= 3:  # type: ignore[attr-defined]
            raise TypeError(f"{operation}: got one image, but takes a list; put it in brackets")
        return _core.Batch(*_flatten(operation, images))
    return _core.Batch(*_flatten(operation, _nesting.as_list(operation, images)))


def _flatten(operation: str, item: Any) -> _nesting.Flat:
    if isinstance(item, PIL.Image.Image):
        return [_nesting.picture_node(operation, item)], ()
    if isinstance(item, list | tuple):
        return _nesting.join(operation, item, partial(_flatten, operation))
    if isinstance(item, (Lazy, getattr(sys.modules.get("torch"), "Tensor", Lazy))):
        return _nesting.tensor_nodes(operation, item)
    if isinstance(item, Batch):
        return item._batch.nodes(), item.shape
    raise TypeError(
        f"{operation}: got {type(item).__name__} where an image belongs; "
        "use hr.Batch() or hr.open() for files, and hr.from_array() for pixels"
    )
