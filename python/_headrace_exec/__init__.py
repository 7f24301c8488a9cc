"""Starts Headrace in a script that does not import it, and in the Python processes that the script starts.

The options are in the environment, and `startup/` is on PYTHONPATH, so every new interpreter calls `start`.
That imports nothing until the script has imported torch or OpenCV: a script may first set variables, such as
OMP_NUM_THREADS, that NumPy reads as it loads.
"""

from __future__ import annotations

import os
import sys

from _headrace_exec.stand_ins import StandIns

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

VARIABLE = "HEADRACE_EXEC"
_STARTUP = os.path.join(os.path.dirname(os.path.abspath(__file__)), "startup")
_LIBRARIES = ("torch", "cv2")


def variables(strict: bool, allow_rounding: bool, verify: int) -> dict[str, str]:
    """What to add to a process's environment, for it and its children to run under Headrace."""
    others = [path for path in os.environ.get("PYTHONPATH", "").split(os.pathsep) if path != _STARTUP]
    return {
        VARIABLE: f"strict={strict:d},allow_rounding={allow_rounding:d},verify={verify:d}",
        "PYTHONPATH": os.pathsep.join([_STARTUP, *others] if any(others) else [_STARTUP]),
    }


def start() -> None:
    """Hooks the libraries that are loaded, and the others as soon as they are."""
    if _Finder not in sys.meta_path:
        sys.meta_path.insert(0, _Finder)
        sys.meta_path.append(StandIns)
    if any(name in sys.modules for name in _LIBRARIES):
        _hook()


def _hook() -> None:
    from headrace import _exec

    _exec.hook_libraries()


class _Finder:
    """Gives one of the libraries a loader that hooks it, before the importing statement binds any name."""

    busy: frozenset[str] = frozenset()
    """Other finders may ask all the rest, as this one does. And OpenCV imports a second module named cv2."""

    @classmethod
    def find_spec(cls, name: str, path: object = None, target: object = None) -> Any:
        if name not in _LIBRARIES or name in cls.busy:
            return None
        cls.busy |= {name}
        try:
            finders = (finder for finder in sys.meta_path if hasattr(finder, "find_spec"))
            spec = next(filter(None, (finder.find_spec(name, None) for finder in finders)), None)
        finally:
            cls.busy -= {name}
        if spec is not None and hasattr(spec.loader, "exec_module"):
            spec.loader = _Loader(spec)  # type: ignore[assignment]
        return spec


class _Loader:
    def __init__(self, spec: Any) -> None:
        self._spec, self._loader = spec, spec.loader

    def __getattr__(self, name: str) -> object:
        return getattr(vars(self).get("_loader"), name)

    def exec_module(self, module: Any) -> None:
        self._spec.loader = module.__loader__ = self._loader
        _Finder.busy |= {self._spec.name}
        try:
            self._loader.exec_module(module)
        finally:
            _Finder.busy -= {self._spec.name}
        self._spec._initializing = False
        _hook()
