"""Hooks a Python function by changing its code, so that every name, registry and partial reaches the hook."""

import functools
import inspect
from collections.abc import Callable
from types import CodeType, FunctionType
from typing import Any, TypeVar, cast

from headrace._runtime._context import this_thread

_Function = TypeVar("_Function", bound=Callable[..., Any])


def before(recorder: Callable[..., Any], original: _Function, always: bool = True) -> _Function:
    """Tries `recorder` before `original`: always, or while this thread is tracing."""

    @functools.wraps(original)
    def either(*args: Any, **kwargs: Any) -> Any:
        if always or this_thread.redirected:
            try:
                result = recorder(*args, **kwargs)
            except TypeError:
                if fits(recorder, args, kwargs):
                    raise
            else:
                if result is not NotImplemented:
                    return result
        return original(*args, **kwargs)

    return cast(_Function, either)


def fits(recorder: Callable[..., Any], args: tuple[Any, ...], kwargs: dict[str, Any]) -> bool:
    """Whether the recorder takes these arguments. If not, the library accepts them or words the error."""
    try:
        inspect.signature(recorder).bind(*args, **kwargs)
    except TypeError:
        return False
    return True


def divert(owner: Any, function: FunctionType, recorder: Callable[..., Any], always: bool) -> None:
    """Leaves alone a function whose arguments have changed, and a replacement that someone else has made."""
    function = inspect.unwrap(function)
    home = owner.__module__ if isinstance(owner, type) else owner.__name__
    if not isinstance(function, FunctionType) or not _has_options_of(function, recorder):
        return
    if function.__globals__["__name__"].partition(".")[0] != home.partition(".")[0]:
        return
    code, closure = function.__code__, function.__closure__
    copy = FunctionType(code, function.__globals__, None, function.__defaults__, closure)
    copy.__kwdefaults__, copy.__annotations__ = function.__kwdefaults__, function.__annotations__
    # `inspect`, and so TorchScript, go on seeing the original's signature and source.
    vars(function).update(__signature__=inspect.signature(function), __wrapped__=copy)
    function.__kwdefaults__ = {**(function.__kwdefaults__ or {}), "_hook": before(recorder, copy, always)}
    names = {name: getattr(code, name) for name in ("co_name", "co_qualname") if hasattr(code, name)}
    function.__code__ = _code_that_calls_hook(code.co_freevars).replace(**names)


def original(function: Any) -> Any:
    return function.__wrapped__ if "_hook" in (getattr(function, "__kwdefaults__", None) or ()) else function


def _has_options_of(function: FunctionType, recorder: Callable[..., Any]) -> bool:
    theirs, ours = (inspect.signature(one).parameters for one in (function, recorder))
    takes_any = any(one.kind in (one.VAR_POSITIONAL, one.VAR_KEYWORD) for one in ours.values())
    return takes_any or list(theirs)[1:] == list(ours)[1:]


@functools.cache
def _code_that_calls_hook(free_names: tuple[str, ...]) -> CodeType:
    """It runs with the library's globals, so it names nothing of ours. It must fit the function's closure."""
    names = ", ".join(free_names)
    source = (
        f"def outer({names}):\n"
        "    def diverted(*args, _hook, **kwargs):\n"
        "        return _hook(*args, **kwargs)\n"
        f"        {names}\n"
        "    return diverted\n"
    )
    scope: dict[str, Any] = {}
    exec(compile(source, __file__, "exec"), scope)
    return cast(CodeType, scope["outer"](*free_names).__code__)
