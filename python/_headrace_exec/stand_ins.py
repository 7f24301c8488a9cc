"""Gives a script Headrace's stand-ins for CV-CUDA and nvImageCodec, where those are not installed."""

from __future__ import annotations

import sys
from importlib import import_module
from importlib.machinery import ModuleSpec, PathFinder

_STAND_INS = {"cvcuda": "cvcuda", "nvcv": "nvcv", "nvidia.nvimgcodec": "nvimgcodec"}
_CVCUDA = ("cvcuda", "nvcv")


class StandIns:
    """A finder and loader. As the last on `sys.meta_path`, it is asked only for what is not installed."""

    @classmethod
    def find_spec(cls, name: str, path: object = None, target: object = None) -> ModuleSpec | None:
        if name == "nvidia":
            return ModuleSpec(name, None, is_package=True)
        # Later releases of CV-CUDA have no nvcv, and their operators would not take our containers.
        if name not in _STAND_INS or (name in _CVCUDA and any(map(PathFinder.find_spec, _CVCUDA))):
            return None
        return ModuleSpec(name, cls)  # type: ignore[arg-type]

    @staticmethod
    def create_module(spec: ModuleSpec) -> None:
        return None

    @staticmethod
    def exec_module(module: object) -> None:
        name: str = vars(module)["__name__"]
        sys.modules[name] = ours = import_module(f"headrace.compat.{_STAND_INS[name]}")
        if name in _CVCUDA:
            sys.modules.update({f"{name}.{part}": getattr(ours, part) for part in ("cuda", "internal")})
