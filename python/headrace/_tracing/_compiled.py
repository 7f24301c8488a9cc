"""Hooks a compiled function, whose code cannot change, by giving its names to a replacement."""

import sys
from collections.abc import Callable
from types import ModuleType
from typing import Any

from headrace._runtime._context import this_thread
from headrace._tracing._diverting import fits

# Inside these, a name that was imported earlier goes on meaning the original, which gives real pixels.
_KEEP_ORIGINALS = frozenset({"headrace", "numba", "numpy", "scipy", "torch"})


class Replacement:
    """Passes for the original in every way but `is` and `type`.

    It equals the original and has its hash, so it is found in the tables that numba, `torch.compile` and
    `with torch.device(...)` keep of functions, whether those were filled before the hook or after it.
    """

    __slots__ = ("__dict__", "__weakref__", "_always", "_recorder", "original")

    def __init__(self, original: Any, recorder: Callable[..., Any], always: bool) -> None:
        self.original, self._recorder, self._always = original, recorder, always
        self.__doc__, self.__module__ = original.__doc__, original.__module__

    def __call__(self, /, *args: Any, **kwargs: Any) -> Any:
        original = self.original
        if this_thread.redirected or self._always:
            try:
                result = self._recorder(*args, **kwargs)
            except TypeError:
                if fits(self._recorder, args, kwargs):
                    raise
            else:
                if result is not NotImplemented:
                    return result
        return original(*args, **kwargs)

    def __getattr__(self, name: str) -> Any:
        return getattr(self.original, name)

    @property  # type: ignore[misc]
    def __class__(self) -> Any:
        return type(self.original)

    def __eq__(self, other: object) -> bool:
        return other is self or other is self.original

    def __hash__(self) -> int:
        return hash(self.original)

    def __repr__(self) -> str:
        return repr(self.original)

    def __reduce_ex__(self, protocol: object) -> Any:
        return self.original.__reduce__()


def replace(owner: ModuleType, name: str, recorder: Callable[..., Any], always: bool) -> None:
    """Replaces the function in its module, and in the modules that have already imported it by name."""
    original = getattr(owner, name)
    replacement = Replacement(original, recorder, always)
    _introduce(replacement)
    setattr(owner, name, replacement)
    for module_name, module in tuple(sys.modules.items()):
        has_it = type(module) is ModuleType and vars(module).get(name) is original
        if has_it and module_name.partition(".")[0] not in _KEEP_ORIGINALS:
            setattr(module, name, replacement)


def replace_all(recorders: dict[Any, Callable[..., Any]]) -> None:
    """Replaces many functions for good, in one pass over the modules. Their recorders always run."""
    replacements = {id(one): Replacement(one, recorder, always=True) for one, recorder in recorders.items()}
    names = {one.__name__ for one in recorders}
    for module_name, module in tuple(sys.modules.items()):
        if type(module) is ModuleType and module_name.partition(".")[0] not in _KEEP_ORIGINALS:
            for name in names & vars(module).keys():
                setattr(module, name, replacements.get(id(vars(module)[name]), vars(module)[name]))


def _introduce(replacement: Replacement) -> None:
    """Two of torch's tables know functions by `id`."""
    original = replacement.original
    if (script := sys.modules.get("torch.jit._builtins")) and (operator := script._find_builtin(original)):
        script._register_builtin(replacement, operator)
    if (rules := sys.modules.get("torch._dynamo.trace_rules")) and rules.is_numpy(original):
        rules._numpy_function_ids.add(id(replacement))
