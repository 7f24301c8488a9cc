"""Run a PyTorch script, unedited, with its images decoded and transformed on the GPU."""

import argparse
import os
import shutil
import signal
import subprocess
import sys
from collections.abc import Sequence

import _headrace_exec

from headrace._cli.errors import CommandError
from headrace._cli.options import positive

_NOT_PYTHON = {
    ".sh": "a shell script; write `headrace exec bash {}`",
    ".ipynb": "a notebook; make `import headrace; headrace.install()` its first line",
}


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
    parser.add_argument("-u", action="store_true", help="do not buffer the output, as with python -u")
    parser.add_argument(
        "script",
        metavar="SCRIPT",
        help="a Python file, or a program that starts Python, such as torchrun, accelerate or bash",
    )
    parser.add_argument("arguments", nargs="*", default=[], metavar="ARGUMENT", help="for the script")


def split(arguments: Sequence[str]) -> tuple[Sequence[str], Sequence[str]]:
    """This command's arguments, and the script's. argparse would read some of the latter as options."""
    for place in range(1, len(arguments)):
        if not arguments[place].startswith("-") and arguments[place - 1] != "--verify":
            return arguments[: place + 1], arguments[place + 1 :]
    return arguments, []


def _program(name: str) -> str | None:
    """The program of this name, unless Python would run a file or folder. Our environment's comes first."""
    if name.endswith(".py") or os.path.isfile(os.path.join(name, "__main__.py")):
        return None
    if os.path.isfile(name):
        with open(name, "rb") as file:
            return name if file.read(4) == b"\x7fELF" else None
    return shutil.which(name, path=os.path.dirname(sys.executable)) or shutil.which(name)


def _python(args: argparse.Namespace) -> list[str]:
    if sys.flags.ignore_environment or sys.flags.no_site:
        raise CommandError("Python's -I, -E and -S keep Headrace out of the script; call headrace.install()")
    if not args.m and (kind := _NOT_PYTHON.get(os.path.splitext(args.script)[1])):
        raise CommandError(f"{args.script} is {kind.format(args.script)}")
    flags = subprocess._args_from_interpreter_flags()  # type: ignore[attr-defined]
    flags += ["-u"] * (args.u or getattr(sys.__stdout__, "write_through", False))
    return [sys.executable, *flags, "-m" if args.m else "--", args.script]


def main(args: argparse.Namespace) -> None:
    """Becomes `python SCRIPT` or the program, so tracebacks, signals and the exit status are its own."""
    variables = _headrace_exec.variables(args.strict, args.allow_rounding, args.verify or 0)
    if args.m or (program := _program(args.script)) is None:
        command = _python(args)
    else:
        command = [program]
        variables |= {"PYTHONUNBUFFERED": "1"} if args.u else {}
        for number in signal.SIGPIPE, signal.SIGXFSZ:  # Python ignores these, and a shell would go on so.
            signal.signal(number, signal.SIG_DFL)
    os.execve(command[0], [*command, *args.scripts_arguments], os.environ | variables)
