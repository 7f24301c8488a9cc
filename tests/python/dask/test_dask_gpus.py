"""Real Dask processes on the simulated driver, whose ordinals 0 to 3 are the GPUs 1, 3, 0 and 2."""

import os
import subprocess
import sys

import headrace as hr
import numpy as np
import pytest
import simulation

pytest.importorskip("distributed")


def inspect_worker():
    now = simulation.counters()
    return now.live_contexts, now.contexts_created, now.rejected_calls, hr.default_device().physical_index


def slots(client):
    """For each name: the visible list and the physical index, which the driver's counters confirm."""
    from headrace.dask import placement

    places, inside, pids = placement(client), client.run(inspect_worker), client.run(os.getpid)
    uuids = {(gpu.physical_index, gpu.uuid) for gpu in hr._core.machine_gpus()}
    for address, place in places.items():
        own = place["physical_index"]
        assert inside[address] == ({own: 1}, {own: 1}, 0, own)
        assert (own, place["uuid"]) in uuids
        assert (place["pid"], place["host"]) == (pids[address], os.uname().nodename)
    return {place["name"]: (place["visible"], place["physical_index"]) for place in places.values()}


def start(*args, **options):
    from headrace.dask import LocalCUDACluster

    return LocalCUDACluster(*args, dashboard_address=":0", **options)


def where(tensor):
    return tensor.device.physical_index, tensor.numpy().tolist()


MAIN_SCRIPT = """
import os
import headrace as hr

AT_IMPORT = os.environ.get("CUDA_VISIBLE_DEVICES")
hr.Stream()

if __name__ == "__main__":
    import sys
    import test_dask_gpus

    changes = []
    sys.addaudithook(lambda event, args: event == "os.putenv" and changes.append(args[0]))
    test_dask_gpus.rotate_and_restart()
    assert b"CUDA_VISIBLE_DEVICES" not in changes
"""


def rotate_and_restart():
    from distributed import Client, wait

    expected = {"gpu1": ("0,1,2", 1), "gpu3": ("1,2,0", 3), "gpu0": ("2,0,1", 0)}
    with start("0,1,2") as cluster, Client(cluster) as client:
        assert slots(client) == expected
        before = set(client.run(os.getpid).values())
        client.restart()
        assert not before & set(client.run(os.getpid).values())
        assert slots(client) == expected
        named = client.run(lambda dask_worker: (dask_worker.name, os.environ["CUDA_VISIBLE_DEVICES"]))
        assert dict(named.values()) == {0: "0,1,2", 1: "1,2,0", 2: "2,0,1"}
        assert client.submit(lambda: hr.default_device().physical_index, workers=[1]).result() == 3
        at_import = client.run(lambda: sys.modules["__mp_main__"].AT_IMPORT)
        assert sorted(at_import.values()) == ["0,1,2", "1,2,0", "2,0,1"]

        # From a GPU that no worker has, then from worker to worker, and back.
        tensor = hr.Tensor(np.arange(6, dtype=np.int32)).to("cuda:3")
        sent = client.scatter(tensor, workers=["gpu3"])
        for name, (_, own) in expected.items():
            assert client.submit(where, sent, workers=[name], pure=False).result() == (own, [*range(6)])
        made = client.submit(lambda tensor: tensor, sent, workers=["gpu0"])
        wait(made)
        assert where(made.result()) == (1, [*range(6)])
        assert slots(client) == expected


def test_lists_are_rotated_before_a_main_script_starts_cuda_and_after_a_restart(tmp_path):
    (script := tmp_path / "main.py").write_text(MAIN_SCRIPT)
    subprocess.run([sys.executable, script], env=simulation.environment(gpus=4), check=True, timeout=120)


def use_uuids_and_scale():
    from distributed import Client

    uuids = [gpu.uuid for gpu in hr._core.machine_gpus()]
    allowed = sorted(os.sched_getaffinity(0))
    with (
        start([uuids[6], uuids[2][:13]], n_workers=1, pre_import="wave") as cluster,
        Client(cluster) as client,
    ):
        first = {"gpu6": (f"{uuids[6]},{uuids[2]}", 6)}
        assert slots(client) == first
        with pytest.raises(ValueError, match="room for 2"):
            cluster.scale(3)
        assert len(cluster.worker_spec) == 1
        cluster.scale(2)
        client.wait_for_workers(2)
        assert slots(client) == first | {"gpu2": (f"{uuids[2]},{uuids[6]}", 2)}
        assert all(client.run(lambda: "wave" in sys.modules).values())
        cores = client.run(lambda dask_worker: (dask_worker.name, sorted(os.sched_getaffinity(0))))
        half = (len(allowed) + 1) // 2
        assert dict(cores.values()) == {uuids[2]: allowed[:half], uuids[6]: allowed[half:] or allowed}
        assert cluster.adapt(minimum=2).maximum == 2
    assert not simulation.counters().initialized


