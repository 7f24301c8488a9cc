"""`hr.launch` and `hr.Process`."""

import multiprocessing
import os
import signal
import subprocess
import sys
import threading
from pathlib import Path

import headrace as hr
import numpy as np
import pytest
import ranks
import simulation
from waiting import wait_for

SPAWN = multiprocessing.get_context("spawn")

STARTS_CUDA_AT_IMPORT = """
import multiprocessing, os
import headrace as hr, ranks

hr.Stream()

if __name__ == "__main__":
    before = dict(os.environ)
    places = hr.launch(ranks.place, gpus="1,4,7", peers_visible=True)
    assert places == [([3, 0, 6], [3]), ([0, 6, 3], [0]), ([6, 3, 0], [6])]
    queue = multiprocessing.get_context("spawn").Queue()
    process = hr.Process(6, target=ranks.send, args=(queue, ranks.place))
    process.start()
    assert queue.get(timeout=60) == ([4, 6, 1, 3, 5, 7, 0, 2], [4])
    process.join()
    assert process.exitcode == 0 and os.environ == before
"""


def all_ended(folder):
    def state(pid):
        try:
            return Path(f"/proc/{pid}/stat").read_text().rpartition(") ")[2][0]
        except (FileNotFoundError, ProcessLookupError):
            return "Z"

    return all(state(pid) == "Z" for pid in os.listdir(folder))


def test_each_child_has_its_gpu_though_imports_start_cuda(tmp_path):
    (script := tmp_path / "script.py").write_text(STARTS_CUDA_AT_IMPORT)
    env = simulation.environment(env={"LOCAL_RANK": "2"})
    subprocess.run([sys.executable, script], env=env, check=True, timeout=120)


def launch_on_all():
    places = hr.launch(ranks.place)
    assert places == [([1], [1]), ([0], [0])]
    # The GPU of torch's first NCCL barrier.
    assert [visible[rank % len(visible)] for rank, (visible, _) in enumerate(places)] == [1, 0]
    for gpus in [2], "0,GPU-x":
        with pytest.raises(hr.DeviceError, match="sees 2 GPUs"):
            hr.launch(ranks.place, gpus=gpus)
    with pytest.raises(hr.DeviceError, match="no cuda:2"):
        hr.Process(2)
    assert not simulation.counters().initialized


def test_all_gpus_by_default():
    simulation.run(launch_on_all, gpus=2)


def launch_with_a_tensor():
    tensor = hr.Tensor(ranks.PIXELS).to(0)
    [(place, pixels)] = hr.launch(ranks.read, tensor, gpus=[1])
    assert place == hr.Device(1).uuid
    np.testing.assert_array_equal(pixels, ranks.PIXELS)


def test_a_tensor_among_the_arguments_lands_on_the_ranks_gpu():
    simulation.run(launch_with_a_tensor, gpus=2)


SETS_UP_UNDER_THE_GUARD = """
import multiprocessing
import PIL.Image, PIL.ImageFile
import headrace as hr, ranks

hr.settings.max_scans = 9
PIL.ImageFile.LOAD_TRUNCATED_IMAGES = True

if __name__ == "__main__":
    hr.settings.max_scans, hr.settings.pillow_version, hr.settings.threads = 7, 12, 5
    PIL.ImageFile.LOAD_TRUNCATED_IMAGES, PIL.Image.MAX_IMAGE_PIXELS = False, None
    assert hr.launch(ranks.settings, gpus=["cpu"]) == [(7, 12, 5, False, None)]
    queue = multiprocessing.get_context("spawn").Queue()
    hr.Process("cpu", ranks.send, (queue, ranks.settings)).start()
    assert queue.get(timeout=60) == (7, 12, 5, False, None)
"""


def test_children_get_the_settings(tmp_path):
    (script := tmp_path / "script.py").write_text(SETS_UP_UNDER_THE_GUARD)
    subprocess.run([sys.executable, script], check=True, timeout=120)


def launch_without_gpus():
    assert hr.launch(ranks.uuid) == [None]
    for gpus in "all", [0]:
        with pytest.raises(hr.DeviceError, match="no GPU is visible"):
            hr.launch(ranks.uuid, gpus=gpus)


def test_the_cpu_only_where_no_gpu_was_named():
    simulation.run(launch_without_gpus, gpus=0)


