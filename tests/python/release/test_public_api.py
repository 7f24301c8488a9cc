"""Pins the public names and signatures, and the command line, against public_api.txt.

Every line of that file is a promise, so none may go, and one may change only by gaining an optional argument.
After adding something that is meant to stay, write the file again and read its diff:

    python tests/python/release/test_public_api.py

Only what is ours is listed, without annotations, so that no version of Python or a library matters.
"""

import argparse
import ast
import dataclasses
import enum
import importlib
import inspect
import pkgutil
from pathlib import Path

import headrace as hr
import pytest
from headrace import _cli

PINNED = Path(__file__).with_name("public_api.txt")
PROTOCOLS = ("__call__", "__getitem__", "__iter__", "__len__", "__enter__", "__array__", "__dlpack__")
PROTOCOLS += ("__dlpack_device__", "__cuda_array_interface__", "__cuda_stream__")
MODULES = """
headrace headrace.compat headrace.compat.cvcuda headrace.compat.cvcuda.cuda headrace.compat.cvcuda.internal
headrace.compat.nvcv headrace.compat.nvimgcodec
headrace.compat.pil headrace.compat.pil.Image headrace.compat.pil.ImageEnhance headrace.compat.pil.ImageFilter
headrace.compat.pil.ImageOps headrace.dask headrace.torch headrace.transforms headrace.transforms.functional
""".split()  # noqa: SIM905


def is_ours(value):
    return (getattr(value, "__module__", None) or "").partition(".")[0] == "headrace"


def public(names):
    return sorted(name for name in names if not name.startswith("_"))


def default_text(value):
    if isinstance(value, enum.Enum):
        return f"{type(value).__name__}.{value.name}"
    if isinstance(value, type):
        return value.__name__
    return "..." if type(value).__repr__ is object.__repr__ else repr(value)


class Text(str):
    __repr__ = str.__str__


def signature(function):
    """Nothing for a wrapper of another library's function, which has that one's arguments."""
    if hasattr(function, "__nb_signature__"):
        # nanobind gives source text, in which the defaults are numbered.
        text, _, defaults = function.__nb_signature__[0]
        for number, value in enumerate(defaults or ()):
            text = text.replace(f"\\{number}", default_text(value))
        (definition,) = ast.parse(f"{text}: ...").body
        for node in ast.walk(definition):
            if isinstance(node, ast.arg):
                node.annotation = None
        return f"({ast.unparse(definition.args)})"
    if not is_ours(inspect.unwrap(function)):
        return ""
    parameters = [
        one.replace(
            annotation=one.empty,
            default=one.empty if one.default is one.empty else Text(default_text(one.default)),
        )
        for one in inspect.signature(function).parameters.values()
    ]
    return str(inspect.Signature(parameters))


def member_lines(path, kind, listed_apart):
    """What our classes in the hierarchy define, except those in `listed_apart`."""
    if issubclass(kind, enum.Enum):
        for name, member in kind.__members__.items():
            yield f"{path}.{name}" + (f" = {member.value!r}" if isinstance(member.value, int | str) else "")
        return
    members = {}
    for base in reversed(kind.__mro__):
        if is_ours(base) and (base is kind or base not in listed_apart):
            members |= vars(base)
    if dataclasses.is_dataclass(kind):
        members |= {field.name: None for field in dataclasses.fields(kind)}
    for name in [*public(members), *(name for name in PROTOCOLS if name in members)]:
        member = getattr(members[name], "__func__", members[name])
        is_method = inspect.isfunction(member) or hasattr(member, "__nb_signature__")
        yield f"{path}.{name}{signature(member) if is_method else ''}"


def constructor(kind):
    for base in filter(is_ours, kind.__mro__):
        for name in ("__init__", "__new__"):
            if name in vars(base) and not issubclass(kind, enum.Enum):
                function = getattr(base, name)
                return signature(function) if is_ours(function) else ""
    return ""


def exports(module):
    """Whatever has a public name, by design or by a leak, except the public modules."""
    names = {*vars(module), *(module.__all__ if module is hr else ())}  # Some of hr's load on first use.
    return {
        name: getattr(module, name) for name in public(names) if f"{module.__name__}.{name}" not in MODULES
    }


def python_lines():
    found = {name: exports(importlib.import_module(name)) for name in MODULES}
    # These two have no public name, but users hold their instances.
    found["headrace"] |= {"settings": type(hr.settings), "memory_info()": type(hr.memory_info("cpu"))}
    classes = [value for values in found.values() for value in values.values() if isinstance(value, type)]
    for module, values in found.items():
        yield f"[{module}]"
        for name, value in values.items():
            if isinstance(value, type) and is_ours(value):
                yield name + constructor(value)
                yield from member_lines(name, value, classes)
            else:
                yield name + (signature(value) if callable(value) and not isinstance(value, type) else "")


def command_lines(path, parser):
    for action in parser._actions:
        if isinstance(action, argparse._SubParsersAction):
            for name, command in action.choices.items():
                yield from command_lines(f"{path} {name}", command)
        elif not isinstance(action, argparse._HelpAction):
            words = [path, *(action.option_strings or [action.metavar])]
            words += ["|".join(action.choices)] if action.choices else []
            words += ["(required)"] if action.required else []
            words += [] if action.default in (None, argparse.SUPPRESS) else [f"= {action.default!r}"]
            yield " ".join(words)


def described():
    return [*python_lines(), "[command line]", *command_lines("headrace", _cli._parser())]


def public_modules(package):
    yield package.__name__
    for found in pkgutil.iter_modules(getattr(package, "__path__", None) or []):
        if not found.name.startswith("_"):
            yield from public_modules(importlib.import_module(f"{package.__name__}.{found.name}"))


@pytest.fixture
def libraries():
    pytest.importorskip("torch")
    pytest.importorskip("distributed")


def test_the_public_modules_are_the_listed_ones(libraries):
    assert sorted(public_modules(hr)) == sorted(MODULES)


def test_names_and_signatures_are_the_pinned_ones(libraries):
    assert described() == PINNED.read_text().splitlines()


def star(module):
    names = {}
    exec(f"from {module} import *", names)
    return set(public(names))


def test_a_star_import_of_a_stand_in_gives_the_names_of_the_original():
    for name in ("Image", "ImageEnhance", "ImageFilter", "ImageOps"):
        assert star(f"headrace.compat.pil.{name}") == star(f"PIL.{name}")
    assert star("headrace.compat.nvcv") == star("headrace.compat.cvcuda") | {"cuda"}


if __name__ == "__main__":
    PINNED.write_text("".join(f"{line}\n" for line in described()))
