"""Start one Dask worker for each GPU of this machine, for a scheduler elsewhere."""

import argparse
import signal
from typing import Any

from headrace._cli import tls
from headrace._cli.errors import CommandError
from headrace._cli.options import positive
from headrace._processes import gpus

# These are not arguments of CUDAWorker as they stand.
_READ_HERE = (
    "command scripts_arguments address scheduler_file gpus no_peers worker_class multiprocessing_method "
    "tls_ca_file tls_cert tls_key"
)


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.epilog = (
        "It takes the options of `dask cuda worker`. A SIZE is bytes, such as 10GB, or a share, such as 0.5. "
        "The command ends when the scheduler shuts down, or on SIGTERM or Ctrl-C."
    )
    parser.set_defaults(preload_argv=None)
    add, count = parser.add_argument, positive(int)
    add(
        "address",
        nargs="?",
        metavar="ADDRESS",
        help="the scheduler's, such as tcp://10.0.0.1:8786 (default: $DASK_SCHEDULER_ADDRESS)",
    )
    add("--scheduler-file", metavar="FILE", help="the file in which the scheduler wrote its address")
    add(
        "--gpus", metavar="all|LIST", help="GPUs, as 0,1 or UUIDs (default: all, or the CPU if there is none)"
    )
    add("--workers-per-gpu", type=count, default=1, metavar="N", help="workers on each GPU (default: 1)")
    add(
        "--threads-per-worker",
        "--nthreads",
        dest="nthreads",
        type=count,
        default=1,
        metavar="N",
        help="tasks at a time in each worker (default: 1)",
    )
    add("--no-peers", action="store_true", help="show each worker only its own GPU")
    add("--name", help="several workers are NAME-0, NAME-1 and so on (default: HOST-PID-gpu3)")
    add("--resources", metavar="LIST", help="each worker's Dask resources, such as 'GPU=1 MEM=8e9'")
    add("--preload", action="append", metavar="MODULE", help="a Dask preload, which gets unknown options")
    add("--pre-import", action="append", metavar="MODULES", help="imported first; may be repeated")
    add("--worker-class", metavar="MODULE.CLASS", help="a subclass of Dask's Worker or Nanny")
    add("--pid-file", metavar="FILE", help="holds this process's id while it runs")
    add(
        "--multiprocessing-method",
        choices=["spawn", "fork", "forkserver"],
        help="has no effect: workers are always spawned, since only a new process can choose its GPU",
    )
    _add_memory(parser)
    _add_network(parser)


def _add_memory(parser: argparse.ArgumentParser) -> None:
    def size(flag: str, help: str, default: str | None = None) -> None:
        add(flag, default=default, metavar="SIZE", help=help)

    add = parser.add_argument
    switch: dict[str, Any] = {"action": argparse.BooleanOptionalAction, "default": False}
    size("--memory-limit", "each worker's host memory (default: an equal share)", "auto")
    size(
        "--device-memory-limit",
        "results beyond it spill to the host; 0 for no limit (default: 0.8)",
        "default",
    )
    add("--local-directory", metavar="DIR", help="where workers spill to disk")
    add("--log-spilling", action="store_true", help="log each value that is spilled")
    size("--rmm-pool-size", "start an RMM pool of this size")
    size("--rmm-maximum-pool-size", "the most to which that pool grows")
    add("--rmm-managed-memory", **switch, help="have RMM use managed memory")
    add("--rmm-async", **switch, help="have RMM use CUDA's own pool")
    size("--rmm-release-threshold", "what CUDA's own pool may keep unused")
    add("--rmm-log-directory", metavar="DIR", help="where RMM logs each allocation")
    add("--rmm-track-allocations", **switch, help="have RMM count what is allocated")
    add(
        "--set-rmm-allocator-for-libs",
        dest="rmm_allocator_external_lib_list",
        metavar="LIST",
        help="which of cupy,torch allocate through RMM",
    )
    _add_switch(
        parser, "cudf-spill", "cuDF's own spilling; set CUDF_SPILL=on for the scheduler and clients too"
    )
    add("--cudf-spill-stats", type=int, default=0, metavar="LEVEL", help="how much cuDF records about that")


