"""The real CUDA back end on eight simulated GPUs: messages between processes, forks and exits."""

import multiprocessing
import os
import pickle
from pathlib import Path

import headrace as hr
import numpy as np
import pytest
from fork_support import fork_while_busy
from simulation import assert_clean, counters, run
from tensor_support import assert_holds, report, sample
from waiting import eventually

spawn = multiprocessing.get_context("spawn")


def started(target, visible=None, context=spawn):
    """A child that sees these GPUs, and the pipe to it. The parent's CUDA must have started."""
    connection, end = context.Pipe()
    if visible is not None:
        os.environ["CUDA_VISIBLE_DEVICES"] = visible
    child = context.Process(target=target, args=(end,), daemon=True)
    child.start()
    end.close()
    return child, connection


def shared_here():
    """This process's descriptors and mappings of shared GPU memory."""
    links = [os.path.realpath(link) for link in Path("/proc/self/fd").iterdir()]
    return [
        name for name in links + Path("/proc/self/maps").read_text().splitlines() if "simulated-gpu" in name
    ]


def gpus_are_matched_by_uuid():
    batch, pixels = sample()
    tensor = hr.stack(batch, device=5)
    child, connection = started(report, "6,5")
    connection.send(tensor)
    place, values, returned = connection.recv()
    assert (place, str(returned.device)) == ("cuda:1", "cuda:5")
    np.testing.assert_array_equal(values, pixels)

    connection.send(hr.stack(batch, device=0))
    assert f"{hr.Device(0).uuid}, which this process does not see" in connection.recv()
    connection.send(None)
    child.join()
    assert child.exitcode == 0
    assert_holds(returned.to(6), pixels)
    assert_holds(hr.stack(sample(1)[0], out=returned), sample(1)[1])
    del returned
    assert eventually(lambda: not shared_here()), shared_here()
    assert_clean([1, 2, 4])


def a_queue_within_one_process_leaks_nothing():
    batch, pixels = sample()
    queue = spawn.Queue()
    for ordinal in [3, 0] * 10:
        queue.put(hr.stack(batch, device=ordinal))
        tensor = queue.get(timeout=20)
        assert tensor.device == hr.Device(ordinal)
        assert shared_here()
        assert_holds(tensor, pixels)
    del tensor
    assert eventually(lambda: not shared_here()), shared_here()
    queue.close()
    queue.join_thread()
    for ordinal in (3, 0):
        hr.empty_cache(ordinal)
    assert counters().bytes_allocated == {}
    assert_clean([1, 7])


def send_and_end(connection):
    connection.send(hr.stack(sample()[0], device=0))


def a_sender_that_ended_too_early_is_named():
    child, connection = started(send_and_end)
    child.join()
    with pytest.raises(hr.DeviceError, match="its sender has ended"):
        connection.recv()


def a_pickle_lands_on_the_default_device():
    batch, pixels = sample()
    stored = pickle.dumps(hr.stack(batch, device=6))
    os.environ["LOCAL_RANK"] = "2"
    tensor = pickle.loads(stored)
    assert tensor.device == hr.Device(2)
    assert_holds(tensor, pixels)
    assert pickle.loads(pickle.dumps(tensor.to("cpu"))).device == hr.Device("cpu")
    assert_clean([4, 5])


def visit_every_gpu(connection):
    batch, pixels = sample()
    for ordinal in connection.recv():
        assert_holds(hr.stack(batch, device=ordinal), pixels)
    assert_clean(range(8))


def many_processes_use_every_gpu():
    children = [started(visit_every_gpu) for _ in range(3)]
    for seed, (_, connection) in enumerate(children):
        connection.send(np.random.default_rng(seed).permutation(8).tolist())
    for child, _ in children:
        child.join()
        assert child.exitcode == 0
    assert_clean([])


def a_forked_receiver_is_told_the_fix():
    tensor = hr.stack(sample()[0], device=0)
    child, connection = started(report, context=multiprocessing.get_context("fork"))
    connection.send(tensor)
    assert "forked" in connection.recv()
    connection.send(None)
    child.join()
    assert child.exitcode == 0
    assert eventually(lambda: not shared_here()), shared_here()


@pytest.mark.parametrize(
    "scenario",
    [
        gpus_are_matched_by_uuid,
        a_queue_within_one_process_leaks_nothing,
        a_sender_that_ended_too_early_is_named,
        a_pickle_lands_on_the_default_device,
        many_processes_use_every_gpu,
        a_forked_receiver_is_told_the_fix,
    ],
)
def test_messages(scenario):
    run(scenario, execute=True)


def test_forks_and_an_exit_while_daemon_threads_work():
    run(fork_while_busy, [0, 1, 0], 3)
