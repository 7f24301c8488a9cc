"""The names under which version 0.1.0 pickled things that have moved. Nothing else knows them.

Pickle imports `headrace` before any module inside it, and then finds these in `sys.modules`.
"""

import functools
import pkgutil
import sys
from types import ModuleType
from typing import Any

from headrace._runtime._pickles import unpickle

# Each had a function `_unpickle` for this kind of value.
_KINDS = {"_batch": "batch", "_image": "image", "_lazy_tensor": "tensor", "_tensor": "Tensor"}
# Each defined these public names.
_PUBLIC = {
    "_batch": ["Batch"],
    "_image": ["Image"],
    "_mask": ["Mask"],
    "_open": ["from_array", "open", "open_rgb"],
    "_random": ["seed"],
    "_stack": ["compute", "stack"],
    "_trace": ["trace"],
}
_PORTS = {
    "transforms._convert": {"ConvertImageDtype": "ConvertImageDtype"},
    "transforms._timm": {"Timm": "Port"},
}


class _OldModule(ModuleType):
    def __getattr__(self, name: str) -> Any:
        module = self.__name__.removeprefix("headrace.")
        if name == "_unpickle" and module in _KINDS:
            return functools.partial(unpickle, _KINDS[module])
        if name in _PUBLIC.get(module, ()):
            return pkgutil.resolve_name(f"headrace:{name}")
        if name in _PORTS.get(module, ()):
            return pkgutil.resolve_name(f"headrace.transforms._ports:{_PORTS[module][name]}")
        raise AttributeError(f"module {self.__name__!r} has no attribute {name!r}")


sys.modules.update({f"headrace.{name}": _OldModule(f"headrace.{name}") for name in _KINDS | _PUBLIC | _PORTS})
