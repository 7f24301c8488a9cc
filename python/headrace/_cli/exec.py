"""Runs a PyTorch script, unedited, with its images decoded and transformed on the GPU."""

import argparse
import os
import subprocess
import sys
from collections.abc import Sequence

import _headrace_exec

from headrace._cli.errors import CommandError
from headrace._cli.options import positive


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.allow_abbrev = False
    parser.epilog = (
        "Options come before the script, and all that follows it is the script's, as is the exit status. "
        "At exit, rank 0 says on stderr how many images stayed lazy, and which lines needed pixels."
    )
    parser.add_argument(
        "--strict",
        action="store_true",
        help="raise where a sample's pixels are made on the host, or where a loader's images never passed "
        "through Headrace",
    )
    parser.add_argument(
        "--allow-rounding",
        action="store_true",
        help="keep lazy the few calls that Headrace can only match within one level",
    )
    parser.add_argument(
        "--verify",
        type=positive(int),
        metavar="N",
        help="make each loader's first N batches with and without Headrace, and say whether they are equal",
    )
    parser.add_argument("-m", action="store_true", help="SCRIPT is a module's name, as with python -m")
    parser.add_argument("script", metavar="SCRIPT", help="a Python file")
    parser.add_argument("arguments", nargs="*", default=[], metavar="ARGUMENT", help="for the script")


def split(arguments: Sequence[str]) -> tuple[Sequence[str], Sequence[str]]:
    """This command's arguments, and the script's. argparse would read some of the latter as options."""
    for place in range(1, len(arguments)):
        if not arguments[place].startswith("-") and arguments[place - 1] != "--verify":
            return arguments[: place + 1], arguments[place + 1 :]
    return arguments, []


def main(args: argparse.Namespace) -> None:
    """Becomes `python SCRIPT`, so arguments, tracebacks, signals and the exit status are Python's own."""
    if sys.flags.ignore_environment or sys.flags.no_site:
        raise CommandError("Python's -I, -E and -S keep Headrace out of the script; call headrace.install()")
    flags = subprocess._args_from_interpreter_flags()  # type: ignore[attr-defined]
    flags += ["-u"] * getattr(sys.__stdout__, "write_through", False) + ["-m" if args.m else "--"]
    variables = _headrace_exec.variables(args.strict, args.allow_rounding, args.verify or 0)
    command = [sys.executable, *flags, args.script, *args.scripts_arguments]
    os.execve(sys.executable, command, os.environ | variables)
