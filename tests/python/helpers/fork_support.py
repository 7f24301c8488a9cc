"""Forks of a busy GPU process. It needs a process of its own, whose exit is part of the test."""

import multiprocessing
import os
import sys
import threading

import headrace as hr
import pytest
from tensor_support import Interface, assert_holds, sample


def keep_busy(ordinals):
    """Daemon threads that never stop, which hold our locks and other libraries' memory at random times."""
    batch, _ = sample()

    def work(ordinal):
        out = Interface(hr.stack(batch, device=ordinal))
        ready.release()
        while True:
            hr.stack(batch, out=out)
            hr.stack(batch, stream=hr.Stream(ordinal)).numpy()
            hr.stack(batch, device="cpu")

    ready = threading.Semaphore(0)
    for ordinal in ordinals:
        threading.Thread(target=work, args=(ordinal,), daemon=True).start()
        assert ready.acquire(timeout=60)


def fork_while_busy(ordinals, forks):
    keep_busy(ordinals)
    sender, receiver = multiprocessing.Pipe()
    sender.send(hr.stack(sample()[0], device=0))
    inherited = [hr.stack(sample()[0], device=0), receiver.recv(), hr.Stream(0)]
    for _ in range(forks):
        if (child := os.fork()) == 0:
            from headrace import transforms as T

            batch, pixels = sample(1)
            assert_holds(hr.stack(T.RandomHorizontalFlip(1)(batch), device="cpu"), pixels[..., ::-1])
            for ask in [lambda b=batch: hr.stack(b), lambda: hr.Stream(0), inherited[0].numpy]:
                with pytest.raises(hr.DeviceError, match=r"forked.*'spawn'"):
                    ask()
            inherited.clear()
            sys.exit()
        assert os.waitpid(child, 0)[1] == 0
