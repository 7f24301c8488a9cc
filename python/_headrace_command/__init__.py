"""Starts the `headrace` command. It is outside that package, so that it runs before NumPy and Pillow load."""

import signal


def main() -> int:
    # Ctrl-C during an import would print a traceback, or pass for a broken library.
    handler = signal.getsignal(signal.SIGINT)
    if handler is signal.default_int_handler:
        signal.signal(signal.SIGINT, signal.SIG_DFL)
    from headrace import _cli

    signal.signal(signal.SIGINT, handler)
    return _cli.main()
