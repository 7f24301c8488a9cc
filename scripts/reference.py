"""Writes docs/reference.md from the docstrings, the commands' options and the C++ headers.

Run it after changing one of those. It leaves out annotations and formats the options itself, so the page
depends on neither Python's version nor the terminal.
"""

import argparse
import ast
import inspect
import re
import textwrap
from collections import Counter
from collections.abc import Iterable, Iterator
from pathlib import Path
from types import ModuleType
from typing import Any

import headrace as hr
import headrace.dask
import headrace.torch
from headrace import _cli, transforms
from headrace.compat import cvcuda, nvimgcodec

ROOT = Path(__file__).resolve().parents[1]
PAGE = ROOT / "docs" / "reference.md"
WIDTH = 120
INTRODUCTION = """\
# Reference

<!-- Written by scripts/reference.py. Edit the docstrings, and run it again. -->

Look up a public name or a command's option here. `help()` and `--help` show the same text. Names that start
with an underscore are private, except `__version__`. Importing `headrace` loads neither torch nor Dask, and
does not start CUDA."""


def listed(names: Iterable[str]) -> str:
    return ", ".join(f"`{name}`" for name in names)


def public(owner: object) -> dict[str, Any]:
    names = getattr(owner, "__all__", vars(owner))
    return {name: getattr(owner, name) for name in sorted(names, key=str.lower) if not name.startswith("_")}


def is_ours(value: object) -> bool:
    return getattr(value, "__module__", "").partition(".")[0] == "headrace"


def paragraphs(value: object) -> list[str]:
    """A docstring's paragraphs and list items, each on one line, without nanobind's signature."""
    parts = re.split(r"\n\n|\n(?=- )", inspect.cleandoc(value.__doc__ or ""))
    return [" ".join(part.split()) for part in parts[hasattr(value, "__nb_signature__") :] if part]


def parameters(value: Any) -> str:
    """In brackets, as in the source but without annotations. Nothing for a class that users do not call."""
    if inspect.isclass(value):
        value = vars(value).get("__init__") or vars(value).get("__new__")
    if hasattr(value, "__nb_signature__"):
        source = f"def {value.__doc__.splitlines()[0]}: ..."
    elif inspect.isfunction(value):
        source = textwrap.dedent(inspect.getsource(value))
    else:
        return ""
    arguments = next(node for node in ast.walk(ast.parse(source)) if isinstance(node, ast.arguments))
    for node in ast.walk(arguments):
        if isinstance(node, ast.arg):
            node.annotation = None
    text = re.sub(r"^(self|cls)\b(, )?", "", ast.unparse(arguments))
    return f"({text})"


def members(kind: type) -> Iterator[str]:
    """What a class adds to its base, since the base's own manual has the rest."""
    foreign = [base for base in kind.__mro__ if not is_ours(base)]
    for name, member in vars(kind).items():
        if not name.startswith("_") and not any(hasattr(base, name) for base in foreign):
            # A Batch's methods have Pillow's arguments.
            yield name if kind is hr.Batch else name + parameters(member)


def entry(name: str, value: Any) -> Iterator[str]:
    summary, *rest = paragraphs(value)
    yield f"**`{name}{parameters(value)}`** {summary}"
    yield from rest
    if inspect.isclass(value) and value is not hr.Image and (names := list(members(value))):
        yield f"It has {listed(names)}."


def in_full(module: ModuleType) -> Iterator[str]:
    yield f"## {module.__name__}"
    yield from paragraphs(module)[1:]
    for name, value in public(module).items():
        if value is hr.settings:
            yield f"**`{name}`** {paragraphs(type(value))[0]}"
            yield from (f"- `{key}`: {' '.join(paragraphs(one))}" for key, one in public(type(value)).items())
        elif is_ours(value):
            yield from entry(name, value)
        else:
            yield f"**`{name}`** The same as in `{value.__module__}`."


