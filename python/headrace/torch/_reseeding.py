"""Finds code that rewinds torch's generator, as some does to give an image and its mask one draw."""

from types import FunctionType
from typing import Any

from torch.utils.data import Dataset

HOLDERS = frozenset({"transform", "transforms", "datasets"})
_RESEEDING = frozenset({"manual_seed", "set_rng_state", "fork_rng", "set_seed", "seed_everything"})


def reseeds(value: object) -> bool:
    """Whether a function does, or a method of an object's class."""
    methods = [
        method for base in type(value).__mro__ for name, method in vars(base).items() if name != "__init__"
    ]
    return any(
        _RESEEDING.intersection(code.__code__.co_names)
        for code in ([value] if isinstance(value, FunctionType) else methods)
        if hasattr(code, "__code__")
    )


def reseeds_within(dataset: object) -> bool:
    """Whether a dataset does, or a dataset or transform that it holds."""
    waiting: list[Any] = [dataset]
    seen = set()
    while waiting:
        value = waiting.pop()
        if id(value) in seen:
            continue
        seen.add(id(value))
        if reseeds(value):
            return True
        for name, member in getattr(value, "__dict__", {}).items():
            if name in HOLDERS and type(member) in (list, tuple):
                waiting += member
            elif name == "_wrapped" or "transform" in name or isinstance(member, Dataset):
                waiting.append(member)
    return False
