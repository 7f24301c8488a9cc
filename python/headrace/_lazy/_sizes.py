"""Tells Dask how many bytes each of Headrace's values takes."""

import math
from typing import Any

from headrace import _core
from headrace._lazy._batch import Batch
from headrace._lazy._content import as_batch
from headrace._lazy._deferred import Deferred
from headrace._lazy._pending import pending_of
from headrace._lazy._tensor import Lazy

_ITEM_BYTES = {"uint8": 1, "uint16": 2, "int32": 4, "int64": 8, "float16": 2, "bfloat16": 2, "float32": 4}


def register(sizeof: Any) -> None:
    def lazy_bytes(lazy: Lazy) -> Any:
        pending = pending_of(lazy)
        return sizeof(lazy._force()) if pending is None else pending.batch.packed_bytes

    sizeof.register(_core.Tensor, lambda tensor: math.prod(tensor.shape) * _ITEM_BYTES[tensor.dtype])
    sizeof.register(Batch, lambda batch: batch._batch.packed_bytes)
    sizeof.register(Deferred, _image_bytes)
    sizeof.register(Lazy, lazy_bytes)


def _image_bytes(image: Deferred) -> int:
    recorded = 0 if image._content is None else as_batch(image._content).packed_bytes
    # Pillow keeps four bytes for a pixel, unless it has only one.
    per_pixel = 1 if image.mode in ("1", "L", "P") else 4
    return recorded + (0 if image._memory is None else image.width * image.height * per_pixel)
