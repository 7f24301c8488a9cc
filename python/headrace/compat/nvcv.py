"""Stands in for `nvcv`, the older home of CV-CUDA's containers and types."""

import typing as _typing

from . import cvcuda as _cvcuda


def __getattr__(name: str) -> _typing.Any:
    if name == "__all__":
        return [known for known in __dir__() if not known.startswith("_")]
    if name.startswith("__") and name != "__version__":
        raise AttributeError(f"module 'nvcv' has no attribute {name!r}")
    return getattr(_cvcuda, name)


def __dir__() -> list[str]:
    return dir(_cvcuda)
