"""The error for a name or option of another library that we do not have."""

from collections.abc import Callable
from enum import EnumMeta
from functools import partial
from typing import Any, NoReturn


class _LackingNameError(NotImplementedError, AttributeError):
    """Also an AttributeError, so that `hasattr` returns False."""


def lacking(what: str, fix: str = "docs/reference.md lists what it has") -> NotImplementedError:
    """The error to raise for `what`, such as "resize: Interp.BOX"."""
    return NotImplementedError(f"{what} is not supported by Headrace; {fix}")


def lacking_name(name: str) -> AttributeError:
    return _LackingNameError(*lacking(name).args)


class Partial(EnumMeta):
    """For enums that list only the members that we have a use for."""

    def __getattr__(cls, name: str) -> Any:
        if name.startswith("_") or not name[0].isupper():
            raise AttributeError(name)
        if name in cls._member_map_:  # Python 3.10 keeps members only here.
            return cls._member_map_[name]
        raise lacking_name(f"{cls.__name__}.{name}")


def lacks(owner: type, names: str) -> None:
    """Gives a class the original's other attributes, as ones that raise when they are read."""

    def read(name: str, _: object) -> NoReturn:
        raise lacking_name(f"{owner.__name__}.{name}")

    for name in names.split():
        setattr(owner, name, property(partial(read, name)))


def module_getattr(module: str, names: str) -> Callable[[str], NoReturn]:
    """A module's `__getattr__`, which tells the original's `names` and their `_into` forms from typos."""
    known = frozenset(names.split())

    def missing(name: str) -> NoReturn:
        if name.removesuffix("_into") in known:
            raise lacking_name(f"{module}.{name}")
        raise AttributeError(f"module {module!r} has no attribute {name!r}")

    return missing
