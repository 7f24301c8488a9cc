"""The committed stub has the compiled module's names. Where this fails, run `make stub`."""

import ast
import enum
from pathlib import Path
from types import ModuleType

from headrace import _core


def in_stub(body, prefix=""):
    for node in body:
        match node:
            case ast.ImportFrom(names=aliases):
                yield from (alias.asname for alias in aliases if alias.asname == alias.name)
            case ast.AnnAssign(target=ast.Name(name)) | ast.Assign(targets=[ast.Name(name)]):
                yield prefix + name
            case ast.FunctionDef(name):
                yield prefix + name
            case ast.ClassDef(name):
                yield prefix + name
                yield from in_stub(node.body, f"{prefix}{name}.")


def in_module(owner, prefix=""):
    for name, value in (owner.__members__ if isinstance(owner, enum.EnumMeta) else vars(owner)).items():
        yield prefix + name
        holds_names = isinstance(value, ModuleType | type) and not name.startswith("_")
        if holds_names and not (isinstance(value, type) and issubclass(value, Exception)):
            yield from in_module(value, f"{prefix}{name}.")


def public(names):
    """Those with an underscore differ between versions of Python and of nanobind."""
    return {name for name in names if not name.rpartition(".")[2].startswith("_")}


def test_the_stub_has_the_names_of_the_module():
    stub = ast.parse(Path(_core.__file__).with_name("_core.pyi").read_text())
    names = public(in_module(_core))
    assert {"Node.record", "transforms.Step.run_batch", "transforms.Role.boxes", "DecodeError"} <= names
    assert public(in_stub(stub.body)) == names
