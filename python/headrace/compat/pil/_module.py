"""A module that stands in for one of Pillow's."""

import sys
from types import ModuleType
from typing import Any


def stand_in_for(original: ModuleType, name: str) -> None:
    """Makes module `name` read from `original` what it lacks, and set settings such as limits there.

    Of its public names, the module keeps only those that replace one of `original`'s.
    """

    overridden: dict[str, Any] = {}

    class StandIn(ModuleType):
        def __getattr__(self, attribute: str) -> Any:
            return getattr(original, attribute)

        def __setattr__(self, attribute: str, value: Any) -> None:
            if attribute.isupper():
                overridden.setdefault(attribute, getattr(original, attribute, None))
                setattr(original, attribute, value)
            else:
                super().__setattr__(attribute, value)

        def __delattr__(self, attribute: str) -> None:
            if attribute in overridden:  # This is how `mock.patch` undoes its change.
                setattr(original, attribute, overridden.pop(attribute))
            else:
                super().__delattr__(attribute)

        def __dir__(self) -> list[str]:
            return sorted({*super().__dir__(), *dir(original)})

    module = sys.modules[name]
    for attribute, value in _public(module).items():
        if getattr(original, attribute, value) is value:
            delattr(module, attribute)
    vars(module)["__all__"] = sorted(_public(original))
    module.__class__ = StandIn
    for attribute, value in vars(module).items():
        if callable(value) and getattr(value, "__wrapped__", None) is getattr(original, attribute, False):
            value.__module__ = name  # so that pickle finds it


def _public(module: ModuleType) -> dict[str, Any]:
    return {name: value for name, value in vars(module).items() if not name.startswith("_")}
