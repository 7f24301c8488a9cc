"""Runs this machine's workers for a scheduler that was started elsewhere."""

import asyncio
import os
import signal
import socket
from typing import Any

from distributed.comm.addressing import get_address_host
from distributed.utils import get_ip

from headrace.dask._worker_layout import WorkerLayout

from ._nanny import SlotNanny


async def serve(address: str, layout: WorkerLayout, **options: Any) -> None:
    """Returns when every worker has ended, or on SIGTERM."""
    if not options.get("host") and not options.get("interface"):
        # Only the interface that leads to the scheduler, which is loopback for one on this machine.
        options["host"] = get_ip(get_address_host(address))
    prefix = f"{socket.gethostname()}-{os.getpid()}"
    slots = [layout.slot(number) for number in range(layout.n_workers)]
    nannies = [SlotNanny(address, slot=slot, name=f"{prefix}-{slot.name}", **options) for slot in slots]

    async def run(nanny: SlotNanny) -> None:
        await nanny
        print(f"{nanny.name} at {nanny.worker_address}", flush=True)
        await nanny.finished()  # type: ignore[no-untyped-call]

    running = asyncio.gather(*map(run, nannies))
    terminated = asyncio.Event()
    loop = asyncio.get_running_loop()
    # add_signal_handler would take over the pipe by which the command learns of Ctrl-C.
    signal.signal(signal.SIGTERM, lambda *_: loop.call_soon_threadsafe(terminated.set))
    ends: list[asyncio.Future[Any]] = [running, asyncio.ensure_future(terminated.wait())]
    try:
        await asyncio.wait(ends, return_when=asyncio.FIRST_COMPLETED)
        if running.done():
            running.result()
    finally:
        running.cancel()
        await asyncio.gather(running, return_exceptions=True)
        await asyncio.gather(*(nanny.close(reason="headrace-worker-end") for nanny in nannies))
