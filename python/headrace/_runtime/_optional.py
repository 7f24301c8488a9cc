"""Recognises the values of torch and torchvision without importing either."""

import sys
from typing import Any


def loaded(module: str, name: str) -> Any:
    """A class for `isinstance`, which matches nothing while nobody has imported its module."""
    return getattr(sys.modules.get(module), name, ())


def tv_class(name: str) -> Any:
    return loaded("torchvision.tv_tensors", name)


def dtype_name(dtype: object) -> Any:
    """The same name for a type of torch's and of NumPy's, such as "float32"."""
    return str(dtype).removeprefix("torch.")
