"""The simulated driver gives the same answers as a real one."""

import subprocess
import sys

import pytest
import simulation


def check_probes(env):
    command = [sys.executable, simulation.SOURCES / "probes.py"]
    probes = subprocess.run(command, env=env, capture_output=True, text=True, timeout=300)
    if probes.returncode != 0:
        pytest.fail(probes.stderr, pytrace=False)


@pytest.mark.parametrize("gpus", [1, 8])
def test_simulated_driver(gpus):
    check_probes(simulation.environment(gpus=gpus))


def test_real_driver(device):
    if device == "cpu":
        pytest.skip("needs --device cuda")
    check_probes(None)
