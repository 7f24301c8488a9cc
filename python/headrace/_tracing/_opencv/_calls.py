"""How a call of OpenCV reaches its recorder. OpenCV refuses a lazy array, so every other call gets pixels."""

import functools
import sys
from collections.abc import Callable
from types import BuiltinFunctionType, MethodDescriptorType
from typing import Any, TypeVar

import cv2

from headrace._lazy._layout import Unrecorded
from headrace._lazy._numpy_array import LazyArray
from headrace._lazy._tensor import forced
from headrace._runtime._context import this_thread
from headrace._tracing import _compiled, _diverting
from headrace._tracing._hooks import listed

Function = Callable[..., Any]
_Recorder = TypeVar("_Recorder", bound=Function)

_recorders: dict[Function, Function] = {}


def records(*names: str, says: str = "", rounds: str = "") -> Callable[[_Recorder], _Recorder]:
    """Makes a function the recorder of these names in `cv2`. It gets the original, and then the arguments.

    It raises `Unrecorded`, or whatever bad arguments lead to, where the original must run.
    """
    listed("cv2", ", ".join(f"`{name}`" for name in names), says, rounds)

    def attach(recorder: _Recorder) -> _Recorder:
        for name in names:
            _recorders[functools.reduce(getattr, name.split("."), cv2)] = recorder  # type: ignore[index]
        return recorder

    return attach


def _call(original: Function, recorder: Function | None, /, *args: Any, **kwargs: Any) -> Any:
    if recorder is not None and this_thread.redirected and this_thread.lazy_arrays:
        try:
            return recorder(original, *args, **kwargs)
        except (Unrecorded, TypeError, ValueError, LookupError, ArithmeticError, cv2.error):
            pass
    lazy = LazyArray.made and _lazy_among((*args, *kwargs.values()))
    if not lazy:
        return NotImplemented
    return _as_given(original(*forced(args), **forced(kwargs)), lazy)


def _lazy_among(values: Any) -> list[LazyArray]:
    found = []
    for value in values:
        if type(value) is LazyArray:
            found.append(value)
        elif type(value) is list or type(value) is tuple:
            found += [item for item in value if type(item) is LazyArray]
    return found


def _as_given(result: Any, lazy: list[LazyArray]) -> Any:
    """OpenCV returns the arrays that it wrote to."""
    if type(result) is tuple:
        return tuple([_as_given(item, lazy) for item in result])
    return next((array for array in lazy if array._memory is result), result)


def install() -> None:
    """Hooks the functions and methods of `cv2` and its submodules, with a recorder or without."""

    def hook_of(original: Function) -> Function:
        return functools.partial(_call, original, _recorders.get(original))

    modules = [module for name, module in tuple(sys.modules.items()) if name.partition(".")[0] == "cv2"]
    members = {id(member): member for module in modules for member in vars(module).values()}.values()
    functions = [one for one in members if type(one) is BuiltinFunctionType and not one.__module__]
    _compiled.replace_all({function: hook_of(function) for function in functions})
    for owner in members:
        if type(owner) is type and owner.__module__.partition(".")[0] == "cv2":
            for name, method in tuple(vars(owner).items()):
                if type(method) is MethodDescriptorType and not name.startswith(("_", "get")):
                    setattr(owner, name, _diverting.before(hook_of(method), method))
