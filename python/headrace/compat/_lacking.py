"""The error for a name or option of another library that we do not have."""

from collections.abc import Callable
from typing import NoReturn


class _LackingNameError(NotImplementedError, AttributeError):
    """`hasattr` takes it for no."""


def lacking(what: str, fix: str = "docs/cvcuda.md lists what it has") -> NotImplementedError:
    """The error to raise for `what`, such as "resize: Interp.BOX"."""
    return NotImplementedError(f"{what} is not supported by Headrace; {fix}")


def lacking_name(name: str) -> AttributeError:
    return _LackingNameError(*lacking(name).args)


def module_getattr(module: str, names: str) -> Callable[[str], NoReturn]:
    """A module's `__getattr__`, which tells the original's `names` and their `_into` forms from typos."""
    known = frozenset(names.split())

    def missing(name: str) -> NoReturn:
        if name.removesuffix("_into") in known:
            raise lacking_name(f"{module}.{name}")
        raise AttributeError(f"module {module!r} has no attribute {name!r}")

    return missing
