"""Compares computed pixels with what Pillow makes of the same file and the same operations."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from headrace import _core
from headrace._cli.errors import CommandError
from headrace._cli.replay import replay


def _resizes_floats(node: _core.Node) -> bool:
    dtype = node.source().dtype
    for name, fields in node.operations():
        dtype = fields["dtype"] if name == "cast" else dtype
        if (name == "resize" and "float" in dtype) or (
            name in ("mix", "paste") and _resizes_floats(fields["other"])
        ):
            return True
    return False


def _as_bytes(pixels: NDArray[Any]) -> NDArray[np.uint8]:
    return np.ascontiguousarray(pixels).view(np.uint8)


def against_pillow(node: _core.Node, pixels: NDArray[Any], dtype: Any, source: str) -> bool:
    """Raises unless the CHW `pixels` are the node's. Returns whether they were compared in every byte.

    They are, unless floats were resized, for which Pillow's sums are not torchvision's.
    """
    expected = replay(node.cast(dtype)).transpose(2, 0, 1)
    if pixels.shape != expected.shape:
        raise CommandError(
            f"{source}: the result has shape {pixels.shape}, but Pillow's has {expected.shape}"
        )
    if exact := not _resizes_floats(node):
        same = pixels.dtype == expected.dtype and np.array_equal(_as_bytes(pixels), _as_bytes(expected))
    else:
        rounding = {"float16": 2**-9, "bfloat16": 2**-6}.get(dtype, 2**-14)
        same = np.allclose(pixels, expected, rtol=0, atol=rounding * float(np.abs(expected).max()))
    if not same:
        error = np.abs(pixels.astype(np.float64) - expected)
        raise CommandError(
            f"{source}: {np.count_nonzero(error)} of {error.size} values differ from Pillow's, by up to "
            f"{error.max():g}, after {node.operations()}"
        )
    return exact
