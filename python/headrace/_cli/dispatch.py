"""The shards of `headrace run` as tasks on a Dask cluster.

Dask repeats the shard of a worker that dies. If workers keep dying on a shard, its files are tried one by one
in a child process, and those that end it are listed as bad. If that fails too, or the child is killed for
lack of memory, the command names the shard or file and writes no manifest.
"""

import argparse
import contextlib
import dataclasses
import functools
import itertools
import logging
import os
import pickle
import sys
import threading
import uuid
from collections import Counter
from collections.abc import Callable, Generator, Iterator
from pathlib import Path

import dask
from distributed import Client, Future, KilledWorker, as_completed, secede

import headrace as hr
from headrace._cli import quarantine, shards, tars, tls
from headrace._cli.conditions import Conditions
from headrace._cli.errors import CommandError
from headrace._cli.pieces import Work
from headrace._cli.reading import Part
from headrace._cli.shards import Outcome
from headrace._cli.writer import Writer
from headrace._processes import gpus
from headrace.dask import LocalCUDACluster, _shipping
from headrace.dask._worker import worker_device

_TASKS_PER_THREAD = 4
_WRITERS = 2
_PROBED_SOURCES = 100


class _Maker:
    """A job's state in one worker. `witness` is a source that the client can see, if there is one."""

    def __init__(self, pickled_work: bytes, threads: int | None, witness: str | None) -> None:
        if witness is not None and not os.path.exists(witness):
            raise CommandError(
                f"a worker cannot see {witness}; the inputs need the same path on every machine"
            )
        if threads:
            hr.settings.threads = threads
        self.pickled_work = pickled_work
        self.work: Work = pickle.loads(pickled_work)
        if (own := Conditions.here().libraries) != self.work.conditions.libraries:
            raise CommandError(
                f"a worker has {own}, but this machine has {self.work.conditions.libraries}; install the "
                "same versions everywhere, since others may give other pixels"
            )
        self.writers = threading.Semaphore(_WRITERS)


def _rehearse(part: Part, shipment: _shipping.Shipment) -> None:
    work: Work = _shipping.unpack(shipment).work
    with work.conditions.imposed():
        shards.rehearse(work, part, worker_device(), {})


def _make(packed: bytes, shipment: _shipping.Shipment, careful: bool = False) -> Outcome:
    maker: _Maker = _shipping.unpack(shipment)
    part: Part = pickle.loads(packed)
    folder, device = maker.work.folder, worker_device()
    if not folder.check():
        raise CommandError(f"a worker cannot see {folder.path}; --out needs the same path on every machine")
    careful = careful or quarantine.was_needed(folder, part[0])
    barred = quarantine.find(maker.pickled_work, part, device) if careful else {}
    with maker.work.conditions.imposed(), Writer(folder) as writer:
        outcome = shards.start(maker.work, part, device, maker.work.reader(), writer, barred)
        with maker.writers:
            # Frees this thread's slot, so that the worker reads its next shard while this one is made.
            secede()
            return outcome.result()


@contextlib.contextmanager
def connect(args: argparse.Namespace) -> Iterator[Client]:
    """A client of `--scheduler`, or of a new cluster on `--gpus`."""
    with contextlib.ExitStack() as stack:
        if args.scheduler is not None:
            address, security = tls.resolve(args, args.scheduler, "client")
            yield stack.enter_context(Client(address, security=security, set_as_default=False))
            return
        stack.enter_context(dask.config.set({"distributed.scheduler.allowed-failures": 1}))
        cluster = stack.enter_context(_cluster_on(gpus.select(args.gpus)))
        yield stack.enter_context(Client(cluster, set_as_default=False))


def _cluster_on(chosen: list[str]) -> LocalCUDACluster:
    uuids, counts = zip(*Counter(chosen).most_common(), strict=True)
    if counts[0] - counts[-1] > 1:
        raise CommandError(
            f"--gpus names one GPU {counts[0]} times and another {counts[-1]}; the counts may differ by one"
        )
    return LocalCUDACluster(uuids, len(chosen), dashboard_address=None, silence_logs=logging.CRITICAL)


def run(client: Client, work: Work, parts: list[Part], threads: int | None) -> Iterator[Outcome]:
    """Yields each shard's outcome once it is on the disk."""
    here = Path.cwd()
    folder = dataclasses.replace(work.folder, path=here / work.folder.path)
    pickled = quarantine.pickled(dataclasses.replace(work, folder=folder, base=str(here)))
    probed = itertools.islice(
        (here / tars.file_of(one) for _, part in parts for one in part), _PROBED_SOURCES
    )
    witness = next((str(path) for path in probed if os.path.exists(path)), None)
    shipment = _shipping.ship(client, functools.partial(_Maker, pickled, threads, witness))
    if not client.nthreads():
        print("headrace run: waiting for a worker to join the cluster", file=sys.stderr)
    if not folder.check():
        # A recipe or device that does not work fails here, and leaves no folder to clear away.
        with contextlib.suppress(KilledWorker):
            client.submit(_rehearse, (parts[0][0], parts[0][1][:1]), shipment, pure=False).result()
        folder.claim()

    def attempt(task: Callable[..., Outcome], parts: list[Part]) -> Generator[Outcome, None, list[Part]]:
        """Keeps a bounded number of tasks in flight. Returns the parts on which Dask gave up."""
        name, waiting, landing = f"shard-{uuid.uuid4().hex}", iter(parts), as_completed(loop=client.loop)
        flying: dict[Future[Outcome], Part] = {}
        deadly: list[Part] = []
        try:
            while True:
                room = _TASKS_PER_THREAD * max(1, sum(client.nthreads().values())) - len(flying)
                if more := list(itertools.islice(waiting, max(0, room))):
                    keys = [(name, number) for number, _ in more]
                    futures = _shipping.spread(client, task, shipment, keys, list(map(pickle.dumps, more)))
                    flying.update(zip(futures, more, strict=True))
                    landing.update(futures)
                if not flying:
                    return sorted(deadly)
                for future in landing.next_batch():
                    part = flying.pop(future)
                    try:
                        yield future.result()
                    except KilledWorker:
                        deadly.append(part)
        finally:
            for future in flying:
                future.release()

    suspects = yield from attempt(_make, parts)
    if lost := (yield from attempt(functools.partial(_make, careful=True), suspects)):
        numbers = ", ".join(str(number) for number, _ in lost)
        raise CommandError(
            f"workers keep dying on these shards: {numbers}; the others are written, and the same command "
            "resumes, so check the workers' logs and memory limit"
        )
