"""Finds on the stack which call has asked for pixels, and which of the user's lines led to it."""

import inspect
import itertools
import os
import sys
from collections.abc import Iterable, Iterator
from types import FrameType
from typing import NamedTuple

_OURS = os.path.dirname(os.path.dirname(__file__)) + os.sep
_STANDARD = os.path.dirname(os.__file__) + os.sep
# These packages touch pixels for others, so the call of interest is the one into them.
_LOWEST = frozenset({"PIL", "cv2", "numpy", "torch"})
# The stack above these modules belongs to whoever iterates, or in a forked worker to its parent.
_FETCHERS = frozenset(
    {"torch.utils.data._utils.fetch", "headrace._exec._fetching"}
    | {f"headrace.torch.{name}" for name in ("_fetching", "_map_fetching", "_stream_fetching")}
)
# Our functions that stand for many calls keep the library's function, or its name, in one of these.
_CALLED = ("func", "function", "ufunc", "original", "name")
_IN_WORDS = {
    "__array__": "conversion to a NumPy array",
    "__array_interface__": "conversion to a NumPy array",
    "__reduce_ex__": "pickling",
}

Line = tuple[FrameType, int]


class Cause(NamedTuple):
    file: str
    line: int
    call: str


def cause(stack: Iterable[Line] | None = None) -> Cause:
    """The user's nearest line, or a library's where a fetch runs none of theirs, and the call.

    `stack` goes outwards, and is by default the caller's.
    """
    call, library = "", None
    for frame, line in stack or outwards(sys._getframe(1)):
        file, module = frame.f_code.co_filename, frame.f_globals.get("__name__", "")
        if _is_fetcher(frame):
            break
        if file.startswith(_OURS) or module.partition(".")[0] in _LOWEST:
            call = call if library else _called(frame) or call
        elif not (is_ours_or_pythons(file) or _is_in_packages(file)):
            return Cause(file, line, library.call if library else call)
        elif library is None:
            inside = module if _is_wrapper(frame) else f"{module}.{_name(frame)}"
            library = Cause(file, line, f"{call} in {inside}" if call else inside)
    return library or Cause(file, line, call)


def within_fetch(frame: FrameType) -> Iterator[Line]:
    return itertools.takewhile(lambda line: not _is_fetcher(line[0]), outwards(frame))


def is_under_headrace(frame: FrameType) -> bool:
    """Whether a recorder or a proof has called it, and not the Dataset."""
    return any(outer.f_code.co_filename.startswith(_OURS) for outer, _ in within_fetch(frame))


def _is_fetcher(frame: FrameType) -> bool:
    return frame.f_globals.get("__name__") in _FETCHERS


def is_ours_or_pythons(file: str) -> bool:
    return file.startswith((_OURS, "<frozen ")) or (file.startswith(_STANDARD) and not _is_in_packages(file))


def outwards(frame: FrameType | None) -> Iterator[Line]:
    while frame is not None:
        yield frame, frame.f_lineno
        frame = frame.f_back


def _called(frame: FrameType) -> str:
    code = frame.f_code
    if code.co_name in _IN_WORDS:
        return _IN_WORDS[code.co_name]
    if not code.co_filename.startswith(_OURS):
        return "" if code.co_name.startswith(("_", "<")) or _is_wrapper(frame) else _name(frame)
    for variable in _CALLED:
        if variable in code.co_varnames + code.co_freevars and (called := frame.f_locals.get(variable)):
            return called if isinstance(called, str) else getattr(called, "__name__", "")
    if code.co_name == "__init__":
        return _name(frame).removesuffix(".__init__")
    is_private = code.co_name.startswith(("_", "<")) and not code.co_name.endswith("__")
    return "" if is_private else code.co_name


def _is_wrapper(frame: FrameType) -> bool:
    """Whether its name says nothing to the user. A function inside another is mostly a decorator's."""
    return bool(frame.f_code.co_flags & inspect.CO_NESTED) or frame.f_code.co_name == "handle_torch_function"


def _name(frame: FrameType) -> str:
    return getattr(frame.f_code, "co_qualname", frame.f_code.co_name)


def _is_in_packages(file: str) -> bool:
    return "/site-packages/" in file or "/dist-packages/" in file
