"""Reads the manual: its pages, their fenced blocks and their links."""

import re
import textwrap
from pathlib import Path
from typing import NamedTuple

ROOT = Path(__file__).parents[3]
PAGES = {page.stem: page for page in [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]}
_HEADING = re.compile(r"^#+ (.*)", re.MULTILINE)
_FENCED = re.compile(r"^ *(`{3,}|~{3,})(\S*)[^\n]*\n(.*?)^ *\1$", re.DOTALL | re.MULTILINE)


class Block(NamedTuple):
    language: str
    code: str
    line: int
    heading: str


def blocks(page):
    text = page.read_text()
    assert not re.search("```|~~~", prose(page)), f"{page.name} has a fence that does not close"
    return [
        Block(
            language=found[2],
            code=textwrap.dedent(found[3]),
            line=text.count("\n", 0, found.start(3)),
            heading=_HEADING.findall(_FENCED.sub("", text[: found.start()]))[-1],
        )
        for found in _FENCED.finditer(text)
    ]


def prose(page):
    return _FENCED.sub("", page.read_text())


def links(page):
    return re.findall(r"\]\(([^)\s]+)\)", prose(page))


def anchors(page):
    """As GitHub makes them."""
    headings = _HEADING.findall(prose(page))
    return {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings}


def inline_scripts(page):
    """The commands in running text and tables that start a script of the project."""
    return re.findall(r"`(python \w+/\w+\.py[^`]*)`", prose(page))
