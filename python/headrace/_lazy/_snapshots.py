"""Copies a torch tensor or a NumPy array on the host into nodes."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from headrace import _core
from headrace._lazy import _tables, _tiles
from headrace._lazy._grid import Grid, tile_format
from headrace._lazy._layout import Shape, Unrecorded
from headrace._runtime._forcing import ALREADY_COMPUTED
from headrace._runtime._optional import dtype_name, loaded

# Constants up to this size are remembered.
_SMALL = 16


def grid_of(values: NDArray[Any], dtype: str, roles: str, shape: Shape) -> Grid:
    """A copy of real values, broadcast to a shape. Those that all pixels share become constants."""
    if values.size > _SMALL:
        return _grid_of(values, dtype, roles, shape)
    key = values.tobytes(), values.shape, dtype, roles, shape
    return _tables.cached(key, lambda: _grid_of(values, dtype, roles, shape))


def _grid_of(values: NDArray[Any], dtype: str, roles: str, shape: Shape) -> Grid:
    if 0 in shape or tile_format(roles, shape)[1] > _tiles.MOST_CHANNELS:
        raise Unrecorded
    missing = "".join(role for role in "HWC" if role not in roles)
    values = np.broadcast_to(values, shape)[(..., *[None] * len(missing))]
    ranks = ["NHWC".index(role) for role in roles + missing]
    frames = values.transpose(sorted(range(values.ndim), key=ranks.__getitem__))
    made: dict[int, _tiles.Tile] = {}
    tiles = []
    for index in np.ndindex(frames.shape[:-3]):
        offset = sum(each * stride for each, stride in zip(index, frames.strides, strict=False))
        if offset not in made:
            made[offset] = _tile_of(frames[index], dtype)
        tiles.append(made[offset])
    return Grid(tiles, roles, shape)


def _tile_of(frame: NDArray[Any], dtype: str) -> _tiles.Tile:
    (height, width, channels), (down, across, _) = frame.shape, frame.strides
    if (height == 1 or not down) and (width == 1 or not across):
        return _tiles.constant((width, height), channels, _tables.constant_of(frame[0, 0], dtype))
    if dtype in ("uint8", "uint16", *_tables.FLOATS):
        pixels = frame.astype(np.float32) if dtype == "float16" else frame
        pixels = pixels if min(pixels.strides) > 0 else pixels.copy()
        return _core.from_pixels(pixels, None, ALREADY_COMPUTED).as_form("tensor").cast(dtype)
    if frame.dtype.kind == "f" or frame.min() < 0 or frame.max() > 255:
        raise Unrecorded
    levels = _core.from_pixels(frame.astype(np.uint8, "C"), None, ALREADY_COMPUTED)
    return _tiles.Lookup(levels.as_form("tensor"), _tables.ramp_of(dtype))


def images(array: Any, form: Any = "tensor") -> _core.Batch | None:
    """A copy of each [C, H, W] image, unless no node can hold it."""
    dtype, array = dtype_name(array.dtype), _plain(array)
    if array is None or dtype not in ("uint8", "float32", "float16", "bfloat16"):
        return None
    if array.ndim < 3 or array.shape[-3] > 4 or 0 in array.shape:
        return None
    is_numpy = isinstance(array, np.ndarray)
    frames = np.moveaxis(array, -3, -1) if is_numpy else array.movedim(-3, -1)
    frames = frames.reshape(-1, *frames.shape[-3:])
    # Sources are uint8 or float32, which holds a half exactly.
    if dtype.endswith("float16"):
        frames = frames.astype(np.float32) if is_numpy else frames.float()
    nodes = [_core.from_pixels(frame).as_form(form).cast(dtype) for frame in frames]
    return _core.Batch(nodes, tuple(array.shape[:-3]))


def planes(array: Any) -> _core.Batch | None:
    """A copy of each [H, W] plane of a mask, unless no node can hold it. [0, H, W] gives one blank plane."""
    dtype, array = dtype_name(array.dtype), _plain(array)
    if array is None or dtype not in ("uint8", "int32", "int64", "float32"):
        return None
    if array.ndim < 2 or 0 in array.shape[1:]:
        return None
    # Tensor.numpy() would keep the caller's tensor from ever being resized.
    values = array if isinstance(array, np.ndarray) else np.from_dlpack(array)
    height, width = values.shape[-2:]
    if not values.size:
        blank = _core.from_pixels(np.zeros((1, 1), np.uint8)).crop((0, 0, width, height))
        return _core.Batch([blank.as_form("tensor").cast(dtype)]) if values.ndim == 3 else None
    if dtype.startswith("int"):
        if values.min() < 0 or values.max() > 255:
            return None
        values = values.astype(np.uint8)
    flat = values.reshape(-1, height, width)
    return _core.Batch(
        [_core.from_pixels(plane).as_form("tensor").cast(dtype) for plane in flat], values.shape[:-2]
    )


def _plain(array: Any) -> Any:
    """None for a tensor that is on another device, or has a gradient."""
    if isinstance(array, np.ndarray):
        return array
    return array.as_subclass(loaded("torch", "Tensor")) if array.is_cpu and not array.requires_grad else None
