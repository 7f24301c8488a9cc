"""Ctrl-C ends a command without a traceback, whenever it comes."""

import re
import signal
import subprocess
import sys
from pathlib import Path

import pytest

PROJECT = (Path(__file__).parents[3] / "pyproject.toml").read_text()
MODULE, FUNCTION = re.findall(r'\[project.scripts]\nheadrace = "(.*):(.*)"', PROJECT)[0]
SCRIPT = ["-c", f"import sys, {MODULE}; sys.exit({MODULE}.{FUNCTION}())"]


def interrupted_by(module, start, folder):
    """The status and errors of a command that gets Ctrl-C while it imports `module`."""
    (folder / f"{module}.py").write_text("import signal; signal.raise_signal(signal.SIGINT)")
    done = subprocess.run(
        [sys.executable, *start, "bench", ".", "--recipe", "mine.py:recipe"],
        cwd=folder,
        capture_output=True,
        text=True,
        timeout=60,
        # A shell has background jobs, as these tests may be, ignore Ctrl-C.
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),
    )
    return done.returncode, done.stderr


@pytest.mark.parametrize(("start", "library"), [(SCRIPT, "numpy"), (["-m", "headrace"], "tqdm")])
def test_while_the_libraries_load(start, library, tmp_path):
    assert interrupted_by(library, start, tmp_path) == (-signal.SIGINT, "")


def test_while_the_command_works(tmp_path):
    assert interrupted_by("mine", SCRIPT, tmp_path) == (130, "headrace bench: interrupted\n")


def test_while_the_command_cannot_stop_by_itself(tmp_path):
    """The recipe stands for a call that does not return, such as a read from a disk that hangs."""
    (tmp_path / "mine.py").write_text(
        "import signal, time\ntry:\n    signal.raise_signal(signal.SIGINT)\nfinally:\n    time.sleep(600)"
    )
    assert interrupted_by("unused", SCRIPT, tmp_path) == (130, "headrace bench: interrupted\n")
