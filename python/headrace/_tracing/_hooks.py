"""The table of hooks, and how a recorder gets in front of a library's function.

A recorder takes the function's arguments. It returns `NotImplemented` unless it can give the same bytes.
The function then runs, and computes what pixels it needs. Hooks stay, and act only on a tracing thread.
"""

import importlib
import inspect
import os
import sys
import threading
from collections.abc import Callable
from types import FunctionType
from typing import Any

from headrace._tracing._pillow_calls import before

# Once the module on the left is loaded, `install()` of the file on the right hooks its functions.
_WAITING = {
    "PIL.Image": "_pillow",
    "torchvision.transforms.functional": "_torchvision",
    "torchvision.transforms.v2": "_torchvision_v2",
}
_installing = threading.Lock()
os.register_at_fork(
    before=_installing.acquire, after_in_parent=_installing.release, after_in_child=_installing.release
)


def install() -> None:
    """Hooks the libraries that have been imported since the last call."""
    if not any(library in sys.modules for library in tuple(_WAITING)):
        return
    with _installing:
        for library in [library for library in _WAITING if library in sys.modules]:
            importlib.import_module(f"{__package__}.{_WAITING[library]}").install()
            del _WAITING[library]


def hook(owner: object, **recorders: Callable[..., Any]) -> None:
    """Hooks these functions of a module or class.

    The function object itself changes, so the hook is reached through every name, registry and partial.
    One that this version of the library lacks, or whose arguments differ, is left alone. So is a
    replacement that someone else put in its place, which may do anything.
    """
    home = owner.__module__ if isinstance(owner, type) else vars(owner)["__name__"]
    for name, recorder in recorders.items():
        function = inspect.unwrap(getattr(owner, name, hook))
        is_theirs = isinstance(function, FunctionType) and function.__globals__["__name__"] == home
        if is_theirs and not function.__closure__ and _options(function) == _options(recorder):
            _divert(function, recorder)


def _options(function: Callable[..., Any]) -> list[str]:
    return list(inspect.signature(function).parameters)[1:]


def _divert(function: FunctionType, recorder: Callable[..., Any]) -> None:
    original = FunctionType(function.__code__, function.__globals__, None, function.__defaults__)
    original.__kwdefaults__, original.__annotations__ = function.__kwdefaults__, function.__annotations__
    either = before(recorder, original, always=False)
    # `inspect`, and so TorchScript, go on seeing the original's signature and source.
    vars(function).update(__signature__=inspect.signature(function), __wrapped__=original)
    function.__kwdefaults__ = {**(function.__kwdefaults__ or {}), "_hook": either}
    function.__code__ = _diverted.__code__


def _diverted(*args: Any, _hook: Callable[..., Any], **kwargs: Any) -> Any:
    """This code runs with the library's globals, so it can name nothing of ours."""
    return _hook(*args, **kwargs)
