"""Start one Dask worker for each GPU of this machine, for a scheduler elsewhere."""

import argparse

from headrace._cli import tls
from headrace._cli.errors import CommandError
from headrace._cli.options import positive
from headrace._processes import gpus


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.epilog = "The command ends when the scheduler shuts down, or on SIGTERM or Ctrl-C."
    add, count = parser.add_argument, positive(int)
    add("address", metavar="ADDRESS", help="the scheduler's, such as tcp://10.0.0.1:8786 or tls://...")
    add(
        "--gpus", metavar="all|LIST", help="GPUs, as 0,1 or UUIDs (default: all, or the CPU if there is none)"
    )
    add("--workers-per-gpu", type=count, default=1, metavar="N", help="workers on each GPU (default: 1)")
    add("--threads-per-worker", type=count, default=1, metavar="N", help="tasks at a time (default: 1)")
    add(
        "--memory-limit",
        default="auto",
        metavar="SIZE",
        help="each worker's host memory (default: an equal share)",
    )
    add("--no-peers", action="store_true", help="show each worker only its own GPU")
    add("--preload", action="append", metavar="MODULE", help="a Dask preload; may be repeated")
    add("--pre-import", action="append", metavar="MODULE", help="imported first; may be repeated")
    add("--local-directory", metavar="DIR", help="where workers spill")
    add(
        "--death-timeout",
        type=positive(float),
        default=60,
        metavar="SECONDS",
        help="how long to wait for the scheduler (default: 60)",
    )
    where = parser.add_mutually_exclusive_group()
    where.add_argument(
        "--host", help="the address to listen on (default: the one that leads to the scheduler)"
    )
    where.add_argument("--interface", help="the network interface to listen on, such as ib0")
    tls.add_arguments(parser)


def main(args: argparse.Namespace) -> None:
    import asyncio

    try:
        from headrace.dask import _joining, _worker_layout
    except ModuleNotFoundError as error:
        raise CommandError(str(error)) from error

    address, security = tls.resolve(args, args.address, "worker")
    chosen = None if args.gpus is None else gpus.select(args.gpus)
    layout = _worker_layout.WorkerLayout(
        chosen, None, args.workers_per_gpu, not args.no_peers, args.pre_import
    )
    workers = _joining.serve(
        address,
        layout,
        security=security,
        nthreads=args.threads_per_worker,
        memory_limit=layout.memory_limit(args.memory_limit),
        preload=args.preload,
        local_directory=args.local_directory,
        death_timeout=args.death_timeout,
        host=args.host,
        interface=args.interface,
    )
    try:
        asyncio.run(workers)
    except (TimeoutError, asyncio.TimeoutError) as error:
        raise CommandError(
            f"could not join {address} in {args.death_timeout:g} s; check the address, that the scheduler "
            "runs, and any certificates"
        ) from error
    except RuntimeError as error:  # Dask says only that a start failed.
        cause: BaseException = error
        while cause.__cause__ is not None:
            cause = cause.__cause__
        raise CommandError(f"could not start a worker for {address}: {cause}") from error
