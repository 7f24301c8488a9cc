"""One process for each GPU, which succeed or fail together."""

import contextlib
import os
import pickle
import signal
import socket
import sys
import tempfile
import time
import traceback
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from typing import IO, Any, TypeVar

from headrace import _core

from . import gpus as _gpus
from .process import Process

_Result = TypeVar("_Result")

_LOOPBACK = "127.0.0.1"
_POLL_SECONDS = 0.02
_GRACE_SECONDS = 3.0


def launch(
    function: Callable[..., _Result],
    *args: Any,
    gpus: str | Iterable[object] | None = None,
    peers_visible: bool = False,
) -> list[_Result]:
    """Calls `function(rank, *args)` in one process for each GPU, and returns the results in rank order.

    - `gpus` is "all", or ordinals or UUIDs such as `[0, 2]` or "0,2". Entries may repeat, or be "cpu". None
      is every visible GPU, or the CPU where there is none.
    - A rank sees only its own GPU. Sending GPU tensors between ranks needs `peers_visible`; pass
      `device_id=torch.device("cuda:0")` to `init_process_group` then.
    - Ranks get RANK, WORLD_SIZE, LOCAL_WORLD_SIZE, MASTER_ADDR, MASTER_PORT and OMP_NUM_THREADS. LOCAL_RANK
      is 0 in all, so test RANK to find the main process.
    - Arguments may include queues and locks of the "spawn" context. Tensors travel through the CPU.
    - If a rank fails, the others get SIGTERM, and SIGKILL three seconds later. The RuntimeError has that
      rank's traceback, and its exception as `__cause__`. No rank or worker outlives the call.
    """
    chosen = _gpus.select(gpus)
    shared = _group_variables(len(chosen))
    with contextlib.ExitStack() as files:
        ranks = []
        try:
            for number, gpu in enumerate(chosen):
                # Peers are hidden by default. torch's first NCCL barrier uses visible GPU `rank % count`,
                # which would be another rank's, since each rank's own GPU is `cuda:0`.
                shown = chosen if peers_visible else [gpu]
                variables = shared | _gpus.variables(gpu, shown) | {"RANK": str(number)}
                report = files.enter_context(tempfile.TemporaryFile())
                ranks.append(_Rank(number, gpu, report, variables, (function, number, args)))
                ranks[-1].process._sees_peers = peers_visible
                ranks[-1].start()
            _watch(ranks)
        finally:
            _stop(ranks)
        return [rank.read() for rank in ranks]


