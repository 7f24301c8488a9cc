"""Runs or checks each kind of fenced block."""

import ast
import re
import subprocess
import sys
from pathlib import Path

from manual import ROOT
from manual_shell import Shell

# What samples use without defining it. Each is a fixture.
GIVEN = {
    "movie",
    "root",
    "paths",
    "path",
    "photo",
    "labels_png",
    "client",
    "trainer",
    "model",
    "shards",
    "table",
}


def check_quotation(code):
    """It is in the file that its first line names, or else in the C++ example. `...` is a gap."""
    named = re.match(r"(?://|#) (\S+/\S+)\n", code)
    files = [ROOT / named[1]] if named else [file for file in ROOT.glob("examples/cpp/*") if file.is_file()]
    pieces = ("".join(piece.split()) for piece in code[named.end() if named else 0 :].split("..."))
    pattern = ".*".join(map(re.escape, pieces))
    assert any(re.search(pattern, "".join(file.read_text().split())) for file in files), code


class Reader:
    """Does what a page says, from top to bottom, in one namespace.

    `after` has the names as each heading's samples left them, and `epochs` the batches of each `loader`.
    """

    def __init__(self, page, request, device):
        self.page, self.request, self.device = page, request, device
        self.names = {"__name__": "sample"}
        self.shell = Shell(request, device)
        self.printed = []
        self.after = {}
        self.epochs = []

    def follow(self, block):
        if block.language == "python" and '"__main__"' in block.code:
            Path("script.py").write_text(block.code)
            self.printed.append(
                subprocess.check_output([sys.executable, "script.py"], text=True, timeout=200)
            )
        elif block.language == "python":
            self.run_python(block)
        elif block.language == "sh":
            for line in block.code.replace("\\\n", " ").splitlines():
                self.shell.run(line)
        elif block.language in ("cpp", "cmake"):
            check_quotation(block.code)
        else:
            assert block.language == "text", f"nothing checks line {block.line} of {self.page.name}"

    def run_python(self, block):
        if named := re.match(r"# (\w+\.py)", block.code):
            Path(named[1]).write_text(block.code)
        tree = ast.parse("\n" * block.line + block.code)
        used = {node.id for node in ast.walk(tree) if isinstance(node, ast.Name)}
        for name in sorted(used & GIVEN - set(self.names)):
            self.names[name] = self.request.getfixturevalue(name)
        exec(compile(tree, self.page, "exec"), self.names)
        self.after[block.heading] = dict(self.names)
        for name in [name for name in self.names if name.startswith("test_")]:
            self.names.pop(name)(self.device)
        if (loader := self.names.pop("loader", None)) is not None:
            self.epochs.append([x["pixel_values"] if isinstance(x, dict) else x[0] for x in loader])
