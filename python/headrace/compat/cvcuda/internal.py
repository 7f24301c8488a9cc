"""The calls that CV-CUDA has for watching its memory."""

from ._containers import ImageBatchVarShape, TensorBatch
from ._image import Image
from ._stream import Stream
from ._tensor import Tensor


def nbytes_in_cache(item: Tensor | Image | ImageBatchVarShape | TensorBatch | Stream, /) -> int:
    """The bytes that a container owns. Views, wrapped arrays, batches and streams own none."""
    tensor = item._tensor if isinstance(item, Image) else item
    if not isinstance(tensor, Tensor):
        return 0
    return sum(part._pixels.owned_bytes for part in tensor._parts() if not hasattr(part, "_viewed"))


def syncAuxStream() -> None:
    """Does nothing: CV-CUDA waits here for its releases, which Headrace never makes you wait for."""


drain_pending_releases = syncAuxStream