def notes(values: dict[str, Any]) -> Iterator[str]:
    """What a docstring says after its summary, for names whose original has a manual of its own."""
    for name, value in values.items():
        if rest := paragraphs(value)[1:]:
            yield f"- `{name}`: {' '.join(rest)}"


def transforms_section() -> Iterator[str]:
    yield "## headrace.transforms"
    yield from paragraphs(transforms)
    values = public(transforms)
    own = {name: values.pop(name) for name in ("from_torchvision", "Transform")}
    yield f"{listed(values)}."
    yield from notes(values)
    yield f"In `functional`: {listed(public(transforms.functional))}."
    for name, value in own.items():
        yield from entry(name, value)


def stand_ins() -> Iterator[str]:
    yield "## headrace.compat.cvcuda"
    yield from paragraphs(cvcuda)
    values = public(cvcuda)
    operators = {name: value for name, value in values.items() if f"{name}_into" in values}
    others = [name for name in values if name.removesuffix("_into") not in operators]
    yield f"Operators, each with its `_into` form: {listed(operators)}."
    yield from notes(operators)
    yield f"Other names, also in `headrace.compat.nvcv`: {listed(others)}."
    yield "## headrace.compat.nvimgcodec"
    yield from paragraphs(nvimgcodec)
    yield f"Names: {listed(public(nvimgcodec))}."


def option(action: argparse.Action) -> tuple[str, str]:
    """How it is written, and what it means."""
    value = "|".join(action.choices) if action.choices else action.metavar or action.dest.upper()
    words = [*action.option_strings, *([str(value)] if action.nargs != 0 else [])]
    required = " (required)" if action.required and action.option_strings else ""
    return " ".join(words), f"{action.help}{required}"


def commands() -> Iterator[str]:
    yield "## Commands"
    yield (
        "`python -m headrace` is the same as `headrace`. Folders are searched in order of name, without "
        "hidden files. An error is one line on stderr, and `HEADRACE_TRACEBACK=1` adds the traceback. The "
        "exit status is 1 for an error, 2 for a bad option and 130 after Ctrl-C."
    )
    (group,) = (
        action for action in _cli._parser()._actions if isinstance(action, argparse._SubParsersAction)
    )
    options = {
        name: [option(action) for action in parser._actions if not isinstance(action, argparse._HelpAction)]
        for name, parser in group.choices.items()
    }
    counts = Counter(one for ones in options.values() for one in ones)
    for name, parser in group.choices.items():
        yield f"**`headrace {name}`** {parser.description}"
        yield from parser.epilog.split("\n\n")
        yield from (
            f"- `{usage}`: {meaning}" for usage, meaning in options[name] if counts[usage, meaning] == 1
        )
        shared = [usage.split()[0] for usage, meaning in options[name] if counts[usage, meaning] > 1]
        if shared:
            yield f"Shared options: {listed(shared)}."
    yield "### Shared options"
    yield from (f"- `{usage}`: {meaning}" for (usage, meaning), count in counts.items() if count > 1)


def headers() -> Iterator[str]:
    yield "## C++"
    yield "Everything is in the namespace `headrace`, and is documented in its header."
    for name in sorted(
        file.relative_to(ROOT / "include").as_posix() for file in ROOT.glob("include/**/*.hpp")
    ):
        summary = (ROOT / "include" / name).read_text().partition("\n")[0].removeprefix("// ")
        yield f"- [`{name}`](../include/{name}): {summary}"


def text() -> str:
    parts = [*in_full(hr), *transforms_section(), *in_full(headrace.torch), *in_full(headrace.dask)]
    page, after_item = INTRODUCTION, False
    for part in [*parts, *stand_ins(), *commands(), *headers()]:
        is_item = part.startswith("- ")
        page += "\n" if is_item and after_item else "\n\n"
        page += textwrap.fill(
            part, WIDTH, subsequent_indent="  " * is_item, break_long_words=False, break_on_hyphens=False
        )
        after_item = is_item
    return page + "\n"


if __name__ == "__main__":
    PAGE.write_text(text())
