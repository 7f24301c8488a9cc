"""Makes our values known to Dask in this process, also where the package's entry point is not installed."""

import hashlib
from typing import Any

import _headrace_dask
from dask.sizeof import sizeof
from dask.tokenize import normalize_token

from headrace import _core
from headrace._runtime import _tensor_transfer


def register() -> None:
    _headrace_dask.register(sizeof)
    _headrace_dask.register_serialisers()
    normalize_token.register(_core.Tensor, _token)


def _token(tensor: _core.Tensor) -> tuple[Any, ...]:
    """By content. Dask would unpickle a copy to check its own token, which takes memory on some GPU."""
    digest = hashlib.sha256(_core.tensor_bytes(tensor)).hexdigest()
    return "headrace.Tensor", tensor.device.type, digest, *_tensor_transfer._describe(tensor)
