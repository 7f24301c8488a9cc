"""Stands in for `nvcv`, the older home of CV-CUDA's containers and types."""

from typing import Any

from . import cvcuda


def __getattr__(name: str) -> Any:
    if name.startswith("__"):
        raise AttributeError(f"module 'nvcv' has no attribute {name!r}")
    # Streams used to be in `nvcv.cuda`.
    return cvcuda if name == "cuda" else getattr(cvcuda, name)


def __dir__() -> list[str]:
    return dir(cvcuda)
