"""Finds the sources of a shard that end the process which reads them, by trying each in a child."""

import contextlib
import os
import pickle
import re
import signal
import subprocess
import sys
from pathlib import Path

import headrace as hr
from headrace._cli import shards
from headrace._cli.errors import CommandError, lack_of_memory
from headrace._cli.folder import Folder
from headrace._cli.pieces import Work
from headrace._cli.reading import Part

_SERVE = "from headrace._cli.quarantine import serve; serve()"
_DEADLY = "it ends the process that reads it"


def pickled(work: Work) -> bytes:
    """With the code of a recipe's files, which another process may not have."""
    import cloudpickle

    modules = [sys.modules[name] for name in work.recipe.modules]
    for module in modules:
        cloudpickle.register_pickle_by_value(module)
    try:
        return bytes(cloudpickle.dumps(work))
    except Exception as error:
        raise CommandError(
            f"the recipe cannot be sent to workers: {error}; make such objects inside its function"
        ) from error
    finally:
        for module in modules:
            cloudpickle.unregister_pickle_by_value(module)


def was_needed(folder: Folder, shard: int) -> bool:
    """Whether an earlier run found such a source in the shard."""
    return any(row.error.startswith(_DEADLY) for row in folder.rows(shard))


def _kills_for_memory() -> list[str]:
    """The kernel's count of the processes that it has killed to free memory."""
    with contextlib.suppress(OSError):
        return re.findall(r"oom_kill \d+", Path("/proc/vmstat").read_text())
    return []


def find(pickled_work: bytes, part: Part, device: hr.Device) -> dict[int, str]:
    """The place of each such source, and the error for the manifest."""
    barred: dict[int, str] = {}
    first = 0
    while first < len(part[1]):
        kills = _kills_for_memory()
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
        if not begun or -status in (signal.SIGINT, signal.SIGTERM):
            raise CommandError(f"a process of this job ends through no fault of a file ({ending})")
        first += begun
        if status == -signal.SIGKILL and _kills_for_memory() != kills:
            raise lack_of_memory([part[1][first - 1]])
        barred[first - 1] = f"{_DEADLY} ({ending})"
    return barred


def serve() -> None:
    """Sends a byte before each source. What the recipe prints goes to stderr."""
    signal.signal(signal.SIGINT, signal.SIG_DFL)
    marks = os.dup(1)
    os.dup2(2, 1)
    pickled_work, (number, sources), first, name = pickle.load(sys.stdin.buffer)
    work, device = pickle.loads(pickled_work), hr.Device(name)
    with work.conditions.imposed():
        for place in range(first, len(sources)):
            os.write(marks, b".")
            # The earlier sources are passed but barred, so that this one keeps its position and its draws.
            try:
                shards.rehearse(work, (number, sources[: place + 1]), device, dict.fromkeys(range(place), ""))
            except Exception:
                continue  # The worker will meet this error too, and report it.
