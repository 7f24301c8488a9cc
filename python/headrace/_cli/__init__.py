"""The `headrace` command. Each subcommand is a module with `add_arguments` and `main`."""

import argparse
import io
import os
import signal
import sys
from collections.abc import Sequence
from typing import NoReturn

from headrace import __version__
from headrace._cli import bench, check, doctor, exec, preview, recipes, run, worker
from headrace._cli.errors import CommandError, one_line

_COMMANDS = {
    "exec": exec,
    "run": run,
    "bench": bench,
    "preview": preview,
    "check": check,
    "doctor": doctor,
    "worker": worker,
}
_SIGNALLED = 128


class _Parser(argparse.ArgumentParser):
    def error(self, message: str) -> NoReturn:
        self.exit(2, f"{self.prog}: {message}; see {self.prog} --help\n")


def _parser() -> argparse.ArgumentParser:
    parser = _Parser(prog="headrace", description="Encoded images to tensors, with Pillow's exact pixels.")
    parser.add_argument("--version", action="version", version=f"headrace {__version__}")
    commands = parser.add_subparsers(dest="command", metavar="COMMAND", required=True)
    for name, module in _COMMANDS.items():
        module.add_arguments(commands.add_parser(name, help=module.__doc__, description=module.__doc__))
    return parser


def main(arguments: Sequence[str] | None = None) -> int:
    """Runs a command and returns its exit status."""
    if isinstance(sys.stdout, io.TextIOWrapper):  # A path may hold characters that stdout's encoding lacks.
        sys.stdout.reconfigure(errors="backslashreplace")
    name = "headrace"
    arguments = sys.argv[1:] if arguments is None else arguments
    ours, scripts = exec.split(arguments) if "exec" in arguments[:1] else (arguments, ())
    try:
        args, unknown = _parser().parse_known_args(ours, argparse.Namespace(scripts_arguments=scripts))
        name += f" {args.command}"
        if unknown:
            if not getattr(args, "preload", None):
                _Parser(prog=name).error(f"unrecognized arguments: {' '.join(unknown)}")
            args.preload_argv = unknown
        _COMMANDS[args.command].main(args)
        sys.stdout.flush()
    except KeyboardInterrupt:
        print(f"{name}: interrupted", file=sys.stderr)
        return _SIGNALLED + signal.SIGINT
    except BrokenPipeError:
        # Python flushes again at exit, and would report the same pipe.
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        return _SIGNALLED + signal.SIGPIPE
    except Exception as error:
        if os.environ.get("HEADRACE_TRACEBACK"):
            raise
        print(f"{name}: {one_line(error)}{recipes.line_of(error)}", file=sys.stderr)
        return error.status if isinstance(error, CommandError) else 1
    return 0
