"""Keeps a forked process from collecting its parent's garbage.

An inherited cycle may hold a CUDA tensor, and freeing one in a forked worker aborts it. The collector is off
during the fork, since other libraries' hooks run in the child before ours.
"""

import gc
import os
import threading

_forking = threading.RLock()
_was_enabled: list[bool] = []


def _pause() -> None:
    _forking.acquire()
    _was_enabled.append(gc.isenabled())
    gc.disable()


def _resume() -> None:
    if _was_enabled.pop():
        gc.enable()
    _forking.release()


def _resume_in_child() -> None:
    gc.freeze()
    _resume()


os.register_at_fork(before=_pause, after_in_parent=_resume, after_in_child=_resume_in_child)
