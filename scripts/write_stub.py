"""Writes python/headrace/_core.pyi from the built module. Run it with `make stub`."""

from pathlib import Path
from types import ModuleType
from typing import Any

from headrace import _core
from headrace._runtime import _errors
from nanobind.stubgen import StubGen

STUB = Path(__file__).parents[1] / "python" / "headrace" / "_core.pyi"
HEADER = '"""The compiled module. `make stub` writes this file from src/bindings, so do not edit it."""\n'
# stubgen would take the types of these from their values in this build.
ATTRIBUTES = {
    "__version__": "str",
    "built_with_cuda": "bool",
    "modes": "tuple[str, ...]",
    "chosen_settings": "dict[str, int]",
}


class OneFile(StubGen):  # type: ignore[misc]
    def put_function(self, fn: Any, name: str | None = None, parent: object = None) -> None:
        """Writes the functions of submodules too, which stubgen would only import."""
        if hasattr(fn, "__nb_signature__"):
            self.put_nb_func(fn, name)


def adopt_classes(module: ModuleType, prefix: str = "") -> None:
    """Public classes claim `headrace` as their module, but stubgen must know where each is defined."""
    for name, value in vars(module).items():
        if isinstance(value, type) and value is vars(_errors).get(name):
            value.__module__ = _errors.__name__
        elif isinstance(value, type):
            value.__module__, value.__qualname__ = _core.__name__, prefix + name


def as_class(name: str, submodule: ModuleType) -> type:
    """A class of static methods stands for a submodule, so that the stub is one file."""
    adopt_classes(submodule, f"{name}.")
    members = {key: value for key, value in vars(submodule).items() if not key.startswith("__")}
    return type(name, (), members | {"__module__": _core.__name__, "__doc__": submodule.__doc__})


def main() -> None:
    adopt_classes(_core)
    for name, value in list(vars(_core).items()):
        if isinstance(value, ModuleType):
            setattr(_core, name, as_class(name, value))
    for name in ATTRIBUTES:
        delattr(_core, name)
    generator = OneFile(_core)
    generator.put(_core)
    attributes = "".join(f"{name}: {kind}\n" for name, kind in ATTRIBUTES.items())
    STUB.write_text(f"{HEADER}\n{generator.get()}\n{attributes}")


if __name__ == "__main__":
    main()
