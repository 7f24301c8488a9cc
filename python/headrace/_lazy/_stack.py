"""`hr.stack` and `hr.compute`, which make the pixels of lazy images."""

from collections.abc import Iterable
from functools import partial
from typing import Any

import PIL.Image

from headrace import _core
from headrace._lazy import _nesting, _values
from headrace._lazy._batch import Batch
from headrace._lazy._content import Role
from headrace._lazy._mask import is_mask, planes_of
from headrace._lazy._tensor import Lazy, make
from headrace._runtime import _forcing
from headrace._runtime._optional import loaded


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

    - `dtype` is by default the images' own. Floats may also be "float16" or "bfloat16".
    - `layout` is "NCHW" or "NHWC". Masks give no channel dimension.
    - `pad` allows unequal sizes, and is the value to fill with at the right and bottom. In a loader's
      `collate_fn`, `pad` with no device gives a lazy tensor.
    - `out` is a writable array of yours that receives the result. Ctrl-C can leave it partly written.
    - The result is ready for whatever is queued on `stream` afterwards. Pass one while a blocking stream
      captures a CUDA graph, since CUDA then forbids the default stream.
    - It returns once the work is queued, except that it waits for PNG and video to be decoded.
    - With `on_error="zeros"`, bad files give zeros and entries in the result's `failures`.
    """
    batch, role = contents_of("stack", images)
    if pad is not None and may_wait(device, stream, layout, out, on_error):
        return lazily(batch, role, dtype, pad)  # type: ignore[no-any-return]
    made = _core.stack(batch, device, stream, dtype, layout, pad, out, on_error)
    return made if role is None else _without_channels(made, layout)


def may_wait(device: object, stream: object, layout: str, out: object, on_error: str) -> bool:
    """Whether a loader can be left to make the pixels of a stack with these arguments."""
    is_plain = device is None and stream is None and out is None and (layout, on_error) == ("NCHW", "raise")
    return is_plain and _forcing.is_fetching()


def lazily(batch: _core.Batch, role: Role | None, dtype: Any, pad: float | None) -> Any:
    """A stack as a lazy tensor."""
    batch = batch if dtype is None else batch.cast(dtype)
    return make(batch, role, pad=None if pad is None else float(pad))


def _without_channels(tensor: _core.Tensor, layout: str) -> _core.Tensor:
    return _core.squeezed(tensor, len(tensor.shape) - (1 if layout.endswith("C") else 3))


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
    batch, role = contents_of("compute", images)
    tensors = _core.compute(batch, device, stream, dtype, layout, on_error)
    return tensors if role is None else [_without_channels(tensor, layout) for tensor in tensors]


def contents_of(operation: str, images: Iterable[Any]) -> tuple[_core.Batch, Role | None]:
    """What `stack` and `compute` take, as C++ takes it, and whether it is images or masks."""
    if isinstance(images, Batch):
        return images._batch, None
    if not isinstance(images, Lazy):
        images = _nesting.as_list(operation, images)
    elif images.ndim <= (2 if is_mask(images) else 3):  # type: ignore[attr-defined]
        raise TypeError(f"{operation}: got one image, but takes a list; put it in brackets")
    planes: list[_core.Node] = []
    batch = _core.Batch(*_nesting.flatten(operation, images, partial(_flatten, operation, planes)))
    if planes and len(planes) != len(batch):
        raise TypeError(f"{operation}: got both images and masks; pass them in separate calls")
    return batch, Role.label if planes else None


def _flatten_mask(operation: str, mask: Any) -> _nesting.Flat:
    found = planes_of(mask)
    if found is None or 0 in mask.shape:
        raise ValueError(
            f"{operation}: got a mask of {mask.dtype} and shape {tuple(mask.shape)}, but takes those on the "
            "CPU that have a plane, of float32 or of integers from 0 to 255; stack others with torch"
        )
    return found[0].nodes(), found[0].shape


def _flatten(operation: str, planes: list[_core.Node], item: Any) -> _nesting.Flat:
    """`planes` collects the nodes of masks."""
    if isinstance(item, PIL.Image.Image):
        return [_values.picture_node(operation, item)], ()
    if is_mask(item):
        flat = _flatten_mask(operation, item)
        planes += flat[0]
        return flat
    if isinstance(item, loaded("torch", "Tensor")) or (isinstance(item, Lazy) and item._is_tensor):
        return _values.tensor_nodes(operation, item)
    if isinstance(item, Batch):
        return item._batch.nodes(), item.shape
    raise TypeError(
        f"{operation}: got {type(item).__name__} where an image belongs; "
        "use hr.Batch() or hr.open() for files, and hr.from_array() for pixels"
    )
