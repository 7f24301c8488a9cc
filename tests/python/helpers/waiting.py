"""Waits for what another thread or process does."""

import time


def eventually(find):
    """The first true result of `find`, or its false one after a minute."""
    deadline = time.monotonic() + 60
    while not (found := find()) and time.monotonic() < deadline:
        time.sleep(0.01)
    return found


def wait_for(find):
    found = eventually(find)
    assert found, "it did not happen within a minute"
    return found
