"""Acting on a module right after someone else has imported it."""

import sys
from collections.abc import Callable, Container, Sequence
from importlib.machinery import ModuleSpec
from types import ModuleType
from typing import Any


def is_imported(name: str) -> bool:
    """Whether the module has run to its end, and so has the package at its top."""
    modules = sys.modules.get(name), sys.modules.get(name.partition(".")[0])
    return all(module and not getattr(module.__spec__, "_initializing", False) for module in modules)


class ImportWatcher:
    """On `sys.meta_path`, calls `callback` between the run of each of these modules and its first use."""

    def __init__(self, names: Container[str], callback: Callable[[], None]) -> None:
        self._names, self._callback = names, callback
        # Other finders may ask all the rest, as this one does. And OpenCV imports a second module named cv2.
        self._busy: set[str] = set()

    def find_spec(
        self, name: str, path: Sequence[str] | None, target: ModuleType | None = None
    ) -> ModuleSpec | None:
        if name not in self._names or name in self._busy:
            return None
        self._busy.add(name)
        try:
            finders = [finder for finder in sys.meta_path if hasattr(finder, "find_spec")]
            spec: Any = next(filter(None, (finder.find_spec(name, path, target) for finder in finders)), None)
        finally:
            self._busy.discard(name)
        if spec is not None and hasattr(spec.loader, "exec_module"):
            spec.loader = _Loader(self, spec)
        return spec  # type: ignore[no-any-return]


class _Loader:
    """Stands in for a module's loader until the module runs."""

    def __init__(self, watcher: ImportWatcher, spec: Any) -> None:
        self._watcher, self._spec, self._loader = watcher, spec, spec.loader

    def __getattr__(self, name: str) -> object:
        return getattr(vars(self).get("_loader"), name)

    def exec_module(self, module: ModuleType) -> None:
        self._spec.loader = module.__loader__ = self._loader
        self._watcher._busy.add(self._spec.name)
        try:
            self._loader.exec_module(module)
        finally:
            self._watcher._busy.discard(self._spec.name)
        self._spec._initializing = False
        self._watcher._callback()