def launch_on_instances():
    instances = [gpu.uuid for gpu in hr._core.machine_gpus() if gpu.uuid.startswith("MIG-")]
    assert hr.launch(ranks.uuid, gpus=instances) == instances
    assert len(instances) == 2


def test_both_mig_instances_of_a_gpu():
    simulation.run(launch_on_instances, mig=2)


def test_launch_returns_tensors_in_rank_order(device):
    hr.Stream(device)
    for rank, (uuid, tensor) in enumerate(hr.launch(ranks.flip, device, gpus=[device, device])):
        assert uuid == hr.Device(device).uuid
        np.testing.assert_array_equal(tensor.numpy()[0], ranks.PIXELS[::-1] + rank)


def test_a_process_outlives_the_thread_that_started_it(device):
    queue = SPAWN.Queue()
    process = hr.Process(device, target=ranks.send, args=(queue, ranks.uuid, 0))
    assert isinstance(process, multiprocessing.process.BaseProcess)
    starter = threading.Thread(target=process.start)
    starter.start()
    starter.join()
    assert queue.get(timeout=60) == hr.Device(device).uuid
    process.join()
    assert process.exitcode == 0


def test_ranks_get_torchs_variables_and_share_the_cores():
    results = hr.launch(ranks.variables, gpus=["cpu", "cpu"])
    for rank, (env, threads) in enumerate(results):
        assert [env[name] for name in ("RANK", "LOCAL_RANK", "WORLD_SIZE")] == [str(rank), "0", "2"]
        assert (env["MASTER_ADDR"], env["MASTER_PORT"]) == ("127.0.0.1", results[0][0]["MASTER_PORT"])
        assert threads <= max(os.cpu_count() // 2, 1)


@pytest.mark.parametrize(
    ("ending", "message"),
    [
        ("raise", "(?s)failed:.*in linger.*KeyError: 'planted'"),
        ("signal", "was killed by SIGKILL"),
        ("exit", "ended with status 3"),
    ],
)
def test_a_failing_rank_stops_the_others(ending, message, tmp_path, monkeypatch):
    monkeypatch.setattr("headrace._processes.ranks._GRACE_SECONDS", 0.2)
    with pytest.raises(RuntimeError, match=message) as raised:
        hr.launch(ranks.linger, tmp_path, ending, gpus=["cpu", "cpu"])
    assert "rank 1" in str(raised.value)
    assert isinstance(raised.value.__cause__, KeyError) == (ending == "raise")
    wait_for(lambda: all_ended(tmp_path))


@pytest.mark.parametrize(
    ("call", "children", "number"),
    [
        ("hr.launch(ranks.linger, folder, gpus='cpu,cpu')", 4, signal.SIGINT),
        ("hr.launch(ranks.linger, folder, gpus='cpu,cpu')", 4, signal.SIGKILL),
        ("hr.Process('cpu', ranks.wait, [folder]).start()", 1, signal.SIGKILL),
    ],
)
def test_no_process_outlives_the_parent(call, children, number, tmp_path):
    code = f"""if True:
        import signal, headrace as hr, ranks
        signal.signal(signal.SIGINT, signal.default_int_handler)
        folder = {str(tmp_path)!r}
        {call}
    """
    with subprocess.Popen([sys.executable, "-c", code], cwd=Path(__file__).parent) as parent:
        try:
            wait_for(lambda: len(os.listdir(tmp_path)) == children)
            assert not all_ended(tmp_path)
            parent.send_signal(number)
            assert parent.wait(60) == -number
        finally:
            parent.kill()
    wait_for(lambda: all_ended(tmp_path))


def test_a_script_without_a_main_guard_is_told_so(tmp_path):
    (script := tmp_path / "script.py").write_text(
        "import headrace as hr\nhr.launch(print, bytes(1 << 20), gpus=['cpu'])"
    )
    failed = subprocess.run([sys.executable, script], capture_output=True, text=True, timeout=60)
    assert "call launch under `if __name__" in failed.stderr.splitlines()[-1]


def test_bad_arguments():
    with pytest.raises(TypeError, match="top level of a module"):
        hr.launch(lambda rank: rank, gpus=["cpu"])
    with pytest.raises(TypeError, match="must list the GPUs"):
        hr.launch(print, gpus=2)
    with pytest.raises(ValueError, match="at least one"):
        hr.launch(print, gpus=[])
