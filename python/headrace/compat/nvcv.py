"""Stands in for `nvcv`, the older home of CV-CUDA's containers and types."""

import typing as _typing

from . import cvcuda as cuda  # `nvcv.cuda` holds the streams.


def __getattr__(name: str) -> _typing.Any:
    if name == "__all__":
        return [known for known in __dir__() if not known.startswith("_")]
    if name.startswith("__"):
        raise AttributeError(f"module 'nvcv' has no attribute {name!r}")
    return getattr(cuda, name)


def __dir__() -> list[str]:
    return [*dir(cuda), "cuda"]