def test_uuids_scaling_and_cores_leave_the_parent_without_cuda():
    simulation.run(use_uuids_and_scale, gpus=8, env={"LOCAL_RANK": "1"})


def use_instances():
    from distributed import Client

    instances = [gpu.uuid for gpu in hr._core.machine_gpus() if gpu.uuid.startswith("MIG-")]
    with start(instances[1]) as cluster, Client(cluster) as client:
        assert slots(client) == {f"gpu0-{instances[1][:12]}": (instances[1], 0)}
        assert list(client.run(lambda: hr.default_device().uuid).values()) == instances[1:]


def test_a_mig_instance_where_pinning_is_refused(tmp_path):
    refusal = "import os\ndef refuse(*_): raise PermissionError\nos.sched_setaffinity = refuse\n"
    (tmp_path / "sitecustomize.py").write_text(refusal)
    path = os.pathsep.join([simulation.environment()["PYTHONPATH"], str(tmp_path)])
    simulation.run(use_instances, gpus=2, mig=0, env={"PYTHONPATH": path})


def start_on_the_wrong_gpu(folder):
    sys.path.insert(0, folder)
    with pytest.raises(RuntimeError) as caught:
        start("1", pre_import="meddle", silence_logs=100)
    error = caught.value
    while error.__cause__:
        error = error.__cause__
    return type(error), str(error)


def test_a_worker_on_the_wrong_gpu_stops_the_start(tmp_path):
    (tmp_path / "meddle.py").write_text("import os\nos.environ['CUDA_VISIBLE_DEVICES'] = '0'\n")
    kind, message = simulation.run(start_on_the_wrong_gpu, str(tmp_path), gpus=4)
    assert kind is hr.DeviceError
    assert "worker gpu3 belongs on GPU-" in message


def plan_slots():
    from headrace.dask import get_n_gpus
    from headrace.dask._worker_layout import WorkerLayout

    def plan(gpus, workers_per_gpu=1, peers_visible=True):
        layout = WorkerLayout(gpus, None, workers_per_gpu, peers_visible, None)
        return [(slot.name, slot.visible) for slot in map(layout.slot, range(layout.n_workers))]

    uuids = [gpu.uuid for gpu in hr._core.machine_gpus()]
    assert get_n_gpus() == 2
    assert plan(None) == [("gpu2", "3,1"), ("gpu3", "1,3")]
    assert plan([0, 2], 2, False) == [("gpu1", "0"), ("gpu0", "2"), ("gpu1-1", "0"), ("gpu0-1", "2")]
    assert plan(f"0, {uuids[2]}")[0] == ("gpu1", f"{uuids[1]},{uuids[2]}")
    for n_workers, workers_per_gpu, names in [
        (None, 1, [2, 0]),
        (3, 1, ["gpu0", "gpu1"]),
        (1, 2, ["gpu0", "gpu1"]),
    ]:
        layout = WorkerLayout("2,0", n_workers, workers_per_gpu, True, None)
        assert [layout.name_in_dask(layout.slot(number)) for number in range(2)] == names
    assert plan("", 2) == [("cpu0", ""), ("cpu1", "")]
    for gpus, kind, message in [
        ("0,4", hr.DeviceError, "names '4'"),
        ("GPU-", hr.DeviceError, "not exactly one GPU"),
        ([uuids[0], uuids[0]], ValueError, "twice"),
        ([], ValueError, "empty"),
        ([0.5], TypeError, "holds 0.5"),
    ]:
        with pytest.raises(kind, match=message):
            plan(gpus)


def test_lists_mean_what_they_mean_to_cuda():
    simulation.run(plan_slots, gpus=4, env={"CUDA_VISIBLE_DEVICES": "3,1,9,0"})
