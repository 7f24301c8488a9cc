"""Starts the `headrace` command. It is outside that package, so that it runs before NumPy and Pillow load."""

import os
import signal
import sys
import threading
import time

# How long a command has to tidy up after Ctrl-C.
_GRACE_SECONDS = 1.0


def _end_after_ctrl_c(signals: int, reported: threading.Event) -> None:
    """Ends a command that cannot stop by itself, such as one that waits for a disk or a peer."""
    while os.read(signals, 1)[0] != signal.SIGINT:
        pass
    time.sleep(_GRACE_SECONDS)
    try:
        if not reported.is_set():
            os.write(2, os.fsencode(f"{' '.join(['headrace', *sys.argv[1:2]])}: interrupted\n"))
    finally:
        os._exit(128 + signal.SIGINT)


def main() -> int:
    # Ctrl-C during an import would print a traceback, or pass for a broken library.
    handler = signal.getsignal(signal.SIGINT)
    if handler is signal.default_int_handler:
        signal.signal(signal.SIGINT, signal.SIG_DFL)
    from headrace import _cli

    if sys.argv[1:2] == ["exec"]:  # This process becomes the script, which must inherit none of the below.
        return _cli.main()
    # A handler waits for the main thread to return to Python, but this pipe is written at once.
    signals, announced = os.pipe()
    os.set_blocking(announced, False)
    signal.set_wakeup_fd(announced)
    # After such an end, multiprocessing's helper frees the semaphores that are left, and need not say so.
    sys.warnoptions.append("ignore:resource_tracker")
    reported = threading.Event()
    threading.Thread(target=_end_after_ctrl_c, args=(signals, reported), daemon=True).start()
    signal.signal(signal.SIGINT, handler)
    try:
        return _cli.main()
    finally:
        reported.set()
