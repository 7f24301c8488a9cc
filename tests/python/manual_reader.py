"""Runs or checks each kind of fenced block."""

import argparse
import ast
import re
import runpy
import shlex
import subprocess
import sys
from pathlib import Path
from unittest import mock

import pytest
from headrace import _cli
from manual import ROOT

# What samples use without defining it. Each is a fixture.
GIVEN = {"root", "paths", "path", "photo", "labels_png", "client", "trainer", "model", "shards", "table"}
# These install or build, which the packaging's own checks cover.
INSTALLERS = {"pip", "cmake", "git", "cd", "sudo", "apt-get"}
QUICK_BENCH = ["--seconds", "0.01", "--runs", "1", "--pool-mb", "0.1", "--batch-size", "4"]


class Parsed(Exception):
    """Stops a script once it has accepted its arguments."""


def parse_script(script, arguments):
    parse = argparse.ArgumentParser.parse_args

    def parse_and_stop(*args):
        parse(*args)
        raise Parsed

    with (
        mock.patch.object(argparse.ArgumentParser, "parse_args", parse_and_stop),
        mock.patch.object(sys, "argv", [script, *arguments]),
        mock.patch.object(sys, "path", [str((ROOT / script).parent), *sys.path]),
        pytest.raises(Parsed),
    ):
        runpy.run_path(str(ROOT / script), run_name="__main__")
    # Its neighbours have common names, which other tests give to modules of their own.
    for neighbour in (ROOT / script).parent.glob("*.py"):
        if getattr(sys.modules.get(neighbour.stem), "__file__", None) == str(neighbour):
            del sys.modules[neighbour.stem]


def check_command(words, device):
    """Runs what is cheap and stays on this machine, and parses the rest."""
    is_local = not {"--gpus", "--scheduler"} & set(words)
    match words:
        case ["headrace", "run" | "preview" | "check" | "bench" as command, "photos/", *_] if is_local:
            assert _cli.main([*words[1:], "--device", device, *QUICK_BENCH * (command == "bench")]) == 0
        case ["headrace", *arguments]:
            _cli._parser().parse_args(arguments)
        case ["python", script, *arguments] | ["torchrun", "--nproc-per-node", _, script, *arguments]:
            parse_script(script, arguments)
        case ["dask", "scheduler", *arguments]:
            pytest.importorskip("distributed.cli.dask_scheduler").main.make_context("dask", arguments)
        case ["make", *arguments]:
            for target in (word for word in arguments if "=" not in word):
                assert re.search(rf"^{target}:", (ROOT / "Makefile").read_text(), re.MULTILINE), words
        case [program, *_]:
            assert program in INSTALLERS, f"nothing checks the command {shlex.join(words)}"


def check_quotation(code):
    """It is in the file that its first line names, or else in the C++ example. `...` is a gap."""
    named = re.match(r"(?://|#) (\S+/\S+)\n", code)
    files = [ROOT / named[1]] if named else [file for file in ROOT.glob("examples/cpp/*") if file.is_file()]
    pieces = ("".join(piece.split()) for piece in code[named.end() if named else 0 :].split("..."))
    pattern = ".*".join(map(re.escape, pieces))
    assert any(re.search(pattern, "".join(file.read_text().split())) for file in files), code


class Reader:
    """Does what a page says, from top to bottom, in one namespace."""

    def __init__(self, page, request, device):
        self.page, self.request, self.device = page, request, device
        self.names = {"__name__": "sample"}
        self.printed = []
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
                for command in line.split("&&"):
                    check_command(shlex.split(command, comments=True), self.device)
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
        for name in [name for name in self.names if name.startswith("test_")]:
            self.names.pop(name)(self.device)
        if (loader := self.names.pop("loader", None)) is not None:
            self.epochs.append([x["pixel_values"] if isinstance(x, dict) else x[0] for x in loader])
