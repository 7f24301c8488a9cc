"""Options and fixtures for all tests."""

import gc
import os
import signal
import sys
from pathlib import Path

import pytest

# Otherwise the last bit of torch's matrix products, and so of torchvision's warps, depends on the processor.
os.environ["MKL_CBWR"] = "COMPATIBLE"
# Albumentations would ask the network for its newest version.
os.environ["NO_ALBUMENTATIONS_UPDATE"] = "1"
# Without bytecode, each of the tests' hundreds of processes would compile PyTorch and Headrace anew.
os.environ.pop("PYTHONDONTWRITEBYTECODE", None)
sys.dont_write_bytecode = False
# A shell starts a background job with Ctrl-C ignored, and the processes that tests start would inherit that.
signal.signal(signal.SIGINT, signal.default_int_handler)

# Tests import their helpers by name, and so do the processes that they start.
FOLDERS = [str(folder) for folder in sorted(Path(__file__).parent.glob("python/[a-z]*/"))]
sys.path += FOLDERS
os.environ["PYTHONPATH"] = os.pathsep.join(filter(None, [os.environ.get("PYTHONPATH"), *FOLDERS]))


def pytest_addoption(parser):
    parser.addoption("--device", default="cpu", choices=["cpu", "cuda"], help="the back end under test")


def pytest_sessionstart(session):
    if session.config.getoption("--device") == "cuda":
        import headrace as hr

        if hr.default_device().type != "cuda":
            raise pytest.UsageError("--device cuda: there is no usable GPU")


def pytest_collection_finish():
    """The garbage collector would walk through all that was imported, here and in every forked worker."""
    gc.collect()
    gc.freeze()


def pytest_unconfigure():
    """Otherwise nanobind reports at exit that the frozen objects have leaked."""
    gc.unfreeze()


@pytest.fixture(autouse=True)
def forget_chosen_settings():
    """A setting that a test has put back would still count as chosen, and go to later tests' processes."""
    from headrace._core import chosen_settings

    before = chosen_settings.copy()
    yield
    chosen_settings.clear()
    chosen_settings.update(before)


@pytest.fixture(scope="session")
def device(request):
    return {"cpu": "cpu", "cuda": "cuda:0"}[request.config.getoption("--device")]


@pytest.fixture(scope="session")
def shared_data():
    """A folder of real photos and public format test files, which are not part of the project."""
    folder = Path(os.environ.get("HEADRACE_TEST_DATA", Path(__file__).parents[2] / "shared" / "data"))
    if not folder.is_dir():
        pytest.skip("set HEADRACE_TEST_DATA to run the tests on real files")
    return folder


@pytest.fixture(scope="session")
def photos(shared_data):
    return sorted((shared_data / "photos").iterdir())


@pytest.fixture
def one_torch_thread():
    """As in a DataLoader's worker. With more, torch resizes floats in a kernel that rounds differently."""
    import torch

    before = torch.get_num_threads()
    torch.set_num_threads(1)
    yield
    torch.set_num_threads(before)


@pytest.fixture
def put(device):
    """Makes the inputs of cvcuda's operators on the device."""
    from cvcuda_support import Put
    from headrace.compat import cvcuda

    return Put(cvcuda, device)


@pytest.fixture
def workplace(tmp_path, monkeypatch):
    """A current folder that holds the commands' photos."""
    from cli_support import make_photos

    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(sys, "path", sys.path[:])
    make_photos()


@pytest.fixture
def headrace(device, capsys):
    """Runs a command on the device. Gives its output, or its one line of error."""
    from headrace._cli import main

    def call(command, status=0):
        name, *rest = command.split()
        try:
            returned = main([name, "--device", device, *rest])
        except SystemExit as end:
            returned = end.code
        out, err = capsys.readouterr()
        assert returned == status, err
        assert not status or err.count("\n") == 1
        return err if status else out

    return call


@pytest.fixture(scope="module")
def client(device):
    """Of two Dask workers on the device."""
    import dask
    from dask_support import cluster_client

    with (
        dask.config.set({"distributed.scheduler.allowed-failures": 1}),
        cluster_client(device, threads_per_worker=2, env={"NVIDIA_TF32_OVERRIDE": "0"}) as client,
    ):
        yield client


@pytest.fixture
def job_folder(client, tmp_path, monkeypatch):
    """A current folder that is not the workers', and holds the jobs' photos."""
    from dask_support import make_photos

    client.wait_for_workers(2, timeout=60)
    monkeypatch.chdir(tmp_path)
    make_photos()