def _add_network(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    where = parser.add_mutually_exclusive_group().add_argument
    where("--host", help="the address to listen on (default: the one that leads to the scheduler)")
    where("--interface", help="the network interface to listen on, such as ib0")
    where("--listen-address", metavar="ADDRESS", help="the address and port to listen on, for one worker")
    add("--contact-address", metavar="ADDRESS", help="where the others reach that worker, as behind NAT")
    add("--worker-port", metavar="FIRST:LAST", help="a port for each worker (default: any free ones)")
    add(
        "--death-timeout",
        type=_seconds,
        default=60,
        metavar="SECONDS",
        help="how long to wait for the scheduler (default: 60)",
    )
    add(
        "--dashboard",
        action=argparse.BooleanOptionalAction,
        default=True,
        help="serve each worker's dashboard",
    )
    add("--dashboard-address", default=":0", metavar="ADDRESS", help="where to serve it (default: any port)")
    add("--dashboard-prefix", metavar="PATH", help="the start of its URLs")
    add("--protocol", help="tcp, tls or ucx (default: that of the scheduler's address)")
    for name in "TCP over UCX", "InfiniBand", "NVLink", "RDMACM":
        _add_switch(parser, name.lower().replace(" ", "-"), name if "UCX" in name else f"{name} in UCX")
    tls.add_arguments(parser)


def _add_switch(parser: argparse.ArgumentParser, name: str, what: str) -> None:
    shared: dict[str, Any] = {"dest": f"enable_{name.replace('-', '_')}", "default": None}
    parser.add_argument(f"--enable-{name}", action="store_true", help=f"use {what}", **shared)
    parser.add_argument(
        f"--disable-{name}", action="store_false", help=f"do not use {what.partition(';')[0]}", **shared
    )


def _seconds(text: str) -> float:
    """Also takes Dask's units, as in 5m."""
    if text[-1:].isalpha():
        from dask.utils import parse_timedelta

        try:
            text = str(parse_timedelta(text))
        except (KeyError, ValueError):
            raise argparse.ArgumentTypeError(f"{text!r} is not a time, such as 90 or 5m") from None
    return float(positive(float)(text))


def main(args: argparse.Namespace) -> None:
    import asyncio

    try:
        from headrace.dask import _cuda_worker
    except ModuleNotFoundError as error:
        raise CommandError(str(error)) from error
    from distributed.utils import import_term

    given = _cuda_worker.scheduler_address(args.address, args.scheduler_file, args.death_timeout)
    options = {name: value for name, value in vars(args).items() if name not in _READ_HERE.split()}
    wants_ucx = args.enable_tcp_over_ucx or args.enable_infiniband or args.enable_nvlink
    if "://" not in given and (scheme := args.protocol or (wants_ucx and "ucx")):
        given = f"{scheme.removesuffix('://')}://{given}"
    address, options["security"] = tls.resolve(args, given, "worker")
    options["CUDA_VISIBLE_DEVICES"] = None if args.gpus is None else gpus.select(args.gpus)
    options["peers_visible"] = not args.no_peers
    options["worker_class"] = args.worker_class and import_term(args.worker_class)
    if args.preload_argv:
        _check_preload_arguments(args.preload, args.preload_argv)
    try:
        asyncio.run(_serve(address, options))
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


def _check_preload_arguments(preloads: list[str], arguments: list[str]) -> None:
    import click
    from distributed.preloading import validate_preload_argv

    context = click.Context(click.Command("worker"))
    context.params["preload"] = preloads
    try:
        validate_preload_argv(context, None, arguments)
    except click.UsageError as error:
        raise CommandError(f"neither this command nor a preload takes {' '.join(arguments)}") from error


async def _serve(address: str, options: dict[str, Any]) -> None:
    """Returns when every worker has ended, or on SIGTERM."""
    import asyncio

    from headrace.dask import CUDAWorker

    async def run() -> None:
        async with CUDAWorker(address, **options) as workers:
            for nanny in workers.nannies:
                print(f"{nanny.name} at {nanny.worker_address}", flush=True)
            await workers.finished()

    running, loop = asyncio.ensure_future(run()), asyncio.get_running_loop()
    # add_signal_handler would take over the pipe by which the command learns of Ctrl-C.
    signal.signal(signal.SIGTERM, lambda *_: loop.call_soon_threadsafe(running.cancel))
    await asyncio.wait([running])
    if not running.cancelled():
        running.result()
