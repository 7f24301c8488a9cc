"""Pickles the classes of batches that work without workers, but that pickle refuses or rebuilds wrongly."""

import copyreg
import pickle
import types
from typing import Any

_HOOKS = "__reduce_ex__", "__reduce__", "__getnewargs_ex__", "__getnewargs__", "__setstate__"


def reduce_holder(value: Any) -> Any:
    """For a pickler's `reducer_override`."""
    kind = type(value)
    if kind is types.MappingProxyType:
        return _read_only, (dict(value),)
    base: Any = tuple if isinstance(value, tuple) else object
    is_frozen = hasattr(kind, "__slots__") and kind.__setattr__ is not base.__setattr__
    if (base is object and not is_frozen) or kind in copyreg.dispatch_table:
        return NotImplemented
    if any(getattr(kind, hook, None) is not getattr(base, hook, None) for hook in _HOOKS):
        return NotImplemented
    make, arguments, state, *items = value.__reduce_ex__(pickle.HIGHEST_PROTOCOL)
    if base is tuple:
        # Pickle would pass the items as one argument to a `__new__` that may want others.
        make, arguments = _new_tuple, (kind, tuple(value))
    return make, arguments, state, *items, _set_state


def _new_tuple(kind: Any, items: tuple[Any, ...]) -> Any:
    return tuple.__new__(kind, items)


def _set_state(holder: object, state: Any) -> None:
    for attributes in state if isinstance(state, tuple) else (state,):
        for name, value in (attributes or {}).items():
            object.__setattr__(holder, name, value)


def _read_only(items: dict[Any, Any]) -> Any:
    return types.MappingProxyType(items)