def _group_variables(size: int) -> dict[str, str]:
    """What torch.distributed reads. LOCAL_RANK is 0 for all, since each rank's GPU is its first."""
    # Under another launcher, the port in the environment is in use.
    port = None if "RANK" in os.environ else os.environ.get("MASTER_PORT")
    if not port:
        with socket.socket() as unused:
            unused.bind((_LOOPBACK, 0))
            port = str(unused.getsockname()[1])
    return {
        "LOCAL_RANK": "0",
        "WORLD_SIZE": str(size),
        "LOCAL_WORLD_SIZE": str(size),
        "MASTER_ADDR": _LOOPBACK,
        "MASTER_PORT": port,
        "TORCHELASTIC_USE_AGENT_STORE": "False",
        "OMP_NUM_THREADS": os.environ.get("OMP_NUM_THREADS") or str(max(_core.share_of_cores() // size, 1)),
    }


@dataclass(frozen=True)
class _Failure:
    """`when` is on the monotonic clock, which all processes share."""

    when: float
    text: str
    pickled_error: bytes = b""


class _Rank:
    """A child, and the nameless file for its result or failure. A pipe could block either side."""

    def __init__(
        self, number: int, gpu: str, report: IO[bytes], variables: dict[str, str], call: tuple[Any, ...]
    ) -> None:
        self.number, self.gpu, self._report = number, gpu, report
        self.process = Process(_gpus.CPU, _serve, (report.fileno(), *call), name=f"rank {number}")
        self.process._variables, self.process._files = variables, (report.fileno(),)
        # In a session of its own, a rank can be stopped together with its workers.
        self.process._own_session = True
        self._ended = False

    def start(self) -> None:
        try:
            self.process.start()
        except (pickle.PicklingError, AttributeError, TypeError) as error:
            raise TypeError(
                f"launch: cannot send the function and its arguments to a new process: {error}; "
                "define the function at the top level of a module, and pass only what pickle can store"
            ) from error

    def status(self) -> int | None:
        """The exit code. An ended rank's workers are killed at once, before its id can be reused."""
        if (status := self.process.exitcode) is not None:
            self.signal(signal.SIGKILL)
            self._ended = True
        return status

    def read(self) -> Any:
        self._report.seek(0)
        return pickle.load(self._report) if os.fstat(self._report.fileno()).st_size else None

    def failure(self) -> _Failure:
        status = self.process.exitcode
        assert status is not None
        if status < 0:
            name = next((known.name for known in signal.Signals if known == -status), f"signal {-status}")
            hint = ", perhaps because the machine ran out of memory" if name == "SIGKILL" else ""
            return _Failure(0, f"was killed by {name}{hint}")
        with contextlib.suppress(Exception):
            if isinstance(failure := self.read(), _Failure):
                return failure
        return _Failure(
            0,
            f"ended with status {status}; see its output. If it never reached the function, define that in "
            "a file, and call launch under `if __name__ == '__main__':`",
        )

    def signal(self, number: int) -> None:
        if self.process.pid is not None and not self._ended:
            with contextlib.suppress(ProcessLookupError, PermissionError):
                os.killpg(self.process.pid, number)


def _watch(ranks: Sequence[_Rank]) -> None:
    """Returns when all have succeeded. It polls, since a dead rank's workers keep its sentinel open."""
    while set(statuses := [rank.status() for rank in ranks]) != {0}:
        if failed := [(rank.failure(), rank) for rank, status in zip(ranks, statuses, strict=True) if status]:
            # Later failures are mostly the others losing touch with the first.
            failure, rank = min(failed, key=lambda pair: pair[0].when)
            error = RuntimeError(f"launch: rank {rank.number} (on {rank.gpu}) {failure.text}")
            with contextlib.suppress(Exception):
                error.__cause__ = pickle.loads(failure.pickled_error)
            raise error
        time.sleep(_POLL_SECONDS)


def _stop(ranks: Sequence[_Rank]) -> None:
    started = [rank for rank in ranks if rank.process.pid is not None]
    try:
        for rank in started:
            rank.signal(signal.SIGTERM)
        deadline = time.monotonic() + _GRACE_SECONDS
        while None in [rank.status() for rank in started] and time.monotonic() < deadline:
            time.sleep(_POLL_SECONDS)
    finally:
        for rank in started:
            rank.signal(signal.SIGKILL)
        for rank in started:
            rank.process.join()


def _serve(file: int, function: Callable[..., Any], rank: int, args: tuple[Any, ...]) -> None:
    with open(file, "wb") as report:
        try:
            # Plain pickling copies tensors, where multiprocessing's would share memory that is about to go.
            report.write(pickle.dumps(function(rank, *args), pickle.HIGHEST_PROTOCOL))
            return
        except BaseException as error:
            if isinstance(error, SystemExit) and error.code in (0, None):
                return
            pickled = b""
            with contextlib.suppress(Exception):
                pickled = pickle.dumps(error)
            text = f"failed:\n\n{traceback.format_exc().rstrip()}"
            pickle.dump(_Failure(time.monotonic(), text, pickled), report)
    for stream in sys.stdout, sys.stderr:
        with contextlib.suppress(Exception):
            stream.flush()
    # An orderly exit could wait for ever on threads, or on a collective with the other ranks.
    os._exit(1)
