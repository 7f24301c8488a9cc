"""Finds the sources of a shard that end the process which reads them, by trying each in a child."""

import os
import pickle
import signal
import subprocess
import sys

import headrace as hr
from headrace._cli import shards
from headrace._cli.errors import CommandError

_SERVE = "from headrace._cli.quarantine import serve; serve()"


def find(pickled_work: bytes, part: shards.Part, device: hr.Device) -> dict[int, str]:
    """The place of each such source, and the error for the manifest."""
    barred: dict[int, str] = {}
    first = 0
    while first < len(part[1]):
        child = subprocess.run(
            [sys.executable, "-c", _SERVE],
            input=pickle.dumps((pickled_work, part, first, str(device))),
            stdout=subprocess.PIPE,
            env=os.environ | {"PYTHONPATH": os.pathsep.join(sys.path)},
        )
        status, begun = child.returncode, len(child.stdout)
        if status == 0:
            break
        ending = f"exit status {status}" if status > 0 else signal.strsignal(-status)
        if not begun:
            raise CommandError(f"a process of this job ends before it reads any file ({ending})")
        first += begun
        barred[first - 1] = f"it ends the process that reads it ({ending})"
    return barred


def serve() -> None:
    """Sends a byte before each source. What the recipe prints goes to stderr."""
    marks = os.dup(1)
    os.dup2(2, 1)
    pickled_work, (number, sources), first, name = pickle.load(sys.stdin.buffer)
    work, device = pickle.loads(pickled_work), hr.Device(name)
    for place in range(first, len(sources)):
        os.write(marks, b".")
        # The sources before it are barred, which gives it its own draws.
        try:
            shards.compute(work, number, sources[: place + 1], device, dict.fromkeys(range(place), ""))
        except Exception:
            return  # The worker will meet this error too, and report it.
