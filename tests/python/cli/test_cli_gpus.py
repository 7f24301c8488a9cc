"""`headrace doctor` and `headrace bench --gpus`."""

import json
import re
import subprocess
import sys

import headrace as hr
import pytest
import simulation
from support import noise_photo


def headrace(*arguments, status=0, env=None):
    command = [sys.executable, "-m", "headrace", *arguments]
    done = subprocess.run(command, env=env, capture_output=True, text=True, timeout=200)
    assert done.returncode == status, done.stdout + done.stderr
    assert done.stderr.count("\n") == status
    return json.loads(done.stdout) if "--json" in arguments else done.stdout + done.stderr


@pytest.fixture
def bench(tmp_path):
    noise_photo(40, 30, 0).save(tmp_path / "a.jpg")
    return [
        "bench",
        tmp_path,
        *["--recipe", "decode", "--batch-size", "2", "--pool-mb", "0.01", "--seconds", "0.02", "--runs", "1"],
    ]


def test_doctor_on_this_machine(device):
    result = headrace("doctor", "--json")
    assert result["cpu"]["self_test"] == "passed"
    assert result["default_device"] == str(hr.default_device())
    assert [(gpu["uuid"], gpu["self_test"]) for gpu in result["gpus"]] == [
        (gpu.uuid, "passed") for gpu in hr.devices()
    ]
    assert device == "cpu" or (result["gpus"] and result["driver"])


def test_doctor_explains_the_choice():
    variables = {"CUDA_VISIBLE_DEVICES": "4,1,9,2", "LOCAL_RANK": "1"}
    env = simulation.environment(execute=1, driver_version=13000, env=variables)
    result = headrace("doctor", "--json", env=env)
    assert [(gpu["ordinal"], gpu["physical_index"], gpu["self_test"]) for gpu in result["gpus"]] == [
        (0, 0, "passed"),
        (1, 3, "passed"),
    ]
    assert len(result["hidden_gpus"]) == 6
    assert (result["driver"], result["driver_cuda"]) == ("580.65.06", "13.0")
    assert (result["default_device"], result["default_reason"]) == ("cuda:1", "LOCAL_RANK is 1")
    assert "ends at '9'" in result["notes"][0]
    assert "PCI_BUS_ID" in result["notes"][1]


@pytest.mark.parametrize(
    ("machine", "status", "words"),
    [
        ({}, 1, ["cuda:0  physical 0  GPU-", "self-test failed", "differ from Pillow's"]),
        ({"driver_version": 11040}, 1, ["470.82.01, for CUDA 11.4", "physical 0", "update the driver"]),
        ({"env": {"CUDA_VISIBLE_DEVICES": ""}}, 0, ["hidden  physical 0", "cpu: CUDA_VISIBLE_DEVICES hides"]),
    ],
    ids=["kernels that do nothing", "old driver", "hidden"],
)
def test_doctor_explains_trouble(machine, status, words):
    text = headrace("doctor", status=status, env=simulation.environment(gpus=1, **machine))
    assert all(word in text for word in words), text


def test_doctor_without_a_driver(tmp_path):
    for name in "libcuda.so.1", "libnvidia-ml.so.1":
        (tmp_path / name).write_text("This hides any real library of its name, and cannot be loaded.")
    env = simulation.environment()  # So every machine has a driver to hide.
    env["LD_LIBRARY_PATH"] = f"{tmp_path}:{env['LD_LIBRARY_PATH']}"
    load = [sys.executable, "-c", "import ctypes; ctypes.CDLL('libcuda.so.1')"]
    if subprocess.run(load, env=env, capture_output=True).returncode == 0:
        pytest.skip("this machine preloads its driver, so the library path cannot hide it")
    text = headrace("doctor", env=env)
    assert "default device: cpu: no NVIDIA driver was found" in text


def examine_after_a_fork():
    from headrace._cli import doctor
    from raw_driver import in_fork

    hr.default_device()
    return in_fork(doctor.examine)


def test_doctor_in_a_forked_process():
    result = simulation.run(examine_after_a_fork, gpus=1, execute=1)
    assert "forked" in result["problem"]
    assert result["gpus"][0]["self_test"] == "passed"


def test_bench_adds_up_the_gpus(bench):
    result = headrace(*bench, "--gpus", "all", "--json", env=simulation.environment(gpus=2, execute=1))
    assert [(gpu["physical_index"], gpu["exact"]) for gpu in result["gpus"]] == [(1, True), (0, True)]
    assert result["images_per_second"] == sum(gpu["images_per_second"] for gpu in result["gpus"]) > 0


def test_bench_fails_in_one_line(bench):
    env = simulation.environment(gpus=2)
    assert "there is no cuda:2" in headrace(*bench, "--gpus", "0,2", status=1, env=env)
    assert "differ from Pillow's" in headrace(*bench, "--gpus", "1", status=1, env=env)


def test_bench_on_all_real_gpus(bench, device):
    if device == "cpu":
        pytest.skip("needs --device cuda")
    text = headrace(*bench, "--gpus", "all")
    assert all(word in text for word in [*(gpu.uuid for gpu in hr.devices()), "total: ", "in every byte"])


def test_bench_names_a_process_on_the_cpu(bench):
    assert re.search(r"^CPU: [\d,]+ images/s\ntotal: ", headrace(*bench, "--gpus", "cpu"), re.MULTILINE)
